use serde_json::json;

use super::each;
use crate::support::{Serving, Workspace, eventually};

fn with_a_profile() -> Workspace {
    let workspace = Workspace::empty();
    workspace.set_config(&json!({"profiles": {"team": {}}}));
    workspace
}

#[test]
fn tokens_are_made_and_ended_while_serve_runs() {
    let workspace = with_a_profile();
    let serving = Serving::start(&workspace);
    let answer = |token: &str| serving.get("/v1/status", token);
    let refusal = |token: &str| answer(token).expect(401)["error"].as_str().unwrap().to_owned();

    let printed = workspace.run(&["token", "create", "김미라", "--profile", "team"]).expect_code(0);
    let first = printed.stdout.trim_end().to_owned();
    let [second, third, other] = ["김미라", "김미라", "bo"].map(|name| workspace.token(name, Some("team")));
    assert_eq!(answer(&first).expect(200)["caller"]["name"], "김미라");
    workspace.assert_nowhere(&first["arh_".len()..]);

    let listed = workspace.json(&["token", "list"])["tokens"].take();
    let [created, expires] =
        ["createdAt", "expiresAt"].map(|key| listed[0][key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(expires.duration_since(created).as_hours(), 90 * 24);
    let (id, table) = (listed[0]["id"].as_str().unwrap(), workspace.run(&["token", "list"]).expect_code(0).stdout);
    assert!(table.contains(id) && printed.stderr.contains(id) && !table.contains(&first), "{table}");
    refusal(id);

    workspace.json(&["token", "revoke", id]);
    assert!(refusal(&first).contains("revoked"));
    answer(&second).expect(200);
    assert_eq!(each(&workspace.json(&["token", "revoke", "김미라"])["revoked"], "name"), ["김미라", "김미라"]);
    assert_eq!([&second, &third, &other].map(|token| answer(token).status), [401, 401, 200]);
    workspace.run(&["token", "revoke", "김미라"]).expect_code(1);

    let brief = workspace.json(&["token", "create", "guest", "--profile", "team", "--expires", "1s"])["token"].take();
    eventually("the token to expire", || (answer(brief.as_str().unwrap()).status == 401).then_some(()));
    assert!(refusal(brief.as_str().unwrap()).contains("expired"));
    assert_eq!(workspace.json(&["token", "list"])["tokens"][1]["expired"], true);

    // It neither falls back to another grant nor hears of the other profiles.
    workspace.set_config(&json!({"profiles": {"teams": {}}}));
    assert_eq!(refusal(&other), "this token's profile is no longer configured");
}

#[test]
fn a_token_is_made_only_on_a_clear_order() {
    let workspace = with_a_profile();
    for (arguments, advice) in [
        (&["mira"][..], "--profile NAME, --as EMAIL or --operator"),
        (&["mira", "--profile", "team", "--operator"], "--profile NAME, --as EMAIL or --operator"),
        (&["mira", "--profile", "teem"], "did you mean `team`?"),
        (&[" ", "--operator"], "1 to 100 characters"),
        (&["mira", "--operator", "--expires", "30"], "such as 12h"),
        (&["mira", "--operator", "--expires", "0d"], "such as 12h"),
        (&["mira", "--operator", "--expires", "99999999999999999w"], "such as 12h"),
    ] {
        let stderr = workspace.run(&[&["token", "create"], arguments].concat()).expect_code(2).stderr;
        assert!(stderr.contains(advice), "{stderr}");
    }
    assert!(workspace.run(&["token", "list", "--profile", "team"]).expect_code(2).stderr.contains("operator"));
    assert_eq!(workspace.json(&["token", "list"]), json!({"tokens": []}));
    assert!(workspace.json(&["token", "create", "mira", "--operator", "--expires", "never"])["expiresAt"].is_null());
}
