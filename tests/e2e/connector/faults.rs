//! For each check of the kit, a connector with that fault fails it.

use std::{io::ErrorKind, net::TcpListener};

use serde_json::{Value, json};

use super::{failed_checks, faulty_with};
use crate::support::{Workspace, copy_tree, guest, repository};

/// The HTTP template's fixtures, moved to an address at which the test listens.
struct Rig {
    workspace: Workspace,
    listener: TcpListener,
}

impl Rig {
    fn new() -> Self {
        let rig = Self { workspace: Workspace::empty(), listener: TcpListener::bind("127.0.0.1:0").unwrap() };
        copy_tree(&repository("sdk/templates/http/fixtures"), &rig.workspace.path("fixtures"));
        for file in ["fixtures/before/http.json", "fixtures/after/http.json"] {
            rig.workspace.write(file, rig.workspace.read(file).replace("https://api.example/v1", &rig.base_url()));
        }
        rig.workspace.write("faulty.wasm", std::fs::read(guest("guest-faulty")).unwrap());
        rig
    }

    fn address(&self) -> String {
        self.listener.local_addr().unwrap().to_string()
    }

    fn base_url(&self) -> String {
        format!("http://{}/v1", self.address())
    }

    /// Fails unless the first check to fail is `check` and it says `detail`. Nothing may reach the network.
    #[track_caller]
    fn expect(&self, mut scenario: Value, check: &str, detail: &str) {
        scenario["connector"]["baseUrl"] = self.base_url().into();
        self.workspace.write("fixtures/scenario.json", scenario.to_string());
        let failed = failed_checks(&self.workspace, "faulty.wasm", "fixtures".as_ref());
        let first = failed.first().cloned().unwrap_or(json!({"name": "", "detail": "", "fix": "none"}));
        let has_detail = first["detail"].as_str().unwrap().contains(detail);
        assert!(first["name"] == check && has_detail && first["fix"].is_string(), "{scenario}: {failed:#?}");
        self.listener.set_nonblocking(true).unwrap();
        assert_eq!(self.listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }

    #[track_caller]
    fn expect_fault(&self, fault: &str, check: &str, detail: &str) {
        self.expect(json!({"connector": {"fault": fault, "target": "x"}}), check, detail);
    }
}

#[test]
fn without_a_fault_it_passes_and_uses_no_network() {
    Rig::new().expect_fault("", "", "");
}

#[test]
fn a_faulty_manifest_fails() {
    let rig = Rig::new();
    for (from, to, detail) in [
        (r#""tags""#, r#""tgas""#, "invalid at `tgas`"),
        (r#""tags""#, r#""configSchema": {"type": 5}, "tags""#, "invalid at `configSchema`"),
        (r#""tags""#, r#""neutralKeys": ["base_url"], "tags""#, "refers to base_url"),
    ] {
        rig.workspace.write("faulty.wasm", faulty_with(from, to));
        rig.expect_fault("fails", "manifest", detail);
    }
}

#[test]
fn a_config_that_is_not_refused_clearly_fails() {
    let rig = Rig::new();
    rig.expect_fault("panics-on-config", "config", "it crashes on");
    rig.expect_fault("refuses-silently", "config", "without saying why");
    rig.expect(json!({"connector": {"fault": "fails"}, "badConfigs": [{"target": "bad"}]}), "config", "it accepts");
}

#[test]
fn a_sync_that_fails_or_never_ends_fails() {
    let rig = Rig::new();
    rig.expect_fault("fails", "sync", "it gives up");
    rig.expect_fault("circles", "sync", "in a circle");
    rig.expect_fault("never-ends", "sync", "requests and was stopped");
}

#[test]
fn shared_or_unstable_ids_fail() {
    let rig = Rig::new();
    rig.expect_fault("shares-ids", "unique-ids", "share the id 1");
    rig.expect_fault("random-ids", "stable-ids", "two full syncs disagree");
    rig.expect_fault("counts-ids", "stable-ids", "as if ids were positions");
}

#[test]
fn a_second_sync_that_changes_something_fails() {
    Rig::new().expect_fault("differs-by-mode", "second-sync", "(again)");
}

#[test]
fn a_missed_edit_or_deletion_fails() {
    let rig = Rig::new();
    rig.expect_fault("ignores-edits", "changes", "an edit has not arrived");
    rig.expect_fault("never-deletes", "changes", "a deletion has not arrived even after a reconcile: 2");
}

#[test]
fn a_wrong_resume_fails() {
    let rig = Rig::new();
    rig.expect_fault("checkpoints-early", "resume", "cut off at checkpoint 1 and resumed: the store lacks 1; 2");
    rig.expect_fault("restarts-listing", "resume", "the store lacks");
}

#[test]
fn a_hidden_or_harmful_failure_fails() {
    let rig = Rig::new();
    rig.expect_fault("swallows-errors", "failures", "reports a complete sync");
    rig.expect_fault("sweeps-after-error", "failures", "loses");
}

#[test]
fn an_attempt_outside_the_manifest_fails() {
    let rig = Rig::new();
    rig.workspace.write("private.txt", "not granted");
    let file = rig.workspace.path("private.txt").display().to_string();
    for (fault, target, detail) in [
        ("posts", "", "POST http://127.0.0.1"),
        ("reads-a-file", &file, "private.txt"),
        ("runs-a-program", "", "running tool list"),
        ("opens-a-socket", &rig.address(), "a raw socket"),
    ] {
        rig.expect(json!({"connector": {"fault": fault, "target": target}}), "sandbox", detail);
    }
}

#[test]
fn a_request_that_no_fixture_answers_fails() {
    Rig::new().expect_fault("asks-for-more", "fixtures", "/v1/users");
}
