//! Completions and man pages, which need no config.

use crate::support::Workspace;

#[test]
fn each_shell_gets_the_commands_and_their_flags() {
    let workspace = Workspace::empty();
    workspace.write("config.json", "not JSON");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = workspace.run(&["completions", shell]).expect_code(0).stdout;
        assert!(["autorag-host", "refresh", "top-k"].iter().all(|word| script.contains(word)), "{shell}");
    }
    assert!(workspace.run(&["completions", "csh"]).expect_code(2).stderr.contains("zsh"));
}

#[cfg(unix)]
#[test]
fn bash_completes_a_command_and_a_flag() {
    let workspace = Workspace::empty();
    workspace.write("completions", workspace.run(&["completions", "bash"]).expect_code(0).stdout);
    let press_tab = r#"source "$0"; COMP_WORDS=(autorag-host "$@"); COMP_CWORD=$#
        complete=$(complete -p autorag-host | sed 's/.*-F //; s/ .*//')
        "$complete" autorag-host "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [("refr", "refresh\n"), ("search --top", "--top-k\n"), ("connector ne", "new\n")] {
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", press_tab]).arg(workspace.path("completions")).args(typed.split(' '));
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap(), offered, "{typed}");
    }
}

#[test]
fn each_command_has_a_man_page() {
    let workspace = Workspace::empty();
    workspace.run(&["man", "share/man1"]).expect_code(0);
    assert!(workspace.read("share/man1/autorag-host.1").contains(r"autorag\-host\-search(1)"));
    assert!(workspace.read("share/man1/autorag-host-search.1").contains(r"\-\-top\-k"));
    assert!(workspace.read("share/man1/autorag-host-connector-new.1").contains(r"\-\-template"));
    assert!(workspace.run(&["man", "share/man1/autorag-host.1"]).expect_code(1).stderr.contains("cannot write"));
}
