//! Follows the tutorials in an empty folder: it runs `sh` blocks, expects `text` and applies `diff` blocks.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{Daemon, Workspace, free_port, passes, repository};

#[test]
fn the_recipe_tutorial_works_step_by_step_without_rust() {
    let mut workspace = Workspace::empty();
    let python = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output().unwrap().stdout;
    let script = format!("#!/bin/sh\nexec '{}' \"$@\"", String::from_utf8(python).unwrap().trim());
    workspace.write("bin/python3", script);
    passes(Command::new("chmod").arg("+x").arg(workspace.path("bin/python3")));
    let path = env::join_paths([binaries(), workspace.path("bin")]).unwrap();
    workspace.set_env("PATH", path);
    follow("docs/guide/tutorial.md", workspace);
}

#[test]
fn the_rust_tutorial_works_step_by_step() {
    follow("docs/guide/tutorial-rust.md", with_rustup());
}

fn follow(page: &str, mut workspace: Workspace) {
    let (mut folder, mut printed, mut commands) = (workspace.path(""), String::new(), 0);
    let (port, mut servers) = (free_port(), Vec::new());
    let page = fs::read_to_string(repository(page)).unwrap().replace("8000", &port.to_string());
    for (language, block) in page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match language {
            "sh" => {
                printed.clear();
                for line in block.lines() {
                    if let Some(name) = line.strip_prefix("cd ") {
                        folder.push(name);
                    } else if let Some((name, value)) = line.strip_prefix("export ").and_then(|it| it.split_once('=')) {
                        workspace.set_env(name, value);
                    } else if let Some(server) = line.strip_suffix(" &") {
                        servers.push(Daemon::start(&mut shell(&workspace, &folder, &format!("exec {server}")), port));
                    } else {
                        printed += &run(&workspace, &folder, line);
                    }
                    commands += 1;
                }
            }
            "text" => block.lines().for_each(|line| assert!(printed.contains(line), "{line}\nis not in\n{printed}")),
            "diff" => apply(&folder, block),
            other => panic!("a block of {other}"),
        }
    }
    assert!(commands > 10);
}

fn binaries() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_autorag-host")).parent().unwrap().to_owned()
}

fn with_rustup() -> Workspace {
    let mut workspace = Workspace::empty();
    let path = env::var_os("PATH").unwrap();
    workspace.set_env("PATH", env::join_paths([binaries()].into_iter().chain(env::split_paths(&path))).unwrap());
    for (variable, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        workspace.set_env(variable, env::var_os(variable).unwrap_or(env::home_dir().unwrap().join(default).into()));
    }
    // Only to save time: the crates are downloaded already, and the build is kept and not optimised.
    workspace
        .set_env("CARGO_NET_OFFLINE", "true")
        .set_env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("tutorial"));
    workspace.set_env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").set_env("CARGO_PROFILE_RELEASE_LTO", "off");
    workspace
}

fn shell(workspace: &Workspace, folder: &Path, line: &str) -> Command {
    let (binary, mut shell) = (workspace.command(), Command::new("/bin/sh"));
    let environment = binary.get_envs().map(|(name, value)| (name, value.unwrap()));
    shell.args(["-c", line]).current_dir(folder).env_clear().envs(environment);
    shell
}

fn run(workspace: &Workspace, folder: &Path, line: &str) -> String {
    let output = shell(workspace, folder, line).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(line.ends_with("# fails").into()), "{line}\n{printed}");
    printed
}

fn apply(folder: &Path, diff: &str) {
    let (header, lines) = diff.split_once('\n').unwrap();
    let file = folder.join(header.strip_prefix("--- ").unwrap());
    let [old, new] = ['-', '+']
        .map(|sign| lines.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)).collect::<String>());
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.contains(&old), "{old}\nis not in\n{text}");
    fs::write(file, text.replace(&old, &new)).unwrap();
}

#[test]
fn new_writes_either_template_under_the_given_name_and_overwrites_nothing() {
    let workspace = Workspace::empty();
    workspace.run(&["connector", "new", "help-desk", "--template", "http"]).expect_code(0);
    let manifest = workspace.read("help-desk/manifest.json");
    assert!(manifest.contains(r#""name": "help-desk""#) && manifest.contains("HELP_DESK_TOKEN"), "{manifest}");
    assert!(!workspace.read("help-desk/Cargo.toml").contains("workspace = true"));
    assert!(workspace.path("help-desk/fixtures/after/http.json").is_file());

    for (name, message) in [("help-desk", "exists"), ("../up", "cannot be a skill's name"), ("rss", "a built-in")] {
        let refused = workspace.run(&["connector", "new", name]).expect_code(2);
        assert!(refused.stderr.contains(message), "{refused:?}");
    }
    assert_eq!(workspace.read("help-desk/manifest.json"), manifest);
    assert!(workspace.run(&["connector", "build"]).expect_code(2).stderr.contains("no Cargo.toml or recipe.yaml here"));
}
