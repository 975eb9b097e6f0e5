//! Other people's mail, vaults and feeds, through the sandbox and the store. Each connector's own tests compare them
//! field by field, and list the disagreements.

use std::{collections::HashSet, fs, process::Command};

use serde_json::{Value, json};

use crate::support::{Daemon, Workspace, copy_tree, corpus, counts, free_port};

fn expected(folder: &str) -> serde_json::Map<String, Value> {
    let all: Value = serde_json::from_slice(&fs::read(corpus(folder).join("expected.json")).unwrap()).unwrap();
    all["files"].as_object().unwrap().clone()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_mail_is_found_by_a_word_of_its_body() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": [corpus("mail")]}}}));
    let documents = workspace.refresh()["documents"].as_u64().unwrap();
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, documents]);

    let files = expected("mail");
    // Python splits this file wrongly; the connector's test has the detail.
    let files = files.iter().filter(|(name, _)| *name != "mbox/mimekit/unmunged.mbox");
    let messages = files.flat_map(|(_, file)| file["messages"].as_array().unwrap());
    let messages: Vec<&Value> = messages.filter(|message| message["body_word"].is_string()).collect();
    assert!(messages.len() > 800);
    let words: Vec<&str> = messages.iter().map(|message| message["body_word"].as_str().unwrap()).collect();
    workspace.write("words.txt", words.join("\n"));
    let answers = workspace.run(&["search", "--queries", "words.txt", "--top-k", "1000"]).expect_code(0).stdout;
    assert_eq!(answers.lines().count(), messages.len());
    let is_missed = |(message, line): &(&Value, &str)| {
        let subject =
            message["subject"].as_str().filter(|text| !text.is_empty() && message["subject_unreliable"].is_null());
        let answer: Value = serde_json::from_str(line).unwrap();
        !answer["results"].as_array().unwrap().iter().any(|hit| subject.is_none_or(|subject| hit["title"] == subject))
    };
    let missed: Vec<&Value> = messages.into_iter().zip(answers.lines()).filter(is_missed).map(|pair| pair.0).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn four_vaults_index_whole() {
    let vaults = [("tasks-docs", 116), ("tasks-demo", 206), ("korean-para", 47), ("jsoncanvas", 3)];
    let instance =
        |(name, _): &(&str, u64)| (name.to_string(), json!({"connector": {"vaultPath": corpus("vault").join(name)}}));
    let instances: serde_json::Map<_, _> = vaults.iter().map(instance).collect();
    let workspace = Workspace::with(json!({"obsidian": {"instances": instances}}));
    let [first, second] = [(); 2].map(|()| workspace.json(&["refresh"])["datasources"].take());
    for (index, (name, notes)) in vaults.into_iter().enumerate() {
        assert_eq!((counts(&first[index]), &first[index]["complete"]), ([notes, 0, 0, 0], &json!(true)), "{name}");
        assert_eq!(counts(&second[index]), [0, 0, 0, notes], "{name}");
    }
    assert_eq!(workspace.titles("오쿠다히데오의 그네를")[0], "공중 그네");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn every_feed_is_read_from_nginx_and_then_only_revalidated() {
    let (workspace, port) = (Workspace::empty(), free_port());
    copy_tree(&corpus("feeds"), &workspace.path("site"));
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
    workspace.write(
        "nginx.conf",
        format!(
            "daemon off; master_process off; pid nginx.pid; events {{}} http {{ {temporary} log_format brief $status; \
             access_log access.log brief; gzip on; gzip_types *; server {{ listen 127.0.0.1:{port}; root site; }} }}"
        ),
    );
    let mut nginx = Command::new("/usr/sbin/nginx");
    let nginx = Daemon::start(nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(workspace.path("")), port);

    let mut files = expected("feeds");
    files.retain(|_, file| file.get("titles").is_some());
    let entry = |name| json!({"url": format!("http://127.0.0.1:{port}/{name}"), "name": name});
    workspace.set_datasources(json!({"rss": {"connector": {"feeds": files.keys().map(entry).collect::<Vec<_>>()}}}));
    let receipt = workspace.refresh();
    assert_eq!(receipt["complete"], true, "{receipt}");
    let documents = workspace.documents();
    for (name, file) in &files {
        let scope = format!("/rss/default/feeds/{}", name.replace('/', "%2F"));
        let titles: Vec<&Value> =
            documents.iter().filter(|hit| hit["scopes"][0] == scope).map(|hit| &hit["title"]).collect();
        assert_eq!(file["entry_count"], titles.len(), "{name}");
        if name.starts_with("real/") || name.starts_with("derived/") {
            let ours: HashSet<_> = titles.into_iter().collect();
            let theirs = file["titles"].as_array().unwrap().iter().filter(|title| title.is_string());
            theirs.for_each(|title| assert!(ours.contains(title), "{name}: {title}"));
        }
    }

    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, documents.len() as u64]);
    drop(nginx);
    assert_eq!(workspace.read("access.log"), "200\n".repeat(files.len()) + &"304\n".repeat(files.len()));
}
