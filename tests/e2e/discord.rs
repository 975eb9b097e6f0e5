//! The discord connector in the real binary. No emulator of Discord exists, so Prism holds our fake to Discord's spec.

#[path = "../../connectors/discord/src/tests/fake.rs"]
#[allow(dead_code, reason = "the connector's own tests use the rest")]
mod fake;

use std::{
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};

use self::fake::{Access, DAY, Fake, GUILD, ROLE, refusal, user};
use crate::support::{Answer, Daemon, Server, Workspace, codes, corpus, counts, free_port, tool};

const TOKEN: &str = "MTIz.discord-test.token-7f3a";

struct Guild {
    fake: Arc<Mutex<Fake>>,
    server: Server,
    general: u64,
    notices: u64,
}

impl Guild {
    /// Two channels with a message each.
    fn start() -> Self {
        let mut fake = Fake::default();
        let (general, notices) = (fake.channel("general", 0), fake.channel("공지", 5));
        fake.say(general, "the lighthouse is painted");
        fake.say(notices, "내일 회의가 있습니다");
        let fake = Arc::new(Mutex::new(fake));
        let served = Arc::clone(&fake);
        let server = Server::start(move |request| {
            let (status, body) = match (request.header("authorization"), request.header("user-agent")) {
                (token, _) if token != Some(&format!("Bot {TOKEN}")) => refusal(401, 0),
                (_, Some(agent)) if agent.starts_with("DiscordBot (") => {
                    served.lock().unwrap().answer(request.target.trim_start_matches("/api/v10"))
                }
                _ => refusal(403, 40333),
            };
            Answer { status, ..Answer::json(&body) }
        });
        Self { fake, server, general, notices }
    }

    fn fake(&self) -> MutexGuard<'_, Fake> {
        self.fake.lock().unwrap()
    }

    fn workspace(&self) -> Workspace {
        workspace(&self.server.url("/api/v10"))
    }
}

fn workspace(base_url: &str) -> Workspace {
    let connector = json!({"guildId": GUILD.to_string(), "baseUrl": base_url});
    let limits = json!({"retries": 0, "requestsPerSecond": 1000});
    let mut workspace = Workspace::with(json!({"discord": {"connector": connector, "limits": limits}}));
    workspace.set_env("DISCORD_BOT_TOKEN", TOKEN);
    workspace
}

fn grant(workspace: &Workspace, allowed: &str, denied: &[&str]) {
    let scope = |path: &&str| format!("/discord/default/{path}");
    workspace.edit_config(|config| {
        config["datasourceAccess"]["allowedScopes"] = json!([scope(&allowed)]);
        config["datasourceAccess"]["deniedScopes"] = denied.iter().map(scope).collect();
    });
}

#[track_caller]
fn complete(workspace: &Workspace) -> [u64; 4] {
    let receipt = workspace.refresh();
    assert_eq!(receipt["complete"], true, "{receipt:#}");
    counts(&receipt)
}

#[test]
fn a_server_is_synced_and_followed() {
    let guild = Guild::start();
    let workspace = guild.workspace();
    assert_eq!(complete(&workspace), [2, 0, 0, 0]);
    guild.server.take_requests();
    assert_eq!(complete(&workspace), [0, 0, 0, 2]);
    assert_eq!(guild.server.take_requests().len(), 4 + 3 + 2);

    guild.fake().clock += DAY;
    let message = guild.fake().say(guild.general, "the ferry leaves at six");
    let thread = guild.fake().thread(guild.general, "Timetable", 11);
    guild.fake().say(thread, "in winter too");
    assert_eq!(complete(&workspace), [2, 0, 0, 2]);
    guild.fake().edit(guild.general, message, "the barge leaves at six");
    guild.fake().channels.remove(&thread);
    assert_eq!(complete(&workspace), [0, 1, 1, 2]);
    assert_eq!(workspace.titles("ferry barge winter"), ["#general: the barge leaves at six"]);
    guild.fake().delete(guild.general, message);
    guild.fake().channels.remove(&guild.notices);
    assert_eq!(complete(&workspace), [0, 0, 2, 1]);

    let output = workspace.run(&["refresh", "--force", "--verbose"]).expect_code(0);
    assert!(!format!("{output:?}").contains(TOKEN));
    workspace.assert_nowhere(TOKEN);
}

#[test]
fn health_says_what_to_fix() {
    let guild = Guild::start();
    let mut workspace = guild.workspace();
    let advice = |workspace: &Workspace| workspace.run(&["health", "--json"]).expect_code(1).stdout;
    workspace.run(&["health"]).expect_code(0);
    guild.fake().lacks_intent = true;
    assert!(advice(&workspace).contains("Message Content Intent"));
    assert!(advice(workspace.set_env("DISCORD_BOT_TOKEN", "revoked")).contains("datasource-auth-error"));
    assert!(advice(workspace.unset_env("DISCORD_BOT_TOKEN")).contains("DISCORD_BOT_TOKEN"));
}

#[test]
fn lost_access_is_reported_and_deletes_nothing() {
    let guild = Guild::start();
    let workspace = guild.workspace();
    complete(&workspace);
    for access in [Access::NoHistory, Access::Denied, Access::Hidden] {
        guild.fake().get(guild.general).access = access;
        let receipt = workspace.json(&["refresh", "--force"])["datasources"][0].take();
        assert_eq!((&receipt["complete"], &receipt["documents"]), (&json!(false), &json!(2)), "{receipt:#}");
    }
    guild.fake().lacks_intent = true;
    assert_eq!(codes(&workspace.failing_refresh()), ["datasource-permission-denied"]);
    assert_eq!(workspace.search("lighthouse").len(), 1);
}

#[test]
fn scopes_decide_who_finds_what() {
    let guild = Guild::start();
    let ticket = guild.fake().thread(guild.general, "Ticket", 12);
    guild.fake().say(ticket, "a private matter");
    let workspace = guild.workspace();
    complete(&workspace);
    let seen = |allowed: &str, denied: &[&str]| {
        grant(&workspace, allowed, denied);
        workspace.titles("lighthouse 회의 private")
    };
    assert_eq!(seen("channels/공지", &[]), ["#공지: 내일 회의가 있습니다"]);
    assert_eq!(seen("channels/general", &[]), ["#general: the lighthouse is painted"]);
    assert_eq!(seen("private-threads", &[]), ["#general: Ticket"]);

    guild.fake().get(guild.general).name = "lobby".into();
    complete(&workspace);
    assert_eq!(seen("**", &["channels/general"]), ["#공지: 내일 회의가 있습니다"]);
    assert_eq!(seen("channels/general", &[]), [""; 0]);
    assert_eq!(seen("channels/lobby", &[]), seen(&format!("channels/{}", guild.general), &[]));
    assert_eq!(seen("channels/lobby", &[]).len(), 1);
}

#[test]
fn init_finds_an_export_and_a_shorter_one_loses_nothing() {
    let export = |id: u8, text: &str| {
        let message = json!({"id": id.to_string(), "timestamp": "2026-03-02T10:00:00+09:00", "content": text, "author": {"name": "ana"}});
        let channel = json!({"id": "10", "type": "GuildTextChat", "name": "general"});
        format!("{:#}", json!({"guild": {"id": "900"}, "channel": channel, "messages": [message]}))
    };
    let file = "exports/Server - Text - general [10].json";
    for argument in ["exports", file] {
        let workspace = Workspace::empty();
        workspace.write(file, export(1, "lighthouse"));
        workspace.run(&["init", argument]).expect_code(0);
        complete(&workspace);
        workspace.write(file, export(2, "ferry"));
        assert_eq!(complete(&workspace), [0, 1, 0, 0]);
        workspace.json(&["refresh", "--force"]);
        assert_eq!(workspace.search("lighthouse")[0]["content"], "ana: lighthouse\n\nana: ferry");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn the_corpus_exports_are_searchable() {
    let workspace = Workspace::with(json!({"discord": {"connector": {"exportPath": corpus("chat/discord")}}}));
    assert_eq!(complete(&workspace), [6, 0, 0, 0]);
    assert_eq!(complete(&workspace), [0, 0, 0, 6]);
    assert_eq!(workspace.titles("from:theplant nickname"), ["a group chat: Should honor nickname over name"]);
}

/// Posts one message of each shape that the connector reads.
fn post_every_shape(fake: &mut Fake, channel: u64) {
    let embed = json!({"type": "rich", "title": "embedded", "image": {}, "fields": [{"name": "k", "value": "v", "inline": false}]});
    let file = json!({"id": "5", "filename": "attached.pdf", "size": 1, "url": "https://cdn.test/a", "proxy_url": "https://cdn.test/a"});
    let text = json!({"type": 10, "id": 2, "content": "contained"});
    let container = json!({"type": 17, "id": 1, "accent_color": null, "spoiler": false, "components": [text]});
    let poll = json!({
        "question": {"text": "polled"}, "answers": [{"answer_id": 1, "poll_media": {"text": "yes"}}], "layout_type": 1,
        "expiry": "2026-04-01T00:00:00Z", "allow_multiselect": false, "results": {"answer_counts": [], "is_finalized": false},
    });
    let original = fake.say(channel, "original");
    let forwarded = fake::merged(fake.get(channel).messages[&original].clone(), json!({"content": "relayed"}));
    fake.thread_from(channel, original, "Started");
    for fields in [
        json!({"content": format!("<@2> <@&{ROLE}>"), "mentions": [user(2, "bo_k", Some("Bo"))]}),
        json!({"embeds": [embed], "webhook_id": "7"}),
        json!({"attachments": [file]}),
        json!({"flags": 1 << 15, "components": [container]}),
        json!({"poll": poll}),
        json!({"message_snapshots": [{"message": forwarded}]}),
        json!({"sticker_items": [{"id": "6", "name": "stuck", "format_type": 1}]}),
        json!({"type": 20, "content": "4", "interaction": {"id": "8", "type": 2, "name": "rolled"}}),
        json!({"type": 7}),
    ] {
        fake.post(channel, fields);
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS and AUTORAG_CORPUS"]
fn prism_finds_requests_and_answers_true_to_the_corpus_spec() {
    let guild = Guild::start();
    let mut fake = guild.fake();
    post_every_shape(&mut fake, guild.general);
    let forum = fake.channel("help", 15);
    fake.threads_per_page = Some(1);
    for (parent, kind) in [(forum, 11), (guild.general, 12)] {
        for text in ["oldest", "newest"] {
            let thread = fake.thread(parent, "Old", kind);
            fake.get(thread).tagged = true;
            fake.say(thread, text);
            fake.archive(thread);
        }
    }
    let last = fake.say(guild.notices, "withdrawn");
    fake.delete(guild.notices, last);
    let doomed = fake.thread(forum, "Doomed", 11);
    fake.say(doomed, "short-lived");
    drop(fake);

    let port = free_port();
    let mut command = Command::new(tool("prism/node_modules/.bin/prism"));
    command.arg("proxy").arg(corpus("api/discord/openapi.json")).arg(guild.server.url(""));
    let mut prism = Daemon::start(command.args(["--errors", "-h", "127.0.0.1", "-p", &port.to_string()]), port);
    let workspace = workspace(&format!("http://127.0.0.1:{port}"));
    // Prism stalls while it compiles a schema, and then closes the connections that it takes for idle.
    workspace.edit_config(|config| {
        config["datasources"]["discord"]["connector"]["timeoutMs"] = json!(180_000);
        config["datasources"]["discord"]["limits"]["retries"] = json!(2);
    });
    let is_objection = |line: &&str| line.contains("Violation") || line.contains("prism/errors#");
    let mut violations = || prism.output().lines().filter(is_objection).collect::<String>();

    let output = workspace.run(&["refresh", "--verbose", "--json"]);
    assert_eq!(output.json()["datasources"][0]["complete"], true, "{}\n{}", output.stderr, violations());
    for word in ["maintainers", "embedded", "attached", "contained", "polled", "relayed", "stuck", "rolled"] {
        assert_eq!(workspace.search(word).len(), 1, "{word}");
    }
    assert_eq!(workspace.search("oldest").len(), 2);
    guild.fake().channels.remove(&doomed);
    assert_eq!(complete(&workspace)[..3], [0, 0, 1]);
    assert_eq!(violations(), "");

    // The proxy does object to what breaks the spec.
    guild.fake().post(guild.general, json!({"content": "invalid", "pinned": Value::Null}));
    assert_eq!(workspace.refresh()["complete"], false);
    assert!(violations().contains("#VIOLATIONS"));
}
