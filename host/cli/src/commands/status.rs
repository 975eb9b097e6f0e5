use std::io::Write;

use autorag_engine::model::{
    config::{StoreBackend, retrieval::SemanticSearch},
    time::Timestamp,
};

use super::refresh::verdict;
use crate::{
    args::Global,
    output::{self, BAD, BOLD, DIM, Failure, Outcome, count, printable},
};

#[derive(clap::Args)]
pub struct Args {
    /// Also list each scope, with its number of documents
    #[arg(long)]
    scopes: bool,
    /// Exit with 1 if a datasource has not been refreshed well for a day, and for two turns of its schedule
    #[arg(long)]
    check: bool,
    /// With --check: how old a last success may be instead, such as 2h
    #[arg(long, value_name = "DURATION", requires = "check", value_parser = crate::args::duration)]
    max_age: Option<std::time::Duration>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let mut status = global.engine()?.status(&global.caller(), self.scopes)?;
        if let Some(age) = self.max_age {
            let is_old = |success: Timestamp| success.plus(age.as_millis() as i64) < Timestamp::now();
            status
                .datasources
                .iter_mut()
                .for_each(|instance| instance.stale = instance.lapses || instance.last_success_at.is_none_or(is_old));
        }
        let is_fresh = !status.datasources.is_empty() && status.datasources.iter().all(|instance| !instance.stale);
        if global.json {
            output::json(&status)?;
            return Ok(is_fresh || !self.check);
        }
        let mut out = output::stdout();
        let names: Vec<String> =
            status.datasources.iter().map(|instance| printable(&instance.key.to_string())).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).max("datasource".len());
        let is_semantic = status.datasources.iter().any(|instance| instance.embedded_chunks.is_some());
        let embedded = if is_semantic { "  embedded" } else { "" };
        writeln!(
            out,
            "{BOLD}{:<width$}  {:>9}  {:>9}{embedded}  {:<16}  last success{BOLD:#}",
            "datasource", "documents", "chunks", "next refresh"
        )?;
        for (name, instance) in names.iter().zip(&status.datasources) {
            let shown = |time: Timestamp| time.local("%Y-%m-%d %H:%M");
            let success = instance.last_success_at.map_or("never".to_owned(), shown);
            let last = match instance.last_refresh_at {
                Some(time) if !instance.ok => format!("{success}  {BAD}failed{BAD:#} at {}", shown(time)),
                Some(_) => format!("{success}  {}", verdict(true, instance.complete)),
                None => success,
            };
            let last = if instance.stale && instance.last_refresh_at.is_some() {
                format!("{last}  {BAD}stale{BAD:#}")
            } else {
                last
            };
            let next = match instance.next_refresh_at {
                Some(time) if time > Timestamp::now() => time.local("%Y-%m-%d %H:%M"),
                Some(_) => "due".to_owned(),
                None => "on request".to_owned(),
            };
            let [documents, chunks] = [instance.documents, instance.chunks].map(|number| count(number).to_string());
            let percent = instance.embedded_chunks.map(|done| (done * 100).checked_div(instance.chunks).unwrap_or(0));
            let embedded = percent.map(|percent| format!("{percent:>9}%")).unwrap_or_default();
            writeln!(out, "{name:<width$}  {documents:>9}  {chunks:>9}{embedded}  {next:<16}  {last}")?;
            for scope in instance.scopes.iter().flatten() {
                writeln!(out, "{DIM}{:>9}{DIM:#}  {}", count(scope.documents).to_string(), printable(&scope.scope))?;
            }
        }
        if status.backend == StoreBackend::OpenSearch {
            let uses = |way| status.datasources.iter().any(|instance| instance.semantic_search == Some(way));
            let by_meaning = match (uses(SemanticSearch::Rescore), uses(SemanticSearch::Knn)) {
                (true, _) => " It has no k-NN plugin, so search by meaning only orders what keywords find.",
                (_, true) => " Search by meaning uses its k-NN plugin.",
                _ => "",
            };
            writeln!(out, "{DIM}The stores are in OpenSearch.{by_meaning}{DIM:#}")?;
        }
        output::diagnostics(
            status.datasources.iter().flat_map(|instance| &instance.diagnostics).chain(&status.diagnostics),
        );
        if self.check && !is_fresh {
            let stale = names.iter().zip(&status.datasources).filter(|(_, instance)| instance.stale);
            let stale: Vec<&str> = stale.map(|(name, _)| name.as_str()).collect();
            return Err(Failure::Failed(match stale.is_empty() {
                true => "there is no datasource to check".to_owned(),
                false => format!("not refreshed well for too long: {}", stale.join(", ")),
            }));
        }
        Ok(true)
    }
}
