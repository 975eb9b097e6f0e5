//! What a receipt says of mail that is damaged or left out.

use super::*;
use crate::support::{copy_tree, corpus, counts};

#[test]
fn each_message_is_counted_once_in_every_refresh() {
    let workspace = workspace("mail-export", json!({"paths": ["mail"], "maxMessageBytes": 1024}), &[]);
    let spam = format!("X-Gmail-Labels: Spam\r\n{}", mail("prize"));
    workspace.write("mail/in.mbox", mbox(&[mail("lunch"), spam, "\r\n\0\u{1}\u{2}\r\n".to_owned()]));
    workspace.write("mail/empty.eml", "");
    for receipt in [workspace.refresh(), workspace.refresh()].map(whole) {
        assert_eq!(["documents", "skipped"].map(|count| &receipt[count]), [1, 3]);
    }

    workspace.write("mail/long.eml", mail("long") + &"filler\r\n".repeat(200));
    for receipt in [workspace.refresh(), workspace.refresh()] {
        assert_eq!(["documents", "skipped"].map(|count| &receipt[count]), [2, 3]);
        assert!(receipt["complete"] == false && receipt.to_string().contains("1 indexed in part"), "{receipt:#}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn real_mail_with_damaged_attachments_is_complete_and_adds_up() {
    let workspace = workspace("mail-export", json!({"paths": ["mail"]}), &[]);
    copy_tree(&corpus("mail"), &workspace.path("mail"));
    let [first, second] = [workspace.refresh(), workspace.refresh()].map(whole);
    let documents = workspace.documents().len() as u64;
    assert!(documents > 800);
    assert_eq!([counts(&first), counts(&second)], [[documents, 0, 0, 0], [0, 0, 0, documents]]);
    for receipt in [first, second] {
        assert_eq!(receipt["skipped"], 0, "{receipt:#}");
        assert!(receipt["unreadFiles"].as_array().unwrap().iter().any(|files| files["reason"] == "damaged"));
    }
}
