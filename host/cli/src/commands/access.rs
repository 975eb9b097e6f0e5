use std::io::Write;

use autorag_engine::{model::text::counted, setup::AccessChange};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BAD, BOLD, DIM, GOOD, Outcome, count, printable},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let a profile see a datasource or a part of it
    Grant(Change),
    /// Hide it, whatever is granted. Without --for, from you and from every profile
    Deny(Change),
    /// Take back a grant or a denial
    Revoke(Change),
    /// List the datasources and scopes that a profile sees
    Show,
    /// Say why a source or a scope is or is not visible
    Explain {
        /// A hit's source, or a scope such as /obsidian/default/folders/Work
        #[arg(value_name = "SOURCE|SCOPE")]
        target: String,
    },
    /// Forget where documents have moved from, so that a denial of that place no longer hides them
    ForgetMoves {
        /// A hit's source, a scope pattern where they lie now, or SKILL[/INSTANCE]
        #[arg(value_name = "SOURCE|SCOPE")]
        target: String,
    },
}

#[derive(clap::Args)]
pub struct Change {
    /// A datasource, a scope such as /slack/default/channels/eng-*, or a folder of a source
    #[arg(value_name = "SKILL[/INSTANCE]|SCOPE")]
    target: String,
    /// Whose grant changes [default: your own]
    #[arg(long = "for", value_name = "PROFILE")]
    holder: Option<String>,
    /// Only say what it would come to
    #[arg(long)]
    dry_run: bool,
}

impl Change {
    fn run(self, change: AccessChange, global: &Global) -> Outcome {
        let outcome = global.engine()?.change_access(change, &self.target, self.holder.as_deref(), self.dry_run)?;
        if global.json {
            output::json(&outcome)?;
            return Ok(true);
        }
        let (who, verb) = (grant_name(self.holder.as_deref()), if self.dry_run { "would see" } else { "now sees" });
        let (after, before) = (counted(outcome.documents, "document"), count(outcome.documents_before));
        writeln!(
            output::stdout(),
            "{}\n{who} {verb} {after}, in place of {before}.",
            printable(&outcome.patterns.join("\n"))
        )?;
        output::notes(&outcome.notes);
        output::diagnostics(&outcome.diagnostics);
        Ok(true)
    }
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        match self {
            Self::Grant(change) => change.run(AccessChange::Grant, global),
            Self::Deny(change) => change.run(AccessChange::Deny, global),
            Self::Revoke(change) => change.run(AccessChange::Revoke, global),
            Self::Show => show(global),
            Self::Explain { target } => explain(&target, global),
            Self::ForgetMoves { target } => super::store::print(
                &global.engine()?.maintenance().forget_moves(&target)?,
                "now count only where they lie",
                global,
            ),
        }
    }
}

/// Where in the config a caller's grant stands.
pub(super) fn grant_name(profile: Option<&str>) -> String {
    profile.map_or("datasourceAccess".to_owned(), |name| format!("profiles.{}", printable(name)))
}

fn show(global: &Global) -> Outcome {
    let profile = global.profile.as_deref();
    let seen = global.engine()?.reader(global.caller())?.datasources();
    if global.json {
        output::json(&json!({"profile": profile, "datasources": seen.datasources, "diagnostics": seen.diagnostics}))?;
        return Ok(true);
    }
    let mut out = output::stdout();
    let documents = counted(seen.datasources.iter().map(|datasource| datasource.documents).sum(), "document");
    writeln!(
        out,
        "{} sees {documents} in {}",
        global.person.clone().unwrap_or_else(|| grant_name(profile)),
        counted(seen.datasources.len() as u64, "datasource")
    )?;
    for mut datasource in seen.datasources {
        let name = printable(&datasource.key.to_string());
        writeln!(out, "\n{BOLD}{:>9}  {name}{BOLD:#}", count(datasource.documents).to_string())?;
        datasource.scopes.sort_by(|left, right| left.scope.cmp(&right.scope));
        for scope in &datasource.scopes {
            writeln!(out, "{DIM}{:>9}{DIM:#}  {}", count(scope.documents).to_string(), printable(&scope.scope))?;
        }
    }
    output::diagnostics(&seen.diagnostics);
    Ok(true)
}

fn explain(target: &str, global: &Global) -> Outcome {
    let explanation = global.engine()?.explain(&global.caller(), target)?;
    if global.json {
        output::json(&explanation)?;
        return Ok(true);
    }
    let mut out = output::stdout();
    let (style, verdict) = if explanation.visible { (GOOD, "visible") } else { (BAD, "not visible") };
    writeln!(out, "{style}{verdict}:{style:#} {}", printable(&explanation.reason))?;
    for (name, values) in [
        ("tags", &explanation.tags),
        ("scopes", &explanation.scopes),
        ("formerly", &explanation.former_scopes),
        ("audiences", &explanation.audiences),
    ] {
        if !values.is_empty() {
            writeln!(out, "  {name:<10} {}", printable(&values.join(", ")))?;
        }
    }
    if let Some((all, visible)) = explanation.documents.zip(explanation.visible_documents) {
        writeln!(out, "  documents  {} at or below it, {} of them visible", count(all), count(visible))?;
    }
    Ok(true)
}
