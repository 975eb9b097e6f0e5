//! Chunks by their *place*, a number from 0 within one commit, which is how vectors are joined to them.

use autorag_model::access::InstanceAccess;
use tantivy::DocAddress;

use crate::{
    Candidate, KeywordQuery, Result, StoreError, StoredChunk,
    backend::Commit,
    embedded::{EmbeddedCommit, plan::SegmentFilter, segment::Segment},
    error::guarded,
    model_text::ModelText,
};

impl EmbeddedCommit {
    /// For each place, the hash of [its text to embed](Self::text_to_embed), or 0 if it is deleted or has none.
    pub(super) fn text_hashes(&self) -> Result<Vec<u64>> {
        let hash =
            |segment: &Segment, chunk| if segment.reader.is_deleted(chunk) { 0 } else { segment.text_hash(chunk) };
        let hashes = |segment| (0..Segment::len(segment)).map(move |chunk| hash(segment, chunk));
        guarded(|| Ok(self.segments.iter().flat_map(hashes).collect()))
    }

    /// For each place, whether the caller may see it and it meets the query's conditions. `None` if all do.
    pub(super) fn permitted_places(
        &self,
        access: &InstanceAccess,
        query: Option<&KeywordQuery>,
    ) -> Result<Option<Vec<bool>>> {
        guarded(|| self.judge_places(access, query))
    }

    fn judge_places(&self, access: &InstanceAccess, query: Option<&KeywordQuery>) -> Result<Option<Vec<bool>>> {
        let filter = query.and_then(|query| query.filter.as_ref());
        if access.is_unrestricted() && filter.is_none() {
            return Ok(None);
        }
        let mut permitted = Vec::new();
        for segment in &self.segments {
            let segment_filter = SegmentFilter::new(segment, access, filter)?;
            permitted.extend((0..segment.len()).map(|chunk| segment_filter.passes(chunk)));
        }
        Ok(Some(permitted))
    }

    /// The chunk at a place, as a candidate for the access filter.
    pub(super) fn candidate_at(&self, place: u32, score: f32) -> Result<Candidate> {
        guarded(|| self.locate(place).and_then(|(head, ordinal)| self.candidate(head, ordinal, score)))
    }

    /// The place of a candidate of this commit.
    pub(super) fn place_of(&self, candidate: &Candidate) -> u32 {
        let head = DocAddress::from(candidate.place);
        let earlier = self.segments.iter().take(head.segment_ord as usize);
        earlier.map(|segment| segment.len()).sum::<u32>() + head.doc_id + candidate.ordinal
    }

    /// The date of a place's document, in milliseconds.
    pub(super) fn date_at(&self, place: u32) -> Option<i64> {
        let (head, _) = self.locate(place).ok()?;
        self.segments[head.segment_ord as usize].date(head.doc_id)
    }

    /// What a model reads of a place.
    pub(super) fn text_to_embed(&self, place: u32) -> Result<String> {
        let StoredChunk { description, chunk_count, start, text, .. } =
            guarded(|| self.read(&self.candidate_at(place, 0.0)?, false))?;
        Ok(ModelText { description: &description, chunks: chunk_count, start, text: &text }.to_embed())
    }

    /// A place's head and ordinal.
    fn locate(&self, mut place: u32) -> Result<(DocAddress, u32)> {
        for (number, segment) in (0..).zip(&self.segments) {
            if place < segment.len() {
                let head = segment.head(place);
                return Ok((DocAddress::new(number, head), place - head));
            }
            place -= segment.len();
        }
        Err(StoreError::damaged("a chunk is out of range"))
    }
}
