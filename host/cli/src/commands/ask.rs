use std::{
    io::{self, Write},
    time::Duration,
};

use autorag_engine::{
    ask::{Answer, AskRequest, Progress},
    model::text::one_line,
};
use indicatif::ProgressBar;

use crate::{
    args::Global,
    output::{self, BOLD, DIM, Outcome, printable},
};

#[derive(clap::Args)]
pub struct Args {
    /// The question, in any language
    #[arg(required = true)]
    question: Vec<String>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        let reader = engine.reader(global.caller())?;
        let spinner = crate::progress::SCREEN.add(ProgressBar::new_spinner());
        spinner.enable_steady_tick(Duration::from_millis(120));
        let show = |progress: Progress<'_>| {
            let line = progress.to_string();
            tracing::trace!("{line}");
            spinner.set_message(line);
        };
        let answer = reader.ask(&AskRequest::new(self.question.join(" ")), &show);
        spinner.finish_and_clear();
        let answer = answer?;
        if global.json {
            output::json(&answer)?
        } else {
            print(&answer)?
        }
        Ok(answer.ok)
    }
}

fn print(answer: &Answer) -> io::Result<()> {
    let mut out = output::stdout();
    writeln!(out, "{}", printable(answer.answer.trim()))?;
    for result in &answer.results {
        writeln!(
            out,
            "\n[{}] {BOLD}{}{BOLD:#}  {}",
            result.number,
            one_line(&result.title),
            one_line(&result.summary)
        )?;
        for evidence in &result.evidence {
            let document = &evidence.document;
            let date = document.created_at.as_deref().and_then(|time| time.get(..10)).unwrap_or("undated");
            let place = one_line(&format!("{} · {date} · {}", document.title, document.source));
            writeln!(out, "    “{}”\n    {DIM}{place}{DIM:#}", one_line(&evidence.excerpt))?;
        }
    }
    output::diagnostics(&answer.diagnostics);
    super::memory::offer_feedback(answer.session_id.as_deref());
    Ok(())
}
