use serde_json::json;

use super::*;
use crate::testing::{Folder, merged, reason};

fn grant(folder: &Folder, need: Value, connector: Value, environment: &[(&str, &str)]) -> CommandGrant {
    let need = merged(json!({"install": "install it"}), need);
    let (manifest, instance, surroundings) = folder.parts(json!({"commands": {"sh": need}}), connector);
    let environment = [&[("PATH", "/usr/bin:/bin")], environment].concat();
    let environment: Vec<_> = environment.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    CommandGrant::resolve(&manifest, &instance, &environment, 1 << 20, &surroundings.paths, None)
}

/// The arguments joined by `|`, or the reason for which there are none.
fn fill(template: Value, connector: Value, slots: &[(&str, &str)]) -> String {
    let slots: Vec<_> = slots.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let grant = grant(&Folder::with(&[]), json!({"templates": {"t": template}}), connector, &[]);
    grant.admit("sh", "t", &slots).map_or_else(|error| error.reason.unwrap(), |launch| launch.arguments.join("|"))
}

#[test]
fn a_template_takes_the_config_and_leaves_out_what_is_absent() {
    let template = json!([
        {"flag": "--data-dir", "config": "dataDir"}, "sync", {"flag": "--source", "config": "source", "default": "macos"},
        {"config": "fixture", "optional": true}, {"flag": "--full", "when": {"config": "full", "in": [true]}},
        {"flag": "-x", "config": "exclude[]"}, {"flag": "--page", "slot": "page", "optional": true},
    ]);
    assert_eq!(fill(template.clone(), json!({}), &[]), "sync|--source|macos");
    let all = json!({"dataDir": "d", "source": "fixture", "fixture": "f", "full": true, "exclude": ["a", 2]});
    assert_eq!(fill(template, all, &[("page", "3")]), "--data-dir|d|sync|--source|fixture|f|--full|-x|a|-x|2|--page|3");
}

#[test]
fn a_value_never_becomes_a_flag() {
    for (template, expected) in [
        (json!([{"slot": "v"}]), "not-granted"),
        (json!([{"slot": "v"}, "--"]), "not-granted"),
        (json!([{"flag": "-f", "slot": "v"}]), "not-granted"),
        (json!(["--", {"slot": "v"}]), "--|--config=x"),
        (json!([{"flag": "--folder", "slot": "v"}]), "--folder=--config=x"),
        (json!([{"config": "remote", "slot": "v"}]), "r:--config=x"),
        (json!([{"config": "dashed", "slot": "v"}]), "missing-setting"),
        (json!([{"config": "absent", "slot": "v", "optional": true}]), "missing-setting"),
    ] {
        let connector = json!({"remote": "r:", "dashed": "-r"});
        assert_eq!(fill(template.clone(), connector, &[("v", "--config=x")]), expected, "{template}");
    }
}

#[test]
fn a_path_stays_below_its_base() {
    let below = |base, path| fill(json!([{"config": "base", "slot": "p"}]), json!({"base": base}), &[("p", path)]);
    assert_eq!(below("drive:", "a/b..c"), "drive:a/b..c");
    assert_eq!(below("drive:Work/", "a"), "drive:Work/a");
    assert_eq!(below("drive:Work", ""), "drive:Work");
    assert_eq!(below("notes", "other:file"), "notes/other:file");
    assert_eq!(below(":", "local:/etc"), ":/local:/etc");
    for path in ["..", "../a", "a/../../b", "a\\..\\..", "/etc/hosts", "\\etc", "a\0"] {
        assert_eq!(below("drive:", path), "not-granted", "{path:?}");
    }
    assert_eq!(below("", ":local:/etc"), "missing-setting");
}

#[test]
fn only_what_the_manifest_declares_is_admitted() {
    assert_eq!(fill(json!(["a"]), json!({}), &[("extra", "x")]), "not-granted");
    assert_eq!(fill(json!([{"slot": "id"}]), json!({}), &[]), "not-granted");
    let need = json!({"templates": {"t": []}, "when": {"config": "backend", "in": ["sh"]}});
    let on = grant(&Folder::with(&[]), need.clone(), json!({"backend": "sh"}), &[]);
    assert!(on.admit("sh", "t", &[]).is_ok());
    assert_eq!([reason(on.admit("sh", "u", &[])), reason(on.admit("rm", "t", &[]))], ["not-granted"; 2]);
    assert_eq!(reason(grant(&Folder::with(&[]), need, json!({}), &[]).admit("sh", "t", &[])), "not-granted");
}

#[test]
fn a_forbidden_variable_keeps_the_program_from_starting() {
    let rules = json!([{"name": "BASE_URL"}, {"name": "TOOL_EMBEDDER", "startsWith": ["http://", "https://"]}]);
    let need = json!({"templates": {"t": []}, "forbiddenEnv": rules});
    let admit = |connector, environment: &[_]| {
        grant(&Folder::with(&[]), need.clone(), connector, environment).admit("sh", "t", &[])
    };
    assert!(admit(json!({}), &[("TOOL_EMBEDDER", "local"), ("BASE_URL_2", "x")]).is_ok());
    for variable in [("base_url", ""), ("Tool_Embedder", " HTTPS://embed.test")] {
        assert_eq!(reason(admit(json!({}), &[variable])), "embedding-egress");
        assert_eq!(reason(admit(json!({"env": {variable.0: variable.1}}), &[])), "embedding-egress");
    }
}

#[test]
fn the_hints_say_how_to_install_and_what_to_unset() {
    let need = json!({"install": "get tool", "templates": {}, "forbiddenEnv": [{"name": "BASE_URL"}]});
    let (manifest, ..) = Folder::with(&[]).parts(json!({"commands": {"tool": need}}), json!({}));
    assert_eq!(manifest.hint("missing-program").unwrap(), "get tool");
    assert!(manifest.hint("embedding-egress").unwrap().contains("BASE_URL"));
}

#[cfg(unix)]
mod processes {
    use std::{fs, process::Command, sync::atomic::Ordering, thread};

    use super::*;

    fn run(folder: &Folder, script: &str, connector: Value, cancelled: &AtomicBool) -> Result<Output, SourceError> {
        let need = json!({"env": ["TOOL_*"], "templates": {"t": ["-c", script, "sh", {"slot": "name"}]}});
        let grant = grant(folder, need, connector, &[("TOOL_A", "a"), ("SLACK_TOKEN", "secret"), ("TOOLS", "s")]);
        grant.run(
            &grant.admit("sh", "t", &[("name".into(), "; rm $(x) *".into())])?,
            &Reservation::unlimited(),
            cancelled,
        )
    }

    /// Waits until the process whose id the script wrote is gone.
    fn assert_killed(folder: &Folder) {
        let id = fs::read_to_string(folder.0.path().join("pid")).unwrap();
        let is_gone = || {
            thread::sleep(Duration::from_millis(10));
            let state = Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
            matches!(state.trim_ascii(), [] | [b'Z', ..])
        };
        assert!((0..500).any(|_| is_gone()));
    }

    #[test]
    fn a_program_gets_its_arguments_no_input_and_few_variables() {
        let script = r#"cat - here; echo "$1|$TOOL_A|$MORE|$SLACK_TOKEN$TOOLS"; echo why >&2; exit 3"#;
        let output = run(&Folder::with(&[("here", ">")]), script, json!({"env": {"MORE": "m"}}), &false.into());
        assert_eq!(
            output,
            Ok(Output { status: Some(3), stdout: b">; rm $(x) *|a|m|\n".into(), stderr: "why\n".into() })
        );
    }

    #[test]
    fn nothing_in_the_group_outlives_the_run() {
        for (rest, timeout, expected) in [
            ("wait", 1500, Err("timeout")),
            ("exec >&- 2>&-; wait", 1500, Err("timeout")),
            ("yes", 60_000, Err("too-large")),
            ("head -c 1048577 /dev/zero; wait", 60_000, Err("too-large")),
            ("true", 60_000, Ok(Some(0))),
            ("kill -9 $$", 60_000, Ok(None)),
        ] {
            let (folder, script) = (Folder::with(&[]), format!("sleep 600 >/dev/null & echo $! > pid; {rest}"));
            let outcome = run(&folder, &script, json!({"timeoutMs": timeout}), &false.into());
            let outcome = outcome.map(|output| output.status).map_err(|error| error.reason.unwrap());
            assert_eq!(outcome, expected.map_err(String::from), "{rest}");
            assert_killed(&folder);
        }
    }

    #[test]
    fn a_cancelled_program_is_killed() {
        let (folder, cancelled) = (Folder::with(&[]), AtomicBool::new(false));
        thread::scope(|scope| {
            let script = "sleep 600 & echo $! > new; mv new pid; wait";
            let running = scope.spawn(|| run(&folder, script, json!({"timeoutMs": 600_000}), &cancelled));
            while !folder.0.path().join("pid").exists() && !running.is_finished() {
                thread::sleep(Duration::from_millis(5));
            }
            cancelled.store(true, Ordering::Relaxed);
        });
        assert_killed(&folder);
    }

    #[test]
    fn a_cancelled_program_does_not_wait_for_its_turn() {
        let folder = Folder::with(&[]);
        let grant = grant(&folder, json!({"templates": {"t": ["-c", "touch ran"]}}), json!({}), &[]);
        *grant.running.lock() = MAX_RUNNING;
        assert!(grant.run(&grant.admit("sh", "t", &[]).unwrap(), &Reservation::unlimited(), &true.into()).is_err());
        assert!(!folder.0.path().join("ran").exists());
    }

    #[test]
    fn a_flood_on_stderr_leaves_its_end() {
        let script = "yes | head -c 3000000 >&2; echo cause >&2";
        let stderr = run(&Folder::with(&[]), script, json!({}), &false.into()).unwrap().stderr;
        assert!(stderr.len() == 64 << 10 && stderr.ends_with("y\ncause\n"));
    }

    #[test]
    fn the_config_may_say_where_the_program_lies() {
        let folder = Folder::with(&[("plain", "")]);
        std::os::unix::fs::symlink("/bin/sh", folder.0.path().join("tool")).unwrap();
        let at = |path| run(&folder, "echo hi", json!({"binaryPath": path}), &false.into());
        assert_eq!(at("./tool").unwrap().stdout, b"hi\n");
        assert_eq!(["tool", "./absent"].map(|path| reason(at(path))), ["missing-program"; 2]);
        assert_eq!(reason(at("./plain")), "program-failed");
    }
}
