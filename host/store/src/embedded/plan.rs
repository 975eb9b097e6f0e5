//! A query as tantivy's queries, and what it asks of a whole document.

use autorag_model::time::{TimeRange, Timestamp};
use tantivy::{
    DocId, Term,
    query::{BooleanQuery, EmptyQuery, EnableScoring, PhraseQuery, Query, TermQuery, Weight},
    schema::IndexRecordOption,
};

use super::{gate::Gate, schema::FIELDS};
use crate::{
    KeywordQuery, Result,
    query::{Clause, Field, Label},
};

fn translate(clause: &Clause) -> Box<dyn Query> {
    match clause {
        Clause::Terms(Field::Content, terms) => in_a_row(FIELDS.content, terms),
        Clause::Terms(Field::Author, terms) => in_a_row(FIELDS.author, terms),
        Clause::Label(label) => {
            Box::new(TermQuery::new(Term::from_field_bytes(FIELDS.label, &label.term), IndexRecordOption::Basic))
        }
        Clause::Any(clauses) => Box::new(BooleanQuery::union(clauses.iter().map(translate).collect())),
        Clause::Boost(clause, _) => translate(clause),
    }
}

/// Matches terms at these positions from one another.
pub(super) fn in_a_row(field: tantivy::schema::Field, terms: &[(usize, String)]) -> Box<dyn Query> {
    let term = |(position, text): &(usize, String)| (*position, Term::from_field_text(field, text));
    match terms {
        [] => Box::new(EmptyQuery),
        [only] => Box::new(TermQuery::new(term(only).1, IndexRecordOption::WithFreqs)),
        _ => Box::new(PhraseQuery::new_with_offset(terms.iter().map(term).collect())),
    }
}

/// All that a query asks of a whole document, whichever of its chunks matched.
#[derive(Default)]
pub(super) struct Conditions {
    clauses: Vec<Condition>,
    dates: TimeRange,
}

struct Condition {
    weight: Box<dyn Weight>,
    label: Option<Label>,
    /// Whether some chunk has to match it, or none may.
    is_required: bool,
}

/// The conditions and the access filter, applied to one segment.
pub(super) struct SegmentFilter<'a> {
    gate: Gate<'a>,
    dates: TimeRange,
    /// By head.
    passing: Option<Vec<bool>>,
}

impl Conditions {
    pub(super) fn of(query: &KeywordQuery) -> Result<Self> {
        let mut clauses = Vec::new();
        for (listed, is_required) in [(&query.required, true), (&query.excluded, false)] {
            for clause in listed {
                let weight = translate(clause).weight(EnableScoring::disabled_from_schema(&FIELDS.schema))?;
                let label = if let Clause::Label(label) = clause { Some(label.clone()) } else { None };
                clauses.push(Condition { weight, label, is_required });
            }
        }
        Ok(Self { clauses, dates: query.dates })
    }

    pub(super) fn segment_filter<'a>(&self, gate: Gate<'a>) -> Result<SegmentFilter<'a>> {
        let segment = gate.segment;
        let mut passing: Option<Vec<bool>> = None;
        for Condition { weight, label, is_required } in &self.clauses {
            let label_test = label.as_ref().map(|label| gate.label_test(label));
            let mut matching = vec![false; segment.len() as usize];
            weight.for_each_no_score(&segment.reader, &mut |chunks| {
                for chunk in chunks.iter().filter(|chunk| label_test.as_ref().is_none_or(|counts| counts(**chunk))) {
                    matching[segment.head(*chunk) as usize] = true;
                }
            })?;
            let passing = passing.get_or_insert_with(|| vec![true; matching.len()]);
            passing.iter_mut().zip(matching).for_each(|(passes, matches)| *passes &= matches == *is_required);
        }
        Ok(SegmentFilter { gate, dates: self.dates, passing })
    }
}

impl SegmentFilter<'_> {
    pub(super) fn passes(&self, chunk: DocId) -> bool {
        let (segment, dates) = (self.gate.segment, &self.dates);
        let date = || segment.date(segment.head(chunk)).and_then(Timestamp::from_millis);
        self.gate.admits(chunk)
            && self.passing.as_ref().is_none_or(|passing| passing[segment.head(chunk) as usize])
            && (dates.is_everything() || dates.contains(date()))
    }
}
