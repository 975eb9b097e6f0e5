//! For each check of the kit, a connector with that fault fails it.

use std::{io::ErrorKind, net::TcpListener};

use serde_json::{Value, json};

use super::{failed_checks, faulty_with};
use crate::support::{Workspace, copy_tree, guest, repository};

const AVA: &str = "ava@example.org";
const BOB: &str = "bob@example.org";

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

    /// Adds an exchange to a state's fixtures.
    fn answer(&self, state: &str, path: &str, json: Value) {
        let file = format!("fixtures/{state}/http.json");
        let mut exchanges: Vec<Value> = serde_json::from_str(&self.workspace.read(&file)).unwrap();
        exchanges.push(json!({"request": {"url": format!("{}/{path}", self.base_url())}, "response": {"json": json}}));
        self.workspace.write(&file, json!(exchanges).to_string());
    }

    /// With permissions: Ava reads the house's items until she leaves, and Bob the others.
    fn mirroring() -> Self {
        let rig = Self::new();
        rig.workspace.write("faulty.wasm", faulty_with(r#""tags""#, r#""permissions": {}, "tags""#));
        rig.answer("before", "members", json!({"house": [AVA], "coast": [BOB]}));
        rig.answer("after", "members", json!({"house": [], "coast": [BOB], "garden": [BOB]}));
        rig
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
fn a_forgotten_page_or_exchange_fails() {
    let rig = Rig::new();
    rig.expect_fault("forgets-pages", "pages", r#"/v1/items has "next": "p2""#);
    rig.answer("before", "items?offset=2", json!({"items": [{"id": 9, "title": "Gate", "body": "It sticks."}]}));
    rig.expect_fault("", "unused", "it never asks for before: GET");
}

#[test]
fn a_403_or_404_that_is_taken_for_an_empty_list_fails() {
    let rig = Rig::new();
    for status in [403, 404] {
        let detail =
            format!("with a {status} at GET {}/items, reports a complete sync that lacks 1; 2; 3", rig.base_url());
        rig.expect_fault(&format!("takes-{status}-for-empty"), "failures", &detail);
    }
}

#[test]
fn an_id_that_changes_with_the_title_fails_with_or_without_a_rename_in_the_fixtures() {
    let rig = Rig::new();
    rig.expect_fault(
        "titles-in-ids",
        "stable-ids",
        "the id changes with the title: once renamed, keys is renamed keys",
    );
    let after = "fixtures/after/http.json";
    rig.workspace.write(after, rig.workspace.read(after).replace("Welcome", "Hello"));
    rig.expect_fault("titles-in-ids", "stable-ids", "the id changes with the title: once renamed, welcome is hello");
}

#[test]
fn deleting_an_item_that_a_change_pushed_past_a_page_fails() {
    Rig::new().expect_fault("trusts-its-pages", "mid-sync", "/v1/items?page=p2, deletes 3, which the source still has");
}

#[test]
fn missing_audiences_and_rights_that_widen_fail() {
    let rig = Rig::mirroring();
    rig.expect_fault("forgets-audiences", "audiences", "nobody may read 1; 2; 3");
    rig.expect_fault("opens-on-error", "audiences", "widens rights: bob@example.org is in the audience house");
    rig.expect_fault("keeps-former-members", "audiences", "from its cursor, ava@example.org is in the audience house");
    rig.answer("before", "restriction", json!("coast"));
    rig.expect_fault("drops-restrictions", "failures", r#"widens rights: 1 has the audiences ["house"]"#);

    let rig = Rig::mirroring();
    rig.answer("before", "restriction", json!("board"));
    rig.expect_fault("drops-restrictions", "audiences", "the audience board is named and never listed");
}

#[test]
fn what_a_scenario_expects_is_checked() {
    let rig = Rig::mirroring();
    let check = |expect: Value, check: &str, detail: &str| rig.expect(json!({"expect": expect}), check, detail);
    let before = json!({
        "documents": 3, "ids": ["3", "2", "1"], "contains": {"1": ["Roof", "due in April"]}, "scopes": {"2": ["open-space"]},
        "readers": {"Ava@example.org": ["1", "2"], "eve@example.org": []},
    });
    check(json!({"before": before, "after": {"readers": {AVA: [], BOB: ["3", "4"]}}}), "", "");
    for (expected, detail) in [
        (
            json!({"documents": 11, "ids": ["1", "2", "4"]}),
            "after: the store has 3 documents and not 11; after: the store lacks 2, and also has 3",
        ),
        (
            json!({"contains": {"1": ["April"], "2": []}}),
            r#"1 does not contain "April"; after: there is no document 2"#,
        ),
        (
            json!({"scopes": {"1": ["spaces/ENG"]}, "readers": {BOB: ["3"]}}),
            r#"["open-space"] and not ["spaces/ENG"]; after: what bob@example.org may read also has 4"#,
        ),
    ] {
        check(json!({"after": expected}), "expect", detail);
    }
}

#[test]
fn a_route_that_allow_lacks_is_told_once_with_the_entry_to_add() {
    let rig = Rig::new();
    let entry = r#"add "POST /v2/items/*/notes" to `allow`"#;
    rig.expect_fault("posts-for-each", "sandbox", entry);
    for (command, lines) in [("test", 6), ("run", 3)] {
        let output = rig.workspace.run(&["connector", command, "faulty.wasm"]);
        let printed = output.stdout + &output.stderr;
        assert_eq!((printed.matches(entry).count(), printed.lines().count()), (1, lines), "{printed}");
    }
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
