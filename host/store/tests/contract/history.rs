//! Random histories of syncs, crashes and purges, against a simple model. `$PROPTEST_RNG_SEED` picks others.

use std::collections::BTreeSet;

use autorag_store::{DocumentKey, Selection};

use super::*;

contract_tests!(any_history_ends_as_a_simple_model_says);

/// Each document's scope in each partition, its text, and whether it has ever been in the denied scope.
type Model = BTreeMap<String, (BTreeMap<String, String>, String, bool)>;

fn any_history_ends_as_a_simple_model_says(backend: &Backend) {
    let first = std::env::var("PROPTEST_RNG_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in (first..).take(if backend.is_cluster() { 5 } else { 24 }) {
        println!("seed {seed}");
        let store = backend.store("i");
        store.reset().and_then(|_| store.readmit()).unwrap();
        let model = play(backend, &store, &mut fastrand::Rng::with_seed(seed));
        let sorted = |scopes: BTreeMap<_, String>| Vec::from_iter(BTreeSet::from_iter(scopes.into_values()));
        let expected: BTreeMap<_, _> =
            model.clone().into_iter().map(|(id, (scopes, text, _))| (id, (sorted(scopes), text))).collect();
        assert_eq!(contents(&store), expected);
        store.writer(100).unwrap().verify().unwrap();

        let access = access("i", &["/s/i/home"], &["/s/i/0"], None).unwrap();
        let found = search(&store.snapshot().unwrap().unwrap(), &access, "common word1 word2 -word3", 10);
        let visible = model.iter().filter(|(_, (scopes, text, was_denied))| {
            scopes.values().any(|scope| scope == "/home") && !was_denied && !text.contains("word3")
        });
        assert_eq!(BTreeSet::from_iter(&found), visible.map(|(id, _)| id).collect());
    }
}

/// It has enough commits for merges, so it also shows that a document's chunks stay together.
fn play(backend: &Backend, store: &Store, random: &mut fastrand::Rng) -> Model {
    let mut writer = store.writer(100).unwrap();
    let (mut model, mut committed, mut purged) = (Model::new(), Model::new(), BTreeSet::new());
    for _ in 0..80 {
        let (partition, id) = (random.u8(..2).to_string(), random.u8(..8).to_string());
        writer.set_traits(ContentTraits { stable_scopes: true, ..ContentTraits::default() });
        let mut draft = writer.begin(&partition, terms(1));
        let (revision, before) = (backend.stores.revisions([store]), model.clone());
        match random.u8(..42) {
            0..18 => {
                let text = format!("common {id} {}", format!("word{id} ").repeat(random.usize(..60)));
                writer.put(&draft, incoming(&id, "home", &text)).unwrap();
                if !purged.contains(&id) {
                    let entry = model.entry(id).or_default();
                    entry.0.insert(partition, "/home".into());
                    entry.1 = text;
                }
            }
            18..25 => {
                let scope = random.bool().then(|| random.u8(..3).to_string());
                writer.replace(&draft, std::slice::from_ref(&id), scope.as_deref().map(placed).as_ref()).unwrap();
                if let Some((scopes, _, was_denied)) = model.get_mut(&id)
                    && scopes.remove(&partition).is_some()
                {
                    *was_denied |= scope.as_deref() == Some("0");
                    scopes.extend(scope.map(|scope| (partition, format!("/{scope}"))));
                }
            }
            25..28 => {
                let present: Vec<String> = (0..8).filter(|_| random.u8(..4) > 0).map(|id: u8| id.to_string()).collect();
                writer.begin_listing(&mut draft, TimeRange::default());
                writer.changed(&draft, &present.iter().map(|id| item(id)).collect::<Vec<_>>()).unwrap();
                writer.end_listing(&mut draft).unwrap();
                assert!(writer.sweep(&partition, Tolerance::All).unwrap());
                let absent = model.iter_mut().filter(|(id, _)| !present.contains(id));
                absent.for_each(|(_, (scopes, ..))| drop(scopes.remove(&partition)));
                model.retain(|_, (scopes, ..)| !scopes.is_empty());
                writer.commit().unwrap();
                committed = model.clone();
                continue;
            }
            step @ 28..40 => {
                writer.commit().unwrap();
                match step {
                    28 => writer.rebuild().unwrap(),
                    // A cluster takes half a minute to let go of a document.
                    29 if !backend.is_cluster() && model.remove(&id).is_some() => {
                        assert_eq!(writer.purge(Selection::Document(DocumentKey::of(&id))).unwrap(), 1);
                        purged.insert(id);
                    }
                    _ => {}
                }
                committed = model.clone();
                continue;
            }
            _ => {
                drop(writer);
                writer = store.writer(100).unwrap();
                model = committed.clone();
            }
        }
        model.retain(|_, (scopes, ..)| !scopes.is_empty());
        // Moving a document that is not committed yet commits first.
        if backend.stores.revisions([store]) != revision {
            committed = before;
        }
    }
    writer.close().unwrap();
    model
}
