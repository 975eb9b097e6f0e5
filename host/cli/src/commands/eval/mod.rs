mod files;
mod metrics;

use std::{io::Write, path::PathBuf};

use autorag_engine::{
    Reader, SearchRequest,
    model::diagnostic::{Code, Diagnostic, Severity},
};
use serde::Serialize;

use self::{files::Judged, metrics::Scores};
use crate::{
    args::Global,
    output::{self, Failure, Outcome},
};

#[derive(clap::Args)]
pub struct Args {
    /// Lines of JSON with `_id` and `text`, or lines of an id, a tab and a query
    #[arg(long, value_name = "FILE")]
    queries: PathBuf,
    /// The judgments: lines of a query's id, a document and a grade, as BEIR or TREC write them
    #[arg(long, value_name = "FILE")]
    qrels: PathBuf,
    /// The methods to score [default: all that are on]
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    method: Vec<String>,
    /// Also score the last method with the reranker
    #[arg(long)]
    rerank: bool,
    /// How many results count
    #[arg(long, value_name = "N", default_value_t = 10)]
    top_k: usize,
    /// Search only the scopes that match this pattern
    #[arg(long, value_name = "GLOB")]
    scope: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    queries: usize,
    top_k: usize,
    methods: Vec<Row>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    method: String,
    rerank: bool,
    #[serde(flatten)]
    scores: Scores,
    median_ms: f64,
    p95_ms: f64,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let judged = files::read(&self.queries, &self.qrels)?;
        let engine = global.engine()?;
        if self.rerank {
            super::embed::fetch_reranker(&engine);
        }
        let reader = engine.reader(None)?;
        let mut report =
            Report { queries: judged.len(), top_k: self.top_k, methods: Vec::new(), diagnostics: Vec::new() };
        let methods = match self.method.is_empty() {
            true => reader.methods().iter().map(ToString::to_string).collect(),
            false => self.method.clone(),
        };
        let reranked = methods.last().filter(|_| self.rerank).map(|method| (method, true));
        for (method, rerank) in methods.iter().map(|method| (method, false)).chain(reranked) {
            let row = self.score(&reader, &judged, method, rerank, &mut report.diagnostics)?;
            report.methods.push(row);
        }
        if report.methods.iter().all(|row| row.scores.recall == 0.0) {
            let message = "no judged document was found; name each by its documentId, its file's name or its source";
            report.diagnostics.push(Diagnostic::new(Code::QueryWarning, Severity::Warning, message));
        }
        // A row that fell back to keywords would pass for a measure of something else.
        let is_fault = |told: &Diagnostic| told.code == Code::SemanticUnavailable || told.severity == Severity::Error;
        let is_sound = !report.diagnostics.iter().any(is_fault);
        if global.json {
            output::json(&report)?;
        } else {
            print(&report)?;
        }
        Ok(is_sound)
    }

    fn score(
        &self,
        reader: &Reader,
        judged: &[Judged],
        method: &str,
        rerank: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Row, Failure> {
        let mut search = |query: &Judged| {
            let mut request = SearchRequest::new(&query.text);
            request.remember = false;
            (request.top_k, request.scope) = (Some(self.top_k), self.scope.clone());
            (request.method, request.rerank) = (Some(method.to_owned()), Some(rerank));
            let mut response = reader.search(&request)?;
            for told in response.diagnostics.drain(..) {
                let is_same = |known: &Diagnostic| {
                    (known.code, &known.skill, &known.instance_id) == (told.code, &told.skill, &told.instance_id)
                };
                diagnostics.extend((!diagnostics.iter().any(is_same)).then_some(told.clone()));
            }
            Ok::<_, Failure>(response)
        };
        // The first search loads the models, which is no part of a query's latency.
        judged.first().map(&mut search).transpose()?;
        let bar = indicatif::ProgressBar::new(judged.len() as u64);
        let (mut scores, mut times) = (Vec::new(), Vec::new());
        for query in bar.wrap_iter(judged.iter()) {
            let response = search(query)?;
            scores.push(Scores::of(&metrics::grades(&response.results, &query.grades), &query.grades, self.top_k));
            times.push(response.took_ms);
        }
        bar.finish_and_clear();
        times.sort_by(f64::total_cmp);
        let [median_ms, p95_ms] = [50, 95].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
        Ok(Row { method: method.to_owned(), rerank, scores: Scores::mean(&scores), median_ms, p95_ms })
    }
}

/// A table that is also Markdown.
fn print(Report { queries, top_k, methods, diagnostics }: &Report) -> std::io::Result<()> {
    let mut out = output::stdout();
    let [ndcg, recall, mrr] = ["nDCG", "Recall", "MRR"].map(|name| format!("{name}@{top_k}"));
    writeln!(out, "| {:<17} | {ndcg:>10} | {recall:>10} | {mrr:>10} | Median, ms |    p95, ms |", "Method")?;
    writeln!(out, "|{:-<19}|{}", "", "-----------:|".repeat(5))?;
    for Row { method, rerank, scores: Scores { ndcg, recall, mrr }, median_ms, p95_ms } in methods {
        let name = format!("{method}{}", if *rerank { " + rerank" } else { "" });
        writeln!(
            out,
            "| {name:<17} | {ndcg:>10.4} | {recall:>10.4} | {mrr:>10.4} | {median_ms:>10.1} | {p95_ms:>10.1} |"
        )?;
    }
    output::note(format_args!("Queries with judgments: {}.", output::count(*queries as u64)));
    output::diagnostics(diagnostics);
    Ok(())
}
