//! A query as tantivy's queries, and what it asks of a whole document.

use autorag_model::time::{TimeRange, Timestamp};
use tantivy::{
    DocId, Term,
    query::{BooleanQuery, BoostQuery, EmptyQuery, EnableScoring, PhraseQuery, Query, TermQuery, Weight},
    schema::IndexRecordOption,
};

use super::{
    schema::FIELDS,
    segment::{Gate, Segment},
};
use crate::{
    KeywordQuery, Result,
    query::{Clause, Field},
};

pub(super) fn translate(clause: &Clause) -> Box<dyn Query> {
    let one = |term| Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs));
    match clause {
        Clause::Terms(field, terms) => {
            let field = match field {
                Field::Content => FIELDS.content,
                Field::Author => FIELDS.author,
            };
            let term = |(position, text): &(usize, String)| (*position, Term::from_field_text(field, text));
            match terms.as_slice() {
                [] => Box::new(EmptyQuery),
                [only] => one(term(only).1),
                _ => Box::new(PhraseQuery::new_with_offset(terms.iter().map(term).collect())),
            }
        }
        Clause::Label(label) => one(Term::from_field_bytes(FIELDS.label, label)),
        Clause::Any(clauses) => Box::new(BooleanQuery::union(clauses.iter().map(translate).collect())),
        Clause::Boost(clause, boost) => Box::new(BoostQuery::new(translate(clause), *boost)),
    }
}

/// All that a query asks of a whole document, whichever of its chunks matched.
pub(super) struct Conditions {
    /// Each with whether some chunk has to match it, or none may.
    weights: Vec<(Box<dyn Weight>, bool)>,
    dates: TimeRange,
}

/// The conditions and the access filter, applied to one segment.
pub(super) struct Sieve<'a> {
    segment: &'a Segment,
    gate: Gate<'a>,
    dates: TimeRange,
    passing: Option<Vec<bool>>,
}

impl Conditions {
    pub(super) fn of(query: &KeywordQuery) -> Result<Self> {
        let mut weights = Vec::new();
        for (clauses, wanted) in [(&query.required, true), (&query.excluded, false)] {
            for clause in clauses {
                weights.push((translate(clause).weight(EnableScoring::disabled_from_schema(&FIELDS.schema))?, wanted));
            }
        }
        Ok(Self { weights, dates: query.dates })
    }

    pub(super) fn sieve<'a>(&self, segment: &'a Segment, gate: Gate<'a>) -> Result<Sieve<'a>> {
        let mut passing: Option<Vec<bool>> = None;
        for (weight, wanted) in &self.weights {
            let mut matching = vec![false; segment.len() as usize];
            weight.for_each_no_score(&segment.reader, &mut |chunks| {
                chunks.iter().for_each(|chunk| matching[segment.head(*chunk) as usize] = true);
            })?;
            let passing = passing.get_or_insert_with(|| vec![true; matching.len()]);
            passing.iter_mut().zip(matching).for_each(|(passes, matches)| *passes &= matches == *wanted);
        }
        Ok(Sieve { segment, gate, dates: self.dates, passing })
    }
}

impl Sieve<'_> {
    pub(super) fn passes(&self, head: DocId) -> bool {
        let dates = &self.dates;
        self.passing.as_ref().is_none_or(|passing| passing[head as usize])
            && (dates.is_everything() || dates.contains(self.segment.date(head).and_then(Timestamp::from_millis)))
            && self.gate.admits(head)
    }
}
