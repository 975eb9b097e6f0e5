//! A narrow profile, or a person, finds no trace of denied data, by any tool, route or command.
//!
//! Each probe runs in two workspaces of random notes, of which one never had the denied data. The answers must be the
//! same but for times, so a score, an order, a count or the wording of an error would show as well as a name.

mod people;
mod table;

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use self::table::{BLIND, CARRIER, Probe, REFUSED_WHOLE, table};
use crate::{
    librarian::scripted::{APIS, Prompt, assign, serve},
    semantic::embeddings,
    support::{Agent, Cluster, Output, Server, Serving, Workspace},
};

/// All that is denied holds one of these, in its text and in its names.
static TRACE: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)zqx|mail.export").unwrap());

/// The flags that name a caller.
type Who = [&'static str; 2];
/// Makes a workspace with or without the denied data, from a seed.
type Maker = fn(bool, u64, Option<&Cluster>, &Server) -> Workspace;

const PROFILE: (Who, Maker) = (["--profile", "narrow"], workspace);
const PERSON: (Who, Maker) = (["--as", people::PERSON], people::workspace);

#[test]
fn no_tool_route_or_command_shows_denied_data() {
    compare_twins(PROFILE, 1, None);
    compare_twins(PROFILE, 2, None);
}

#[test]
fn no_tool_route_or_command_shows_a_person_what_the_source_denies() {
    compare_twins(PERSON, 4, None);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn no_tool_route_or_command_shows_denied_data_of_a_cluster() {
    compare_twins(PROFILE, 3, Some([Cluster::new(), Cluster::new()]));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn no_tool_route_or_command_shows_a_person_what_the_source_denies_in_a_cluster() {
    compare_twins(PERSON, 5, Some([Cluster::new(), Cluster::new()]));
}

fn compare_twins((who, workspace): (Who, Maker), seed: u64, clusters: Option<[Cluster; 2]>) {
    let embedder = Server::start(embeddings);
    let cluster = |index: usize| clusters.as_ref().map(|clusters| &clusters[index]);
    let (full, twin) = (workspace(true, seed, cluster(0), &embedder), workspace(false, seed, cluster(1), &embedder));
    // This model searches and then gives up, so that `ask` answers with all that it was shown.
    let model = |prompt: &Prompt| if prompt.is_explorer || prompt.results > 0 { Vec::new() } else { assign(&["roof"]) };
    let _models = [&full, &twin].map(|workspace| serve(workspace, APIS[0], model));
    let session = full.json(&["search", "zqxtext", "--profile", "wide", "--method=bm25"])["sessionId"].take();
    full.json(&["feedback", session.as_str().unwrap(), "--useful", "1", "--profile", "wide"]);
    let hits = full.json(&["search", "--method", "grep", "zqxtext"]);
    let denied: Vec<&str> =
        hits["results"].as_array().unwrap().iter().map(|hit| hit["source"].as_str().unwrap()).collect();
    assert_eq!(denied.len(), 5);
    let open = full.search("gutters")[0]["source"].as_str().unwrap().to_owned();
    for workspace in [&full, &twin] {
        // Feedback weighs a query's words by how rare they are.
        let session = workspace.json(&["search", "roof rain", who[0], who[1]])["sessionId"].take();
        workspace.json(&["feedback", session.as_str().unwrap(), "--useful", "2", who[0], who[1]]);
    }

    let table = table();
    let ways = ways_in(&full);
    let way_of = |probe: &Probe| ways.iter().find(|way| leads_through(probe, way)).map(String::as_str);
    let covered: BTreeSet<&str> =
        table.iter().map(|probe| way_of(probe).unwrap_or_else(|| panic!("{probe:?} is gone"))).collect();
    let is_refused = |way: &str| way.split_once(' ').is_some_and(|(command, _)| REFUSED_WHOLE.contains(&command));
    let missing = ways.iter().filter(|way| !covered.contains(way.as_str()) && *way != CARRIER && !is_refused(way));
    assert_eq!(missing.collect::<Vec<_>>(), [""; 0], "give these a row in tests/e2e/leaks/table.rs");

    let mut cases = Vec::new();
    for probe in &table {
        let count = if format!("{probe:?}").contains("$DENIED") { denied.len() } else { 1 };
        cases.extend(denied[..count].iter().map(|denied| Case { probe, open: &open, denied }));
    }
    let [seen, expected, control] = [(&full, who), (&twin, who), (&full, ["--profile", "wide"])]
        .map(|(workspace, who)| ask(workspace, who, &cases));
    let mut revealing = BTreeSet::from(BLIND);
    for (index, Case { probe, .. }) in cases.iter().enumerate() {
        let (seen, expected) = (&seen[index], &expected[index]);
        if let Probe::Explains(_) = probe {
            assert!(seen.contains("not visible") && !seen.contains("zqxtext") && !seen.contains("zqxtitle"), "{seen}");
        } else {
            assert_eq!(steady(seen), steady(expected), "{probe:?} tells the workspaces apart");
            // An answer may repeat what the caller itself wrote.
            assert!(!TRACE.is_match(seen) || TRACE.is_match(&format!("{probe:?}")), "{probe:?}: {seen}");
        }
        if let Probe::Refused(_) = probe {
            assert!(seen.starts_with("2\n") && seen.contains(&format!("takes no {}", who[0])), "{probe:?}: {seen}");
        }
        if let Probe::Forbidden(..) = probe {
            assert!(seen.starts_with("\n403 "), "{probe:?}: {seen}");
        }
        if matches!(probe, Probe::Refused(_) | Probe::Forbidden(..)) || TRACE.is_match(&control[index]) {
            revealing.extend(way_of(probe));
        }
    }
    let idle: Vec<_> = covered.difference(&revealing).collect();
    assert!(idle.is_empty(), "the rows of {idle:?} prove nothing, since a wide profile finds no more by them");
}

/// Notes from a few words, so that many are equal in their score, their date or their whole text.
fn write_random_notes(workspace: &Workspace, seed: u64, folders: &[&str]) {
    const WORDS: [&str; 9] = ["roof", "roofer", "rooftop", "rain", "storm", "car", "doctor", "bread", "tiles"];
    let mut random = fastrand::Rng::with_seed(seed);
    for number in 0..40 {
        let words: Vec<&str> = (0..random.usize(1..6)).map(|_| WORDS[random.usize(..WORDS.len())]).collect();
        let (folder, day) = (folders[random.usize(..folders.len())], random.u8(1..4));
        let text = format!("---\ncreated: 2026-02-0{day}\nupdated: 2026-02-0{day}\n---\n{}\n", words.join(" "));
        workspace.write(&format!("{folder}/{}/{}.md", number % 8, number / 8), text);
    }
}

fn workspace(with_denied: bool, seed: u64, cluster: Option<&Cluster>, embedder: &Server) -> Workspace {
    let mut workspace = Workspace::empty();
    workspace.unset_env("AUTORAG_SEMANTIC");
    let vault = |path: &str, tag: &str| json!({"tags": [tag], "pollingIntervalMs": 0, "limits": {"fileMb": 1}, "connector": {"vaultPath": path}});
    let all = json!({"allowedTags": ["work", "zqx-tag", "pii"], "allowedScopes": ["/**"]});
    let mut config = json!({
        "datasources": {"obsidian": {"instances": {"work": vault("work", "work")}}},
        "datasourceAccess": all,
        "server": {"requestsPerSecond": 0},
        "minSync": {"embedder": {"id": "test", "baseUrl": embedder.url("/v1")}},
        "profiles": {"narrow": {
            "allowedTags": ["work"],
            "allowedScopes": ["/obsidian/*/folders/Open/**"],
            "deniedScopes": ["/obsidian/work/folders/Open/zqx-denied"],
            "allowRefresh": true,
            "allowFeedback": true,
        }},
    });
    let note =
        |day: u32, text: &str| format!("---\ncreated: 2026-03-0{day}\nupdated: 2026-03-0{day}\n---\n# Roof\n{text}\n");
    workspace.write("work/Open/Plan.md", note(2, "Clear the gutters."));
    workspace.write("work/Open/Later/Tiles.md", note(4, "Nine tiles of the roof are cracked, so order a box of them."));
    write_random_notes(&workspace, seed, &["work/Open", "work/Open/Later"]);
    if with_denied {
        write_random_notes(&workspace, !seed, &["work/zqx-private", "work/Open/zqx-denied"]);
        // Copies of what is granted, and a file that leaves the refresh incomplete.
        write_random_notes(&workspace, seed, &["work/zqx-private/copies"]);
        workspace.write("work/zqx-private/large.txt", "roof ".repeat(300_000));
        for (day, folder) in [(1, "work/zqx-private"), (3, "work/Open/zqx-denied"), (5, "other/Open")] {
            workspace.write(&format!("{folder}/zqxtitle.md"), note(day, &format!("roof roof zqxtext {day} #zqxlabel")));
        }
        workspace
            .write("zqx.mbox", "From a@zqx.example Mon Mar  2 10:00:00 2026\nSubject: zqxtitle\n\n# Roof\nzqxtext\n");
        config["datasources"]["obsidian"]["instances"]["zqx-vault"] = vault("other", "zqx-tag");
        // It has a granted tag but no granted scope, and a key that is warned of.
        config["datasources"]["mail-export"] =
            json!({"tags": ["work"], "pollingIntervalMs": 0, "zqxKey": 1, "connector": {"paths": ["zqx.mbox"]}});
        // Open to the caller without a profile, and to no profile.
        workspace.write("zqx-papers/zqxtitle.txt", "# Roof\nzqxtext on paper");
        config["searchPaths"] = json!(["zqx-papers"]);
        config["profiles"]["wide"] = all;
        config["profiles"]["wide"]["allowRefresh"] = true.into();
    }
    workspace.set_config(&config);
    cluster.inspect(|cluster| cluster.adopt(&workspace));
    assert_eq!(workspace.refresh()["complete"], !with_denied);
    workspace
}

/// Every tool, route and command, as the binary itself lists them.
fn ways_in(workspace: &Workspace) -> Vec<String> {
    let tools =
        Agent::start(workspace, &["--profile", "narrow"]).request("tools/list", json!({}))["result"]["tools"].take();
    let mut ways: Vec<String> =
        tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect();
    let description = Serving::start(workspace).get("/openapi.json", "").expect(200);
    for (path, methods) in description["paths"].as_object().unwrap() {
        ways.extend(methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    // The description leaves out itself and the page, which are the same for everyone.
    ways.extend(["GET /openapi.json", "GET /"].map(str::to_owned));
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = workspace.run(&command.split_whitespace().chain(["-h"]).collect::<Vec<_>>()).expect_code(0).stdout;
        let Some((_, listed)) = help.split_once("Commands:\n") else {
            ways.push(command.trim().to_owned());
            continue;
        };
        let lines = listed.lines().take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
        let names = lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        commands.extend(names.map(|name| format!("{command} {name}")));
    }
    ways
}

fn leads_through(probe: &Probe, way: &str) -> bool {
    match probe {
        Probe::Tool(name, _) => *name == way,
        Probe::Route(line, _) | Probe::Forbidden(line, _) => {
            line.split(['?', '$']).next() == way.split("/{").next()
                && line.split('?').take(1).any(|path| path.contains('$')) == way.contains('{')
        }
        Probe::Command(line) | Probe::Refused(line) | Probe::Explains(line) => {
            format!("{line} ").starts_with(&format!("{way} "))
        }
    }
}

struct Case<'a> {
    probe: &'a Probe,
    open: &'a str,
    denied: &'a str,
}

impl Case<'_> {
    fn fill(&self, text: &str) -> String {
        text.replace("$OPEN", self.open).replace("$DENIED", self.denied)
    }

    fn arguments(&self, arguments: &Value) -> Value {
        serde_json::from_str(&self.fill(&arguments.to_string())).unwrap()
    }
}

/// All that a caller gets to see of each case.
fn ask(workspace: &Workspace, who: Who, cases: &[Case<'_>]) -> Vec<String> {
    // A person's agents come only over HTTP.
    let mut agent = (who[0] == "--profile").then(|| Agent::start(workspace, &who));
    let on_streams = |case: &Case<'_>| match case.probe {
        Probe::Tool(name, arguments) => {
            agent.as_mut().map(|agent| agent.result(name, &case.arguments(arguments)).to_string()).unwrap_or_default()
        }
        Probe::Command(line) | Probe::Refused(line) | Probe::Explains(line) => {
            let run = |flags: &str| {
                let line = format!("{flags} {} {}", who.join(" "), case.fill(line));
                let Output { code, stdout, stderr } = workspace.run(&line.split_whitespace().collect::<Vec<_>>());
                format!("{code}\n{stdout}{stderr}")
            };
            run("") + &run("--json --verbose")
        }
        Probe::Route(..) | Probe::Forbidden(..) => String::new(),
    };
    let mut answers: Vec<String> = cases.iter().map(on_streams).collect();
    if let Some(mut agent) = agent {
        answers[0] += &format!("{}{}", agent.greeting.clone(), agent.request("tools/list", json!({})));
        answers[0] += &agent.finish();
    }

    let token = workspace.json(&["token", "create", "caller", who[0], who[1]])["token"].as_str().unwrap().to_owned();
    let serving = Serving::start(workspace);
    for (case, answer) in cases.iter().zip(&mut answers) {
        let (line, body) = match case.probe {
            Probe::Tool(name, arguments) => {
                let params = json!({"name": name, "arguments": case.arguments(arguments)});
                ("POST /mcp".to_owned(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
            }
            Probe::Route(line, body) | Probe::Forbidden(line, body) => (case.fill(line), case.arguments(body)),
            _ => continue,
        };
        serving.settle(&token);
        let (method, path) = line.split_once(' ').unwrap();
        let reply = serving.call(method, path, &token, body);
        assert!(path != "/mcp" || reply.expect(200)["result"]["isError"].is_boolean(), "{reply:?}");
        *answer += &format!("\n{} {}", reply.status, reply.body);
    }
    answers
}

/// The answer without times and what is made of them.
fn steady(answer: &str) -> String {
    static UNSTEADY: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+Z?";
        let session = "[0-9a-f]{8}-[0-9a-f-]{27}";
        let measure = r#""tookMs":[\d.e-]+|(?m:^\w*(_seconds|http_request).*\n)"#;
        Regex::new(&format!(r#"{time}|{session}|{measure}|id=\\?"[0-9a-f]{{20}}"#)).unwrap()
    });
    UNSTEADY.replace_all(answer, "").into_owned()
}
