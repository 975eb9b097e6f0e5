use super::*;

on_both_back_ends!(
    a_thread_runs_across_accounts_but_not_through_a_denied_message,
    loops_and_missing_parents_make_a_thread_all_the_same,
    the_author_of_a_sentence_comes_first_and_passages_are_their_own_words,
);

fn thread(workspace: &Workspace, query: &str, flags: &[&str]) -> Value {
    workspace.json(&[&["get", "--thread", &source(workspace, query)], flags].concat())
}

fn a_thread_runs_across_accounts_but_not_through_a_denied_message(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    // The other account has a copy, with a header of its own.
    workspace.write("work/Copies.mbox", workspace.read("home/Inbox.mbox").replace("Subject:", "X-Via: work\nSubject:"));
    workspace.refresh();
    let whole = thread(&workspace, "tiles", &[]);
    assert_eq!(names(&whole["messages"]), ["offer", "question", "verdict"]);
    let own: Vec<_> = whole["messages"].as_array().unwrap().iter().map(|message| &message["ownText"]).collect();
    assert_eq!(own, ["The slates come from Wales.", "Is that dear?", "We take the tiles."]);

    let hit = &search(&workspace, "dear", &[])["results"][0];
    assert_eq!((&hit["threadId"], &hit["threadSize"]), (&whole["threadId"], &json!(3)));
    let in_thread = format!("thread:{} -in:Copies", whole["threadId"].as_str().unwrap());
    assert_eq!(names(&search(&workspace, &in_thread, &["--sort", "oldest"])["results"]), names(&whole["messages"]));
    assert_eq!(names(&search(&workspace, "with:oliver", &["--group", "thread"])["results"]), ["verdict", "party"]);

    // Only the denied message names both the offer and what the verdict answers.
    assert_eq!(names(&thread(&workspace, "tiles", &["--profile", "guest"])["messages"]), ["verdict"]);
    assert_eq!(search(&workspace, "tiles", &["--profile", "guest"])["results"][0]["threadSize"], 1);
    assert_eq!(names(&thread(&workspace, "gutters", &[])["messages"]), ["Gutters"]);
}

fn loops_and_missing_parents_make_a_thread_all_the_same(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    let odd = [("a", &["b", "a"][..]), ("b", &["a"]), ("c", &["lost"]), ("d", &["lost", "also-lost"])];
    let message = |(day, (id, answers))| mail(id, &format!("{day} May 2026"), AVA, id, &answering(answers), "Odd.");
    workspace.write("home/Odd.mbox", (1..).zip(odd).map(message).collect::<String>());
    workspace.refresh();
    assert_eq!(names(&thread(&workspace, "id:b@example.org", &[])["messages"]), ["a", "b"]);
    assert_eq!(names(&thread(&workspace, "id:c@example.org", &[])["messages"]), ["c", "d"]);
}

fn the_author_of_a_sentence_comes_first_and_passages_are_their_own_words(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    for query in ["slates Wales", "\"slates come from Wales\""] {
        assert_eq!(names(&search(&workspace, query, &[])["results"]), ["offer", "question"]);
    }
    let passage = |query: &str| search(&workspace, query, &[])["results"][0]["passage"].clone();
    assert_eq!([passage("from:ava"), passage("from:ava mira dear")], ["Is that dear?"; 2]);
    assert!(passage("from:ava wales").as_str().unwrap().contains("> The slates"));
}

#[test]
fn a_chat_hit_leads_to_what_was_said_before_and_after() {
    let workspace = Workspace::with(json!({"slack": {"connector": {"exportPath": "export"}}}));
    workspace.write("export/users.json", json!([{"id": "U1", "name": "ava"}]).to_string());
    let channels = json!([{"id": "C1", "name": "garden"}, {"id": "C2", "name": "other"}]);
    workspace.write("export/channels.json", channels.to_string());
    let days = ["dig", "sow", "water", "weed", "prune", "pick", "store"];
    for (channel, words) in [("garden", days), ("other", ["noise"; 7])] {
        for (day, word) in (1..).zip(words) {
            let message = json!([{"type": "message", "user": "U1", "ts": format!("{}.000100", 1_772_280_000 + day * 86_400), "text": word}]);
            workspace.write(&format!("export/{channel}/2026-03-0{day}.json"), message.to_string());
        }
    }
    workspace.refresh();
    let said = |query: &str| names(&thread(&workspace, query, &[])["messages"]).join(" ").replace("#garden: ", "");
    assert_eq!([said("weed"), said("dig")], ["sow water weed prune pick", "dig sow water"]);
}

#[test]
fn get_takes_a_number_or_a_link() {
    let workspace = household(None);
    assert!(workspace.run(&["get", "1"]).expect_code(2).stderr.contains("search first"));
    let hits = search(&workspace, "from:oliver", &[])["results"].take();
    assert_eq!(workspace.json(&["get", "2"])["source"], hits[1]["source"]);
    assert_eq!(workspace.json(&["get", hits[0]["url"].as_str().unwrap()])["source"], hits[0]["source"]);
    assert!(workspace.run(&["get", "3"]).expect_code(2).stderr.contains("from 1 to 2"));
    // An agent's search is not the person's last one.
    workspace.edit_config(|config| drop(config.as_object_mut().unwrap().remove("profiles")));
    crate::support::Agent::start(&workspace, &[]).call("search_datasource_documents", json!({"query": "gutters"}));
    assert_eq!(workspace.json(&["get", "1"])["source"], hits[0]["source"]);
}
