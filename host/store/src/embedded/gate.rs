//! The access filter, pushed down onto one segment.
//!
//! A grant's verdicts are worked out once for each segment, so that judging a chunk costs a table look-up however many
//! patterns and scopes there are.

use std::{collections::HashSet, sync::Arc};

use autorag_model::{
    access::{Effect, InstanceAccess},
    scope::Hierarchy,
};
use tantivy::{DocId, Term, postings::TermInfo, schema::IndexRecordOption};

use super::{
    schema::FIELDS,
    segment::{ChunkSet, Segment, StoredScope},
};
use crate::{Result, embedded::segment::Visibility, query::Label};

/// One query's view of a segment.
pub(super) struct Gate<'a> {
    pub segment: &'a Segment,
    granted: Arc<Visibility>,
    /// The profile's chunks, or a person's part of them.
    chunks: Arc<ChunkSet>,
    /// Whether each scope is granted and within the caller's own, if it has one.
    wanted: Option<Vec<bool>>,
    /// The profile's view, with what is concealed from its person.
    told: Option<InstanceAccess>,
}

impl Visibility {
    fn of(segment: &Segment, access: Option<InstanceAccess>) -> Result<Self> {
        let (mut scopes, mut chunks) = (Vec::new(), ChunkSet::all(segment.len()));
        let is_alive = |chunk| !segment.reader.is_deleted(chunk);
        if let Some(access) = &access {
            for scope in segment.all_scopes()? {
                let effect = match &scope {
                    StoredScope::Current(hierarchy) => access.effect(hierarchy),
                    StoredScope::Former(hierarchy) => access.former_effect(hierarchy),
                };
                scopes.push((scope, effect));
            }
            let newest = segment.arrivals.newest_visible(access);
            let effect = |number: usize| scopes.get(number).map_or(Effect::Denies, |(_, effect)| *effect);
            let mut is_granted = false;
            let judge = |chunk| {
                if segment.head(chunk) == chunk {
                    is_granted = Effect::admits(segment.scope_numbers(chunk).map(effect))
                        && newest.is_none_or(|newest| segment.generation(chunk) <= newest);
                }
                is_granted && is_alive(chunk)
            };
            chunks = ChunkSet::of(segment.len(), judge);
        } else if segment.reader.has_deletes() {
            chunks = ChunkSet::of(segment.len(), is_alive);
        }
        Ok(Self { access, scopes, chunks: Arc::new(chunks), by_person: Default::default() })
    }

    /// The granted chunks of the documents that have audiences, all of which are among these.
    fn for_member(&self, segment: &Segment, audiences: &HashSet<String>) -> Result<ChunkSet> {
        let numbers = segment.all_audiences()?;
        let mut is_member = vec![false; numbers.len()];
        audiences.iter().filter_map(|id| numbers.get(id.as_str())).for_each(|number| is_member[*number] = true);
        let mut may_read = false;
        Ok(ChunkSet::of(segment.len(), |chunk| {
            if segment.head(chunk) == chunk {
                let mut own = segment.audience_numbers(chunk).peekable();
                may_read = own.peek().is_some() && own.all(|number| is_member.get(number) == Some(&true));
            }
            may_read && self.chunks.contains(chunk)
        }))
    }

    fn is_of(&self, access: Option<&InstanceAccess>) -> bool {
        match (&self.access, access) {
            (Some(own), Some(other)) => own.has_same_grant(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

impl Segment {
    /// The gate for a caller, or with `None` for the operator.
    pub(super) fn gate(&self, access: Option<&InstanceAccess>) -> Result<Gate<'_>> {
        let grant = access.filter(|access| !access.is_unrestricted()).map(InstanceAccess::profile_grant);
        let mut slots = self.visibility.lock();
        let cached = &mut slots[usize::from(grant.is_some())];
        let granted = match cached.as_ref().filter(|cached| cached.is_of(grant.as_ref())) {
            Some(cached) => Arc::clone(cached),
            None => Arc::clone(cached.insert(Arc::new(Visibility::of(self, grant)?))),
        };
        drop(slots);
        let chunks = match access.and_then(InstanceAccess::audiences) {
            Some(audiences) => granted.by_person.get(audiences, || granted.for_member(self, audiences))?,
            None => Arc::clone(&granted.chunks),
        };
        let told = granted.access.as_ref().zip(access).map(|(profile, access)| profile.concealing_as(access));
        let mut gate = Gate { segment: self, granted, chunks, wanted: None, told };
        gate.wanted = access
            .filter(|access| access.is_narrowed())
            .map(|access| gate.select(|scope, effect| effect.is_shown() && access.is_wanted(scope)));
        Ok(gate)
    }
}

impl Gate<'_> {
    /// Whether the chunk is alive, granted, and within the caller's own scope.
    pub(super) fn admits(&self, chunk: DocId) -> bool {
        self.is_granted(chunk) && self.wanted.as_ref().is_none_or(|wanted| self.has_any(chunk, wanted))
    }

    pub(super) fn admits_nothing(&self) -> bool {
        self.chunks.count == 0 || self.wanted.as_ref().is_some_and(|wanted| !wanted.contains(&true))
    }

    /// Whether the caller may be told of the scope with this number.
    pub(super) fn shows(&self, scope: usize) -> bool {
        self.granted.scopes.get(scope).is_none_or(|scope| self.passes(scope, |_, effect| effect.is_shown()))
    }

    /// Whether each scope is a current one that passes a test.
    fn select(&self, test: impl Fn(&Hierarchy, Effect) -> bool) -> Vec<bool> {
        self.granted.scopes.iter().map(|scope| self.passes(scope, &test)).collect()
    }

    fn passes(&self, (scope, effect): &(StoredScope, Effect), test: impl Fn(&Hierarchy, Effect) -> bool) -> bool {
        let StoredScope::Current(scope) = scope else { return false };
        test(scope, self.told.as_ref().map_or(*effect, |access| access.told(scope, *effect)))
    }

    /// Whether a chunk's document may be found by a label that it has.
    pub(super) fn label_test(&self, label: &Label) -> impl Fn(DocId) -> bool {
        let hidden = self.select(|scope, effect| effect == Effect::None && label.names(scope));
        let shown = self.select(|scope, effect| effect.is_shown() && label.names(scope));
        move |chunk| !self.has_any(chunk, &hidden) || self.has_any(chunk, &shown)
    }

    /// Whether a chunk's document lies in a place of this name that the caller is shown.
    pub(super) fn place_test(&self, place: &Label) -> Result<impl Fn(DocId) -> bool> {
        let is_named = |(number, scope): (usize, StoredScope)| matches!(scope, StoredScope::Current(scope) if self.shows(number) && place.is_place_in(&scope));
        let named: Vec<bool> = self.segment.all_scopes()?.into_iter().enumerate().map(is_named).collect();
        Ok(move |chunk| self.has_any(chunk, &named))
    }

    /// How many chunks are granted. Statistics are those of the whole grant, whatever the caller's own scope.
    pub(super) fn chunks(&self) -> u64 {
        self.chunks.count
    }

    /// How many terms the granted chunks have together.
    pub(super) fn length(&self) -> Result<u64> {
        if let Some(length) = self.chunks.length.get() {
            return Ok(*length);
        }
        let lengths = self.segment.reader.get_fieldnorms_reader(FIELDS.content)?;
        let granted = (0..self.segment.len()).filter(|chunk| self.is_granted(*chunk));
        Ok(*self.chunks.length.get_or_init(|| granted.map(|chunk| u64::from(lengths.fieldnorm(chunk))).sum()))
    }

    /// How many granted chunks have a term.
    pub(super) fn chunks_with(&self, term: &Term) -> Result<u64> {
        let found = self.segment.reader.inverted_index(term.field())?.get_term_info(term)?;
        found.map_or(Ok(0), |info| self.count(term.field(), &info))
    }

    /// The same, for a term that has been looked up.
    pub(super) fn count(&self, field: tantivy::schema::Field, term: &TermInfo) -> Result<u64> {
        if self.chunks.is_all() {
            return Ok(term.doc_freq.into());
        }
        let index = self.segment.reader.inverted_index(field)?;
        let mut blocks = index.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
        let mut count = 0;
        while !blocks.docs().is_empty() {
            count += blocks.docs().iter().map(|chunk| u64::from(self.chunks.contains(*chunk))).sum::<u64>();
            blocks.advance();
        }
        Ok(count)
    }

    fn is_granted(&self, chunk: DocId) -> bool {
        self.chunks.contains(chunk)
    }

    fn has_any(&self, chunk: DocId, scopes: &[bool]) -> bool {
        self.segment.scope_numbers(self.segment.head(chunk)).any(|number| scopes.get(number) == Some(&true))
    }
}
