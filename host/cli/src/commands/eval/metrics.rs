//! The measures, as trec_eval defines them.

use std::collections::HashSet;

use autorag_engine::{Hit, model::text::nfc};
use serde::Serialize;

use super::files::Grades;

#[derive(Serialize)]
pub struct Scores {
    pub ndcg: f64,
    pub recall: f64,
    pub mrr: f64,
}

impl Scores {
    /// Of one query, whose results have the grades `found`.
    pub fn of(found: &[f64], judged: &Grades, top_k: usize) -> Self {
        let gain = |grades: &[f64]| {
            grades.iter().take(top_k).zip(2_u32..).map(|(grade, rank)| grade / f64::from(rank).log2()).sum::<f64>()
        };
        let mut ideal: Vec<f64> = judged.values().copied().collect();
        ideal.sort_by(|left, right| right.total_cmp(left));
        Self {
            // An empty sum is -0.
            ndcg: (gain(found) / gain(&ideal)).abs(),
            recall: found.iter().filter(|grade| **grade > 0.0).count() as f64 / ideal.len() as f64,
            mrr: found.iter().position(|grade| *grade > 0.0).map_or(0.0, |at| 1.0 / (at + 1) as f64),
        }
    }

    pub fn mean(all: &[Self]) -> Self {
        let mean = |measure: fn(&Self) -> f64| all.iter().map(measure).sum::<f64>() / all.len() as f64;
        Self { ndcg: mean(|one| one.ndcg), recall: mean(|one| one.recall), mrr: mean(|one| one.mrr) }
    }
}

/// Each hit's grade. A judgment counts once, however many hits fit it.
pub fn grades(hits: &[Hit], judged: &Grades) -> Vec<f64> {
    let mut used = HashSet::new();
    let mut grade = |hit: &Hit| {
        let copies = hit.also_in.iter().map(|copy| (&copy.document_id, &copy.source));
        let documents: Vec<_> = copies.chain([(&hit.document_id, &hit.source)]).collect();
        let fits = |name: &str| documents.iter().any(|(id, source)| names(name, &nfc(id), source));
        let fitting = judged.iter().filter(|(name, _)| !used.contains(*name) && fits(name));
        let (name, grade) = fitting.max_by(|left, right| left.1.total_cmp(right.1).then(left.0.cmp(right.0)))?;
        used.insert(name);
        Some(*grade)
    };
    hits.iter().map(|hit| grade(hit).unwrap_or(0.0)).collect()
}

/// Whether `name` is the document's id, the end of that path with or without its extension, or any of its sources.
fn names(name: &str, id: &str, source: &str) -> bool {
    let ends = |path: &str| path.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('/'));
    let before = |text: &'_ str, mark: char| text.rsplit_once(mark).map(|(start, _)| start.to_owned());
    ends(id) || before(id, '.').is_some_and(|stem| ends(&stem)) || before(name, '-') == before(source, '-')
}
