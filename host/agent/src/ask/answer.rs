//! From the orchestrator's draft to an answer of which every result rests on a checked quotation.

use std::{
    collections::HashMap,
    sync::{LazyLock, atomic::Ordering::Relaxed},
};

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    AskState,
    evidence::Evidence,
    orchestrator::{Draft, orchestrate},
};

pub(super) const UNSUPPORTED: &str = "Nothing in the documents that were searched supports an answer.";
const UNFINISHED: &str = "No answer was written; the diagnostics say why.";

/// One thing that supports an answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AnswerResult {
    /// What the answer cites it as, from 1.
    pub number: usize,
    /// The model's name for it.
    pub title: String,
    /// What the model takes the evidence to show.
    pub summary: String,
    /// The source of its first piece of evidence.
    pub source: String,
    /// That document's date, in RFC 3339.
    pub created_at: Option<String>,
    /// One or more checked quotations.
    pub evidence: Vec<Evidence>,
    /// The model's own estimate, from 0 to 1.
    pub confidence: f32,
}

impl AnswerResult {
    fn new(number: usize, title: String, summary: String, evidence: Vec<Evidence>, confidence: f32) -> Option<Self> {
        let (source, created_at) =
            evidence.first().map(|first| (first.document.source.clone(), first.document.created_at.clone()))?;
        Some(Self { number, title, summary, source, created_at, evidence, confidence: confidence.clamp(0.0, 1.0) })
    }
}

/// The answer and its results. That nothing supports one is said only if the models have done their work.
pub(super) fn write(run: &AskState<'_>, question: &str) -> (String, Vec<AnswerResult>) {
    let mut found = Vec::new();
    match orchestrate(run, question, &mut found).map(|draft| check(run, draft)) {
        Some((answer, results)) if !results.is_empty() || !run.was_hindered() => (answer, results),
        _ => salvage(run, found),
    }
}

fn check(run: &AskState<'_>, draft: Draft) -> (String, Vec<AnswerResult>) {
    let (mut results, mut numbers) = (Vec::new(), HashMap::new());
    for result in draft.results {
        let evidence = result.evidence.iter().filter_map(|quote| run.verify(quote)).collect();
        if let Some(checked) =
            AnswerResult::new(results.len() + 1, result.title, result.summary, evidence, result.confidence)
        {
            numbers.entry(result.number).or_insert(checked.number);
            results.push(checked);
        }
    }
    (if results.is_empty() { UNSUPPORTED.to_owned() } else { renumber(&draft.answer, &numbers) }, results)
}

/// What there is to show of a question that got no answer.
pub(super) fn salvage(run: &AskState<'_>, found: Vec<Evidence>) -> (String, Vec<AnswerResult>) {
    run.is_unfinished.store(true, Relaxed);
    let mut results: Vec<AnswerResult> = Vec::new();
    for evidence in found {
        if results.iter().all(|result| result.source != evidence.document.source) {
            let title = evidence.document.title.clone();
            results.extend(AnswerResult::new(results.len() + 1, title, String::new(), vec![evidence], 0.0));
        }
    }
    let rest = if results.is_empty() { "" } else { " The results are the passages that had been found." };
    (format!("{UNFINISHED}{rest}"), results)
}

/// A citation of a result that was dropped, or never given, must not come to mean another.
fn renumber(answer: &str, numbers: &HashMap<usize, usize>) -> String {
    const PATTERN: &str = r"`+[^`]*`+|\[([1-9][0-9]?(?: ?[-–,;] ?[1-9][0-9]?)*)\]";
    static CITATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATTERN).expect("it is valid"));
    let range = |written: &str| {
        let ends = || written.split(['-', '–']).filter_map(|end| end.trim().parse::<usize>().ok());
        ends().min().unwrap_or(0)..=ends().max().unwrap_or(0)
    };
    let mark = |cited: usize| numbers.get(&cited).map_or("[unverified]".to_owned(), |number| format!("[{number}]"));
    let rewrite = |found: &Captures<'_>| match found.get(1) {
        Some(cited) => cited.as_str().split([',', ';']).flat_map(range).map(mark).collect(),
        None => found[0].to_owned(),
    };
    CITATION.replace_all(answer, rewrite).into_owned()
}

#[test]
fn citations_follow_their_results() {
    let numbers = HashMap::from([(2, 1), (3, 2)]);
    assert_eq!(renumber("[1-2; 3] `argv[2]` row[0]", &numbers), "[unverified][1][2] `argv[2]` row[0]");
    assert_eq!(
        renumber("a [1], b [2, 3], c [9] in [2026]", &numbers),
        "a [unverified], b [1][2], c [unverified] in [2026]"
    );
}
