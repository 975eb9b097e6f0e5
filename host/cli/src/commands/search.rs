use std::{io::Write, path::PathBuf, sync::Arc};

use autorag_engine::{
    CountRequest, Engine, Error, ErrorKind, Reader, RefreshOptions, SearchRequest, SearchResponse, Silent,
    model::{
        diagnostic::{Code, Diagnostic, Severity},
        text::{counted, one_line},
    },
};
use serde::de::DeserializeOwned;

use super::hits;
use crate::{
    args::Global,
    output::{self, DIM, Outcome},
};

const OPERATORS: &str = "\
Operators:
  \"a phrase\"  +word  -word  word*  a OR b  a AND b  (…)
  from:  to:  cc:  with:                     a person's name or address, or the start of one
  subject:  filename:  type:pdf  has:attachment
  in:  label:  tag:  path:                   a source, folder, mailbox or channel; a label; a file's path
  after:2026-03  before:yesterday  newer_than:7d  older_than:1y
  id:  thread:                               a Message-ID or document id; a hit's threadId";

#[derive(clap::Args)]
#[command(after_help = OPERATORS)]
pub struct Args {
    /// Any words, and the operators below
    #[arg(required_unless_present_any = ["queries", "sort", "count", "facets"], conflicts_with = "queries")]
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
    /// The order of the hits [default: relevance]
    #[arg(long, value_parser = ["relevance", "newest", "oldest"])]
    sort: Option<String>,
    /// Show only the first hit of each thread
    #[arg(long, value_parser = ["thread"])]
    group: Option<String>,
    /// Also count the matches by source, person, year and type
    #[arg(long)]
    facets: bool,
    /// Only count the matches
    #[arg(long)]
    count: bool,
    /// With --count, count them in groups. --top-k says how many [default: 100]
    #[arg(long, requires = "count", conflicts_with_all = ["queries", "facets", "method"])]
    #[arg(value_parser = ["source", "person", "type", "year", "month", "day"])]
    by: Option<String>,
    /// Show the page that the last one named
    #[arg(long, conflicts_with = "queries")]
    cursor: Option<String>,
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
                        response => self.print(&reader, &response?, true)?,
                    };
                }
            }
            None if self.by.is_some() => is_whole = self.count_in_groups(&reader, global.json)?,
            None => {
                let response = reader.search(&self.request(&self.query.join(" ")))?;
                is_whole = self.print(&reader, &response, global.json)?;
            }
        }
        Ok(is_fresh && is_whole)
    }

    fn request(&self, query: &str) -> SearchRequest {
        let mut request = SearchRequest::new(query);
        (request.top_k, request.scope, request.method) = (self.top_k, self.scope.clone(), self.method.clone());
        request.rerank = (self.rerank || self.no_rerank).then_some(self.rerank);
        (request.sort, request.group) = (choice(&self.sort), choice(&self.group));
        (request.facets, request.count, request.cursor) = (self.facets, self.count, self.cursor.clone());
        request.explain = self.explain;
        request
    }

    /// Prints the hits, and answers whether every store that the caller may see was searched.
    fn print(&self, reader: &Reader, response: &SearchResponse, json: bool) -> Outcome {
        let SearchResponse { results, total, diagnostics, .. } = response;
        let is_whole = output::has_no_error(diagnostics);
        if json {
            return output::json(response).map(|()| is_whole).map_err(Into::into);
        }
        output::diagnostics(diagnostics.iter().filter(|diagnostic| !reader.diagnostics().contains(diagnostic)));
        match (total, results.is_empty()) {
            _ if self.count => writeln!(output::stdout(), "{}", total.unwrap_or(0))?,
            (_, true) if is_whole => output::note("No results."),
            (Some(0), false) => output::note("No document has these words. These are near in meaning."),
            _ => {}
        }
        if let Some(suggestion) = &response.suggestion {
            output::note(format_args!("Did you mean: {}", one_line(suggestion)));
        }
        let text = results.iter().map(hits::render).collect::<Vec<_>>().join("\n");
        output::stdout()
            .write_all((text + &response.facets.as_ref().map(hits::facets).unwrap_or_default()).as_bytes())?;
        if let Some(cursor) = &response.next_cursor {
            let total = counted(total.unwrap_or(0), "document");
            output::note(format_args!("\n{DIM}Matches: {total}. For the next page, add --cursor {cursor}{DIM:#}"));
        }
        super::memory::offer_feedback(response.session_id.as_deref());
        Ok(is_whole)
    }

    fn count_in_groups(&self, reader: &Reader, json: bool) -> Outcome {
        let mut request = CountRequest::default();
        (request.query, request.by) = (self.query.join(" "), choice(&self.by));
        (request.scope, request.limit) = (self.scope.clone(), self.top_k);
        let response = reader.count(&request)?;
        if json {
            output::json(&response)?;
        } else {
            output::diagnostics(response.diagnostics.iter().filter(|it| !reader.diagnostics().contains(it)));
            output::stdout().write_all(hits::groups(&response.groups).as_bytes())?;
            let more = (response.more_groups > 0)
                .then(|| format!(" For {} more groups, raise --top-k.", response.more_groups));
            output::note(format_args!("Matches: {}.{}", counted(response.total, "document"), more.unwrap_or_default()));
        }
        Ok(output::has_no_error(&response.diagnostics))
    }
}

/// The value of a flag, which has the same names as in JSON.
fn choice<T: DeserializeOwned>(name: &Option<String>) -> Option<T> {
    serde_json::from_value(name.as_deref()?.into()).ok()
}

/// Answers one line of `--queries` that cannot be searched for, so that the lines after it still are.
fn refuse_line(mistake: &Error) -> Outcome {
    let diagnostic = Diagnostic::new(Code::QueryWarning, Severity::Error, mistake.to_string());
    let mut response = SearchResponse::default();
    response.diagnostics.push(diagnostic);
    output::json(&response)?;
    Ok(false)
}

fn suggest_grant(engine: &Engine) {
    output::note(match engine.config().instances.is_empty() {
        true => "No datasource is configured. Add one with `autorag-host add`.",
        false => "To see every datasource, run `autorag-host access grant '/**'`.",
    });
}
