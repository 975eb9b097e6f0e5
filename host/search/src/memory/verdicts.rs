//! What earlier verdicts say about a new query.
//!
//! Two queries are as alike as the cosine of their terms, each weighted by its rarity in the stores. A verdict counts
//! for its document when the queries are much alike, and for its scopes and its method when they are somewhat alike.

use std::collections::{BTreeSet, HashMap};

use autorag_model::{query::Query, time::Timestamp};
use autorag_store::analysis::{Role, analyse, is_stop_word};
use schemars::JsonSchema;
use serde::Serialize;

use super::signals::Signal;

/// The most that each kind of lesson moves a hit, as a share of the search's best score.
const DOCUMENT_BOUND: f32 = 0.4;
const SCOPE_BOUND: f32 = 0.06;
const METHOD_BOUND: f32 = 0.04;

/// The likenesses at which a verdict starts to count, and counts in full.
const SAME_QUESTION: [f32; 2] = [0.3, 0.7];
const SAME_KIND: [f32; 2] = [0.1, 0.5];

/// A scope or method needs about so many verdicts for half of its bound.
const DOUBT: f32 = 2.0;
const HALF_LIFE_DAYS: f32 = 180.0;

/// How many earlier queries are weighed, since each term costs a look-up in each store.
const MAX_COMPARED: usize = 16;

type Terms = BTreeSet<String>;

/// All verdicts, by the terms of their queries.
#[derive(Default)]
pub(super) struct VerdictIndex(Vec<(Terms, Vec<Signal>)>);

/// How far memory moved a hit, each part as a share of the search's best score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Adjustment {
    /// From verdicts on this document: at most 0.4 either way.
    pub document: f32,
    /// From verdicts on its scopes: at most 0.06 either way.
    pub scope: f32,
    /// From verdicts on the method that ranked it highest: at most 0.04 either way.
    pub method: f32,
}

impl Adjustment {
    /// The sum of the parts.
    pub fn total(&self) -> f32 {
        self.document + self.scope + self.method
    }
}

/// The verdicts that bear on one query.
#[derive(Default)]
pub(crate) struct RelevantVerdicts {
    /// By the source of the document's first chunk.
    pub documents: HashMap<String, Tally>,
    scopes: HashMap<String, Tally>,
    methods: HashMap<String, Tally>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    balance: f32,
    weight: f32,
}

impl VerdictIndex {
    pub(super) fn new(signals: Vec<Signal>) -> Self {
        let mut by_query: HashMap<String, Vec<Signal>> = HashMap::new();
        signals.into_iter().for_each(|signal| by_query.entry(signal.query.clone()).or_default().push(signal));
        let mut all: Vec<_> = by_query.into_iter().map(|(query, signals)| (terms(&query), signals)).collect();
        // Newest first, which also decides among equally alike queries.
        all.sort_by_key(|(_, signals)| std::cmp::Reverse(signals.last().map(|signal| signal.at)));
        Self(all)
    }

    /// `None` if no verdict bears on the query. `rarity` is a term's inverse document frequency.
    pub(super) fn relevant_verdicts(
        &self,
        query: &str,
        now: Timestamp,
        mut rarity: impl FnMut(&str) -> f32,
    ) -> Option<RelevantVerdicts> {
        self.0.first()?;
        let asked = terms(query);
        let roughly = |earlier: &Terms| cosine(&asked, earlier, |_| 1.0);
        let mut near: Vec<_> =
            self.0.iter().map(|entry| (roughly(&entry.0), entry)).filter(|(alike, _)| *alike > 0.0).collect();
        near.sort_by(|left, right| right.0.total_cmp(&left.0));

        let (mut relevant_verdicts, mut rarities) = (RelevantVerdicts::default(), HashMap::new());
        for (_, (earlier, signals)) in near.into_iter().take(MAX_COMPARED) {
            let alike = cosine(&asked, earlier, |term| *rarities.entry(term).or_insert_with(|| rarity(term)));
            for signal in signals {
                // Whole days, so that a search that is repeated gives the same scores.
                let days = ((now.millis() - signal.at.millis()).max(0) / 86_400_000) as f32;
                let count = |tallies: &mut HashMap<String, Tally>, key: &String, [none, full]: [f32; 2]| {
                    let weight = ((alike - none) / (full - none)).min(1.0) * (-days / HALF_LIFE_DAYS).exp2();
                    if weight > 0.0 {
                        let tally = tallies.entry(key.clone()).or_default();
                        tally.balance += if signal.useful { weight } else { -weight };
                        tally.weight += weight;
                    }
                };
                count(&mut relevant_verdicts.documents, &signal.source, SAME_QUESTION);
                signal.scopes.iter().for_each(|scope| count(&mut relevant_verdicts.scopes, scope, SAME_KIND));
                signal.method.iter().for_each(|method| count(&mut relevant_verdicts.methods, method, SAME_KIND));
            }
        }
        (!relevant_verdicts.scopes.is_empty()).then_some(relevant_verdicts)
    }
}

impl RelevantVerdicts {
    pub(crate) fn adjustment(&self, document: Option<&Tally>, scopes: &[String], method: Option<&str>) -> Adjustment {
        let leaning = |tally: &Tally| tally.balance / (tally.weight + DOUBT);
        let of_scopes = scopes.iter().filter_map(|scope| self.scopes.get(scope)).map(leaning);
        Adjustment {
            document: DOCUMENT_BOUND * document.map_or(0.0, |tally| tally.balance / tally.weight.max(1.0)),
            scope: SCOPE_BOUND * of_scopes.fold(0.0, |sum, leaning| sum + leaning) / scopes.len().max(1) as f32,
            method: METHOD_BOUND * method.and_then(|method| self.methods.get(method)).map_or(0.0, leaning),
        }
    }
}

/// What a query asks for, without what only narrows it.
fn terms(query: &str) -> Terms {
    let (query, mut terms) = (Query::parse(query), Terms::new());
    for text in query.texts() {
        analyse(text, |term| {
            if term.role == Role::Word && !is_stop_word(term.text) {
                terms.insert(term.text.to_owned());
            }
        });
    }
    terms
}

fn cosine<'a>(left: &'a Terms, right: &'a Terms, mut weight: impl FnMut(&'a str) -> f32) -> f32 {
    let mut squares = |terms: &mut dyn Iterator<Item = &'a String>| terms.map(|term| weight(term).powi(2)).sum::<f32>();
    let shared = squares(&mut left.intersection(right));
    if shared > 0.0 { shared / (squares(&mut left.iter()) * squares(&mut right.iter())).sqrt() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400_000;

    fn adjustment(verdicts: &[(&str, bool, i64)], query: &str) -> Adjustment {
        let signal = |&(query, useful, day): &(&str, bool, i64)| Signal {
            session: String::new(),
            number: 1,
            at: Timestamp::from_millis(day * DAY).unwrap(),
            query: query.to_owned(),
            useful,
            source: "doc".to_owned(),
            scopes: vec!["scope".to_owned()],
            method: Some("bm25".to_owned()),
        };
        let verdict_index = VerdictIndex::new(verdicts.iter().map(signal).collect());
        let rarity = |term: &str| if term == "report" { 0.5 } else { 5.0 };
        let relevant_verdicts = verdict_index
            .relevant_verdicts(query, Timestamp::from_millis(180 * DAY).unwrap(), rarity)
            .unwrap_or_default();
        relevant_verdicts.adjustment(relevant_verdicts.documents.get("doc"), &["scope".to_owned()], Some("bm25"))
    }

    #[test]
    fn a_verdict_counts_by_likeness_and_age_within_its_bound() {
        let once = [("roof repair report", true, 180)];
        assert_eq!(adjustment(&once, "the report on repairing roofs after:2026-01-01").document, 0.4);
        assert_eq!(adjustment(&once, "boiler report"), Adjustment::default());
        let same_kind = adjustment(&once, "roof garden shed gutter barrel tap");
        assert!(same_kind.document == 0.0 && same_kind.scope > 0.0 && same_kind.method > 0.0);
        assert_eq!(adjustment(&[("roof", false, 0)], "roof").document, -0.2);
        assert_eq!(adjustment(&[("roof", false, 180), ("roofs", true, 180)], "roof").total(), 0.0);
        assert!((0.49..=0.5).contains(&adjustment(&[("roof", true, 180); 1000], "roof").total()));
    }
}
