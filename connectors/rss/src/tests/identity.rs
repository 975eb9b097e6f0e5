use super::*;

fn dated(item: String, hours: i64) -> String {
    format!("{item}<pubDate>{}</pubDate>", autorag_sdk::Timestamp::from_seconds(1_772_400_000 + hours * 3600))
}

/// Polls each list of items in turn, and returns what the polls after the first added and updated.
fn history(polls: &[&[&String]]) -> Vec<(usize, usize)> {
    let mut host = host();
    let receipts: Vec<Receipt> = polls.iter().map(|items| poll(&mut host, rss(items))).collect();
    assert!(receipts.iter().all(|receipt| receipt.complete() && receipt.deleted == 0));
    assert_eq!(changes(&host.force()), (0, 0, 0));
    receipts[1..].iter().map(|receipt| (receipt.added, receipt.updated)).collect()
}

#[test]
fn items_that_leave_the_feed_stay() {
    let mut host = host();
    poll(&mut host, rss(&[post("a"), post("b")]));
    let complete = rss(&[post("c"), post("b")]).replace("<channel>", "<channel><fh:complete/>");
    let receipt = poll(&mut host, complete);
    assert_eq!((changes(&receipt), receipt.delivered), ((1, 0, 0), 1));
    assert_eq!([changes(&host.reconcile()), changes(&host.force())], [(0, 0, 0); 2]);
    assert_eq!(titles(&host), ["a", "b", "c"]);
}

#[test]
fn a_tombstone_deletes() {
    let mut host = host();
    poll(&mut host, rss(&[post("a"), post("b")]));
    let tombstone = r#"<channel><t:deleted-entry xmlns:t="http://purl.org/atompub/tombstones/1.0" ref="a"/>"#;
    assert_eq!(changes(&poll(&mut host, rss(&[post("b")]).replace("<channel>", tombstone))), (0, 0, 1));
    assert_eq!(titles(&host), ["b"]);
}

#[test]
fn an_edit_updates_in_place() {
    for (before, after) in [
        (item("1", "/1", "Fair", "Old"), item("1", "/1", "Fete", "New")),
        (item("1", "/fair", "Fair", "Stalls"), item("1", "/fete", "Fete", "Stalls")),
        (item("1", "", "", "Old"), item("1", "", "", "New")),
        (item("", "/1", "Fiar", "Stalls"), item("", "/1", "Fair", "Stalls")),
        (item("", "/1", "Fair", "Old"), item("", "/1", "Fair", "New")),
        (dated(item("", "", "Fair", "Old"), 0), dated(item("", "", "Fair", "New"), 0)),
        (item("http://a.test/1", "", "Fair", "Old"), item("https://www.a.test/1/", "", "Fete", "New")),
    ] {
        assert_eq!(history(&[&[&before], &[&after]]), [(0, 1)], "{after}");
    }
}

#[test]
fn rdf_about_is_the_id() {
    let feed = |link, title| {
        format!(r#"<rdf:RDF><channel/><item rdf:about="urn:1">{}</item></rdf:RDF>"#, item("", link, title, "Stalls"))
    };
    let mut host = host();
    poll(&mut host, feed("/fair", "Fair"));
    assert_eq!(changes(&poll(&mut host, feed("/fete", "Fete"))), (0, 1, 0));
}

#[test]
fn dates_are_no_watermark() {
    let [new, old] = [dated(post("new"), 0), dated(post("old"), -9000)];
    assert_eq!(history(&[&[&new], &[&new, &old, &post("undated")]]), [(2, 0)]);
}

#[test]
fn shared_or_missing_keys_never_merge_items_or_change_their_ids() {
    let makers: [fn(&str) -> String; 6] = [
        |name| item("site", &format!("/{name}"), name, name),
        |name| item("", "/home", name, name),
        |name| item(name, "/home", name, name),
        |name| dated(item("site", "/home", name, name), name.as_bytes()[0].into()),
        |name| item("", "", name, ""),
        |name| item("", "", "", name),
    ];
    for make in makers {
        let [a, b, c] = ["a", "b", "c"].map(make);
        // Shared from the start, then seen once: on a known item and on a new one.
        assert_eq!(history(&[&[&a, &b], &[&b], &[&c], &[&a]]), [(0, 0), (1, 0), (0, 0)], "{a}");
        // Shared only later.
        assert_eq!(history(&[&[&a], &[&b, &a], &[&a]]), [(1, 0), (0, 0)], "{a}");
        // Never seen shared, because the feed shows one item at a time. With both guid and link equal it is an edit.
        let expected = if a.contains("site") && a.contains("/home") { (0, 1) } else { (1, 0) };
        assert_eq!(history(&[&[&a], &[&b], &[&c]]), [expected; 2], "{a}");
    }
}

#[test]
fn guids_that_are_positions_overwrite_nothing() {
    let at = |position, name: &str| item(position, &format!("/{name}"), name, name);
    let polls: [&[&String]; 3] =
        [&[&at("0", "b"), &at("1", "a")], &[&at("0", "c"), &at("1", "b")], &[&at("0", "d"), &at("1", "c")]];
    assert_eq!(history(&polls), [(1, 0), (1, 0)]);
}

#[test]
fn a_republished_item_is_kept_once_within_the_window() {
    let copy = |guid, hours| dated(item(guid, "/fair", "Fair", "Stalls"), hours);
    assert_eq!(history(&[&[&copy("1", 0)], &[&copy("2", 23)]]), [(0, 1)]);
    assert_eq!(history(&[&[&copy("1", 0)], &[&copy("2", 25)]]), [(1, 0)]);
    assert_eq!(history(&[&[&copy("1", 0)], &[&copy("2", 1), &copy("1", 0)], &[&copy("2", 1)]]), [(0, 0), (0, 1)]);
    assert_eq!(
        history(&[&[&copy("1", 0)], &[&dated(item("2", "/fair?utm_source=x", "Fair", "Corrected"), 1)]]),
        [(0, 1)]
    );

    let both = rss(&[copy("2", 1), copy("1", 0)]);
    let receipt = poll(&mut host(), &*both);
    assert_eq!((receipt.added, receipt.ignored["republished"], receipt.complete()), (1, 1, true));
    assert_eq!(poll(&mut Host::new(json!({"feeds": [URL], "dedupeWindowMs": 0})), both).added, 2);
}

#[test]
fn an_undated_item_is_measured_from_when_it_was_last_seen() {
    for (hours, added) in [(23, 0), (25, 1)] {
        let mut host = host();
        let at = |hours: i64| autorag_sdk::Timestamp::from_seconds(hours * 3600);
        poll(host.set_now(at(0)), rss(&[item("1", "/a", "Fair", "Old"), post("b")]));
        poll(&mut host, rss(&[post("b")]));
        assert_eq!(poll(host.set_now(at(hours)), rss(&[item("2", "/a", "Fair", "New"), post("b")])).added, added);
    }
}

#[test]
fn only_a_telling_text_unites_two_links() {
    let pair = |text| read(rss(&[item("1", "/1", "Update", text), item("2", "/2", "Update", text)])).len();
    assert_eq!(pair("See the log."), 2);
    assert_eq!(pair("The footbridge is shut for a week while its deck is replaced."), 1);
}

#[test]
fn ids_that_change_at_every_build_add_nothing() {
    for (names, dates_change, most) in [(&["a", "b"][..], false, 2), (&["a", "b"], true, 2), (&["a"], true, 2)] {
        let mut host = host();
        for build in 0..8 {
            let hours = if dates_change { build * 24 * 7 } else { 0 };
            let rebuilt =
                |name: &&str| dated(item(&format!("{name}{build}"), &format!("/{name}"), name, "Text"), hours);
            poll(&mut host, rss(&names.iter().map(rebuilt).collect::<Vec<_>>()));
        }
        assert_eq!(host.documents().len(), most, "{names:?} {dates_change}");
    }
}

#[test]
fn ids_are_scoped_to_their_feed() {
    let mut host = Host::new(json!({"feeds": [URL, "https://other.test/feed"]}));
    assert_eq!(poll(&mut host, rss(&[post("a")])).added, 2);
}

#[test]
fn the_cap_keeps_the_newest_and_is_reported_each_time() {
    let mut host = Host::new(json!({"feeds": [URL], "maxItemsPerFeed": 1}));
    for _ in 0..2 {
        let receipt = poll(&mut host, rss(&[dated(post("a"), 0), dated(post("b"), 2), dated(post("c"), 1)]));
        assert_eq!((faults(&receipt), receipt.unread["item-limit"]), (vec!["item-limit"], 2));
    }
    assert_eq!(titles(&host), ["b"]);
}

#[test]
fn an_item_without_guid_or_link_outlasts_an_edit_of_its_title() {
    let mut host = host();
    let text = "The library on Mill Road is closed all of next week.";
    for title in ["Libary closed", "Library closed"] {
        poll(&mut host, rss(&[item("", "", title, text) + "<pubDate>Mon, 02 Mar 2026 09:00:00 GMT</pubDate>"]));
    }
    assert_eq!(titles(&host), ["Library closed"]);
}

#[test]
fn a_purged_item_leaves_no_word_and_stays_out_under_a_new_guid() {
    let mut host = host();
    let entry = |guid| rss(&[item(guid, "/1", "walrus", "narwhal") + "<category>ocelot</category>"]);
    poll(&mut host, entry("a"));
    let id = host.documents().remove(0).id;
    host.purge(&id);
    assert_eq!(poll(&mut host, entry("b")).added, 0);
    assert!(["walrus", "narwhal", "ocelot"].iter().all(|word| !host.saved_text().contains(word)));
}
