use super::*;

on_both_back_ends!(pages_join_in_every_order);

fn pages_join_in_every_order(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    // Many share a date or a score, some have no date, and each seven are a thread.
    let message = |number: usize| {
        let date = if number.is_multiple_of(10) { "never".to_owned() } else { format!("{} May 2026", 1 + number % 4) };
        let references = answering(&[&format!("root{}", number / 7)]);
        let text = mail(
            &format!("m{number}"),
            &date,
            AVA,
            "Log",
            &references,
            &format!("{}n{number}", "heron ".repeat(1 + number % 3)),
        );
        text.replace("Date: never 12:00:00 +0000\n", "")
    };
    workspace.write("home/Log.mbox", (0..20).map(message).collect::<String>());
    workspace.write("work/Log.mbox", (20..30).map(message).collect::<String>());
    workspace.refresh();

    for flags in [&[][..], &["--sort", "newest"], &["--sort", "oldest"], &["--sort", "newest", "--group", "thread"]] {
        let whole = search(&workspace, "heron", &[flags, &["--top-k", "50"]].concat());
        let hits = whole["results"].as_array().unwrap();
        assert_eq!((hits.len(), &whole["total"]), (if flags.len() == 4 { 5 } else { 30 }, &json!(30)), "{flags:?}");
        let dates: Vec<_> = hits.iter().map_while(|hit| hit["createdAt"].as_str()).collect();
        assert!(flags.is_empty() || dates.is_sorted_by(|a, b| if flags[1] == "oldest" { a <= b } else { a >= b }));
        assert!(flags.len() != 2 || dates.len() == 27, "the undated come last: {dates:?}");

        let mut page = search(&workspace, "heron", &[flags, &["--top-k", "4"]].concat());
        let mut paged = names(&page["results"]);
        while let Some(cursor) = page["nextCursor"].as_str() {
            page = search(&workspace, "heron", &[flags, &["--top-k", "4", "--cursor", cursor]].concat());
            paged.extend(names(&page["results"]));
        }
        assert_eq!(paged, names(&whole["results"]), "{flags:?}");
    }

    // New mail does not shift the pages of a listing.
    let first = search(&workspace, "from:ava", &["--top-k", "9"]);
    let cursor = first["nextCursor"].as_str().unwrap();
    let second = || names(&search(&workspace, "from:ava", &["--cursor", cursor])["results"]);
    let before = second();
    workspace.write("work/New.mbox", mail("new", "1 Jun 2026", AVA, "New", "", "Late."));
    workspace.refresh();
    assert_eq!(second(), before);
    let refused = workspace.run(&["search", "from:mira", "--cursor", cursor]).expect_code(2);
    assert!(refused.stderr.contains("with the same query"), "{refused:?}");
}
