//! The commands give the same answers on both back ends.

use super::*;

on_both_back_ends!(the_commands_answer_alike);

fn the_commands_answer_alike(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    workspace.refresh();
    workspace.edit_config(|config| config["datasourceAccess"]["deniedScopes"] = json!(["/obsidian/*/folders/Health"]));
    assert_eq!(workspace.titles("hedges zqxsecret"), ["Garden"]);
    let source = workspace.hit("회의실에서")["source"].as_str().unwrap().to_owned();
    assert!(workspace.json(&["get", &source])["content"].as_str().unwrap().starts_with("Cut the budget."));
    let grep = workspace.json(&["search", "--method=grep", "zqx|the bud.et\\. 회"]);
    assert_eq!(
        grep["results"].as_array().unwrap().iter().map(|hit| &hit["source"]).collect::<Vec<_>>(),
        [&json!(source)]
    );
    let status = workspace.json(&["status", "--scopes"]);
    assert_eq!(status["backend"], if backend.cluster.is_some() { "opensearch" } else { "embedded" });
    assert_eq!((&status["datasources"][0]["documents"], &status["diagnostics"]), (&json!(3), &json!([])));
    assert_eq!(workspace.json(&["index", "rebuild"])["rebuilt"].as_array().unwrap().len(), 3);
    workspace.assert_up_to_date();
    assert_eq!(workspace.path(".autorag/datasources").exists(), backend.cluster.is_none());
}
