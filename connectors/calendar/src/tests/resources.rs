//! Files, and what their entries become.

use autorag_sdk::Role;

use super::*;

#[test]
fn an_event_has_its_text_people_labels_and_audience() {
    let mut rig = Rig::new();
    let lines = "SUMMARY:Roof DTSTART;TZID=Europe/Berlin:20260317T090000 DURATION:PT1H30M CATEGORIES:House,A\\,B
        ORGANIZER;CN=Ava:MAILTO:ava@example.org ATTENDEE;EMAIL=ben@example.org:urn:uuid:1 URL:javascript:x
        BEGIN:VALARM ATTENDEE:mailto:alarm@example.org DESCRIPTION:Reminder END:VALARM DESCRIPTION:Bring_a_ladder";
    assert!(rig.refresh_with("Home.ics", calendar(&event("a", lines))).complete());
    let document = rig.host.documents().remove(0);
    let times = "Start: Tuesday 2026-03-17 09:00 Europe/Berlin\nEnd: Tuesday 2026-03-17 10:30 Europe/Berlin\n";
    assert!(document.text.starts_with(times) && document.text.ends_with("\n\nBring a ladder"), "{}", document.text);
    let people =
        Vec::from_iter(document.details.people.iter().map(|it| (it.role, it.name.as_deref(), it.address.as_deref())));
    assert_eq!(
        people,
        [(Role::From, Some("Ava"), Some("ava@example.org")), (Role::Attendee, None, Some("ben@example.org"))]
    );
    assert!(["event", "House", "A,B"].iter().all(|label| document.placement.labels.iter().any(|own| own == label)));
    assert_eq!((document.url, document.placement.scopes[0][2].as_str()), (None, "Home.ics"));
    rig.host.refresh_audiences();
    assert_eq!(rig.host.members(&document.details.audiences[0]), "mira@example.org");
}

#[test]
fn days_and_tasks_read_as_a_calendar_shows_them() {
    for (lines, text) in [
        (event("a", "DTSTART;VALUE=DATE:20260317 DTEND;VALUE=DATE:20260318"), "Start: Tuesday 2026-03-17"),
        (event("a", "DTSTART:20260317 DURATION:P1W"), "Start: Tuesday 2026-03-17\nEnd: Monday 2026-03-23"),
        ("BEGIN:VTODO DUE:20260317T090000Z END:VTODO".to_owned(), "Due: Tuesday 2026-03-17 09:00 UTC"),
    ] {
        let mut rig = Rig::new();
        rig.refresh_with("a.ics", calendar(&lines));
        assert_eq!(rig.host.documents()[0].text, text);
    }
}

#[test]
fn events_that_share_a_uid_or_lack_one_or_their_end_are_all_kept() {
    let mut rig = Rig::new();
    let lines =
        event("a", "SUMMARY:a") + &event("a", "SUMMARY:b") + "BEGIN:VEVENT SUMMARY:c BEGIN:VEVENT SUMMARY:d END:VEVENT";
    rig.refresh_with("a.ics", calendar(&lines) + &calendar(&event("e", "SUMMARY:e")));
    assert_eq!(titles(&rig.host), "a b c d e");
}

#[test]
fn only_a_changed_file_is_read_and_only_a_whole_one_deletes() {
    let mut rig = Rig::new();
    let of = |names: &str| {
        calendar(&String::from_iter(names.split(' ').map(|it| event(&it[..1], &format!("SUMMARY:{it}")))))
    };
    rig.refresh_with("a.ics", of("ash beech cedar"));
    assert_eq!(rig.refresh_with("b.ics", of("yew")).bytes_read, of("yew").len() as u64);
    let cut = of("alder date beech").split("SUMMARY:beech").next().unwrap().to_owned();
    for (content, reason) in [(&*cut, "cut-off"), ("", "not-a-calendar"), ("BEGIN:VCARD\nEND:VCARD", "not-a-calendar")]
    {
        assert_eq!(rig.refresh_with("a.ics", content).unread[reason], 1);
        assert_eq!(rig.host.force().unread[reason], 1);
        assert_eq!(titles(&rig.host), "ash beech cedar date yew");
    }
    assert!(rig.refresh_with("a.ics", of("alder date")).complete());
    fs::remove_file(rig.folder.path().join("b.ics")).unwrap();
    assert_eq!((rig.host.refresh().bytes_read, titles(&rig.host).as_str()), (0, "alder date"));
}
