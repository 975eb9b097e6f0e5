//! Which of a mail's text is embedded.

use serde_json::json;

use super::*;
use crate::support::{Cluster, codes};

fn message(id: &str, subject: &str, is_answer: bool, body: &str) -> String {
    let answers = if is_answer { "In-Reply-To: <first@example.org>\n" } else { "" };
    format!(
        "From a@example.org Mon Mar  2 09:00:00 2026\nFrom: Ava <a@example.org>\nMessage-ID: <{id}@example.org>\n\
         {answers}Subject: {subject}\nDate: Mon, 02 Mar 2026 09:00:00 +0000\n\n{body}\n\n"
    )
}

fn check(cluster: Option<&Cluster>) {
    let server = Server::start(embeddings);
    let workspace = served(&server, &[]);
    workspace.edit_config(|config| {
        config["datasources"] = json!({"mail-export": {"tags": ["obsidian"], "connector": {"paths": ["all.mbox"]}}});
    });
    cluster.inspect(|cluster| cluster.adopt(&workspace));
    let link = format!("https://example.org/{}", "a1".repeat(20));
    let quotation = "> The automobile needs tyres.\n".repeat(150);
    let messages = [
        message("first", "Garage", false, &format!("The automobile needs tyres.\n=====\n{link}\n-- \nAva, physician")),
        message("long", "Re: Garage", true, &format!("On Monday, Ava wrote:\n{quotation}\nThanks!")),
        message("short", "Re: Garage", true, "Thanks!\n\n> The automobile"),
        message("forward", "[team] WG: Weather", true, "> A storm is coming."),
        message("bare", "Bread at noon", false, ""),
    ];
    workspace.write("all.mbox", messages.concat());
    workspace.refresh();
    let mut texts = sent(&server);
    texts.sort();
    let expected = [
        "Bread at noon",
        "Garage\nThe automobile needs tyres.",
        "Re: Garage\nThanks!",
        "[team] WG: Weather\n> A storm is coming.",
    ];
    assert_eq!(texts, expected);

    let status = workspace.json(&["status"])["datasources"][0].take();
    assert!(status["chunks"].as_u64() > Some(5) && status["embeddedChunks"] == status["chunks"], "{status}");
    let answer = workspace.json(&["search", "automobile tyres"]);
    assert_eq!((titles(&answer), codes(&answer)), (vec!["Garage", "Re: Garage", "Re: Garage"], vec![]));
}

#[test]
fn only_a_mails_own_words_are_embedded() {
    check(None);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn only_a_mails_own_words_are_embedded_in_a_cluster() {
    check(Some(&Cluster::new()));
}
