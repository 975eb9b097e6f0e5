//! A change to a grant opens what was asked for, and nothing else.

use serde_json::json;

use super::*;

/// Both vaults and two mailboxes, all seen by the operator, and this grant for the agent.
fn with_agent(grant: Value) -> Workspace {
    let workspace = home();
    workspace.write("other.mbox", MAIL.replace("Quote", "Bill").replace("tiles", "slates"));
    let vaults = json!({"a": {"connector": {"vaultPath": "Notes"}}, "b": {"connector": {"vaultPath": "Second Brain"}}});
    let mail = json!({"a": {"connector": {"paths": ["inbox.mbox"]}}, "b": {"connector": {"paths": ["other.mbox"]}}});
    workspace.set_datasources(json!({"obsidian": {"instances": vaults}, "mail-export": {"instances": mail}}));
    workspace.edit_config(|config| config["profiles"] = json!({"agent": grant}));
    workspace.refresh();
    workspace
}

#[test]
fn tags_and_scopes_change_together() {
    let workspace = with_agent(json!({}));
    for (change, target, expected) in [
        ("grant", "/obsidian/a/folders/Work", "Plan"),
        ("grant", "Second Brain/Home", "List Plan"),
        ("grant", "mail-export", "Bill List Plan Quote"),
        ("revoke", "mail-export/a", "Bill List Plan"),
        ("grant", "obsidian/a", "Bill Diary List Plan"),
        ("deny", "/**/Private", "Bill List Plan"),
        ("revoke", "/**/Private/", "Bill Diary List Plan"),
        ("revoke", "obsidian", "Bill"),
        ("revoke", "/mail-export/b/**", ""),
    ] {
        let preview = workspace.json(&["access", change, target, "--for", "agent", "--dry-run"]);
        assert_eq!(workspace.json(&["access", change, target, "--for", "agent"]), preview);
        assert_eq!(seen(&workspace, "agent"), expected, "{change} {target}");
        assert_eq!(preview["documents"], expected.split_whitespace().count());
    }
    assert_eq!(
        config(&workspace)["profiles"]["agent"],
        json!({"allowedTags": [], "allowedScopes": [], "deniedScopes": []})
    );
}

#[test]
fn a_wide_pattern_opens_nothing_more_through_a_new_tag_or_a_new_source() {
    let workspace = with_agent(json!({"allowedTags": ["notes"], "allowedScopes": ["/**/Work", "/mail-export"]}));
    assert_eq!(seen(&workspace, "agent"), "Idea Plan");
    workspace.json(&["access", "grant", "mail-export/b", "--for", "agent"]);
    assert_eq!(seen(&workspace, "agent"), "Bill Idea Plan");
    workspace.json(&["access", "revoke", "obsidian/b", "--for", "agent"]);
    assert_eq!(seen(&workspace, "agent"), "Bill Plan");

    workspace.edit_config(|config| {
        config["profiles"]["agent"] = json!({"allowedTags": ["email"], "allowedScopes": ["/**"]})
    });
    workspace.write("private.mbox", MAIL.replace("Quote", "Secret").replace("tiles", "lead"));
    workspace.json(&["add", "private.mbox"]);
    workspace.refresh();
    assert_eq!(seen(&workspace, "agent"), "Bill Quote");
}

#[test]
fn an_agent_that_had_the_operators_grant_does_not_get_a_new_mailbox() {
    let workspace = home();
    let access = json!({"allowedTags": ["obsidian", "email"], "allowedScopes": ["/**"]});
    workspace.write("papers/Deed.txt", "roof");
    let vault = json!({"obsidian": {"connector": {"vaultPath": "Notes"}}});
    workspace.set_config(&json!({"searchPaths": ["papers"], "datasources": vault, "datasourceAccess": access}));
    workspace.json(&["add", "inbox.mbox"]);
    workspace.refresh();
    assert_eq!([seen(&workspace, ""), seen(&workspace, "agent")], ["Deed.txt Diary Plan Quote", "Deed.txt Diary Plan"]);
}

#[test]
fn a_change_that_would_not_do_what_it_says_is_refused() {
    let workspace = with_agent(
        json!({"allowedTags": ["notes"], "allowedScopes": ["/obsidian/a"], "deniedScopes": ["/obsidian/b"]}),
    );
    for (line, words) in [
        ("grant /obsidian/b/folders/Work --for agent", "outranks every grant"),
        ("revoke /obsidian/a/folders/Work --for agent", "use `access deny`"),
        ("revoke mail-export --for agent", "neither granted nor denied"),
        ("deny /obsidain/a --for agent", "lies in no configured datasource"),
        ("deny obsidian --for tema", "no such profile"),
        ("grant obsidian --profile agent", "name a profile with --for"),
    ] {
        refused(&workspace, &format!("access {line}").split(' ').collect::<Vec<_>>(), 2, words);
    }
    let misspelt = workspace.json(&["access", "deny", "/obsidian/a/folders/Privat", "--for", "agent"]);
    assert_eq!(crate::support::codes(&misspelt), ["access-pattern-unmatched"]);
}
