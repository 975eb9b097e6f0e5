use std::io::{IsTerminal, Write};

use autorag_engine::{
    Feedback,
    model::text::{counted, one_line},
};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BAD, DIM, GOOD, Outcome},
};

#[derive(clap::Args)]
pub struct FeedbackArgs {
    /// The session of a search, a context or an answer
    session: String,
    /// The numbers of the results that helped
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    useful: Vec<usize>,
    /// The numbers of the results that did not
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    not_useful: Vec<usize>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the caller's verdicts, newest first
    Inspect,
    /// Delete the caller's verdicts and recent queries
    Reset {
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

impl FeedbackArgs {
    pub fn run(self, global: &Global) -> Outcome {
        let mut feedback = Feedback::default();
        (feedback.session_id, feedback.useful, feedback.not_useful) = (self.session, self.useful, self.not_useful);
        let receipt = global.engine()?.reader(global.caller())?.record_feedback(&feedback)?;
        if global.json {
            output::json(&receipt)?;
            return Ok(output::has_no_error(&receipt.diagnostics));
        }
        writeln!(output::stdout(), "Recorded {}.", counted(receipt.applied as u64, "verdict"))?;
        if receipt.skipped > 0 {
            output::note(format_args!("Skipped {}, whose documents have gone or cannot be read.", receipt.skipped));
        }
        if receipt.forgotten > 0 {
            output::note(format_args!("The memory is full, so the oldest {} made room.", receipt.forgotten));
        }
        output::diagnostics(&receipt.diagnostics);
        Ok(output::has_no_error(&receipt.diagnostics))
    }
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let reader = global.engine()?.reader(global.caller())?;
        if let Self::Reset { yes } = self {
            if !yes {
                output::confirm("Delete this caller's verdicts and recent queries?")?;
            }
            reader.reset_memory()?;
            if global.json {
                output::json(&json!({"ok": true}))?
            } else {
                writeln!(output::stdout(), "The memory is empty.")?
            }
            return Ok(true);
        }
        let memory = reader.verdicts()?;
        let is_whole = output::has_no_error(&memory.diagnostics);
        if global.json {
            output::json(&memory)?;
            return Ok(is_whole);
        }
        output::diagnostics(&memory.diagnostics);
        if memory.verdicts.is_empty() && is_whole {
            output::note("Nothing is remembered. `autorag-host feedback` records what helped.");
        }
        for verdict in memory.verdicts {
            let (style, word) = if verdict.useful { (GOOD, "useful") } else { (BAD, "not useful") };
            let [query, title] = [&verdict.query, &verdict.title].map(|text| one_line(text));
            writeln!(
                output::stdout(),
                "{:.10}  {style}{word:<10}{style:#}  {title}  {DIM}for: {query}{DIM:#}",
                verdict.at
            )?;
        }
        Ok(is_whole)
    }
}

/// Tells a person how to judge the results that were just shown. A script reads `sessionId`.
pub(super) fn offer_feedback(session: Option<&str>) {
    if let Some(session) = session.filter(|_| std::io::stderr().is_terminal()) {
        output::note(format_args!("\n{DIM}To say what helped: autorag-host feedback {session} --useful 1{DIM:#}"));
    }
}
