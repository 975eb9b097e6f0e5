use serde_json::json;

use super::*;

const COMMIT: &str = "0123456789012345678901234567890123456789";
const SNAPSHOT: &str = "hf/hub/models--acme--tiny/snapshots/0123456789012345678901234567890123456789";

#[test]
fn a_download_resumes_is_checked_and_a_bad_model_is_explained() {
    let hub = Server::start(|request| match request.target.rsplit('/').next().unwrap() {
        "main?blobs=true" => Answer::json(&json!({"sha": COMMIT, "siblings": [
            {"rfilename": "config.json"}, {"rfilename": "tokenizer.json"},
            {"rfilename": "model.safetensors", "lfs": {"sha256": autorag_engine::sha256(b"weights")}}]})),
        "model.safetensors" if request.header("range") == Some("bytes=3-") => Answer::new(206, "ghts"),
        "model.safetensors" => Answer::new(200, "tampered"),
        _ => Answer::new(200, "{}"),
    });
    let mut workspace = vault(NOTES);
    let home = workspace.path("hf");
    workspace.unset_env("HF_HUB_OFFLINE").set_env("HF_ENDPOINT", hub.url("")).set_env("HF_HOME", home);
    workspace.set_env("HF_TOKEN", "hf_secret").edit_config(|config| config["semantic"] = json!({"model": "acme/tiny"}));
    assert!(workspace.run(&["refresh"]).expect_code(0).stderr.contains("model.safetensors was damaged"));
    assert!(hub.take_requests().iter().all(|request| request.header("authorization") == Some("Bearer hf_secret")));

    workspace.write(&format!("{SNAPSHOT}/model.safetensors.incomplete"), "weig");
    assert!(workspace.run(&["refresh"]).expect_code(0).stderr.contains("model.safetensors is damaged or cut short"));
    assert_eq!(workspace.read(&format!("{SNAPSHOT}/model.safetensors")), "weights");
    assert_eq!(hub.take_requests().len(), 2, "the listing, and the rest of the one file");

    workspace.refresh();
    assert_eq!((workspace.titles("bread"), hub.take_requests().len()), (vec!["Bakery".to_owned()], 0));
}

#[test]
fn the_default_model_is_taken_only_at_its_pinned_commit() {
    let hub = Server::start(|_| Answer::json(&json!({"sha": COMMIT, "siblings": []})));
    let mut workspace = vault(NOTES);
    let home = workspace.path("hf");
    workspace.unset_env("HF_HUB_OFFLINE").set_env("HF_ENDPOINT", hub.url("")).set_env("HF_HOME", home);
    assert!(workspace.run(&["refresh"]).expect_code(0).stderr.contains("check HF_ENDPOINT"));
    assert!(hub.take_requests()[0].target.ends_with("/revision/d6cffd338414d6a1c1f5decfad5fec62eebc90d5?blobs=true"));
}
