//! Search by meaning, in whichever back end has the vectors.

use std::collections::HashSet;

use autorag_model::{
    config::retrieval::{Semantic, SemanticSearch},
    diagnostic::{Code, Diagnostic, Severity},
    query::Sort,
};
use autorag_semantic::{ModelError, Models};
use autorag_store::{KeywordQuery, Place, Snapshot, StoreError, VectorQuery, Vectors};

use crate::{
    merger,
    merger::Ranked,
    target::{Target, spread},
};

/// The query's vector, and the vectors of each target that has readable ones.
pub(crate) struct VectorSearch<'a> {
    pub query: Vec<f32>,
    targets: &'a [Target<'a>],
    vectors: Vec<Option<Box<dyn Vectors + 'a>>>,
}

/// What a search by meaning found in all targets.
pub(crate) struct SemanticHits {
    /// Each document by its nearest chunk, best first.
    pub ranking: Vec<Ranked>,
    /// The keyword hits that have a vector.
    pub with_vector: HashSet<(usize, Place)>,
    /// The share of the searched text that has vectors.
    pub coverage: f32,
    /// Why the ranking may lack the nearest, apart from coverage.
    pub shortfall: Option<&'static str>,
}

impl<'a> VectorSearch<'a> {
    /// Embeds the query. If there is nothing to compare it with, no model is loaded.
    pub(crate) fn prepare(
        models: &Models,
        semantic: &Semantic,
        query: &str,
        targets: &'a [Target<'a>],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Self, ModelError> {
        let nothing_embedded = || {
            ModelError::new(
                "nothing has vectors of this model yet; run `autorag-host refresh`, or set \"semantic\": false",
            )
        };
        let snapshots: Vec<&Snapshot> = targets.iter().map(|target| &target.store.snapshot).collect();
        if !snapshots.iter().any(|snapshot| snapshot.may_have_vectors()) {
            return Err(nothing_embedded());
        }
        let (mut vectors, mut dimensions) = (Vec::new(), Vec::new());
        for (target, opened) in targets.iter().zip(Snapshot::vectors(&snapshots, Some(models.identity(semantic)?))) {
            match &opened {
                Ok(opened) => dimensions.extend(opened.dimension(&target.access.whole_grant())),
                Err(error) => {
                    let instance = &target.store.instance;
                    diagnostics.push(instance.diagnostic(Code::SemanticUnavailable, Severity::Warning, error.advice()));
                }
            }
            vectors.push(opened.ok());
        }
        if dimensions.is_empty() {
            return Err(nothing_embedded());
        }
        let query = models.embed_query(semantic, query)?;
        if dimensions.iter().any(|dimension| *dimension != query.len()) {
            return Err(ModelError::new(StoreError::OtherDimension.advice()));
        }
        Ok(Self { query, targets, vectors })
    }

    /// Whether some target can only reorder what keywords find.
    pub(crate) fn only_rescores(&self) -> bool {
        self.vectors.iter().flatten().any(|vectors| vectors.method() == Some(SemanticSearch::Rescore))
    }

    pub(crate) fn run(
        &self,
        keywords: &KeywordQuery,
        keyword_hits: &[Ranked],
        top_k: usize,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> SemanticHits {
        let mut hits_by_target = vec![Vec::new(); self.targets.len()];
        keyword_hits.iter().for_each(|hit| hits_by_target[hit.found.item().target].push(&hit.found));
        let answers = spread(self.targets.len(), |index| {
            let keyword_hits: Vec<_> = hits_by_target[index].iter().map(|hit| &hit.item().candidate).collect();
            let access = &self.targets[index].access;
            let query = VectorQuery { vector: &self.query, keywords, access, top_k, keyword_hits: &keyword_hits };
            self.vectors[index].as_ref().map(|vectors| vectors.nearest(&query)).transpose()
        });

        let (mut nearest, mut ranking, mut with_vector) = (Vec::new(), Vec::new(), HashSet::new());
        let (mut embedded, mut pending, mut is_cut_short) = (0, 0, false);
        for (index, (target, answer)) in self.targets.iter().zip(answers).enumerate() {
            let answer = answer.inspect_err(|error| diagnostics.push(target.failure(error)));
            let Ok(Some(found)) = answer else { continue };
            nearest.extend(found.candidates.into_iter().filter_map(|candidate| target.admit(index, candidate)));
            let hits = || hits_by_target[index].iter().copied();
            ranking
                .extend(hits().zip(found.cosines).filter_map(|(hit, cosine)| Some(Ranked::new(cosine?, hit.clone()))));
            with_vector
                .extend(hits().zip(found.has_vector).filter(|(_, has)| *has).map(|(hit, _)| hit.item().document()));
            embedded += found.embedded;
            pending += found.pending;
            is_cut_short |= found.is_cut_short;
        }
        ranking.extend(merger::rank(nearest, Sort::Relevance));
        ranking.sort_by(|left, right| right.score.total_cmp(&left.score));
        let mut seen = HashSet::new();
        ranking.retain(|ranked| seen.insert(ranked.found.item().document()));

        let shortfall = if is_cut_short {
            Some("the k-NN plugin gives 10,000 chunks at most, and too few of them fit; narrow the scope or the dates")
        } else if keyword_hits.is_empty() && self.has_unsampled_gaps() {
            Some("not all of the text searched has vectors; `autorag-host status` says more")
        } else {
            None
        };
        let coverage = if pending == 0 { 1.0 } else { embedded as f32 / (embedded + pending) as f32 };
        SemanticHits { ranking, with_vector, coverage, shortfall }
    }

    /// k-NN estimates coverage from the keyword hits, so without any it has to count.
    fn has_unsampled_gaps(&self) -> bool {
        let opened =
            self.vectors.iter().zip(self.targets).filter_map(|(vectors, target)| Some((vectors.as_ref()?, target)));
        let mut with_knn = opened.filter(|(vectors, _)| vectors.method() == Some(SemanticSearch::Knn));
        with_knn.any(|(vectors, target)| !matches!(vectors.pending(Some(&target.access)), Ok(0)))
    }
}

/// The cosine above which a document is really near. It has to beat the `noise` a little, or by far the `median` of the
/// nearest documents.
///
/// No fixed cosine serves. Models differ, and some put nonsense nearer to a blank page than a question to its answer.
pub(crate) fn near_floor(noise: f32, median: f32) -> f32 {
    let beyond = |base: f32, share: f32| base + share * (1.0 - base);
    // Such a query is nonsense itself, and only other nonsense is near it.
    let is_nonsense = noise > beyond(median, 0.3).max(0.7);
    if is_nonsense { f32::INFINITY } else { beyond(noise, 0.05).min(beyond(median, 0.25)) }
}

#[test]
fn cosines_of_real_models_fall_on_the_right_side() {
    // The nearest document, the noise and the median.
    let is_near = |[nearest, noise, median]: [f32; 3]| nearest > near_floor(noise, median);
    let (refund, paraphrase, korean) = ([0.70, 0.61, 0.59], [0.62, 0.58, 0.50], [0.36, 0.49, 0.03]);
    let (nonsense, unrelated) = ([0.72, 0.76, 0.61], [0.63, 0.67, 0.59]);
    assert_eq!([refund, paraphrase, korean, nonsense, unrelated].map(is_near), [true, true, true, false, false]);
}
