//! Mirrored permissions.

use autorag_sdk::Timestamp;

use super::*;

const ME: &str = "me@acme.test";

fn user(name: &str) -> Value {
    json!({"type": "user", "role": "reader", "emailAddress": format!("{name}@acme.test")})
}

fn with(mut permission: Value, key: &str, value: Value) -> Value {
    permission[key] = value;
    permission
}

fn member(name: &str) -> Value {
    with(user(name), "permissionDetails", json!([{"permissionType": "member", "inherited": true}]))
}

fn direct(name: &str) -> Value {
    with(user(name), "permissionDetails", json!([{"permissionType": "file", "inherited": false}]))
}

fn at(time: &str) -> Timestamp {
    Timestamp::parse(&format!("2026-03-02T{time}:00Z")).unwrap()
}

fn asked(receipt: &Receipt) -> usize {
    receipt.requests.iter().filter(|request| request.url.contains("/permissions?")).count()
}

impl Rig {
    /// The account's own files, each shared with Ava.
    fn shared(config: Value) -> Self {
        let mut rig = Self::new(config);
        rig.host.set_now(at("10:00"));
        ["a", "b", "c", "d"].iter().for_each(|id| rig.fake().set(id, "permissions", json!([user("ava")])));
        rig
    }

    /// Ava's and Bo's drive `Team` holds `plain`, `extra` (also Cy's) and `Board/minutes` (Ava's alone).
    fn with_team_drive(config: Value) -> Self {
        let rig = Self::shared(config);
        let mut fake = rig.fake();
        fake.drives.insert("Team".into(), "Team".into());
        fake.restrictions = json!({});
        for (id, parent, media_type) in
            [("plain", "Team", TEXT), ("extra", "Team", TEXT), ("Board", "Team", FOLDER), ("minutes", "Board", TEXT)]
        {
            fake.add(id, parent, media_type);
            fake.set(id, "hasAugmentedPermissions", json!(id == "extra"));
            fake.set(id, "inheritedPermissionsDisabled", json!(id == "Board"));
        }
        fake.sharing.insert("Team".into(), vec![member("ava"), member("bo")]);
        fake.sharing.insert("extra".into(), vec![member("ava"), member("bo"), direct("cy")]);
        let only_its_name = with(member("bo"), "view", json!("metadata"));
        fake.sharing
            .insert("Board".into(), vec![with(member("ava"), "role", json!("organizer")), only_its_name, member("di")]);
        drop(fake);
        rig
    }

    #[track_caller]
    fn mirror(&mut self) -> Receipt {
        complete(self.host.refresh_audiences())
    }

    fn readers(&self, id: &str) -> String {
        self.host.members(&format!("file:{id}")).replace("@acme.test", "")
    }

    /// Changes a file's sharing with no entry in the change log.
    fn reshare_unlogged(&self, id: &str, permissions: Value) {
        self.fake().files.get_mut(id).unwrap()["permissions"] = permissions;
    }
}

#[test]
fn each_kind_of_permission_grants_what_a_search_in_drive_would_find() {
    let (domain, anyone) = (
        json!({"type": "domain", "role": "reader", "domain": "acme.test"}),
        json!({"type": "anyone", "role": "reader"}),
    );
    for (permission, readers) in [
        (user("ava"), "ava"),
        (with(user("eng"), "type", json!("group")), "group:eng"),
        (with(domain.clone(), "allowFileDiscovery", json!(true)), "domain:acme.test"),
        (with(anyone.clone(), "allowFileDiscovery", json!(true)), "everyone"),
        (with(user("ava"), "expirationTime", json!("2026-03-03T00:00:00Z")), "ava"),
        (with(direct("ava"), "inheritedPermissionsDisabled", json!(true)), "ava"),
        (with(domain, "allowFileDiscovery", json!(false)), ""),
        (anyone, ""),
        (with(user("ava"), "deleted", json!(true)), ""),
        (with(user("ava"), "expirationTime", json!("2026-03-02T10:05:00Z")), ""),
        (with(user("ava"), "expirationTime", json!("soon")), ""),
        (with(user("ava"), "view", json!("published")), ""),
        (with(user("ava"), "role", json!("previewer")), ""),
        (with(user("ava"), "type", json!("robot")), ""),
        (with(member("ava"), "inheritedPermissionsDisabled", json!(true)), ""),
    ] {
        let mut rig = Rig::shared(json!({}));
        rig.fake().set("a", "permissions", json!([permission]));
        assert_eq!(asked(&rig.mirror()), 0);
        assert_eq!(rig.readers("a"), readers, "{permission}");
    }
}

#[test]
fn a_new_share_is_read_from_the_change_log_and_rewrites_no_document() {
    let mut rig = Rig::shared(json!({}));
    rig.refresh();
    assert_eq!(rig.document("a").details.audiences, ["file:a"]);
    rig.mirror();
    rig.fake().set("a", "permissions", json!([user("bo")]));
    rig.fake().set("d", "trashed", json!(true));
    assert_eq!(rig.mirror().requests.len(), 4);
    assert_eq!(["a", "b", "d"].map(|id| rig.readers(id)), ["bo", "ava", ""]);
    assert_eq!(rig.refresh().delivered, 0);
}

#[test]
fn what_the_change_log_does_not_name_is_noticed() {
    let events: [fn(&mut Rig); 5] = [
        |rig| rig.fake().set("Work", "permissions", json!([])),
        |rig| rig.fake().delete("home"),
        |rig| rig.fake().files.get_mut("c").unwrap()["ownedByMe"] = json!(false),
        |rig| rig.fake().files.get_mut("Work").unwrap()["ownedByMe"] = json!(false),
        |rig| {
            rig.host.set_now(at("11:00"));
        },
    ];
    for event in events {
        let mut rig = Rig::shared(json!({}));
        rig.mirror();
        rig.reshare_unlogged("c", json!([user("bo")]));
        event(&mut rig);
        rig.mirror();
        assert_eq!(rig.readers("c"), "bo");
    }
}

#[test]
fn a_share_ends_before_it_expires() {
    let mut rig = Rig::shared(json!({}));
    rig.reshare_unlogged("a", json!([with(user("bo"), "expirationTime", json!("2026-03-02T10:40:00Z"))]));
    for (time, readers) in [("10:00", "bo"), ("10:15", "bo"), ("10:30", "")] {
        rig.host.set_now(at(time));
        rig.mirror();
        assert_eq!(rig.readers("a"), readers);
    }
}

#[test]
fn a_file_whose_sharing_is_hidden_is_for_its_owner_and_the_account() {
    let mut rig = Rig::shared(json!({}));
    rig.fake().set("a", "permissions", Value::Null);
    rig.fake().set("a", "resourceKey", json!("key"));
    rig.fake().set("a", "owners", json!([{"emailAddress": "cy@acme.test"}]));
    assert_eq!(rig.mirror().ignored["sharing-hidden"], 1);
    assert_eq!(rig.host.members("file:a"), format!("cy@acme.test {ME}"));
    assert_explained("sharing-hidden");
}

#[test]
fn a_shared_drive_is_asked_only_about_what_does_not_just_inherit() {
    let mut rig = Rig::with_team_drive(json!({"includeSharedDrives": true}));
    assert_eq!(asked(&rig.mirror()), 3);
    assert_eq!(["plain", "extra", "minutes"].map(|id| rig.readers(id)), ["ava bo", "ava bo cy", "ava"]);
    rig.fake().sharing.insert("Team".into(), vec![member("ava")]);
    rig.mirror();
    assert_eq!(rig.readers("plain"), "ava");

    let mut rig = Rig::with_team_drive(json!({}));
    assert_eq!((asked(&rig.mirror()), rig.readers("plain")), (0, String::new()));
}

#[test]
fn a_drives_restrictions_override_its_files_permissions() {
    let mut rig = Rig::with_team_drive(json!({"includeSharedDrives": true}));
    let outsider = with(member("x"), "emailAddress", json!("x@other.test"));
    rig.fake().sharing.get_mut("extra").unwrap().push(outsider);
    for (key, readers) in [("driveMembersOnly", "ava bo x@other.test"), ("domainUsersOnly", "ava bo cy")] {
        rig.fake().restrictions = json!({key: true});
        rig.mirror();
        assert_eq!([rig.readers("extra"), rig.readers("plain")], [readers, "ava bo"]);
    }
}

#[test]
fn with_a_folder_id_only_that_folder_is_listed() {
    let mut rig = Rig::shared(json!({"folderId": "Work"}));
    rig.mirror();
    assert_eq!(["a", "b", "c"].map(|id| rig.readers(id)), ["", "ava", "ava"]);
}

#[test]
fn a_list_of_permissions_that_fails_halfway_admits_nobody_and_stops_no_other() {
    for failure in [refusal(500, "backendError"), refusal(404, "notFound"), Response::new(200, "{}")] {
        let mut rig = Rig::with_team_drive(json!({"includeSharedDrives": true}));
        rig.fake().sharing.get_mut("extra").unwrap().push(direct("di"));
        rig.mirror();
        assert_eq!(rig.readers("extra"), "ava bo cy di");
        rig.meddle(move |url| {
            (url.contains("/permissions?") && url.contains("pageToken=3")).then(|| Ok(failure.clone()))
        });
        assert_eq!(rig.host.refresh_audiences().unread["sharing-unlisted"], 1);
        assert_eq!([rig.readers("extra"), rig.readers("plain")], ["", "ava bo"]);
    }
    assert_explained("sharing-unlisted");
}

#[test]
fn a_drive_that_cannot_be_listed_loses_its_readers_and_a_refused_token_is_an_error() {
    let mut rig = Rig::with_team_drive(json!({"includeSharedDrives": true}));
    rig.mirror();
    rig.refuse("driveId=Team", 403, "teamDriveMembershipRequired");
    assert_eq!(rig.host.refresh_audiences().unread["sharing-incomplete"], 1);
    assert_eq!(["plain", "extra", "a"].map(|id| rig.readers(id)), ["", "", "ava"]);
    assert_explained("sharing-incomplete");
    rig.refuse("/permissions?", 401, "authError");
    assert_eq!(rig.host.refresh_audiences().errors[0].reason.as_deref(), Some("bad-token"));
}
