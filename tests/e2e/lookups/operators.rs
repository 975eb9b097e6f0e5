use super::*;
use crate::support::codes;

on_both_back_ends!(each_operator_finds_its_documents, a_facet_counts_what_its_filter_finds);

fn each_operator_finds_its_documents(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    let expected = [
        ("from:oliv", "party verdict"),
        (r#"from:"Lind, Oliver""#, "party verdict"),
        ("from:roofing.example", "offer"),
        ("from:liver", ""),
        ("with:<AVA@example.org> -from:<ava@example>", "offer party question verdict"),
        ("to:ava", "offer party verdict"),
        ("to:oliver", "offer"),
        ("cc:oliver", "offer"),
        ("cc:ava", ""),
        ("with:mira", "offer question verdict"),
        ("subject:inspections", "offer question"),
        (r#"title:"another subject""#, "verdict"),
        ("subject:insp*", "offer question"),
        ("subject:slates", ""),
        ("has:attachment", "offer"),
        ("filename:offer.csv", "offer"),
        ("type:CSV", "offer"),
        ("type:md", "Gutters"),
        ("in:obsidian", "Gutters"),
        ("in:work", "verdict"),
        ("in:inbox", "offer party verdict"),
        ("in:house", "Gutters"),
        ("tag:chores", "Gutters"),
        ("path:House/Gut", "Gutters"),
        ("id:party@example.org", "party"),
        ("id:House/Gutters.md", "Gutters"),
        ("after:2026-03-03 before:2026-04", "question"),
        ("-after:2026", "Gutters party"),
        ("older_than:1d newer_than:100y garden", "Gutters party"),
        ("from:mira OR from:ava", "offer question"),
        ("from:(mira OR oliver) -in:work", "offer party"),
        ("from:ava OR cake", "party question"),
        ("garden AND cake", "party"),
        ("garden cake", "Gutters party"),
        ("+garden gutters tiles", "Gutters"),
        ("(cake OR tiles) to:mira", "verdict"),
        ("garden -(cake OR tiles)", "Gutters"),
        ("inspecti*", "Gutters offer question"),
        ("ti*", "verdict"),
        ("(cake", "party"),
        ("https://example.org/cake?to:nobody -example", ""),
    ];
    workspace.write("queries", expected.map(|(query, _)| query).join("\n"));
    let answers = workspace.run(&["search", "--queries", "queries"]).expect_code(0).stdout;
    assert_eq!(answers.lines().count(), expected.len());
    for ((query, expected), answer) in expected.into_iter().zip(answers.lines()) {
        let answer: Value = serde_json::from_str(answer).unwrap();
        let mut found = names(&answer["results"]);
        found.sort();
        assert_eq!((found.join(" "), &answer["total"]), (expected.to_owned(), &json!(found.len())), "{query}");
        assert_eq!(codes(&answer), [""; 0], "{query}");
    }
    let offer = &search(&workspace, "has:attachment", &[])["results"][0];
    assert_eq!(offer["people"][2], json!({"role": "cc", "name": "Lind, Oliver", "address": "oliver@example.org"}));
    assert_eq!((&offer["attachments"], &offer["matchedBy"]), (&json!(["Roof Offer.csv"]), &json!("words")));
}

fn a_facet_counts_what_its_filter_finds(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    let answer = search(&workspace, "", &["--facets", "--count"]);
    let listed = |facet: &Value| {
        let values = facet.as_array().unwrap().iter();
        values.map(|it| format!("{} {}", it["value"].as_str().unwrap(), it["count"])).collect::<Vec<_>>().join("; ")
    };
    assert_eq!((&answer["total"], &answer["results"]), (&json!(5), &json!([])));
    assert_eq!(
        ["source", "person", "year", "type"].map(|facet| listed(&answer["facets"][facet])),
        [
            "mail-export/home 3; mail-export/work 1; obsidian/default 1",
            "Lind, Oliver <oliver@example.org> 2; Ava <ava@example.org> 1; Mira Okafor <mira@roofing.example> 1",
            "2026 3; 2025 1; 2024 1",
            "csv 1; md 1",
        ]
    );
    for value in answer["facets"].as_object().unwrap().values().flat_map(|facet| facet.as_array().unwrap()) {
        assert_eq!(search(&workspace, value["filter"].as_str().unwrap(), &["--count"])["total"], value["count"]);
    }
    let months = search(&workspace, "with:ava", &["--count", "--by", "month", "--top-k", "2"]);
    assert_eq!((listed(&months["groups"]), &months["moreGroups"]), ("2026-04 1; 2026-03 2".to_owned(), &json!(1)));
    assert_eq!(workspace.run(&["search", "--count", "--profile", "guest", "with:ava"]).stdout, "3\n");
}
