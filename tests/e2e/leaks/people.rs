//! The twins for a person. Their profile grants everything, so only the sources' own permissions deny.

use serde_json::{Value, json};

use crate::support::{Cluster, Server, Workspace, guest};

pub const PERSON: &str = "ava@example.org";

fn random_documents(seed: u64, name: &str, audiences: &[&[&str]]) -> Vec<Value> {
    const WORDS: [&str; 9] = ["roof", "roofer", "rooftop", "rain", "storm", "car", "doctor", "bread", "tiles"];
    let mut random = fastrand::Rng::with_seed(seed);
    let document = |number: usize| {
        let words: Vec<&str> = (0..random.usize(1..6)).map(|_| WORDS[random.usize(..WORDS.len())]).collect();
        json!({
            "id": format!("{name}-{number}"), "title": format!("{}", number % 5), "text": words.join(" "),
            "scope": ["folders", if number.is_multiple_of(2) { "Open" } else { name }], "day": 20_000 + random.i64(0..3),
            "audiences": audiences[number % audiences.len()],
        })
    };
    (0..40).map(document).collect()
}

pub fn workspace(with_denied: bool, seed: u64, cluster: Option<&Cluster>, embedder: &Server) -> Workspace {
    let mut workspace = Workspace::empty();
    workspace.unset_env("AUTORAG_SEMANTIC");
    let all = json!({"allowedTags": ["work"], "allowedScopes": ["/**"], "allowRefresh": true, "allowFeedback": true});
    let source = |connector: Value| json!({"tags": ["work"], "pollingIntervalMs": 0, "connector": connector});
    let mut config = json!({
        "datasources": {"shared": source(json!({"folder": "shared"}))},
        "datasourceAccess": {"allowedTags": ["work"], "allowedScopes": ["/**"]},
        "profiles": {"narrow": all, "wide": all},
        "people": {"profile": "narrow", "groups": {"eng": [PERSON]}},
        "server": {"requestsPerSecond": 0},
        "minSync": {"embedder": {"id": "test", "baseUrl": embedder.url("/v1")}},
    });
    config["datasources"]["shared"]["component"] = json!(guest("guest-shared"));
    let note = |id: &str, text: &str, audiences: &[&str]| json!({"id": id, "title": id, "text": format!("# Roof\n{text}"), "scope": ["folders", "Open"], "day": 20_005, "audiences": audiences});
    let mut documents = random_documents(seed, "Later", &[&["own"], &["eng", "all"]]);
    documents.push(note("Plan", "Clear the gutters.", &["own"]));
    // A file that is shared without its folder, whose name is not theirs to know.
    let mut agenda = note("Agenda", "Meet on the roof.", &["own"]);
    agenda["scope"] = json!(["paths", if with_denied { "zqx-private" } else { "Elsewhere" }]);
    documents.push(agenda);
    let mut members = json!({"own": [format!("address:{PERSON}")], "eng": ["group:eng"], "all": ["audience:eng"]});
    if with_denied {
        let denied: [&[&str]; 3] = [&["board"], &["own", "board"], &[]];
        documents.extend(random_documents(!seed, "zqx-private", &denied));
        // Copies of what is granted.
        documents.extend(random_documents(seed, "zqx-copies", &[&["invented"]]));
        documents.extend((0..3).map(|at| note(&format!("zqxtitle{at}"), &format!("roof zqxtext {at}"), denied[at])));
        members["board"] = json!(["address:zqx@example.org", "group:board", "domain:zqx.example"]);
        // A vault cannot tell who may read it, and the mailbox is a colleague's.
        workspace.write("zqx-vault/zqxtitle.md", "# Roof\nzqxtext in a vault #zqxlabel");
        workspace
            .write("zqx.mbox", "From a@zqx.example Mon Mar  2 10:00:00 2026\nSubject: zqxtitle\n\n# Roof\nzqxtext\n");
        config["datasources"]["obsidian"] = source(json!({"vaultPath": "zqx-vault"}));
        config["datasources"]["mail-export"] = source(json!({"paths": ["zqx.mbox"], "owner": "zqx@example.org"}));
    }
    workspace.write("shared/documents.jsonl", documents.iter().map(|it| format!("{it}\n")).collect::<String>());
    workspace.write("shared/members.json", members.to_string());
    workspace.set_config(&config);
    cluster.inspect(|cluster| cluster.adopt(&workspace));
    workspace.refresh();
    workspace
}
