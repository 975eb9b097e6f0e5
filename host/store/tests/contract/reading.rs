use std::collections::BTreeSet;

use autorag_model::file::{CarriedFile, Outline, Problem};
use autorag_store::{ChunkId, Completions, DocumentKey};

use super::*;

contract_tests!(
    the_query_language_means_the_same,
    a_hit_is_its_documents_best_chunk,
    words_that_stand_together_rank_first,
    a_hit_on_the_subject_of_the_best_one_follows_it,
    a_shorter_ranking_is_the_start_of_a_longer_one,
    the_small_words_of_a_question_find_nothing_beside_others,
    a_query_may_have_thousands_of_words,
    the_pushed_down_filter_agrees_with_the_gate,
    scores_come_from_the_searched_stores_together_and_no_other,
    files_are_counted_and_their_text_is_found_again,
    an_unfinished_word_is_completed_from_what_the_caller_sees,
);

fn the_query_language_means_the_same(backend: &Backend) {
    let filler = "and so on, ".repeat(30);
    let mut documents = [
        document("roof", "p", &format!("Inspecting the roofs. {filler} The new sealant held. {filler} A gutter.")),
        document("plan", "p", "The roof is new. Sealant, version 4.12.7, in C++ and write-ahead logs."),
        document("korean", "p", "3층에 있는 회의실에서 집을 보았다"),
        document("chinese", "p", "仓库のPC ﷺ café 🦉"),
        document("empty", "p", ""),
    ];
    documents[0].description.authors = vec!["Mira Okafor <mira@example.org>".into(), "Lee".into()];
    documents[0].description.created = Timestamp::from_millis(1_700_000_000_000);
    documents[1].description.created = Timestamp::from_millis(1_600_000_000_000);
    documents[1].placement.labels = vec!["#To Do".into(), "a:* OR \"b".into()];
    documents[4].description.title = "Only a title".into();
    documents[4].description.keywords = vec!["alias".into()];
    let snapshot = fill(&backend.store("i"), documents);
    for (query, expected) in [
        ("inspections", "roof"),
        ("roof", "plan roof"),
        ("roof -gutter", "plan"),
        ("gutter \"new sealant held\"", "roof"),
        ("\"sealant new\"", ""),
        ("roof -\"sealant held\"", "plan"),
        ("4.12.7", "plan"),
        ("4.7.12", ""),
        ("c++ write-ahead", "plan"),
        ("from:\"mira okafor\"", "roof"),
        ("from:\"org lee\"", ""),
        ("roof -from:lee", "plan"),
        ("label:\"to do\"", "plan"),
        ("label:a:*", ""),
        ("roof after:2021", "roof"),
        ("before:2021", "plan"),
        ("회의실", "korean"),
        ("집", "korean"),
        ("\"3층\"", "korean"),
        ("\"있는 회의실\"", "korean"),
        ("\"회의실 있는\"", ""),
        ("仓", "chinese"),
        ("\"仓库\" CAFE", "chinese"),
        ("ﷺ", "chinese"),
        ("🦉", "chinese"),
        ("title", "empty"),
        ("alias", "empty"),
        ("\"title alias\"", ""),
        ("_ | * ?", ""),
    ] {
        let found = BTreeSet::from_iter(search(&snapshot, &everything(), query, 10));
        assert_eq!(Vec::from_iter(found).join(" "), expected, "{query}");
    }
    assert_eq!(search(&snapshot, &everything(), "-label:none", 2), ["roof", "plan"]);
}

/// One chunk with each of these texts, of which the last is the newest and so wins a tie.
fn fill_with_whole_texts(backend: &Backend, texts: &[(&str, &str, String)]) -> Snapshot {
    let dated = |(second, (id, title, text)): (i64, &(&str, &str, String))| {
        let mut document = document(id, "p", text);
        document.description.title = (*title).into();
        document.description.created = Timestamp::from_millis(second * 1000);
        document
    };
    fill(&backend.store("i"), (1..).zip(texts).map(dated).collect::<Vec<_>>())
}

fn a_hit_on_the_subject_of_the_best_one_follows_it(backend: &Backend) {
    let ids = Vec::from_iter((0..18).map(|number| number.to_string()));
    let mut texts = vec![
        ("best", "x", "roof leak slate gutter roof leak".to_owned()),
        ("tiler", "x", "roof leak slate gutter ladder nail".to_owned()),
    ];
    texts.extend(ids.iter().map(|id| (id.as_str(), "x", format!("roof leak {id}1 {id}2 {id}3 {id}4"))));
    let snapshot = fill_with_whole_texts(backend, &texts);
    // It ties with the others by its words, and is the oldest of them.
    assert_eq!(search(&snapshot, &everything(), "roof leak", 3), ["best", "tiler", "17"]);
}

fn words_that_stand_together_rank_first(backend: &Backend) {
    // All have the same words, so BM25 alone would give the opposite order.
    let apart = |first: &str, gap: usize, second: &str| {
        format!("{first} {}{second}{}", "x ".repeat(gap), " x".repeat(20 - gap))
    };
    let german = |gap| format!("Die und der ist nicht {}", apart("Rechnungen", gap, "Dächer"));
    let snapshot = fill_with_whole_texts(
        backend,
        &[
            ("pair", "x", apart("roof", 0, "gutters")),
            ("reversed", "x", apart("gutters", 0, "roof")),
            ("far", "x", apart("roof", 20, "gutters")),
            ("titled", "tile", apart("x", 20, "slate")),
            ("untitled", "x", apart("tile", 20, "slate")),
            ("korean", "x", apart("회의실", 0, "공사를")),
            ("korean, far", "x", apart("회의실", 20, "공사를")),
            ("german", "x", german(0)),
            ("german, far", "x", german(20)),
        ],
    );
    assert_eq!(snapshot.totals(), (9, 9));
    for (query, expected) in [
        ("roof gutter", &["pair", "reversed", "far"][..]),
        ("gutter of the roof", &["reversed", "pair", "far"]),
        ("gutter", &["far", "reversed", "pair"]),
        ("tile slate", &["titled", "untitled"]),
        ("회의실 공사", &["korean", "korean, far"]),
        ("Rechnung Dach", &["german", "german, far"]),
    ] {
        assert_eq!(search(&snapshot, &everything(), query, 9), expected, "{query}");
    }
}

fn a_shorter_ranking_is_the_start_of_a_longer_one(backend: &Backend) {
    let text = |id: usize| format!("roof {}gutter{}", "x ".repeat(id * 7 % 3), " y".repeat(id / 2));
    let documents: Vec<_> = (0..50).map(|id| document(&id.to_string(), "p", &text(id))).collect();
    let snapshot = fill(&backend.store("i"), documents);
    let all = search(&snapshot, &everything(), "roof gutter", 50);
    assert_eq!((all.len(), &all[..3]), (50, &["0", "3", "6"].map(String::from)[..]));
    for top_k in [1, 2, 19, 20, 21, 49] {
        assert_eq!(search(&snapshot, &everything(), "roof gutter", top_k), all[..top_k]);
    }
}

fn the_small_words_of_a_question_find_nothing_beside_others(backend: &Backend) {
    let texts =
        [("chat", "What did you do, and who does it? 누가"), ("roof", "The roof"), ("doe", "Jane Doe"), ("ko", "지붕")];
    let snapshot = fill(&backend.store("i"), texts.map(|(id, text)| document(id, "p", text)));
    for (query, expected) in [
        ("What's the roof, and who does it?", "roof"),
        ("누가 지붕을?", "ko"),
        ("what did you", "chat"),
        ("roof \"what did\"", ""),
        ("WHO roof", "chat roof"),
        ("roof Do", "chat roof"),
        ("Doe roof", "chat doe roof"),
    ] {
        let found = BTreeSet::from_iter(search(&snapshot, &everything(), query, 10));
        assert_eq!(Vec::from_iter(found).join(" "), expected, "{query}");
    }
}

fn a_hit_is_its_documents_best_chunk(backend: &Backend) {
    let text = ["apple pie. ".repeat(9), "plain words. ".repeat(7), "apple quince. ".repeat(7)].join("\n\n");
    let snapshot = fill(&backend.store("i"), [document("long", "p", &text), document("short", "p", "apple")]);
    let query = KeywordQuery::new(&Query::parse("apple quince"));
    let hits = Snapshot::search(&[(&snapshot, &everything())], &query, 9).remove(0).unwrap();
    let best = snapshot.read(&hits[0], false).unwrap();
    assert!(
        hits.len() == 2 && best.id.ordinal > 0 && best.text.contains("quince") && !best.text.contains("pie"),
        "{best:?}"
    );

    let found = snapshot.find(best.id, None).unwrap().unwrap();
    assert_eq!(
        [false, true].map(|whole| snapshot.read(&found, whole).unwrap().text),
        [best.text.clone(), text.clone()]
    );
    let (whole, starts) = snapshot.read_chunked(&[found.place], true).next().unwrap().unwrap().unwrap();
    assert!(
        whole.text[starts[best.id.ordinal as usize]..].starts_with(&best.text)
            && starts.len() as u32 == best.chunk_count
    );
    for absent in
        [ChunkId { ordinal: best.chunk_count, ..best.id }, ChunkId { document: DocumentKey::of("no"), ordinal: 0 }]
    {
        assert!(snapshot.find(absent, None).unwrap().is_none());
    }
}

fn the_pushed_down_filter_agrees_with_the_gate(backend: &Backend) {
    const NAMES: [&str; 12] =
        ["a", "b", "b ", "ab", "공지", "[a]", "c#", "..", "a/b", "*", "d&~<1-2>@\"(x|y)+{2}", "chunks"];
    const STARS: [&str; 7] = ["*", "**", "**", "a*", "*b", "공*", "%63hunks"];
    let mut random = fastrand::Rng::with_seed(7);
    let mut scopes = |count| -> Vec<_> {
        let count = random.usize(count);
        (0..count).map(|_| Hierarchy::new((0..random.usize(..4)).map(|_| random.choice(NAMES).unwrap()))).collect()
    };
    let placements: Vec<_> = (0..300).map(|_| Placement::new(scopes(1..3), scopes(0..2), vec![])).collect();
    let numbered = placements.iter().enumerate();
    let documents = numbered
        .map(|(id, placement)| Document { placement: placement.clone(), ..document(&id.to_string(), "", "word") });
    let snapshot = fill(&backend.store("i"), documents);

    let mut partly_visible = 0;
    for _ in 0..80 {
        let mut patterns = |count| -> Vec<String> {
            let count = random.usize(count);
            let pattern = |_| {
                let segment =
                    |_| if random.bool() { random.choice(STARS) } else { random.choice(NAMES[..11].iter().copied()) };
                let below: Vec<&str> = (0..3).filter_map(segment).collect();
                format!("{}/{}", random.choice(["/s/i", "/*/i", "/**"]).unwrap(), below[..random.usize(1..4)].join("/"))
            };
            (0..count).map(pattern).collect()
        };
        let (allowed, denied, own) = (patterns(1..4), patterns(0..2), patterns(0..2));
        let [allowed, denied] = [&allowed, &denied].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
        let Some(access) = access("i", &allowed, &denied, own.first().map(String::as_str)) else { continue };
        let admitted =
            placements.iter().enumerate().filter_map(|(id, it)| access.admit(&it.scopes, &[], id.to_string()));
        let (expected, shown): (BTreeSet<_>, Vec<_>) = admitted.map(|it| it.into_parts()).unzip();
        let case = format!("{allowed:?} but {denied:?}, of {own:?}");
        assert_eq!(BTreeSet::from_iter(search(&snapshot, &access, "word", 300)), expected, "{case}");
        assert_eq!(snapshot.entries(&access, TimeRange::default()).unwrap().len(), expected.len(), "{case}");
        let counted =
            snapshot.census(Some(&access)).unwrap().scopes.into_keys().map(|it| format!("/s/i{}", it.as_str()));
        assert_eq!(BTreeSet::from_iter(counted), BTreeSet::from_iter(shown.concat()), "{case}");
        partly_visible += usize::from((1..300).contains(&expected.len()));
    }
    assert!(partly_visible > 30, "{partly_visible}");
}

fn scores_come_from_the_searched_stores_together_and_no_other(backend: &Backend) {
    let texts = |count: usize, text: &str| {
        (0..count).map(|id| document(&format!("{text}{id}"), "p", &format!("{text} {id}"))).collect::<Vec<_>>()
    };
    let (apples, pears) =
        ([texts(9, "apple"), texts(1, "pear")].concat(), [texts(1, "appl"), texts(30, "pears")].concat());
    let parts = [fill(&backend.store("a"), apples.clone()), fill(&backend.store("b"), pears.clone())];
    let whole = fill(&backend.store("i"), [apples, pears].concat());
    let scores = |snapshots: &[Snapshot], top_k| {
        let (query, access) = (KeywordQuery::new(&Query::parse("apple pear")), everything());
        let targets: Vec<_> = snapshots.iter().map(|snapshot| (snapshot, &access)).collect();
        let mut scores: Vec<f32> = Snapshot::search(&targets, &query, top_k)
            .into_iter()
            .flat_map(Result::unwrap)
            .map(|hit| hit.score)
            .collect();
        scores.sort_by(|left, right| right.total_cmp(left));
        scores.truncate(top_k);
        scores
    };
    for top_k in [3, 12, 50] {
        assert_eq!(scores(&parts, top_k), scores(std::slice::from_ref(&whole), top_k));
    }
    assert_ne!(scores(&parts[..1], 1), scores(&parts, 1));
}

fn files_are_counted_and_their_text_is_found_again(backend: &Backend) {
    let file = |key: &str, text, problem| CarriedFile {
        key: Some(key.into()),
        text,
        outline: Outline { problem, ..Outline::default() },
        ..CarriedFile::default()
    };
    let mut documents = [document("a", "p", "body of file"), document("b", "p", "")];
    documents[0].description.files = vec![
        file("k1", 8..12, Some(Problem::Damaged)),
        file("k2", 0..0, Some(Problem::NoText)),
        file("k3", 0..0, Some(Problem::NoText)),
    ];
    documents[1].description.files = vec![file("k2", 0..0, Some(Problem::NoText))];
    let snapshot = fill(&backend.store("i"), documents);
    assert_eq!(snapshot.file_problems(None).unwrap(), [(Problem::NoText, false, 3), (Problem::Damaged, true, 1)]);
    assert_eq!(["k1", "k9"].map(|key| snapshot.extracted(key).unwrap().map(|it| it.text)), [Some("file".into()), None]);
    assert_eq!(search(&snapshot, &everything(), "label:file/damaged", 9), ["a"]);
}

fn an_unfinished_word_is_completed_from_what_the_caller_sees(backend: &Backend) {
    let snapshot = fill(&backend.store("i"), [document("a", "open", "gutter"), document("b", "closed", "gutenberg")]);
    let mut completions = Completions::of("gut").unwrap();
    let open = access("i", &["/s/i/open"], &[], None).unwrap();
    snapshot.complete(&mut completions, &open).unwrap();
    let passage = KeywordQuery::completed(&Query::parse("gut"), Some(&completions)).highlight("gutenberg gutter");
    assert_eq!(passage.highlights.iter().map(|span| &passage.text[span.clone()]).collect::<Vec<_>>(), ["gutter"]);
    assert_eq!(["gutter", "gutenberg"].map(|term| snapshot.frequency(term, &open).unwrap()), [(1, 1), (0, 1)]);
}

fn a_query_may_have_thousands_of_words(backend: &Backend) {
    let message: String = ('\u{4E00}'..).take(1400).collect();
    let end: String = message.chars().skip(1390).collect();
    let snapshot = fill(&backend.store("i"), [document("a", "p", &format!("{end} roof")), document("b", "p", "roof")]);
    for query in [message.clone(), format!("{message} \"roof\"")] {
        assert_eq!(search(&snapshot, &everything(), &query, 10), ["a"]);
    }
}
