use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use autorag_engine::{Hit, OriginalOf, model::file::Blob};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, Failure, Outcome, printable},
};

/// Anyone may have sent a file, and the system would run many kinds. Only these are handed to it unasked.
const SHOWN_TYPES: &str = "eml pdf txt md csv rtf doc docx xls xlsx ppt pptx odt ods odp hwp hwpx epub ics vcf \
    png jpg jpeg gif webp heic tif tiff mp3 m4a wav mp4 mov zip";

#[derive(clap::Args)]
pub struct Args {
    /// A hit's source, its link, or its number in the last search
    source: String,
    /// Open its attachment of this name
    #[arg(long, value_name = "NAME")]
    attachment: Option<String>,
    /// Save the original as a new file, or with - print it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        let reader = engine.reader(global.caller())?;
        let hit = super::get::find(&reader, &self.source, global)?;
        let is_itself = self.attachment.is_none() && self.output.is_none();
        let link_to =
            |schemes: &[&str]| hit.url.as_ref().filter(|url| is_itself && schemes.iter().any(|it| url.starts_with(it)));
        if let Some(link) = link_to(&["https://", "http://"]) {
            return show(link, true, global);
        }
        let file = engine.original(&reader, &OriginalOf::new(&hit.source, self.attachment.clone()))?;
        match (&self.output, link_to(&["file:", "obsidian:"])) {
            (Some(path), _) if path == Path::new("-") => Ok(io::stdout().write_all(&file.bytes).map(|()| true)?),
            (Some(path), _) => save(&file, path).and_then(|()| show(&path.to_string_lossy(), false, global)),
            // It is still what was indexed. It is opened where it lies, so that edits are not lost with a copy.
            (None, Some(link)) => show(&at_page(link, &hit), is_shown(&file) || link.starts_with("obsidian:"), global),
            (None, None) => {
                let folder = tempfile::Builder::new().prefix("autorag-").tempdir().map_err(unwritable)?.keep();
                autorag_platform::make_folder_private(&folder).map_err(unwritable)?;
                let path = folder.join(file.safe_name());
                save(&file, &path).and_then(|()| show(&path.to_string_lossy(), is_shown(&file), global))
            }
        }
    }
}

fn is_shown(file: &Blob) -> bool {
    let name = file.safe_name().to_lowercase();
    name.rsplit_once('.').is_some_and(|(_, extension)| SHOWN_TYPES.split(' ').any(|shown| shown == extension))
}

fn at_page(link: &str, hit: &Hit) -> String {
    match hit.location.as_ref().and_then(|location| location.page).filter(|page| *page > 1) {
        Some(page) if link.starts_with("file:") && link.to_lowercase().ends_with(".pdf") => {
            format!("{link}#page={page}")
        }
        _ => link.to_owned(),
    }
}

fn save(file: &Blob, path: &Path) -> Result<(), Failure> {
    match autorag_platform::private_file_options().write(true).create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(Failure::Usage(format!("--output: {} exists; name a new file", path.display())))
        }
        opened => opened.and_then(|mut opened| opened.write_all(&file.bytes)).map_err(unwritable),
    }
}

fn unwritable(error: io::Error) -> Failure {
    Failure::Failed(format!("the original cannot be saved ({error}); give --output a file that can be written"))
}

/// Prints where the original is, and with `may_open` hands it to its program if there is a desktop.
fn show(place: &str, may_open: bool, global: &Global) -> Outcome {
    let opener = autorag_platform::browser_opener(place).filter(|_| may_open);
    let is_opened = opener
        .is_some_and(|mut it| it.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_ok());
    if global.json {
        output::json(&json!({"ok": true, "original": place, "opened": is_opened}))?;
    } else {
        writeln!(output::stdout(), "{}", printable(place))?;
    }
    Ok(true)
}
