//! Two stores that differ only in denied documents give a caller the same answers, to the last bit of each score.

use autorag_model::period::Period;
use autorag_store::{Breakdown, Completions, Threads, link_of};

use super::*;

contract_tests!(denied_documents_change_no_answer, a_label_does_not_confirm_a_hidden_scope);

const WORDS: [&str; 8] = ["roof", "roofer", "rooftop", "root", "rain", "gutter", "tile", "회의실"];

fn words(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

/// Documents in these scopes, of which some replace an earlier one.
fn random_documents(seed: u64, scopes: &[&str]) -> Vec<Document> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut one = |_| {
        let scope = scopes[random.usize(..scopes.len())];
        let most = if random.u8(..5) == 0 { 60 } else { 4 };
        let mut document = document(&format!("{scope}{}", random.u8(..25)), scope, &words(&mut random, most));
        document.description.created = Timestamp::from_millis(random.i64(0..3)).filter(|_| random.bool());
        document.description.authors = vec![words(&mut random, 2)];
        let [own, parent] = [(); 2].map(|()| random.u8(..60).to_string());
        (document.description.thread.reference, document.description.thread.answers) = (Some(own), vec![parent]);
        document
    };
    (0..45).map(&mut one).collect()
}

fn denied_documents_change_no_answer(backend: &Backend) {
    for seed in 0..if backend.is_cluster() { 2 } else { 12 } {
        let granted = random_documents(seed, &["a", "b"]);
        let denied = random_documents(!seed, &["denied", "other"]);
        let mixed: Vec<Document> = granted.iter().zip(&denied).flat_map(|(a, b)| [b.clone(), a.clone()]).collect();
        let [full, twin] = [(format!("full{seed}"), mixed), (format!("twin{seed}"), granted)].map(|(id, documents)| {
            let store = backend.store(&id);
            let snapshot = documents.chunks(31).map(|batch| fill(&store, batch.to_vec())).next_back().unwrap();
            let mut random = fastrand::Rng::with_seed(seed);
            let mut answers = Vec::new();
            for own in [None, Some("/s/*/a")] {
                let access = access(&id, &["/s/*/a", "/s/*/b", "/s/*/denied"], &["/s/*/denied"], own).unwrap();
                let mut completions = Completions::of("ro").unwrap();
                snapshot.complete(&mut completions, &access).unwrap();
                let mut queries = vec![KeywordQuery::completed(&Query::parse("ro"), Some(&completions))];
                for shape in [
                    "{}",
                    "{} {}",
                    "\"{}\"",
                    "{} -tile",
                    "-tile",
                    "roof-rain {}",
                    "from:roof OR roo*",
                    "in:a OR in:other",
                ] {
                    queries.push(KeywordQuery::new(&Query::parse(&shape.replace("{}", &words(&mut random, 3)))));
                }
                for (query, top_k) in queries.iter().zip([3, 7, 100].into_iter().cycle()) {
                    let hits = Snapshot::search(&[(&snapshot, &access)], query, top_k).remove(0).unwrap();
                    let shown = hits.iter().map(|hit| (snapshot.read(hit, false).unwrap().id, hit.score.to_bits()));
                    answers.push(format!("{:?}", shown.collect::<Vec<_>>()));
                    let breakdown = Breakdown { by_facet: true, by_period: Some(Period::Year) };
                    let counts = snapshot.count(query, &access, breakdown).unwrap();
                    answers.push(format!(
                        "{} {:?} {:?}",
                        counts.total,
                        counts.dates,
                        BTreeMap::from_iter(counts.authors())
                    ));
                    let link = |hit| link_of(&snapshot.read(hit, false).unwrap().description, &access).unwrap();
                    let links: Vec<u64> = hits.iter().take(3).map(link).collect();
                    let threads = Threads::find(&[(&snapshot, &access)], links.clone());
                    let threads = links.iter().map(|link| threads.get(*link).map(|it| (it.id, it.messages.len())));
                    answers.push(format!("{:?}", threads.collect::<Vec<_>>()));
                }
                answers.push(format!("{:?}", WORDS.map(|word| snapshot.frequency(word, &access).unwrap())));
                answers.push(format!("{:?}", snapshot.census(Some(&access)).unwrap()));
            }
            answers
        });
        assert_eq!(full, twin, "seed {seed}");
        assert!(full[0].len() > 100, "{full:?}");
    }
}

fn a_label_does_not_confirm_a_hidden_scope(backend: &Backend) {
    let scopes = [vec!["labels", "Inbox"], vec!["labels", "Work", "Layoffs"]].map(Hierarchy::new).to_vec();
    let labels = ["Inbox", "Work/Layoffs", "Starred"].map(str::to_owned).to_vec();
    let mail = Document { placement: Placement::new(scopes, vec![], labels), ..document("mail", "", "roof") };
    let snapshot = fill(&backend.store("i"), [mail]);
    let narrow = access("i", &["/s/i/labels/Inbox"], &[], None).unwrap();
    for (query, by_narrow, by_all) in [
        ("label:inbox", 1, 1),
        ("label:starred", 1, 1),
        ("label:work/layoffs", 0, 1),
        ("-label:Work/Layoffs", 1, 0),
        ("in:layoffs", 0, 1),
        ("path:work/layoffs", 0, 1),
    ] {
        let count = |access: &InstanceAccess| search(&snapshot, access, query, 9).len();
        assert_eq!([count(&narrow), count(&everything())], [by_narrow, by_all], "{query}");
    }
}
