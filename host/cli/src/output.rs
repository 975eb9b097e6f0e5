//! Results go to stdout and all else to stderr. One function picks the exit status.

use std::{
    fmt::Display,
    io::{self, BufRead, IsTerminal, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use autorag_engine::{
    Error, ErrorKind,
    model::{
        config::ConfigError,
        diagnostic::{Diagnostic, Severity},
        text::is_unprintable,
    },
};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// How a command ends. `Ok(false)` is a failure that its output has already shown.
pub type Outcome = Result<bool, Failure>;

pub enum Failure {
    /// A mistake in the arguments or the config.
    Usage(String),
    /// Something that was asked for failed.
    Failed(String),
    /// stdout cannot be written.
    Output(io::Error),
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Query | ErrorKind::Argument | ErrorKind::Config | ErrorKind::UnknownProfile => {
                Self::Usage(error.message)
            }
            ErrorKind::Forbidden | ErrorKind::NotFound | ErrorKind::Unavailable => Self::Failed(error.message),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub fn exit_code(outcome: Outcome, json: bool) -> ExitCode {
    let (code, message) = match outcome {
        Ok(succeeded) => return ExitCode::from(u8::from(!succeeded)),
        // The reader has had all that it wants, as `head` does.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Output(error)) => (1, format!("cannot write the output: {error}")),
        Err(Failure::Failed(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    if json {
        json_error(&message);
    } else {
        note(format_args!("{BAD}error:{BAD:#} {}", printable(&message)));
    }
    ExitCode::from(code)
}

/// stdout, which drops styles unless it is a terminal.
pub fn stdout() -> impl Write {
    anstream::stdout().lock()
}

/// Prints one line of JSON.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    io::stdout().write_all((printable_json(serde_json::to_string(value)?) + "\n").as_bytes())
}

/// Prints an error as JSON, on stderr.
pub fn json_error(message: &str) {
    note(printable_json(serde_json::json!({"ok": false, "error": message}).to_string()));
}

/// The same JSON, with escapes for what would drive a terminal. `serde_json` escapes only what lies below a space.
pub fn printable_json(json: String) -> String {
    let is_raw = |character: char| character > '~' && is_unprintable(character);
    if !json.contains(is_raw) {
        return json;
    }
    let escape = |character: char| format!("\\u{:04x}", u32::from(character));
    json.chars().map(|character| if is_raw(character) { escape(character) } else { character.into() }).collect()
}

/// Prints a line on stderr. If that is closed, there is nobody to tell.
pub fn note(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub fn diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        let (style, label) = match diagnostic.severity {
            Severity::Info => (DIM, "note"),
            Severity::Warning => (DOUBTFUL, "warning"),
            Severity::Error => (BAD, "error"),
        };
        let instance = diagnostic.skill.as_ref().zip(diagnostic.instance_id.as_ref());
        let instance = instance.map(|(skill, id)| format!("{skill}/{id}: ")).unwrap_or_default();
        note(format_args!("{style}{label}:{style:#} {}", printable(&format!("{instance}{}", diagnostic.message))));
    }
}

/// What a change to the config did beside what was asked for.
pub fn notes(notes: &[String]) {
    notes.iter().for_each(|line| note(format_args!("{DIM}note:{DIM:#} {}", printable(line))));
}

pub fn has_no_error(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
}

/// The text without what would drive a terminal. Lines and tabs stay.
pub fn printable(text: &str) -> String {
    text.chars().filter(|character| matches!(character, '\n' | '\t') || !is_unprintable(*character)).collect()
}

/// Asks the person at the terminal. Where there is none, it says to pass `--yes`.
pub fn confirm(question: &str) -> Result<(), Failure> {
    if !io::stdin().is_terminal() {
        return Err(Failure::Usage(format!("{question} Pass --yes to agree; nothing was changed")));
    }
    let _ = write!(anstream::stderr(), "{} [y/N] ", printable(question));
    let answer = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::Usage("declined; nothing was changed".to_owned())),
    }
}

/// A count with its thousands apart: `50,000`.
pub fn count(number: u64) -> impl Display {
    indicatif::HumanCount(number)
}
