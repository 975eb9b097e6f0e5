//! `service install`, in a scratch home. No service manager is asked to start anything.

use std::{os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use super::Background;
use crate::support::{Answer, Server, Workspace, codes};

const UNIT: &str = ".config/systemd/user/autorag-host.service";

/// Each character that one of the two formats has to escape.
const AWKWARD: &str = "my \"R&D\" <100%h> $HOME \\ 노트's/config.json";

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_unit_that_differs_is_replaced_only_by_force() {
    let workspace = Workspace::empty();
    let install = |flags: &[&str]| workspace.run(&[&["service", "install", "--manager", "systemd"], flags].concat());
    assert!(install(&[]).expect_code(2).stderr.contains("autorag-host add"));
    workspace.write("config.json", "{}");
    let printed = install(&["--print"]).expect_code(0).stdout;
    assert!(!workspace.path(".config").exists() && !workspace.path(".autorag").exists());
    for _ in 0..2 {
        assert!(install(&[]).expect_code(0).stdout.contains("systemctl --user enable autorag-host"));
    }
    assert!(install(&["--watch"]).expect_code(2).stderr.contains("--force"));
    install(&["--name", "../other"]).expect_code(2);
    assert_eq!(workspace.read(UNIT), printed);
    install(&["--watch", "--force"]).expect_code(0);
    assert!(workspace.read(UNIT).contains("config.json\" \"watch\"\n"));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn systemd_reads_the_unit_as_it_was_meant() {
    let workspace = Workspace::empty();
    workspace.write(AWKWARD, "{}");
    workspace.json(&["--config", AWKWARD, "service", "install", "--manager", "systemd", "--listen", "[::1]:7700"]);
    let verify = |level: &str| {
        let mut analyze = Command::new("systemd-analyze");
        analyze.env_clear().env("HOME", workspace.path("")).env("XDG_RUNTIME_DIR", workspace.path(""));
        analyze.env("SYSTEMD_LOG_LEVEL", level).args(["--user", "--man=no", "verify"]).arg(workspace.path(UNIT));
        analyze.output().unwrap()
    };
    let verdict = verify("info");
    assert!(
        verdict.status.success() && !String::from_utf8_lossy(&verdict.stderr).contains("autorag-host"),
        "{verdict:?}"
    );

    // At this level it prints the unit as it has understood it, with the command quoted for a shell.
    let understood = String::from_utf8(verify("debug").stdout).unwrap();
    let config = workspace.path(AWKWARD);
    let quoted = config.to_str().unwrap().replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$");
    assert!(understood.contains(&format!("--config \"{quoted}\" serve --listen \"[::1]:7700\"")), "{understood}");
    let secrets = config.with_file_name(".autorag/secrets");
    assert!(understood.contains(&format!("Environment: AUTORAG_SECRETS={}\n", secrets.display())), "{understood}");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn what_the_launchd_unit_starts_gets_its_secret_from_a_file() {
    const SECRET: &str = "ghp_0123456789abcdef";
    let server = Server::start(|_| Answer::new(404, "{}"));
    let github = json!({"connector": {"repos": ["acme/site"], "baseUrl": server.url(""), "tokenEnv": "WORK_TOKEN"}});
    let access = json!({"allowedTags": ["github"], "allowedScopes": ["/**"]});
    let config = json!({"datasources": {"github": github}, "datasourceAccess": access, "profiles": {"agent": {"tokenEnv": "AGENT_TOKEN"}}});
    let mut workspace = Workspace::empty();
    workspace.set_env("AGENT_TOKEN", "fedcba9876543210fedcba9876543210");
    workspace.set_env("WORK_TOKEN", SECRET).write(AWKWARD, config.to_string());
    let install = ["--config", AWKWARD, "service", "install", "--manager", "launchd", "--watch"];
    let secret_file = workspace.path(AWKWARD).with_file_name(".autorag/secrets/WORK_TOKEN");

    let warned = workspace.json(&install);
    assert!(warned["diagnostics"].to_string().contains("will not have $WORK_TOKEN"));
    assert!(!secret_file.exists());
    let saved = workspace.json(&[&install[..], &["--save-secrets"]].concat());
    assert_eq!((&saved["savedSecrets"], codes(&saved)), (&json!(["AGENT_TOKEN", "WORK_TOKEN"]), vec![]));
    assert_eq!(secret_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let read = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
    let plist = stdout_of(Command::new("python3").args(["-c", read, saved["file"].as_str().unwrap()]));
    assert!(!plist.contains(SECRET) && !saved.to_string().contains(SECRET));
    let plist: Value = plist.parse().unwrap();
    let words: Vec<String> = serde_json::from_value(plist["ProgramArguments"].clone()).unwrap();
    let mut service = Command::new(&words[0]);
    service.args(&words[1..]).env_clear().env("HOME", workspace.path(""));
    for (name, value) in plist["EnvironmentVariables"].as_object().unwrap() {
        service.env(name, value.as_str().unwrap());
    }
    let bearer = format!("Bearer {SECRET}");
    Background::spawn(&workspace, &mut service, "service")
        .until(|| server.take_requests().iter().any(|request| request.header("authorization") == Some(&bearer)));
}
