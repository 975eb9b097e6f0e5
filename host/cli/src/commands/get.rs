use std::io::Write;

use autorag_engine::{Error, ErrorKind, Hit, Reader, ThreadRequest, model::text::one_line};

use super::hits;
use crate::{
    args::Global,
    output::{self, DIM, Failure, Outcome, printable},
};

#[derive(clap::Args)]
pub struct Args {
    /// A hit's source (/<skill>/<instance>/chunks/<id>), its link, or its number in the last search
    source: String,
    /// Print its whole thread, oldest first and without quotations. In a chat, also what was said before and after
    #[arg(long)]
    thread: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let reader = global.engine()?.reader(global.caller())?;
        let document = find(&reader, &self.source, global)?;
        if self.thread {
            return print_thread(&reader, document.source, global.json);
        }
        if global.json {
            output::json(&document)?;
        } else {
            let link = document.url.as_ref().map(|url| format!("{DIM}{}{DIM:#}\n", one_line(url))).unwrap_or_default();
            let text = printable(document.content.trim_end());
            writeln!(output::stdout(), "{}\n{link}\n{text}", hits::heading(&document))?;
        }
        Ok(true)
    }
}

/// The whole document that a source, a link or a number names.
pub(super) fn find(reader: &Reader, name: &str, global: &Global) -> Result<Hit, Failure> {
    match reader.locate(name).and_then(|source| reader.get(&source)?.ok_or_else(Error::not_found)) {
        Err(error) if error.kind == ErrorKind::NotFound => {
            output::diagnostics(reader.diagnostics().iter().filter(|_| !global.json));
            Err(Failure::Failed("no document that this caller may see has that source; copy one from `search`".into()))
        }
        found => Ok(found?),
    }
}

fn print_thread(reader: &Reader, source: String, json: bool) -> Outcome {
    let mut request = ThreadRequest::new(source);
    let mut thread = reader.thread(&request)?;
    while let Some(cursor) = thread.next_cursor.take() {
        request.cursor = Some(cursor);
        let page = reader.thread(&request)?;
        thread.messages.extend(page.messages);
        thread.diagnostics.extend(page.diagnostics);
        thread.next_cursor = page.next_cursor;
    }
    if json {
        output::json(&thread)?;
    } else {
        output::diagnostics(&thread.diagnostics);
        let render = |message: &Hit| {
            let attached = message.attachments.iter().map(|name| format!("{DIM}attached: {}{DIM:#}\n", one_line(name)));
            let text = printable(message.own_text.as_ref().unwrap_or(&message.content).trim_end());
            let (heading, source) = (hits::heading(message), one_line(&message.source));
            format!("{heading}\n{DIM}{source}{DIM:#}\n{}\n{text}\n", attached.collect::<String>())
        };
        output::stdout().write_all(thread.messages.iter().map(render).collect::<Vec<_>>().join("\n").as_bytes())?;
    }
    Ok(output::has_no_error(&thread.diagnostics))
}
