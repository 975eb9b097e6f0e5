//! One run of a program.

use std::path::Path;

use autorag_engine::sandbox::command::{Invocation, Output};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Base64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecordedCommand {
    /// The program's name and its arguments.
    command: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<Base64>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    stderr: String,
}

/// A launch as fixtures spell it. The host expands `~`, which is another folder wherever they are replayed.
pub(crate) fn command_line(launch: &Invocation) -> Vec<String> {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let portable = |argument: &String| {
        let below = home.as_ref().and_then(|home| Path::new(argument).strip_prefix(home).ok());
        below.map_or_else(|| argument.clone(), |path| format!("~/{}", path.display()))
    };
    [launch.program.clone()].into_iter().chain(launch.arguments.iter().map(portable)).collect()
}

impl RecordedCommand {
    /// A run that a signal has ended is no answer to keep.
    pub(crate) fn record(command: Vec<String>, output: &Output) -> Option<Self> {
        let status = Some(output.status?).filter(|status| *status != 0);
        // What a program logs as it succeeds tends to hold paths of this machine.
        let stderr = if status.is_some() { output.stderr.clone() } else { String::new() };
        let mut run = Self { command, status, stderr, ..Self::default() };
        // JSON stays text, since a program may be printing a file.
        match String::from_utf8(output.stdout.clone()) {
            Ok(text) => run.text = Some(text).filter(|text| !text.is_empty()),
            Err(error) => run.base64 = Some(Base64(error.into_bytes())),
        }
        Some(run)
    }

    pub(crate) fn answers(&self, command: &[String]) -> bool {
        self.command.len() == command.len()
            && self.command.iter().zip(command).all(|(own, word)| own == "*" || own == word)
    }

    pub(crate) fn output(&self) -> Output {
        let text = self.json.as_ref().map(Value::to_string).or_else(|| self.text.clone());
        let stdout = text.map(String::into_bytes).or_else(|| Some(self.base64.clone()?.0)).unwrap_or_default();
        Output { status: Some(self.status.unwrap_or(0)), stdout, stderr: self.stderr.clone() }
    }
}

#[test]
fn a_run_is_replayed_byte_for_byte_and_matched_word_for_word() {
    let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
    for stdout in [&b"{ \"a\": 1.0 }\n"[..], b"\xFF\0", b""] {
        let output = Output { status: Some(3), stdout: stdout.to_vec(), stderr: "no".to_owned() };
        let saved = serde_json::json!(RecordedCommand::record(words("cat * -n"), &output));
        let run: RecordedCommand = serde_json::from_value(saved).unwrap();
        assert_eq!(run.output(), output);
        assert_eq!(["cat a -n", "cat a", "cat a -v"].map(|line| run.answers(&words(line))), [true, false, false]);
    }
}
