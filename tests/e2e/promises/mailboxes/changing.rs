//! A mailbox that another program rewrites during a refresh.

use std::{
    fs,
    io::Write,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use super::*;
use crate::support::counts;

const COUNT: usize = 200;

/// The same messages each time. The padding is in a header that mail programs rewrite, and moves them about.
fn padded_mbox(padding: usize) -> String {
    let pad =
        |message: &String| format!("X-Keywords: {}\r\n{message}{}", "k".repeat(padding), "filler\r\n".repeat(500));
    mbox(&numbered("kept", COUNT).iter().map(pad).collect::<Vec<_>>())
}

fn write_slowly(mut file: fs::File, text: &str) {
    for piece in text.as_bytes().chunks(100_000) {
        file.write_all(piece).unwrap();
        thread::sleep(Duration::from_millis(5));
    }
    file.set_len(text.len() as u64).unwrap();
}

/// Refreshes while `change` runs again and again. No mail ever leaves, so none may be lost and nothing torn may stay.
fn survives(workspace: &Workspace, change: impl Fn(usize) + Sync) {
    assert_eq!(whole(workspace.refresh())["documents"], COUNT + 1);
    let (titles, is_over) = (workspace.all_titles(), AtomicBool::new(false));
    let outputs = thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !is_over.load(Relaxed)).for_each(&change));
        let outputs = [(); 3].map(|()| workspace.run(&["refresh", "--json"]));
        is_over.store(true, Relaxed);
        outputs
    });
    for output in outputs {
        assert_eq!(output.json()["datasources"][0]["deleted"], 0, "{output:#?}");
    }
    assert_eq!(whole(workspace.refresh())["added"], 0, "all was there");
    assert_eq!(workspace.all_titles(), titles);
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, COUNT as u64 + 1]);
}

fn with_mbox(name: &str) -> (Workspace, [String; 2]) {
    let (workspace, texts) = (workspace("mail-export", json!({"paths": ["mail"]}), &[]), [900, 1].map(padded_mbox));
    workspace.write("mail/other.mbox", mbox(&mails(&["other"])));
    workspace.write(name, &texts[1]);
    (workspace, texts)
}

#[test]
fn an_mbox_that_is_compacted_in_place_loses_nothing() {
    let (workspace, texts) = with_mbox("mail/inbox.mbox");
    let open = || fs::File::options().write(true).open(workspace.path("mail/inbox.mbox")).unwrap();
    survives(&workspace, |round| write_slowly(open(), &texts[round % 2]));
}

#[test]
fn an_mbox_that_is_truncated_and_written_again_loses_nothing() {
    let (workspace, texts) = with_mbox("mail/Inbox");
    survives(&workspace, |round| {
        write_slowly(fs::File::create(workspace.path("mail/Inbox")).unwrap(), &texts[round % 2])
    });
}

#[test]
fn an_mbox_that_is_taken_away_and_replaced_loses_nothing() {
    let (workspace, texts) = with_mbox("mail/Inbox");
    survives(&workspace, |round| {
        fs::remove_file(workspace.path("mail/Inbox")).unwrap();
        write_slowly(fs::File::create(workspace.path("compacted")).unwrap(), &texts[round % 2]);
        fs::rename(workspace.path("compacted"), workspace.path("mail/Inbox")).unwrap();
    });
}

#[cfg(unix)]
#[test]
fn a_maildir_whose_flags_keep_changing_loses_nothing() {
    let workspace = workspace("mail-export", json!({"paths": ["mail"]}), &[]);
    let name = |number: usize, round: usize| format!("mail/cur/{number}:2,{}", ["", "S"][round % 2]);
    for (number, message) in numbered("kept", COUNT + 1).iter().enumerate() {
        workspace.write(&name(number, 0), message);
    }
    survives(&workspace, |round| {
        for number in 0..=COUNT {
            fs::rename(workspace.path(&name(number, round)), workspace.path(&name(number, round + 1))).unwrap();
        }
    });
}
