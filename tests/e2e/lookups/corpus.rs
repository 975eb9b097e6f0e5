//! Real mailing lists, beside notmuch.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
};

use regex::bytes::{Captures, Regex};

use super::*;
use crate::support::{corpus, files_below};

/// Ours, and notmuch's where it is written differently.
const QUERIES: [(&str, &str); 32] = [
    ("from:garrigues", ""),
    ("from:kre@munnari.oz.au", ""),
    (r#"from:"Robert Elz""#, ""),
    ("from:sergeant", ""),
    ("from:deersoft.com", ""),
    ("from:garrig", "from:/Garrig/"),
    ("to:garrigues", ""),
    ("to:exmh-workers", ""),
    ("to:razor-users from:vipul", ""),
    ("with:vipul", "from:vipul OR to:vipul"),
    ("subject:sequences", ""),
    ("subject:freebsd", ""),
    ("subject:razor2", ""),
    (r#"subject:"new sequences window""#, ""),
    ("subject:sorting from:baartman", ""),
    ("subject:(freebsd OR solaris)", "subject:freebsd OR subject:solaris"),
    ("after:2002-09-01 before:2002-09-08", "date:2002-09-01..2002-09-07"),
    ("before:2002-08", "date:..2002-07-31"),
    ("after:2002-10", "date:2002-10-01.."),
    ("from:garrigues after:2002-08-20", "from:garrigues date:2002-08-20.."),
    ("from:garrigues OR from:elz", ""),
    ("(from:garrigues OR from:elz) subject:window", "(from:garrigues OR from:elz) AND subject:window"),
    ("from:elz -subject:window", ""),
    ("postfix OR qmail", ""),
    ("procmail AND razor", ""),
    ("(debian OR redhat) AND perl", ""),
    ("+gnupg +exmh", ""),
    ("whitel*", ""),
    ("bayes*", ""),
    ("procm*", ""),
    ("sendm* AND milter", ""),
    ("solar* OR freeb*", ""),
];

/// The lists as a Maildir for each program.
///
/// notmuch takes the address in `In-Reply-To: Message from Mira <mira@example.org> of …` for a message's id, and so joins
/// all threads in which anyone has answered Mira. Its copy lacks those addresses.
fn lists() -> Workspace {
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    workspace.set_env("TZ", "UTC");
    let answered = Regex::new(r"(?mi-u)^(In-Reply-To:\s*Message from\s[^<]*)<[^>]*>").unwrap();
    let separator = Regex::new(r"(?m-u)^From \S+ +\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\n").unwrap();
    for (list, file) in files_below(&corpus("mail/lists")).into_iter().enumerate() {
        let mbox = fs::read(file).unwrap();
        for (number, message) in separator.split(&mbox).enumerate().skip(1) {
            workspace.write(&format!("mail/cur/{list}-{number}:2,S"), message);
            let without_address =
                |found: &Captures| match found[1].split(u8::is_ascii_whitespace).any(|word| word == b"of") {
                    true => found[0].to_vec(),
                    false => found[1].to_vec(),
                };
            workspace.write(&format!("copy/cur/{list}-{number}:2,S"), answered.replace(message, without_address));
        }
    }
    workspace.refresh();
    workspace
}

fn notmuch(workspace: &Workspace, arguments: &[&str]) -> String {
    let mut command = Command::new("notmuch");
    let output = command.env("NOTMUCH_CONFIG", workspace.path("notmuch.ini")).env("TZ", "UTC").args(arguments).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn message_id(hit: &Value) -> String {
    hit["metadata"]["messageId"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS and notmuch"]
fn notmuch_finds_the_same_messages_and_threads() {
    let workspace = lists();
    let folders = [workspace.path("notmuch"), workspace.path("copy")];
    fs::create_dir(&folders[0]).unwrap();
    workspace.write(
        "notmuch.ini",
        format!("[database]\npath={}\nmail_root={}\n", folders[0].display(), folders[1].display()),
    );
    notmuch(&workspace, &["new", "--quiet"]);
    let theirs = |query: &str| -> BTreeSet<String> {
        serde_json::from_str(&notmuch(&workspace, &["search", "--output=messages", "--format=json", query])).unwrap()
    };

    let mut differences = Vec::new();
    for (query, written) in QUERIES {
        let answer = search(&workspace, query, &["--top-k", "5000"]);
        let ours: BTreeSet<String> = answer["results"].as_array().unwrap().iter().map(message_id).collect();
        let theirs = theirs(if written.is_empty() { query } else { written });
        assert!(!theirs.is_empty(), "{query}");
        let [ours, theirs] = [ours.difference(&theirs).count(), theirs.difference(&ours).count()];
        differences.extend((ours + theirs > 0).then(|| format!("{query}: {ours} only ours, {theirs} only notmuch's")));
    }

    let mut threads: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for hit in search(&workspace, "", &["--sort", "oldest", "--top-k", "5000"])["results"].as_array().unwrap() {
        threads.entry(hit["threadId"].to_string()).or_default().insert(message_id(hit));
    }
    let ours: BTreeSet<BTreeSet<String>> = threads.into_values().collect();
    let summaries: Vec<Value> = serde_json::from_str(&notmuch(&workspace, &["search", "--format=json", "*"])).unwrap();
    // A summary has its thread's messages as a query: `id:a id:"b c"`.
    let ids = |thread: &Value| {
        let ids = thread["query"][0].as_str().unwrap().strip_prefix("id:").unwrap().split(" id:");
        ids.map(|id| id.trim_matches('"').replace("\"\"", "\"")).collect()
    };
    let theirs: BTreeSet<BTreeSet<String>> = summaries.iter().map(ids).collect();
    assert!(theirs.len() > 200, "{}", theirs.len());
    for (whose, only) in [("our", ours.difference(&theirs)), ("notmuch's", theirs.difference(&ours))] {
        differences.extend(only.map(|ids| format!("{whose} thread of {} with {}", ids.len(), ids.first().unwrap())));
    }
    assert_eq!(differences, DIFFERENCES.map(|(difference, _reason)| difference));
}

/// Each with its reason. The threads are the same, once notmuch is kept from the mistake that [`lists`] describes.
const DIFFERENCES: [(&str, &str); 3] = [
    ("subject:sequences: 10 only ours, 0 only notmuch's", "we stem subjects, and so find `sequence` too"),
    ("subject:razor2: 14 only ours, 0 only notmuch's", "we also find a name apart from its number: `Razor 2.14`"),
    ("whitel*: 1 only ours, 0 only notmuch's", "we cut `db_based_whitelist` into words"),
];

/// The judge is apart from the product's own rules: a line is the sender's unless it starts with `>`, or follows
/// `-- ` or Outlook's `Original Message`.
#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn passages_are_the_senders_own_words() {
    let workspace = lists();
    let (mut judged, mut others) = (0, Vec::new());
    let queries = "procmail whitelist sequence signature timeout postfix folder solaris cursor bayes install crash \
        sendmail daemon firewall upgrade header patch revoke scores";
    for word in queries.split_whitespace() {
        for hit in search(&workspace, word, &["--top-k", "10"])["results"].as_array().unwrap() {
            let whole = workspace.json(&["get", hit["source"].as_str().unwrap()])["content"].take();
            let body = whole.as_str().unwrap().split_once("\n\n").unwrap_or_default().1.to_lowercase();
            let lines = body.lines().take_while(|line| *line != "-- " && !line.contains("original message"));
            let own: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with('>')).collect();
            let own: Vec<&str> = own.iter().flat_map(|line| line.split_whitespace()).collect();
            if own.iter().any(|it| it.trim_matches(|it: char| !it.is_alphanumeric()) == word) {
                judged += 1;
                let passage = hit["passage"].as_str().unwrap().replace('…', "").to_lowercase();
                let shown: Vec<&str> = passage.split_whitespace().collect();
                let own_words = shown.iter().filter(|it| own.contains(it)).count();
                if hit["highlights"] == json!([]) || own_words * 10 < shown.len() * 9 {
                    others.push(passage);
                }
            }
        }
    }
    println!("{} of {judged} passages are not the sender's own", others.len());
    assert!(judged >= 100 && others.len() * 20 <= judged, "of {judged}: {others:#?}");
}
