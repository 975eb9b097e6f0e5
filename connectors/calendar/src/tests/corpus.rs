//! Calendars that other people published.

use std::{collections::BTreeSet, path::PathBuf};

use super::*;

fn formats() -> PathBuf {
    PathBuf::from(std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus"))
        .join("formats")
}

fn read(file: &str) -> Host<Calendar> {
    let mut host = host(json!({"paths": [formats().join(file)]}));
    let receipt = host.refresh();
    assert!(receipt.complete(), "{file}: {receipt:?}");
    host
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_calendar_has_the_expected_words_events_and_tasks() {
    let expected: Value = serde_json::from_slice(&fs::read(formats().join("expected.json")).unwrap()).unwrap();
    let files = Vec::from_iter(expected["files"].as_object().unwrap().iter().filter(|(it, _)| it.ends_with(".ics")));
    assert_eq!(files.len(), 11);
    for (file, expected) in files {
        let documents = read(file).documents();
        for word in expected["words"].as_array().unwrap().iter().flat_map(Value::as_str) {
            assert!(documents.iter().any(|it| it.title.contains(word) || it.text.contains(word)), "{file}: {word}");
        }
        let of_kind =
            |kind: &'static str| documents.iter().filter(move |it| it.placement.labels.iter().any(|own| own == kind));
        let series = BTreeSet::from_iter(of_kind("event").map(|it| &it.details.thread));
        // A changed occurrence is an event of its own in the file, and only it lacks its series' rule.
        let events = BTreeSet::from_iter(of_kind("event").map(|it| match it.text.contains("\nRepeats: ") {
            true => it.details.thread.as_ref(),
            false => Some(&it.id),
        }));
        assert_eq!(
            json!([events.len(), series.len(), of_kind("task").count()]),
            json!([expected["messages"], expected["distinct_uids"], expected["todos"].as_u64().unwrap_or(0)]),
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn moved_occurrences_and_windows_zones_have_their_times() {
    assert_eq!(starts(&read("calendar/exchange-tzid.ics")), ["2024-10-28T21:00"]);
    assert_eq!(
        starts(&read("calendar/google-moved-de.ics"))[..3],
        ["2021-11-26T20:30", "2021-12-17T20:30", "2022-01-28T20:30"]
    );
    // These are midnights in Seoul. The collection of 16 April was moved to the 17th.
    let bins = starts(&read("calendar/exchange-recurring.ics"));
    assert_eq!(bins[..3], ["2020-04-01T15:00", "2020-04-08T15:00", "2020-04-16T15:00"]);
    assert_eq!(bins.len(), 26);
}
