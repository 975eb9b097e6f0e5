//! What the end-to-end tests share.

// Not every test module uses every helper, and `AUTORAG_BUILTINS` may leave some out.
#![allow(dead_code, unused_imports)]

mod agent;
mod backlot;
mod daemon;
mod dovecot;
mod emulate;
mod guests;
mod opensearch;
mod outcome;
mod server;
mod serving;
mod terminal;
mod workspace;

use std::path::{Path, PathBuf};

pub use agent::Agent;
pub use backlot::Backlot;
pub use daemon::{Daemon, free_port};
pub use dovecot::Dovecot;
pub use emulate::{Emulate, send_json};
pub use guests::guest;
pub use opensearch::Cluster;
pub use outcome::{assert_fails, whole};
pub use server::{Answer, Received, Server};
pub use serving::{Reply, Serving, eventually, send};
pub use terminal::Terminal;
pub use workspace::{Output, Workspace, codes, copy_tree, counts, files_below};

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// Runs somebody else's program, which must succeed.
#[track_caller]
pub fn passes(command: &mut std::process::Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?} ({error}); run .ci/install"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
}

/// A path in the public corpus.
pub fn corpus(path: &str) -> PathBuf {
    outside("AUTORAG_CORPUS", "the folder of the public test corpus").join(path)
}

/// A path among the programs that `.ci/install` has installed.
pub fn tool(path: &str) -> PathBuf {
    outside("AUTORAG_TOOLS", "the folder that `.ci/install` fills").join(path)
}

fn outside(variable: &str, what: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable} to {what}")).into()
}
