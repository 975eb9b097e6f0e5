//! The promises of `docs/guide/security.md` and `docs/reference/limits.md`.

#![cfg(unix)]

mod encodings;
mod excess;
mod limits;
mod nesting;
mod reach;
mod saved_files;
mod serving;
mod text;

use std::{cell::Cell, fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::{Answer, Output, Received, Server, Workspace, codes, counts, guest};

const TOKEN: &str = "the/unruly+connector's=token";

/// Far below what any of these tests would take if its limit did not hold.
const MEMORY_CAP_MB: u32 = 640;

/// The unruly connector with one stored document, beside a vault. It is granted the folder `granted` and one server.
struct Rig {
    workspace: Workspace,
    server: Server,
    rounds: Cell<u64>,
}

/// What a refresh said of the unruly connector.
struct Verdict {
    receipt: Value,
    output: Output,
}

impl Rig {
    fn new() -> Self {
        Self::serving(|_| Answer::new(200, "open"))
    }

    fn serving(answer: impl FnMut(&Received) -> Answer + Send + 'static) -> Self {
        let server = Server::start(answer);
        let component = guest("guest-unruly");
        let sha256 = autorag_engine::sha256(&fs::read(&component).unwrap());
        let connector = json!({"path": "granted", "baseUrl": server.url(""), "binaryPath": "./tool"});
        let mut workspace = Workspace::with(json!({
            "unruly": {"component": component, "sha256": sha256, "connector": connector},
            "obsidian": {"connector": {"vaultPath": "vault"}},
        }));
        workspace.set_env("UNRULY_TOKEN", TOKEN);
        workspace.write("granted/own.txt", "its own");
        workspace.write("vault/First.md", "neighbour");
        workspace.write("tool", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$UNRULY_TOKEN\" | tee -a ran\n");
        fs::set_permissions(workspace.path("tool"), fs::Permissions::from_mode(0o755)).unwrap();
        // This also compiles both connectors, which the cap leaves no room for.
        workspace.refresh();
        workspace.cap_memory(MEMORY_CAP_MB);
        Self { workspace, server, rounds: Cell::new(0) }
    }

    /// Refreshes with a fault, and asserts that the vault's refresh finishes and that the stored document stays.
    #[track_caller]
    fn misbehave(&self, fault: &str, target: &str, limits: Value) -> Verdict {
        let Self { workspace, rounds, .. } = self;
        workspace.edit_config(|config| {
            let unruly = &mut config["datasources"]["unruly"];
            (unruly["connector"]["fault"], unruly["connector"]["target"]) = (fault.into(), target.into());
            unruly["limits"] = limits;
        });
        rounds.set(rounds.get() + 1);
        workspace.write(&format!("vault/{}.md", rounds.get()), "neighbour");
        let output = workspace.run(&["refresh", "--json", "--verbose"]);
        let mut receipts = output.json()["datasources"].take();
        assert_eq!(
            (&receipts[1]["complete"], counts(&receipts[1])),
            (&json!(true), [1, 0, 0, rounds.get()]),
            "{fault}"
        );
        assert_eq!(output.code, i32::from(receipts[0]["ok"] == false), "{fault}");
        assert_eq!(workspace.titles("heirloom"), ["Kept"], "{fault}");
        assert!(!format!("{output:?}").contains(TOKEN), "{fault}");
        for diagnostic in receipts[0]["diagnostics"].as_array().unwrap() {
            assert!(target.len() < 8 || !diagnostic["message"].as_str().unwrap().contains(target), "{diagnostic}");
        }
        Verdict { receipt: receipts[0].take(), output }
    }
}

impl Verdict {
    /// Asserts that it failed with just these codes, said this, and deleted nothing.
    #[track_caller]
    fn failed(self, expected: &[&str], hint: &str) -> Self {
        let receipt = &self.receipt;
        assert_eq!(codes(receipt), expected, "{receipt:#}\n{:.2000}", self.output.stderr);
        assert!(receipt["diagnostics"].to_string().contains(hint), "{receipt:#}");
        assert_eq!(
            [&receipt["ok"], &receipt["complete"], &receipt["deleted"]],
            [&json!(false), &json!(false), &json!(0)]
        );
        self
    }
}

/// One message of an mbox. `rest` is further headers, a blank line and the body.
fn message(subject: &str, rest: &str) -> String {
    format!(
        "From a@example.org Mon Mar  2 09:00:00 2026\nFrom: Office <a@example.org>\nSubject: {subject}\n\
         Date: Mon, 02 Mar 2026 09:00:00 +0000\n{rest}\n\n"
    )
}
