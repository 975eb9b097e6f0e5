//! Copying chunks from katok.

use std::{cell::RefCell, rc::Rc};

use autorag_sdk::{ErrorKind, Timestamp, command::Output};

use super::{fake::Fake, *};

fn connect(fake: &Rc<RefCell<Fake>>) -> Host<Kakao> {
    let (mut host, fake) = (Host::new(json!({})), fake.clone());
    host.serve_commands(move |run| Ok(fake.borrow_mut().run(&run.command)));
    host.set_now(Timestamp::parse("2026-03-02T07:00:00Z").unwrap());
    host
}

fn synced() -> (Rc<RefCell<Fake>>, Host<Kakao>, Receipt) {
    let mut fake =
        Fake { chats: vec![("71".into(), "가족".into()), ("72".into(), "회사".into())], ..Fake::default() };
    fake.push_message("71", "w1", "민수", "저녁 뭐 먹어?\n배고파");
    fake.push_message("71", "w1", "지민", "김치찌개");
    fake.push_message("71", "w1", "민수", "좋아");
    fake.push_message("72", "w2", "팀장", "회의 3시");
    let fake = Rc::new(RefCell::new(fake));
    let mut host = connect(&fake);
    let receipt = complete(host.refresh());
    (fake, host, receipt)
}

fn texts(host: &Host<Kakao>) -> Vec<String> {
    host.documents().into_iter().map(|document| document.text).collect()
}

fn templates(receipt: &Receipt) -> String {
    receipt.commands.iter().map(|run| run.command.template.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_chunk_is_a_document_and_neighbours_cost_one_run() {
    let (_, mut host, receipt) = synced();
    assert_eq!(texts(&host), ["민수: 저녁 뭐 먹어?\n배고파", "지민: 김치찌개", "민수: 좋아", "팀장: 회의 3시"]);
    let document = &host.documents()[1];
    assert_eq!((&*document.id, &*document.title, &*document.authors[0]), ("chunk_1", "가족", "지민"));
    assert_eq!(paths(&document.placement.scopes), ["chats/71", "chats/가족"]);
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T06:20:00Z");
    assert_eq!(templates(&receipt), "doctor sync chats chunks parent chunks get");
    assert_eq!(templates(&complete(host.refresh())), "doctor sync chats");
}

#[test]
fn only_a_room_that_changed_is_listed_until_it_is_read() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().push_message("72", "w3", "팀장", "취소");
    fake.borrow_mut().failing = Some("chunks".into());
    assert_eq!(host.refresh().errors.len(), 1);
    fake.borrow_mut().failing = None;
    assert_eq!(templates(&complete(host.refresh())), "doctor sync chats chunks get");
    assert_eq!(templates(&complete(host.reconcile())).matches("chunks").count(), 2);
}

#[test]
fn what_someone_elses_katok_sync_took_in_is_not_missed() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().push_message("72", "w3", "팀장", "취소");
    fake.borrow_mut().sync();
    fake.borrow_mut().push_message("71", "w4", "지민", "도착");
    assert_eq!(complete(host.refresh()).added, 2);
    assert_eq!(templates(&complete(host.refresh())), "doctor sync chats");
}

#[test]
fn a_window_that_could_be_cut_wrongly_is_not_used() {
    let spoil: [fn(&mut Fake); 3] = [
        |fake| fake.chunks[1].text = "인용:\n[민수] 싫어\n[지민] 왜".into(),
        |fake| fake.chunks[0].windows.insert(0, "w0".into()),
        |fake| fake.failing = Some("parent".into()),
    ];
    for spoil in spoil {
        let (fake, mut host, _) = synced();
        spoil(&mut fake.borrow_mut());
        assert_eq!(templates(&complete(host.force())).matches("get").count(), 4);
        let said: Vec<String> = fake.borrow().chunks.iter().map(|it| format!("{}: {}", it.sender, it.text)).collect();
        assert_eq!(texts(&host), said);
    }
}

#[test]
fn a_grown_chunk_replaces_the_old_one_only_once_it_is_read() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().chunks[3].id = "chunk_grown".into();
    fake.borrow_mut().failing = Some("chunk_grown".into());
    let receipt = host.refresh();
    assert_eq!((receipt.unread["bad-chunk"], receipt.deleted), (1, 0));
    fake.borrow_mut().failing = None;
    let receipt = complete(host.refresh());
    assert_eq!((receipt.added, receipt.deleted), (1, 1));
}

#[test]
fn a_reconcile_finds_an_edit_and_then_leaves_old_chunks_alone() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().chunks[3].text = "회의 4시".into();
    host.set_now(Timestamp::parse("2026-04-01").unwrap());
    assert_eq!(complete(host.reconcile()).updated, 1);
    assert_eq!(complete(host.reconcile()).delivered, 0);
}

#[test]
fn a_renamed_room_keeps_its_old_name_as_a_former_scope() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().chats[1].1 = "123456789012".into();
    complete(host.refresh());
    let placement = &host.documents()[3].placement;
    assert_eq!(paths(&placement.scopes), ["chats/72", "chats/name:123456789012"]);
    assert_eq!(paths(&placement.former_scopes), ["chats/회사"]);
}

#[test]
fn a_room_that_was_left_stays_even_if_it_is_excluded() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().chats.pop();
    assert_eq!(complete(host.refresh()).deleted, 0);
    fake.borrow_mut().chunks.pop();
    assert_eq!(complete(host.force()).deleted, 0);
    host.set_config(json!({"excludeChats": ["회사", "가족"]}));
    assert_eq!(host.refresh().orphaned, ["katok/72"]);
    assert_eq!(texts(&host), ["팀장: 회의 3시"]);
}

#[test]
fn another_archive_takes_nothing_away_and_a_pruned_chunk_goes() {
    let (fake, mut host, _) = synced();
    fake.borrow_mut().chunks.remove(1);
    host.set_config(json!({"workspacePath": "new"}));
    assert_eq!([host.refresh(), host.reconcile()].map(|receipt| complete(receipt).deleted), [0, 0]);
    fake.borrow_mut().chunks.remove(1);
    assert_eq!(complete(host.refresh()).deleted, 1);
}

#[test]
fn a_purged_chunk_that_grows_gives_only_its_new_lines() {
    let (fake, mut host, _) = synced();
    host.purge("chunk_3");
    fake.borrow_mut().chunks[3].id = "chunk_grown".into();
    fake.borrow_mut().chunks[3].text += "\n취소";
    complete(host.refresh());
    complete(host.force());
    assert_eq!(texts(&host)[3..], ["팀장: 취소"]);
}

#[test]
fn a_failing_step_has_its_reason_and_deletes_nothing() {
    for (failing, kind, reason) in [
        ("doctor", ErrorKind::Unavailable, "doctor-failed"),
        ("sync", ErrorKind::Other, "sync-failed"),
        ("chats", ErrorKind::Other, "sync-failed"),
        ("71", ErrorKind::Other, "list-failed"),
    ] {
        let (fake, mut host, _) = synced();
        fake.borrow_mut().failing = Some(failing.into());
        let receipt = host.force();
        let [error] = &receipt.errors[..] else { panic!("{:?}", receipt.errors) };
        assert_eq!((error.kind, error.reason.as_deref(), receipt.deleted), (kind, Some(reason), 0));
        assert_eq!(error.detail, "command_failed: no: why");
        assert_explained(reason);
    }
}

#[test]
fn another_program_is_told_from_katok() {
    for output in [Output::success("hello"), Output::success("{}"), Output::failure(2, "unexpected argument")] {
        let (_, mut host, _) = synced();
        let receipt = host.serve_commands(move |_| Ok(output.clone())).force();
        assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some("not-katok"), 0));
    }
}

#[test]
fn a_crash_at_any_checkpoint_is_resumed_without_reading_all_again() {
    let (fake, mut clean, _) = synced();
    (0..1100).for_each(|number| {
        fake.borrow_mut().push_message("71", &format!("x{}", number / 50), "a", &number.to_string())
    });
    complete(clean.refresh());
    for nth in 1.. {
        let mut host = connect(&fake);
        if host.crash_after_checkpoint(nth).is_some() {
            assert!(nth > 4);
            break;
        }
        assert!(complete(host.refresh()).delivered <= 604);
        assert!(host.documents() == clean.documents());
    }
}

#[test]
fn a_rename_neither_drops_a_room_nor_ends_its_exclusion() {
    for (config, count) in [(json!({"excludeChats": ["회사"]}), 3), (json!({"chats": ["가족", "회사"]}), 4)] {
        let (fake, mut host, _) = synced();
        host.set_config(config);
        complete(host.refresh());
        fake.borrow_mut().chats[1].1 = "새 회사".into();
        complete(host.refresh());
        assert_eq!(texts(&host).len(), count);
    }
}
