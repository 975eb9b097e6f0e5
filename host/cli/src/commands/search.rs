use std::{io::Write, path::PathBuf, sync::Arc};

use autorag_engine::{
    Engine, Error, ErrorKind, Hit, Reader, RefreshOptions, Scoring, SearchRequest, SearchResponse, Silent,
    model::{
        diagnostic::{Code, Diagnostic, Severity},
        text::one_line,
    },
};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BOLD, DIM, DOUBTFUL, Outcome},
};

#[derive(clap::Args)]
pub struct Args {
    /// Any words. "a phrase", -word, from:NAME, label:NAME, after:DATE and before:DATE narrow the search
    #[arg(required_unless_present = "queries", conflicts_with = "queries")]
    query: Vec<String>,
    /// Search for each line of FILE (or of stdin, with -), and print one line of JSON for each
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// How many documents to show [default: 20]
    #[arg(long, value_name = "N")]
    top_k: Option<usize>,
    /// Search only the scopes that match this pattern
    #[arg(long, value_name = "GLOB")]
    scope: Option<String>,
    /// bm25, semantic, hybrid, or grep for the query as typed or as a regular expression [default: hybrid]
    #[arg(long)]
    method: Option<String>,
    /// Reorder the best hits with a cross-encoder, which is downloaded the first time
    #[arg(long, overrides_with = "no_rerank")]
    rerank: bool,
    /// Do not rerank, whatever the config says
    #[arg(long)]
    no_rerank: bool,
    /// Show how each hit came by its score, and what feedback added
    #[arg(long)]
    explain: bool,
    /// Refresh first
    #[arg(long)]
    refresh: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        let mut is_fresh = true;
        if self.refresh && global.profile.is_some() {
            // A profile refreshes what it may see. It is shown no progress, which counts whole instances.
            let seen = engine.reader(global.caller())?.datasources().datasources;
            let only: Vec<String> = seen.iter().map(|datasource| datasource.key.to_string()).collect();
            is_fresh = only.is_empty() || engine.refresh(&RefreshOptions::new(only, false), Arc::new(Silent))?.ok;
            if !is_fresh {
                // The failure may lie in what the profile is denied.
                is_fresh = engine.status(&global.caller(), false)?.datasources.iter().all(|it| it.ok);
            }
        } else if self.refresh {
            let receipt = super::refresh::refresh(&engine, &RefreshOptions::default())?;
            output::diagnostics(receipt.datasources.iter().flat_map(|instance| &instance.diagnostics));
            is_fresh = receipt.ok;
        } else if global.profile.is_none() {
            output::diagnostics(&engine.config().warnings);
        }
        if self.rerank {
            super::embed::fetch_reranker(&engine);
        }
        let reader = engine.reader(global.caller())?;
        output::diagnostics(reader.diagnostics());
        if global.profile.is_none()
            && reader.diagnostics().iter().any(|diagnostic| diagnostic.code == Code::AccessNothingGranted)
        {
            suggest_grant(&engine);
        }

        let mut is_whole = true;
        match &self.queries {
            Some(file) => {
                for query in crate::input::read_lines("--queries", file)?.lines() {
                    is_whole &= match reader.search(&self.request(query)) {
                        Err(mistake) if mistake.kind == ErrorKind::Query => refuse_line(&mistake)?,
                        response => print(&reader, &response?, true)?,
                    };
                }
            }
            None => {
                let response = reader.search(&self.request(&self.query.join(" ")))?;
                is_whole = print(&reader, &response, global.json)?;
            }
        }
        Ok(is_fresh && is_whole)
    }

    fn request(&self, query: &str) -> SearchRequest {
        let mut request = SearchRequest::new(query);
        (request.top_k, request.scope, request.method) = (self.top_k, self.scope.clone(), self.method.clone());
        request.rerank = (self.rerank || self.no_rerank).then_some(self.rerank);
        request.explain = self.explain;
        request
    }
}

/// Prints the hits, and answers whether every store that the caller may see was searched.
fn print(reader: &Reader, response: &SearchResponse, json: bool) -> Outcome {
    if json {
        output::json(response)?;
    } else {
        output::diagnostics(
            response.diagnostics.iter().filter(|diagnostic| !reader.diagnostics().contains(diagnostic)),
        );
        let text: String = response.results.iter().map(render).collect::<Vec<_>>().join("\n");
        output::stdout().write_all(text.as_bytes())?;
        if response.results.is_empty() && output::has_no_error(&response.diagnostics) {
            output::note("No results.");
        }
        super::memory::offer_feedback(response.session_id.as_deref());
    }
    Ok(output::has_no_error(&response.diagnostics))
}

/// Answers one line of `--queries` that cannot be searched for, so that the lines after it still are.
fn refuse_line(mistake: &Error) -> Outcome {
    let diagnostic = Diagnostic::new(Code::QueryWarning, Severity::Error, mistake.to_string());
    output::json(&json!({"results": [], "sessionId": null, "diagnostics": [diagnostic], "tookMs": 0.0}))?;
    Ok(false)
}

fn suggest_grant(engine: &Engine) {
    if engine.config().instances.is_empty() {
        output::note("No datasource is configured. Run `autorag-host init` with your vault, mailbox or feeds.");
    } else {
        output::note(format_args!(
            "To see every datasource, put this in the config:\n  \"datasourceAccess\": {}",
            output::printable_json(engine.full_grant().to_string())
        ));
    }
}

fn render(hit: &Hit) -> String {
    let mut passage = String::new();
    for (index, character) in hit.passage.chars().enumerate() {
        if hit.highlights.iter().any(|[start, _]| *start == index) {
            passage += &DOUBTFUL.render().to_string();
        }
        passage.push(character);
        if hit.highlights.iter().any(|[_, end]| *end == index + 1) {
            passage += &DOUBTFUL.render_reset().to_string();
        }
    }
    let copies = hit.also_in.iter().map(|copy| format!("also in {}", copy.source));
    let links = hit.url.iter().chain([&hit.source]).cloned().chain(copies);
    let links = links.map(|link| format!("    {DIM}{}{DIM:#}\n", one_line(&link)));
    let passage = if passage.is_empty() { passage } else { format!("    {passage}\n") };
    let location = hit.location.as_ref().filter(|location| location.label != hit.title);
    let passage =
        location.map(|location| format!("    {}\n", one_line(&location.label))).unwrap_or_default() + &passage;
    let passage = passage + &explanation(hit).unwrap_or_default();
    format!("{:>2}. {}\n{passage}{}", hit.number, heading(hit), links.collect::<String>())
}

fn explanation(hit: &Hit) -> Option<String> {
    let Scoring { retrieved, method, memory, .. } = hit.explanation?;
    let led = method.map(|method| format!(", mostly by {method}")).unwrap_or_default();
    let moved = format!("document {:+.2}, scope {:+.2}, method {:+.2}", memory.document, memory.scope, memory.method);
    Some(format!("    score {:.3}: retrieved {retrieved:.3}{led}; memory, in shares of the best: {moved}\n", hit.score))
}

/// A document's title, date, author and first scope, on one line.
pub(super) fn heading(hit: &Hit) -> String {
    let date = hit.created_at.map(|time| time.local("%Y-%m-%d"));
    let facts: Vec<&str> =
        [date.as_ref(), hit.authors.first(), hit.scopes.first()].into_iter().flatten().map(String::as_str).collect();
    let title = if hit.title.trim().is_empty() { "(untitled)" } else { &hit.title };
    format!("{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}", one_line(title), one_line(&facts.join(" · ")))
}
