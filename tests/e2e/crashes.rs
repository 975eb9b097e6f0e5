//! Refreshes that are killed, or whose disk fails. Each time the store is whole, and the next refresh ends as an
//! undisturbed one does. These try a sample of the moments, and with `AUTORAG_CRASHES=all` every one.

#![cfg(target_os = "linux")]

use std::{
    collections::BTreeMap,
    fs,
    process::Stdio,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{Answer, Server, Workspace, copy_tree, eventually, repository};

const STORES: &str = ".autorag/datasources";

/// A vault whose store is behind by edits, moves and deletions, and a mailbox that has never been read.
struct Scene {
    workspace: Workspace,
    before: BTreeMap<String, Value>,
    after: BTreeMap<String, Value>,
    undisturbed: Duration,
}

impl Scene {
    fn new(messages: usize) -> Self {
        let workspace = Workspace::with(json!({
            "obsidian": {"connector": {"vaultPath": "vault"}},
            "mail-export": {"connector": {"paths": ["archive.mbox"]}},
        }));
        workspace.edit_config(|config| config["store"] = json!({"commitIntervalMs": 0}));
        (0..12).for_each(|number| workspace.write(&format!("vault/{number}.md"), format!("note {number}")));
        workspace.write("vault/private/diary.md", "confidential");
        workspace.edit_config(|config| {
            config["profiles"] = json!({"guest": {
                "allowedTags": ["obsidian"], "allowedScopes": ["/**"], "deniedScopes": ["/**/private"],
            }});
        });
        workspace.json(&["refresh", "obsidian"]);
        let before = workspace.stored();
        copy_tree(&workspace.path(STORES), &workspace.path("behind"));

        workspace.write("vault/0.md", "note edited");
        workspace.write("vault/folder/new.md", "note added");
        fs::rename(workspace.path("vault/1.md"), workspace.path("vault/folder/1.md")).unwrap();
        fs::rename(workspace.path("vault/private/diary.md"), workspace.path("vault/folder/diary.md")).unwrap();
        fs::remove_file(workspace.path("vault/2.md")).unwrap();
        let message = |number| {
            let text = format!("word{number} and other{} words\n", number % 97).repeat(40);
            format!(
                "From a@example.org Mon Mar  2 09:00:00 2026\nMessage-ID: <{number}@example.org>\nSubject: {number}\n\n{text}\n"
            )
        };
        workspace.write("archive.mbox", (0..messages).map(message).collect::<String>());
        // The first run may have to compile a connector.
        workspace.json(&["config", "check"]);
        let began = Instant::now();
        workspace.refresh();
        let undisturbed = began.elapsed();
        Self { before, after: workspace.stored(), workspace, undisturbed }
    }

    fn rewind(&self) {
        fs::remove_dir_all(self.workspace.path(STORES)).unwrap();
        copy_tree(&self.workspace.path("behind"), &self.workspace.path(STORES));
    }

    /// Answers with how many documents the interrupted refresh had left in the stores.
    fn assert_recovers(&self) -> usize {
        self.workspace.json(&["store", "verify"]);
        let stored = self.workspace.stored();
        for (id, document) in &stored {
            let mut whole = [&self.before, &self.after].into_iter().filter_map(|state| state.get(id));
            assert!(whole.any(|whole| without_moves(whole) == without_moves(document)), "{id}: {document}");
        }
        let seen = self.workspace.json(&["search", "--profile", "guest", "confidential"]);
        assert_eq!(seen["results"], json!([]), "a note that was moved out of a denied folder is shown");
        assert!(
            self.before.keys().all(|id| stored.contains_key(id) || !self.after.contains_key(id)),
            "a document is lost"
        );
        assert!(self.workspace.search("note").len() >= 10);
        assert!(
            self.workspace.json(&["refresh"])["datasources"]
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it["complete"] == true)
        );
        assert!(self.workspace.stored() == self.after, "the next refresh ends otherwise");
        stored.len()
    }

    /// Refreshes with a fault at one change, and answers with the exit status and the number of changes.
    fn refresh_with(&self, fault: &str, number: usize) -> (i32, usize) {
        self.rewind();
        let (faults, folder) = (repository("tests/faults"), self.workspace.path(".autorag"));
        let through =
            ["/usr/bin/python3", faults.to_str().unwrap(), folder.to_str().unwrap(), fault, &number.to_string()];
        let output = self.workspace.command_through(&through).args(["refresh", "--json"]).output().unwrap();
        let (code, stderr) = (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap());
        println!("{fault} at {number}: exit {code}");
        assert!(!stderr.contains("panicked") && (code <= 1 || fault == "kill"), "{stderr}");
        if code <= 1 {
            let receipt = String::from_utf8(output.stdout).unwrap();
            assert!(!receipt.contains("damaged"), "{receipt}");
            assert!(
                if code == 0 { self.workspace.stored() == self.after } else { receipt.contains("store-error") },
                "{receipt}"
            );
        }
        (code, stderr.lines().last().and_then(|count| count.parse().ok()).unwrap_or_else(|| panic!("{stderr}")))
    }
}

/// A moved document is traced to its old place only when the refresh has read everything.
fn without_moves(document: &Value) -> Value {
    let mut document = document.clone();
    document.as_object_mut().unwrap().remove("movedFrom");
    document
}

fn is_thorough() -> bool {
    std::env::var("AUTORAG_CRASHES").is_ok_and(|extent| extent == "all")
}

#[test]
fn sigkill_at_random_moments() {
    let (scene, mut random) = (Scene::new(if is_thorough() { 6000 } else { 1200 }), fastrand::Rng::with_seed(1));
    let (mut killed, mut between_commits) = (0, 0);
    while killed < if is_thorough() { 200 } else { 5 } {
        scene.rewind();
        let mut refresh = scene.workspace.command().arg("refresh").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(scene.undisturbed.mul_f64(random.f64()));
        refresh.kill().unwrap();
        if refresh.wait().unwrap().code().is_none() {
            killed += 1;
            between_commits += usize::from((20..scene.after.len()).contains(&scene.assert_recovers()));
        }
    }
    println!("figures: {killed} kills, {between_commits} of them with the mailbox partly committed");
}

fn fault_at_each_change(fault: &str) {
    let scene = Scene::new(20);
    scene.workspace.edit_config(|config| config["store"] = json!({}));
    let (_, changes) = scene.refresh_with(fault, usize::MAX);
    assert!(changes > 50, "{changes}");
    let mut noticed = 0;
    let numbers: Vec<usize> = (1..=changes).step_by(if is_thorough() { 1 } else { changes / 8 }).collect();
    for number in &numbers {
        noticed += usize::from(scene.refresh_with(fault, *number).0 != 0);
        scene.assert_recovers();
    }
    println!("figures: {fault} at {} of {changes} changes, of which {noticed} ended the refresh", numbers.len());
    assert!(noticed > 0);
}

#[test]
#[ignore = "needs Python"]
fn one_failing_write_sync_or_rename() {
    fault_at_each_change("fail");
}

#[test]
#[ignore = "needs Python"]
fn a_disk_that_fills_up() {
    fault_at_each_change("full");
}

#[test]
#[ignore = "needs Python"]
fn sigkill_at_a_write_sync_or_rename() {
    fault_at_each_change("kill");
}

#[test]
fn a_second_refresh_names_the_first_and_a_dead_one_blocks_nobody() {
    let (arrived, asked) = std::sync::mpsc::channel();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let server = Server::start(move |_| {
        let _ = (arrived.send(()), released.recv());
        Answer::new(200, "<rss version=\"2.0\"><channel><item><title>News</title></item></channel></rss>")
    });
    let workspace =
        Workspace::with(json!({"rss": {"connector": {"feeds": [server.url("/feed")], "timeoutMs": 200_000}}}));
    let mut first = workspace.command().arg("refresh").spawn().unwrap();
    eventually("the first to be at work", || asked.try_recv().ok());
    assert!(workspace.failing_refresh().to_string().contains(&format!("process {} is writing", first.id())));
    first.kill().and_then(|()| first.wait()).unwrap();
    drop(release);
    assert_eq!(workspace.refresh()["added"], 1);
}
