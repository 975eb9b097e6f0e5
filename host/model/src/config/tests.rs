use std::path::Path;

use serde_json::json;

use super::*;

fn parse_in(folder: &str, text: &str) -> Result<Config, ConfigError> {
    Config::parse(text, Paths { base: folder.into(), home: Some("/home/me".into()), config_file: None })
}

fn parse(text: &str) -> Result<Config, ConfigError> {
    parse_in("/etc/search", text)
}

#[test]
fn instances_inherit_from_their_skill() {
    let config = parse(
        r#"{"datasources": {
            "rss": true, "gone": false, "off": {"enabled": false}, // a comment
            "slack": {"tags": ["chat"], "connector": {"tokenEnv": "A", "channels": ["x"]}, "limits": {"memoryMb": 9},
                      "instances": {"work": {"connector": {"tokenFile": "t"}, "limits": {"retries": 1}},
                                    "home": {"tags": []}, "old": false,}},
        }}"#,
    )
    .unwrap();
    let [rss, work, home] = &config.instances[..] else { panic!("{:?}", config.instances) };
    assert_eq!([rss, work, home].map(|instance| instance.key.to_string()), ["rss/default", "slack/work", "slack/home"]);
    assert_eq!(json!(work.connector), json!({"channels": ["x"], "tokenFile": "t"}));
    assert_eq!((work.limits.memory_mb, work.limits.retries), (Some(9), Some(1)));
    assert_eq!((work.tags.clone(), home.tags.clone()), (Some(vec!["chat".into()]), Some(vec![])));
    assert_eq!(work.place_of("connector.channels[0]"), "datasources.slack.connector.channels[0]");
    assert_eq!(work.place_of("connector.tokenFile"), "datasources.slack.instances.work.connector.tokenFile");
    assert!(config.warnings.is_empty());
}

#[test]
fn the_workspace_is_where_cron_and_a_shell_both_find_it() {
    for (folder, text, workspace) in [
        ("/etc/search", "{}", "/etc/search"),
        ("/home/me/.autorag", "{}", "/home/me"),
        ("/etc/search", r#"{"workspacePath": "../data/./x"}"#, "/etc/data/x"),
        ("/etc/search", r#"{"workspacePath": "~/index"}"#, "/home/me/index"),
        ("/etc/search", r#"{"workspacePath": "~index"}"#, "/etc/search/~index"),
    ] {
        assert_eq!(parse_in(folder, text).unwrap().workspace, Path::new(workspace));
    }
}

#[test]
fn a_mistake_names_its_key() {
    for (text, expected) in [
        (r#"{"datasources": {"rss": {"tags": "news"}}}"#, "datasources.rss.tags: invalid type: string"),
        (r#"{"deniedScopes": ["/a"]}"#, "deniedScopes: `deniedScopes` counts only"),
        (r#"{"datasources": {"rss": {"deniedScopes": ["/a"]}}}"#, "datasources.rss.deniedScopes: `deniedScopes`"),
        (r#"{"datasourceAcess": {"deniedScopes": ["/a"]}}"#, "datasourceAcess: `deniedScopes` counts only"),
        (r#"{"datasources": {"rss": 1}}"#, "datasources.rss: invalid type: integer `1`, expected true, false or"),
        (r#"{"datasources": {"rss": []}}"#, "datasources.rss: expected an object"),
        (
            r#"{"datasources": {"a": {"connector": {"token": "s3"}}}}"#,
            "datasources.a.connector.token: a secret does not",
        ),
        (r#"{"datasources": {"a": {"instanceId": ""}}}"#, "datasources.a.instanceId: an instance needs a name"),
        (
            r#"{"datasourceAccess": {"denyScopes": []}}"#,
            "datasourceAccess.denyScopes: unknown key; did you mean `deniedScopes`?",
        ),
        (
            r#"{"datasourceAccess": {"allowedScopes": [""]}}"#,
            "datasourceAccess.allowedScopes[0]: a scope pattern is empty",
        ),
        (
            r#"{"datasourceAccess": {"deniedScopes": ["/a"], "deniedScopes": []}}"#,
            "datasourceAccess.deniedScopes: this key stands twice",
        ),
        (
            r#"{"profiles": {"bot": {"alowedTags": []}}}"#,
            "profiles.bot.alowedTags: unknown key; did you mean `allowedTags`?",
        ),
        ("{\n\"a\" 1}", "the config is not valid JSON"),
        ("[]", "expected an object"),
        (" ", "the config is empty"),
    ] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.starts_with(expected) && !message.contains("s3"), "{message}");
    }
}

#[test]
fn an_unknown_key_elsewhere_is_a_warning_with_the_nearest() {
    let config = parse(r#"{"workspacepath": "x", "datasources": {"rss": {"limts": {}}}}"#).unwrap();
    let messages: Vec<_> = config.warnings.iter().map(|warning| warning.message.as_str()).collect();
    assert_eq!(
        messages,
        [
            "workspacepath: unknown key; did you mean `workspacePath`?",
            "datasources.rss.limts: unknown key; did you mean `limits`?"
        ]
    );
}

#[test]
fn a_profile_inherits_denials_and_no_grant() {
    let text = r#"{"datasourceAccess": {"allowedTags": ["a"], "allowedScopes": ["/**"], "deniedScopes": ["/x"]},
                   "profiles": {"agent": {}}}"#;
    let config = parse(text).unwrap();
    let agent = config.filter(Some("agent")).unwrap();
    assert!(agent.allowed_tags.is_empty() && agent.allowed_scopes.iter().next().is_none());
    assert_eq!(agent.denied_scopes.iter().next().unwrap().as_str(), "/x");
    assert!(config.filter(Some("agnet")).unwrap_err().message.ends_with("did you mean `agent`?"));
}

#[test]
fn byte_order_marks_and_utf_16_are_read() {
    let utf16: Vec<u8> = "\u{FEFF}{\"é\": 1}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["\u{FEFF}{\"é\": 1}".as_bytes(), &utf16] {
        assert_eq!(json::decode(bytes).unwrap(), "{\"é\": 1}");
    }
    assert!(json::decode(b"{\"\xE9\": 1}").unwrap_err().message.contains("UTF-8"));
}

#[test]
fn a_bad_schedule_names_its_key_and_an_instance_has_its_own_rhythm() {
    let parse_skill = |skill: Value| parse(&json!({"datasources": {"rss": skill}}).to_string());
    for (skill, expected) in [
        (json!({"schedule": "hourly", "instances": {"a": true}}), "schedule: "),
        (json!({"schedule": "@daily", "instances": {"a": {"schedule": "0 24 * * *"}}}), "instances.a.schedule: "),
        (json!({"timezone": "Asia/Seol"}), "timezone: unknown time zone; did you mean `Asia/Seoul`?"),
        (json!({"timezone": "new york"}), "timezone: unknown time zone; did you mean `America/New_York`?"),
        (json!({"timezone": "../../etc/hosts"}), "timezone: unknown time zone"),
        (json!({"schedule": "@daily", "pollingIntervalMs": 5000}), "pollingIntervalMs: give this or `schedule`"),
        (json!({"pollingIntervalMs": 15}), "pollingIntervalMs: it counts milliseconds"),
    ] {
        let error = parse_skill(skill).unwrap_err().to_string();
        assert!(error.starts_with(&format!("datasources.rss.{expected}")), "{error}");
    }
    let config = parse_skill(json!({"schedule": "@daily", "instances": {"a": {"pollingIntervalMs": 5000}}})).unwrap();
    assert_eq!(config.instances[0].timing.cadence, Some(crate::schedule::Cadence::Interval(5000)));
}
