//! Where memory meets a search: it moves hits that have passed the access filter, and notes what was shown.

use std::collections::HashMap;

use autorag_model::scope::InstanceKey;
use autorag_store::ChunkId;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Reader, Target, merger::Ranked};
use crate::{
    instance::Instance,
    memory::{Adjustment, Lessons, Memory},
};

/// How many hits memory may reorder, if fewer are wanted.
pub(super) const DEPTH: usize = 50;

/// How a hit came by its score.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Scoring {
    /// Its score before memory moved it.
    pub retrieved: f32,
    /// Of fused methods, the one that did most for it.
    pub method: Option<&'static str>,
    /// What feedback on similar queries added, as shares of the best score before.
    pub memory: Adjustment,
}

impl Reader {
    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(crate) fn profile(&self) -> Option<&str> {
        self.profile.as_deref()
    }

    /// A view for a model to search in: without some instances, which it also answers with, and recording no session.
    pub(crate) fn without(&self, is_left_out: impl Fn(&Instance) -> bool) -> (Self, Vec<InstanceKey>) {
        let (left_out, granted): (Vec<_>, _) =
            self.granted.iter().cloned().partition(|granted| is_left_out(&granted.instance));
        let view = Self {
            granted,
            stores: self.stores.iter().filter(|store| !is_left_out(&store.instance)).cloned().collect(),
            records_sessions: false,
            ..self.clone()
        };
        (view, left_out.iter().map(|granted| granted.instance.key().clone()).collect())
    }

    pub(super) fn lessons(&self, query: &str) -> Option<Lessons> {
        self.memory.lessons(query, |term| {
            let counts =
                self.stores.iter().map(|store| store.snapshot.frequency(term, &store.access).unwrap_or_default());
            let (with, all) = counts.fold((0, 0), |sums, counts| (sums.0 + counts.0, sums.1 + counts.1));
            // A word that no document has is the asker's own, and says nothing of what is looked for.
            if with == 0 { 1.0 } else { (1.0 + all as f32 / with as f32).ln() }
        })
    }
}

/// The ranking in its new order.
pub(super) fn apply(lessons: Option<&Lessons>, targets: &[Target<'_>], ranking: Vec<Ranked>) -> Vec<(Ranked, Scoring)> {
    let mut judged = HashMap::new();
    for (source, tally) in lessons.iter().flat_map(|lessons| &lessons.documents) {
        for (index, target) in targets.iter().enumerate() {
            let id = target.store.instance.key().chunk_id(source).and_then(|id| id.parse::<ChunkId>().ok());
            let found = id.and_then(|id| target.store.snapshot.find(id, Some(&target.access)).ok()?);
            judged.extend(found.map(|candidate| ((index, candidate.place), tally)));
        }
    }
    let best = ranking.first().map_or(0.0, |first| first.score.abs());
    let adjust = |mut ranked: Ranked| {
        let mut scoring = Scoring { retrieved: ranked.score, method: ranked.leader, memory: Adjustment::default() };
        if let Some(lessons) = lessons {
            let tally = judged.get(&ranked.found.item().document());
            scoring.memory = lessons.adjustment(tally.copied(), ranked.found.scopes(), ranked.leader);
            ranked.score += best * scoring.memory.total();
        }
        (ranked, scoring)
    };
    let mut ranking: Vec<_> = ranking.into_iter().map(adjust).collect();
    if lessons.is_some() {
        ranking.sort_by(|left, right| right.0.score.total_cmp(&left.0.score));
    }
    ranking
}
