//! Finding things as people remember them: by people, conversations, dates and originals.

mod agents;
mod corpus;
mod meaning;
mod operators;
mod originals;
mod paging;
mod threads;

use serde_json::{Value, json};

use crate::support::{Cluster, Workspace};

/// Runs each of these on the embedded store and on a cluster.
macro_rules! on_both_back_ends {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $test() { super::$test(None) })*
        }
        mod cluster {
            $(#[test] #[ignore = "needs AUTORAG_TOOLS"] fn $test() { super::$test(Some(&super::Cluster::new())) })*
        }
    };
}
pub(crate) use on_both_back_ends;

const MIRA: &str = "Mira Okafor <mira@roofing.example>";
const OLIVER: &str = "\"Lind, Oliver\" <oliver@example.org>";
const AVA: &str = "Ava <ava@example.org>";

/// A message of an mbox. Its id is `<ID@example.org>`.
fn mail(id: &str, date: &str, from: &str, subject: &str, headers: &str, body: &str) -> String {
    let headers: String = headers.lines().map(|line| format!("{line}\n")).collect();
    format!(
        "From a@example.org Mon Mar  2 10:00:00 2026\nMessage-ID: <{id}@example.org>\nDate: {date} 12:00:00 +0000\n\
         From: {from}\nSubject: {subject}\n{headers}\n{body}\n\n"
    )
}

fn answering(ids: &[&str]) -> String {
    format!("References: {}", ids.iter().map(|id| format!("<{id}@example.org>")).collect::<Vec<_>>().join("\n "))
}

/// Two accounts and a vault. `offer` starts a thread that runs through both accounts. The profile `guest` sees all but
/// the mailbox `Private`.
fn household(cluster: Option<&Cluster>) -> Workspace {
    let mut workspace = Workspace::with(json!({
        "mail-export": {"pollingIntervalMs": 0, "instances": {
            "home": {"connector": {"paths": ["home"]}},
            "work": {"connector": {"paths": ["work"]}},
        }},
        "obsidian": {"pollingIntervalMs": 0, "connector": {"vaultPath": "vault"}},
    }));
    workspace.set_env("TZ", "UTC");
    let with_file =
        "--b\n\nThe slates come from Wales.\n--b\nContent-Type: text/csv; name=\"Roof Offer.csv\"\n\nslate,900\n--b--";
    let offer = mail(
        "offer",
        "2 Mar 2026",
        MIRA,
        "Roof inspection",
        &format!("To: {AVA}\nCc: {OLIVER}\nX-Gmail-Labels: Builders\nContent-Type: multipart/mixed; boundary=b"),
        with_file,
    );
    let question = mail(
        "question",
        "3 Mar 2026",
        AVA,
        "Re: Roof inspection",
        &format!("To: {MIRA}\n{}", answering(&["offer"])),
        "On Monday, Mira wrote:\n> The slates come from Wales.\n\nIs that dear?\n-- \nAva",
    );
    let verdict = mail(
        "verdict",
        "2 Apr 2026",
        OLIVER,
        "Another subject",
        &format!("To: {MIRA}\nBcc: {AVA}\nIn-Reply-To: <question@example.org>"),
        "We take the tiles.",
    );
    let party = mail("party", "24 Dec 2025", OLIVER, "Party", &format!("To: {AVA}"), "Bring a cake to the garden.");
    workspace.write("home/Inbox.mbox", [&offer[..], &party].concat());
    workspace.write("home/Private.mbox", &question);
    workspace.write("work/Inbox.mbox", &verdict);
    workspace
        .write("vault/House/Gutters.md", "---\ncreated: 2024-05-01\n---\nInspecting the garden gutters. #chores\n");
    workspace.edit_config(|config| {
        config["profiles"]["guest"] = config["datasourceAccess"].clone();
        config["profiles"]["guest"]["deniedScopes"] = json!(["/mail-export/home/mailboxes/home/Private"]);
        config["server"] = json!({"requestsPerSecond": 0});
    });
    cluster.inspect(|cluster| cluster.adopt(&workspace));
    workspace.refresh();
    workspace
}

/// A mail by the start of its `Message-ID`, and anything else by its title.
fn names(hits: &Value) -> Vec<String> {
    let name = |hit: &Value| {
        let id = hit["metadata"]["messageId"].as_str().and_then(|id| id.split('@').next());
        id.or(hit["title"].as_str()).unwrap().to_owned()
    };
    hits.as_array().unwrap().iter().map(name).collect()
}

fn search(workspace: &Workspace, query: &str, flags: &[&str]) -> Value {
    workspace.json(&[&["search"], flags, &["--", query]].concat())
}

fn source(workspace: &Workspace, query: &str) -> String {
    search(workspace, query, &[])["results"][0]["source"].as_str().unwrap().to_owned()
}
