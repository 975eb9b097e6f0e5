//! Each file of a mixed folder belongs to one source.

mod chats;
mod companions;
mod ignoring;
mod init;
mod packed;
mod replacing;

use serde_json::{Value, json};

use crate::support::Workspace;

const KAKAO: &str = "Family 님과 카카오톡 대화\n저장한 날짜 : 2026-03-02 10:00:00\n\n\
                     --------------- 2026년 3월 1일 일요일 ---------------\n[Mira] [오전 9:00] roof picnic\n";

/// A saved message. Like every sample here, it has the word "roof".
fn eml(subject: &str) -> String {
    format!("From: Office <a@example.org>\nSubject: {subject}\nDate: Mon, 02 Mar 2026 09:00:00 +0000\n\nroof\n\n")
}

fn mbox(subjects: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let entry = |subject: &str| format!("From a@example.org Mon Mar  2 09:00:00 2026\n{}", eml(subject));
    subjects.into_iter().map(|subject| entry(subject.as_ref())).collect()
}

/// A workspace whose whole config is `searchPaths: ["Documents"]` and an agent that is granted that folder.
fn documents() -> Workspace {
    let workspace = Workspace::empty();
    let agent = json!({"allowedTags": ["files"], "allowedScopes": ["/files/**"]});
    workspace.set_config(&json!({"searchPaths": ["Documents"], "profiles": {"agent": agent}}));
    workspace.write("Documents/survey.txt", "roof");
    workspace
}

/// Each hit for "roof" as `skill/instance title`, sorted.
#[track_caller]
fn found(workspace: &Workspace, flags: &[&str]) -> Vec<String> {
    let answer = workspace.json(&[&["search", "--top-k", "1000", "roof"], flags].concat());
    let describe = |hit: &Value| format!("{} {}", name(hit), hit["title"].as_str().unwrap());
    let mut hits: Vec<String> = answer["results"].as_array().unwrap().iter().map(describe).collect();
    hits.sort();
    hits
}

#[track_caller]
fn found_by_agent(workspace: &Workspace) -> Vec<String> {
    found(workspace, &["--profile", "agent"])
}

fn name(instance: &Value) -> String {
    format!("{}/{}", instance["skill"].as_str().unwrap(), instance["instanceId"].as_str().unwrap())
}

fn names(instances: &Value) -> Vec<String> {
    instances.as_array().unwrap().iter().map(name).collect()
}

/// The instances of a refresh in which each must be complete.
#[track_caller]
fn refresh_all(workspace: &Workspace) -> Value {
    let receipts = workspace.json(&["refresh", "--verbose"])["datasources"].take();
    assert!(receipts.as_array().unwrap().iter().all(|receipt| receipt["complete"] == true), "{receipts:#}");
    receipts
}

#[test]
fn a_file_belongs_to_the_most_specific_source_alone() {
    let workspace = Workspace::empty();
    workspace.write("Notes/.obsidian/app.json", "{}");
    workspace.write("Notes/Plan.md", "roof");
    workspace.write("Notes/Mail/inbox.mbox", mbox(["Quote"]));
    workspace.json(&["init", "Notes", "Notes/Mail/inbox.mbox"]);
    assert_eq!(names(&refresh_all(&workspace)), ["obsidian/default", "mail-export/default"]);
    assert_eq!(found(&workspace, &[]), ["mail-export/default Quote", "obsidian/default Plan"]);
    assert_eq!(found_by_agent(&workspace), ["obsidian/default Plan"]);
}

#[test]
#[cfg(unix)]
fn a_source_takes_its_files_from_a_folder_at_once_even_if_it_is_disabled_or_named_by_a_link() {
    let workspace = documents();
    (0..30).for_each(|number| workspace.write(&format!("Documents/Diary/{number}.md"), format!("roof {number}")));
    assert_eq!(workspace.refresh()["added"], 31);
    std::os::unix::fs::symlink("Documents/Diary", workspace.path("diary")).unwrap();
    workspace.edit_config(|config| {
        config["datasources"] = json!({"obsidian": {"enabled": false, "connector": {"vaultPath": "diary"}}});
    });
    assert_eq!(refresh_all(&workspace)[0]["deleted"], 30);
    assert_eq!(found(&workspace, &[]), ["files/default survey.txt"]);
}

#[test]
fn a_mail_source_of_the_very_same_folder_reads_its_mail_under_its_own_denials() {
    let workspace = documents();
    workspace.write("Documents/HR.mbox", mbox(["Warning"]));
    workspace.write("Documents/Inbox.mbox", mbox(["Quote"]));
    workspace.edit_config(|config| {
        config["datasources"] = json!({"mail-export": {"connector": {"paths": ["Documents"]}}});
        config["datasourceAccess"] = json!({
            "allowedTags": ["email"],
            "allowedScopes": ["/mail-export/default"],
            "deniedScopes": ["/mail-export/default/mailboxes/Documents/HR"],
        });
    });
    refresh_all(&workspace);
    assert_eq!(found(&workspace, &[]), ["files/default survey.txt", "mail-export/default Quote"]);
}

#[test]
fn a_profile_is_not_told_where_on_the_disk_a_folder_lies() {
    let workspace = documents();
    workspace.write("Documents/House/tiles.md", "# Slate\nslate");
    workspace.refresh();
    let home = workspace.path("").file_name().unwrap().to_str().unwrap().to_owned();
    assert!(workspace.hit("slate")["url"].as_str().unwrap().contains(&home));

    let hit = workspace.json(&["search", "slate", "--profile", "agent"])["results"][0].take();
    assert_eq!([&hit["documentId"], &hit["metadata"]["path"]], ["Documents/House/tiles.md"; 2]);
    let mut agent = crate::support::Agent::start(&workspace, &[]);
    let mut answers = vec![hit.clone(), agent.result("get_document", &json!({"source": hit["source"]}))];
    answers.push(agent.result("grep", &json!({"pattern": "slate"})));
    answers.push(agent.result("find_documents", &json!({"path": "tiles.md"})));
    for answer in answers.iter().map(Value::to_string) {
        assert!(answer.contains("tiles.md") && !answer.contains(&home), "{answer}");
    }
}
