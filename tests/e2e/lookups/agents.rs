use super::*;
use crate::support::{Agent, Serving};

#[test]
fn one_call_reads_a_thread_of_ten_and_one_counts_a_senders_mail_by_month() {
    let workspace = household(None);
    let (mut quoted, mut mbox) = (String::new(), String::new());
    for number in 0..10 {
        let body = format!("Point {number} is mine.\n\n{quoted}");
        let date = format!("{} {} 2026", number + 1, if number < 7 { "May" } else { "Jun" });
        mbox += &mail(&format!("m{number}"), &date, MIRA, "Heron", &answering(&["m0"]), &body);
        quoted = body.lines().map(|line| format!("> {line}\n")).collect();
    }
    workspace.write("home/Long.mbox", mbox);
    workspace.refresh();
    let mut agent = Agent::start(&workspace, &["--profile", "guest"]);
    let (text, thread) = agent.both("get_thread", json!({"source": source(&workspace, "heron")}));
    let said: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("| ")).collect();
    assert_eq!(said, (0..10).map(|number| format!("Point {number} is mine.")).collect::<Vec<_>>());
    assert_eq!((&thread["total"], &thread["nextCursor"]), (&json!(10), &Value::Null));

    let arguments = json!({"query": "from:mira", "by": "month"});
    let (text, counted) = agent.both("count_documents", arguments.clone());
    assert!(
        text.starts_with("Matches: 11 documents.") && text.contains("\n3: 2026-06\n7: 2026-05\n1: 2026-03\n"),
        "{text}"
    );
    let (token, serving) = (workspace.token("guest", Some("guest")), Serving::start(&workspace));
    assert_eq!(serving.call("POST", "/v1/count", &token, arguments).expect(200)["groups"], counted["groups"]);

    let arguments = json!({"query": "from:mira", "sort": "oldest", "group": "thread", "facets": true, "topK": 1});
    let over_mcp = agent.call("search_datasource_documents", arguments.clone());
    let over_http = serving.call("POST", "/v1/search", &token, arguments).expect(200);
    for field in
        ["/total", "/nextCursor", "/facets", "/results/0/people", "/results/0/threadId", "/results/0/matchedBy"]
    {
        assert!(
            over_mcp.pointer(field).is_some_and(|it| !it.is_null() && Some(it) == over_http.pointer(field)),
            "{field}"
        );
    }
}

#[test]
fn a_long_thread_comes_in_pages_that_join() {
    let workspace = household(None);
    let message =
        |number| mail(&format!("m{number}"), "2 May 2026", MIRA, "Heron", &answering(&["root"]), &"word ".repeat(60));
    workspace.write("home/Long.mbox", (0..230).map(message).collect::<String>());
    workspace.refresh();
    let start = source(&workspace, "heron");
    assert_eq!(workspace.json(&["get", "--thread", &start])["messages"].as_array().unwrap().len(), 230);
    let mut agent = Agent::start(&workspace, &["--profile", "guest"]);
    let (mut numbers, mut page) = (Vec::new(), agent.call("get_thread", json!({"source": start})));
    loop {
        numbers.extend(page["messages"].as_array().unwrap().iter().map(|message| message["number"].as_u64().unwrap()));
        if page["nextCursor"].is_null() {
            break;
        }
        page = agent.call("get_thread", json!({"source": start, "cursor": page["nextCursor"]}));
    }
    assert_eq!(numbers, Vec::from_iter(1..=230));
}

#[test]
fn the_list_of_tools_is_small() {
    let workspace = household(None);
    let listed = Agent::start(&workspace, &["--profile", "guest"]).request("tools/list", json!({}));
    assert!(listed["result"].to_string().len() < 15_000, "{} bytes", listed["result"].to_string().len());
}
