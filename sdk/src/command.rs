//! Runs the programs in the manifest's `needs.commands`.
//!
//! The connector picks a template and fills its slots. The host builds the arguments and starts the program without a
//! shell.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt::Display,
};

use serde::de::DeserializeOwned;

use crate::{Result, host};

/// One run of a template.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// The program's key under `needs.commands`.
    pub program: String,
    /// The template's name.
    pub template: String,
    /// The slots' values.
    pub slots: BTreeMap<String, String>,
}

impl Command {
    /// A run of one of the program's templates.
    pub fn new(program: impl Into<String>, template: impl Into<String>) -> Self {
        Self { program: program.into(), template: template.into(), slots: BTreeMap::new() }
    }

    /// Fills a slot.
    pub fn slot(mut self, name: &str, value: impl Display) -> Self {
        self.slots.insert(name.to_owned(), value.to_string());
        self
    }

    /// Fills an optional slot if there is a value.
    pub fn slot_if(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |command, value| command.slot(name, value))
    }

    /// Runs it to its end. Any exit status is an [`Output`].
    ///
    /// The host's failures have the reasons `missing-program` and `embedding-egress` (not configured), `timeout`
    /// (unavailable), `too-large` (invalid data) and `not-granted` (permission).
    pub fn run(&self) -> Result<Output> {
        host::Child::start(self).wait()
    }
}

/// Runs the commands, `at_once` of them side by side, and gives their outcomes in order.
pub fn run_all(commands: impl IntoIterator<Item = Command>, at_once: usize) -> impl Iterator<Item = Result<Output>> {
    let (mut waiting, mut running) = (commands.into_iter(), VecDeque::new());
    std::iter::from_fn(move || {
        let room = at_once.clamp(1, 64) - running.len();
        running.extend(waiting.by_ref().take(room).map(|command| host::Child::start(&command)));
        running.pop_front().map(host::Child::wait)
    })
}

/// What a program that has ended left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// Its exit status, or `None` if a signal ended it.
    pub status: Option<i32>,
    /// All of its standard output.
    pub stdout: Vec<u8>,
    /// The last 64 KiB of its standard error.
    pub stderr: String,
}

impl Output {
    /// A successful run, for tests.
    pub fn success(stdout: impl Into<Vec<u8>>) -> Self {
        Self { status: Some(0), stdout: stdout.into(), stderr: String::new() }
    }

    /// A failed run, for tests.
    pub fn failure(status: i32, stderr: impl Into<String>) -> Self {
        Self { status: Some(status), stdout: Vec::new(), stderr: stderr.into() }
    }

    /// Whether it exited with 0.
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    /// Its standard output, read as JSON. See [`json::parse`](crate::json::parse).
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        crate::json::parse(&self.stdout)
    }
}
