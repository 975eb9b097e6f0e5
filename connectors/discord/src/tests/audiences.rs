//! Mirrored permissions.

use std::collections::BTreeMap;

use autorag_sdk::{
    http::Response,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use super::{BASE, Rig, reasons};
use crate::Discord;

const VIEW: u64 = 1 << 10;
const HISTORY: u64 = 1 << 16;
const CONNECT: u64 = 1 << 20;
const MANAGE_THREADS: u64 = 1 << 34;

const EVERYONE: u64 = 100;
const ADMINS: u64 = 101;
const STAFF: u64 = 102;
const MUTED: u64 = 103;

const MEMBERS: &str = "guilds/100/members?limit=1000";
const THREAD_MEMBERS: &str = "channels/300/thread-members?with_member=true&limit=100";
const ARCHIVE: &str = "channels/200/threads/archived/private?limit=100";

/// Answers by path and query. Any other request is forbidden.
type Answers = BTreeMap<&'static str, Value>;

fn member(id: u64, roles: &[u64]) -> Value {
    json!({"user": {"id": id.to_string()}, "roles": roles.iter().map(u64::to_string).collect::<Vec<_>>()})
}

fn overwrite(id: u64, allow: u64, deny: u64) -> Value {
    json!({"id": id.to_string(), "type": u8::from(id < EVERYONE), "allow": allow.to_string(), "deny": deny.to_string()})
}

fn thread(id: &str) -> Value {
    json!({"id": id, "type": 12, "parent_id": "200", "thread_metadata": {"archive_timestamp": "T"}})
}

/// One channel, 200. User 1 owns the server, 2 is an admin, 3 staff, 4 staff and muted, and 5 and 6 have no role.
fn server(kind: u64, overwrites: Value) -> Answers {
    let roles = [(EVERYONE, VIEW | HISTORY), (ADMINS, 8), (STAFF, MANAGE_THREADS | CONNECT), (MUTED, 0)];
    let roles = roles.map(|(id, permissions)| json!({"id": id.to_string(), "permissions": permissions.to_string()}));
    let members: [&[u64]; 6] = [&[], &[ADMINS], &[STAFF], &[MUTED, STAFF], &[], &[]];
    Answers::from([
        ("guilds/100", json!({"id": "100", "owner_id": "1", "roles": roles})),
        ("guilds/100/channels", json!([{"id": "200", "type": kind, "permission_overwrites": overwrites}])),
        ("guilds/100/threads/active", json!({"threads": []})),
        (MEMBERS, (1..).zip(members).map(|(id, roles)| member(id, roles)).collect()),
    ])
}

fn mirror(answers: &Answers) -> (Host<Discord>, Receipt) {
    let (mut host, answers) = (Host::new(json!({"guildId": "100", "baseUrl": BASE})), answers.clone());
    host.serve(move |request| {
        Ok(match answers.get(&request.url[BASE.len() + 1..]) {
            Some(body) => Response::new(200, body.to_string()),
            None => Response::new(403, r#"{"message": "Missing Access", "code": 50001}"#),
        })
    });
    let receipt = host.refresh_audiences();
    (host, receipt)
}

fn readers(answers: &Answers, audience: &str) -> String {
    mirror(answers).0.members(audience).replace("account:", "")
}

#[test]
fn a_private_thread_needs_its_channel_and_itself() {
    let mut rig = Rig::new();
    let general = rig.general;
    let private = rig.fake().thread(general, "ticket", 12);
    let public = rig.fake().thread(general, "topic", 11);
    rig.fake().say(private, "secret");
    rig.fake().say(public, "open");
    rig.say("hello");
    rig.refresh();
    let channel = format!("channel:{general}");
    assert_eq!(rig.find("secret").details.audiences, [channel.clone(), format!("thread:{private}")]);
    assert_eq!(["open", "hello"].map(|words| rig.find(words).details.audiences), [[channel.as_str()]; 2]);
}

#[test]
fn overwrites_apply_to_everyone_then_roles_then_the_member() {
    let closed = overwrite(EVERYONE, 0, VIEW);
    for (kind, overwrites, expected) in [
        (0, json!([]), "1 2 3 4 5 6"),
        (0, json!([closed]), "1 2"),
        (0, json!([overwrite(EVERYONE, 0, HISTORY)]), "1 2"),
        (0, json!([overwrite(STAFF, VIEW, 0), closed]), "1 2 3 4"),
        (0, json!([overwrite(MUTED, 0, VIEW), overwrite(EVERYONE, VIEW, 0)]), "1 2 3 5 6"),
        (0, json!([overwrite(STAFF, VIEW, 0), overwrite(MUTED, 0, VIEW), closed]), "1 2 3 4"),
        (0, json!([overwrite(3, 0, VIEW), overwrite(STAFF, VIEW, 0), overwrite(5, VIEW, 0), closed]), "1 2 4 5"),
        (0, json!([overwrite(1, 0, VIEW), overwrite(ADMINS, 0, VIEW), overwrite(6, 0, VIEW)]), "1 2 3 4 5"),
        (0, json!([overwrite(STAFF, 8, 0), closed]), "1 2"),
        (0, json!([{"id": "9", "type": 2, "allow": "0", "deny": "1024"}]), "1 2"),
        (0, json!([{"id": "100", "type": 0, "allow": "0", "deny": "all"}]), ""),
        (0, Value::Null, ""),
        (2, json!([]), "1 2 3 4"),
    ] {
        assert_eq!(readers(&server(kind, overwrites.clone()), "channel:200"), expected, "{overwrites}");
    }
    assert_eq!(reasons(&mirror(&server(0, Value::Null)).1), ["unknown-overwrites"]);
}

#[test]
fn bots_guests_and_those_who_have_not_accepted_the_rules_read_nothing() {
    let mut answers = server(0, json!([]));
    let members = answers.get_mut(MEMBERS).unwrap();
    members[1]["user"]["bot"] = json!(true);
    members[4]["pending"] = json!(true);
    members[5]["flags"] = json!(16);
    assert_eq!(readers(&answers, "channel:200"), "1 3 4");
}

#[test]
fn a_private_thread_is_for_its_members_and_for_moderators_who_are_not_timed_out() {
    let joined = "channels/200/users/@me/threads/archived/private?limit=100";
    for list in ["guilds/100/threads/active", ARCHIVE, joined] {
        let mut answers = server(0, json!([]));
        answers.get_mut(MEMBERS).unwrap()[3]["communication_disabled_until"] = json!("2999-01-01T00:00:00+00:00");
        answers.insert(list, json!({"threads": [thread("300")]}));
        answers.insert(THREAD_MEMBERS, json!([{"id": "300", "user_id": "5"}]));
        assert_eq!([readers(&answers, "thread:300"), readers(&answers, "channel:200")], ["1 2 3 5", "1 2 3 4 5 6"]);
    }
}

#[test]
fn a_threads_list_that_fails_halfway_admits_nobody_and_stops_no_other() {
    let mut answers = server(0, json!([]));
    answers.insert(ARCHIVE, json!({"threads": [thread("300")], "has_more": true}));
    answers.insert("channels/200/threads/archived/private?limit=100&before=T", json!({"threads": [thread("301")]}));
    answers.insert(THREAD_MEMBERS, (1..=100).map(|id| json!({"user_id": id.to_string()})).collect());
    answers.insert("channels/301/thread-members?with_member=true&limit=100", json!([]));
    assert_eq!([readers(&answers, "thread:300"), readers(&answers, "thread:301")], ["", "1 2 3 4"]);
    assert_eq!(reasons(&mirror(&answers).1), ["thread-members"]);
}

#[test]
fn the_servers_members_are_read_to_the_last_page_or_not_at_all() {
    let mut answers = server(0, json!([]));
    answers.insert(MEMBERS, (1..=1000).map(|id| member(id, &[])).collect());
    assert_eq!(reasons(&mirror(&answers).1), ["members-intent"]);
    assert_eq!(readers(&answers, "channel:200"), "");
    answers.insert("guilds/100/members?limit=1000&after=1000", json!([member(1001, &[])]));
    assert_eq!(readers(&answers, "channel:200").split(' ').count(), 1001);
}
