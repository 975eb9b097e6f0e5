//! Which documents of a segment meet a query's conditions.

use std::ops::Range;

use autorag_model::{access::InstanceAccess, time::Timestamp};
use tantivy::{
    DocId, Term,
    postings::TermInfo,
    query::{EnableScoring, PhraseQuery, Query, TermQuery},
    schema::{self, IndexRecordOption},
};

use super::{
    gate::Gate,
    schema::{FIELDS, key_term},
    segment::Segment,
};
use crate::{
    Result,
    analysis::is_spelling,
    facts,
    query::{Clause, Field, Row},
    threads::salted,
};

/// Matches terms at these positions from one another.
pub(super) fn in_a_row(field: schema::Field, row: &Row) -> Box<dyn Query> {
    let term = |(position, text): &(usize, String)| (*position, Term::from_field_text(field, text));
    match &row[..] {
        [only] => Box::new(TermQuery::new(term(only).1, IndexRecordOption::WithFreqs)),
        _ => Box::new(PhraseQuery::new_with_offset(row.iter().map(term).collect())),
    }
}

/// The field that has a term, or the terms that start so.
pub(super) fn field_of(field: Field, term: &str) -> schema::Field {
    match field {
        Field::Content if is_spelling(term) => FIELDS.spelling,
        Field::Content => FIELDS.content,
        Field::Title => FIELDS.title,
        Field::Fact => FIELDS.fact,
    }
}

impl Segment {
    /// Visits the chunks that have a term, deleted and denied ones too.
    pub(super) fn with_term(&self, term: &Term, visit: &mut impl FnMut(DocId)) -> Result<()> {
        let found = self.reader.inverted_index(term.field())?.get_term_info(term)?;
        found.map_or(Ok(()), |info| self.with_info(term.field(), &info, visit))
    }

    /// The same for each term that starts so. A chunk may come more than once.
    pub(super) fn with_start(&self, field: schema::Field, start: &str, visit: &mut impl FnMut(DocId)) -> Result<()> {
        // No UTF-8 has the byte 0xFF.
        let (index, end) = (self.reader.inverted_index(field)?, [start.as_bytes(), &[0xFF]].concat());
        let mut terms = index.terms().range().ge(start).lt(&end).into_stream()?;
        while terms.advance() {
            self.with_info(field, terms.value(), visit)?;
        }
        Ok(())
    }

    fn with_info(&self, field: schema::Field, term: &TermInfo, visit: &mut impl FnMut(DocId)) -> Result<()> {
        let index = self.reader.inverted_index(field)?;
        let mut blocks = index.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
        while !blocks.docs().is_empty() {
            blocks.docs().iter().for_each(|chunk| visit(*chunk));
            blocks.advance();
        }
        Ok(())
    }
}

/// The conditions and the access filter, applied to one segment.
pub(super) struct SegmentFilter<'a> {
    gate: Gate<'a>,
    /// By head.
    passing: Option<Vec<bool>>,
}

impl<'a> SegmentFilter<'a> {
    pub(super) fn new(segment: &'a Segment, access: &InstanceAccess, clause: Option<&Clause>) -> Result<Self> {
        let gate = segment.gate(Some(access))?;
        let passing = clause.filter(|_| !gate.admits_nothing()).map(|it| meeting(it, &gate, access)).transpose()?;
        Ok(Self { gate, passing })
    }

    pub(super) fn admits_nothing(&self) -> bool {
        self.gate.admits_nothing()
    }

    pub(super) fn passes(&self, chunk: DocId) -> bool {
        self.gate.admits(chunk) && self.passing.as_ref().is_none_or(|it| it[self.gate.segment.head(chunk) as usize])
    }

    /// The heads of the documents that pass.
    pub(super) fn heads(&self) -> impl Iterator<Item = DocId> {
        const BLOCK: DocId = 64;
        let segment = self.gate.segment;
        let blocks = (0..segment.len()).step_by(BLOCK as usize).map(|start| start..segment.len().min(start + BLOCK));
        // Few documents pass as a rule, and without an early exit the processor tests a block in one step.
        let has_any = |block: &Range<DocId>| {
            let any = |passing: &[bool]| passing.iter().fold(false, |any, passes| any | passes);
            self.passing.as_ref().is_none_or(|passing| any(&passing[block.start as usize..block.end as usize]))
        };
        let is_passing = |chunk: &DocId| self.passing.as_ref().is_none_or(|passing| passing[*chunk as usize]);
        let passing = blocks.filter(has_any).flatten().filter(is_passing);
        passing.filter(move |chunk| segment.head(*chunk) == *chunk && self.gate.admits(*chunk))
    }
}

/// For each head, whether its document meets the clause. What it says of other chunks means nothing.
fn meeting(clause: &Clause, gate: &Gate<'_>, access: &InstanceAccess) -> Result<Vec<bool>> {
    if let Clause::All(parts) | Clause::Any(parts) = clause
        && let [only] = &parts[..]
    {
        return meeting(only, gate, access);
    }
    let segment = gate.segment;
    let mut meets = vec![matches!(clause, Clause::All(_)); segment.len() as usize];
    let mut mark = |chunk: DocId| meets[segment.head(chunk) as usize] = true;
    match clause {
        Clause::Terms(field, terms) => terms
            .iter()
            .try_for_each(|it| segment.with_term(&Term::from_field_text(field_of(*field, it), it), &mut mark))?,
        Clause::Phrase(field, row) => {
            let weight =
                in_a_row(field_of(*field, ""), row).weight(EnableScoring::disabled_from_schema(&FIELDS.schema))?;
            weight.for_each_no_score(&segment.reader, &mut |chunks| chunks.iter().copied().for_each(&mut mark))?;
        }
        Clause::Prefix(field, start) => segment.with_start(field_of(*field, start), start, &mut mark)?,
        Clause::Key(key) => segment.with_term(&key_term(*key), &mut mark)?,
        Clause::Links(links) => {
            let terms = links.iter().map(|link| facts::link(salted(*link, access))).collect();
            return meeting(&Clause::Terms(Field::Fact, terms), gate, access);
        }
        Clause::Label(label) => {
            let (term, counts) = (Term::from_field_bytes(FIELDS.label, &label.term), gate.label_test(label));
            segment.with_term(&term, &mut |head| meets[head as usize] = counts(head))?;
        }
        Clause::Place(place) if place.is_instance(access.root()) => meets.fill(true),
        Clause::Place(place) => {
            let lies_there = gate.place_test(place)?;
            segment.heads().filter(|head| lies_there(*head)).for_each(mark);
        }
        Clause::Dates(dates) => {
            let date = |head: DocId| segment.date(head).and_then(Timestamp::from_millis);
            (0..).zip(&mut meets).for_each(|(head, meets)| *meets = dates.contains(date(head)));
        }
        Clause::Not(inner) => meets = meeting(inner, gate, access)?.into_iter().map(|meets| !meets).collect(),
        Clause::All(parts) => {
            for part in parts {
                meets.iter_mut().zip(&meeting(part, gate, access)?).for_each(|(all, part)| *all &= part);
            }
        }
        Clause::Any(parts) => {
            for part in parts {
                meets.iter_mut().zip(&meeting(part, gate, access)?).for_each(|(any, part)| *any |= part);
            }
        }
    }
    Ok(meets)
}
