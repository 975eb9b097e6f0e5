//! The BM25 score of each chunk of a segment.

use tantivy::{
    DocId, DocSet, Score, Searcher, TERMINATED, Term,
    postings::Postings,
    query::{Bm25StatisticsProvider, Bm25Weight, EnableScoring, Weight},
    schema::IndexRecordOption,
};

use super::{
    plan::{field_of, in_a_row},
    schema::FIELDS,
    segment::Segment,
};
use crate::{
    Result,
    query::{Choice, Field, Row},
};

/// A query's choices, ready for any segment.
#[derive(Default)]
pub(super) struct Ranking(Vec<Vec<(RowWeight, f32)>>);

enum RowWeight {
    Words(Box<dyn Weight>),
    /// tantivy would take the length of its own field, and not that of the content.
    Spelling(Term, Box<Bm25Weight>),
}

/// The highest and the lowest score of each chunk within one choice. Both are zero between choices.
#[derive(Default)]
struct Extremes {
    by_chunk: Vec<(Score, Score)>,
    touched: Vec<DocId>,
}

impl Ranking {
    pub(super) fn new(
        choices: Vec<Choice>,
        statistics: &dyn Bm25StatisticsProvider,
        searcher: &Searcher,
    ) -> Result<Self> {
        let scoring = EnableScoring::enabled_from_statistics_provider(statistics, searcher);
        let weigh = |(row, boost): (Row, f32)| {
            let term = Term::from_field_text(field_of(Field::Content, &row[0].1), &row[0].1);
            if term.field() == FIELDS.content {
                return Ok((RowWeight::Words(in_a_row(FIELDS.content, &row).weight(scoring)?), boost));
            }
            let weight = Bm25Weight::for_terms(statistics, std::slice::from_ref(&term))?;
            Ok((RowWeight::Spelling(term, Box::new(weight)), boost))
        };
        choices.into_iter().map(|choice| choice.into_iter().map(weigh).collect()).collect::<Result<_>>().map(Self)
    }

    pub(super) fn add_to(&self, scores: &mut [Score], segment: &Segment) -> Result<()> {
        let mut extremes = Extremes::default();
        for choice in &self.0 {
            if let [(only, boost)] = &choice[..] {
                only.for_each(segment, &mut |chunk, score| scores[chunk as usize] += score * boost)?;
                continue;
            }
            extremes.by_chunk.resize(scores.len(), (0.0, 0.0));
            for (weight, boost) in choice {
                weight.for_each(segment, &mut |chunk, score| {
                    let (best, worst) = &mut extremes.by_chunk[chunk as usize];
                    if *best == 0.0 {
                        extremes.touched.push(chunk);
                    }
                    (*best, *worst) = (best.max(score * boost), worst.min(score * boost));
                })?;
            }
            for chunk in extremes.touched.drain(..) {
                let (best, worst) = std::mem::take(&mut extremes.by_chunk[chunk as usize]);
                scores[chunk as usize] += (best + worst).max(0.0);
            }
        }
        Ok(())
    }
}

impl RowWeight {
    fn for_each(&self, segment: &Segment, visit: &mut dyn FnMut(DocId, Score)) -> Result<()> {
        let (term, weight) = match self {
            Self::Words(weight) => return Ok(weight.for_each(&segment.reader, visit)?),
            Self::Spelling(term, weight) => (term, weight),
        };
        let index = segment.reader.inverted_index(term.field())?;
        let Some(mut chunks) = index.read_postings(term, IndexRecordOption::WithFreqs)? else { return Ok(()) };
        let lengths = segment.reader.get_fieldnorms_reader(FIELDS.content)?;
        while chunks.doc() != TERMINATED {
            visit(chunks.doc(), weight.score(lengths.fieldnorm_id(chunks.doc()), chunks.term_freq()));
            chunks.advance();
        }
        Ok(())
    }
}
