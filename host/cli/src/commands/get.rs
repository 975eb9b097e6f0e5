use std::io::Write;

use autorag_engine::model::text::one_line;

use crate::{
    args::Global,
    output::{self, DIM, Failure, Outcome, printable},
};

#[derive(clap::Args)]
pub struct Args {
    /// A hit's source: /<skill>/<instance>/chunks/<id>
    source: String,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let reader = global.engine()?.reader(global.caller())?;
        let found = reader.get(&self.source).map_err(|diagnostic| Failure::Failed(diagnostic.message))?;
        let Some(document) = found else {
            if !global.json {
                output::diagnostics(reader.diagnostics());
            }
            return Err(Failure::Failed(
                "no document that this caller may see has that source; copy one from `search`".to_owned(),
            ));
        };
        if global.json {
            output::json(&document)?;
        } else {
            let link = document.url.as_ref().map(|url| format!("{DIM}{}{DIM:#}\n", one_line(url))).unwrap_or_default();
            writeln!(
                output::stdout(),
                "{}\n{link}\n{}",
                super::search::heading(&document),
                printable(document.content.trim_end())
            )?;
        }
        Ok(true)
    }
}
