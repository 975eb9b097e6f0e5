//! Which repositories are synced, and what becomes of one that is renamed, hidden or taken out.

use super::*;

#[test]
fn an_organization_is_listed_page_by_page_and_each_repository_synced_once() {
    let mut rig = Rig::with_history(1);
    (0..110).for_each(|index| _ = rig.fake().add_repository_with_issue(&format!("acme/lib{index}")));
    rig.configure("repos", json!(["https://github.com/ACME/App.git", "acme/*"]));
    assert_eq!(rig.refresh().delivered, 111);
}

#[test]
fn a_user_has_private_repositories_only_with_a_token_and_keeps_them_without() {
    let mut rig = Rig::new();
    rig.fake().add_repository_with_issue("ada/open");
    rig.fake().add_repository_with_issue("ada/secret").private = true;
    rig.fake().add_repository_with_issue("bo/shared").private = true;
    rig.configure("repos", json!(["ada/*"]));
    rig.fake().account = None;
    assert_eq!(rig.refresh().added, 1);
    rig.fake().account = Some("ada");
    rig.refresh();
    rig.fake().account = None;
    assert_eq!(rig.host.force().orphaned, ["3"]);
    assert_eq!(rig.ids(), ["2-1", "3-1"]);

    rig.configure("repos", json!(["nobody/*"]));
    assert_eq!(errors(&rig.host.refresh()), [(ErrorKind::NotFound, "no-repositories")]);
}

#[test]
fn what_the_config_leaves_out_goes() {
    let mut rig = Rig::with_history(1);
    rig.fake().add_repository_with_issue("acme/fork").fork = true;
    rig.fake().add_repository_with_issue("acme/old");
    rig.fake().add_repository_with_issue("ada/own");
    rig.configure("repos", json!(["acme/*", "ada/own"]));
    rig.refresh();
    for (key, value, left) in [
        ("includeForks", json!(false), &["1-1", "3-1", "4-1"][..]),
        ("excludeRepos", json!(["acme/OLD"]), &["1-1", "4-1"]),
        ("repos", json!(["acme/app", "acme/fork"]), &["1-1", "2-1"]),
        ("repos", json!(["acme/*"]), &["1-1"]),
    ] {
        rig.configure(key, value);
        rig.refresh();
        assert_eq!(rig.ids(), left, "{key}");
    }
}

#[test]
fn an_excluded_repository_stays_out_after_a_rename() {
    let mut rig = Rig::with_history(1);
    rig.configure("repos", json!(["acme/*"]));
    rig.configure("excludeRepos", json!(["acme/app"]));
    rig.refresh();
    rig.fake().rename("acme/product");
    assert_eq!(rig.refresh().added, 0);
    rig.configure("excludeRepos", json!([]));
    assert_eq!(rig.refresh().added, 1);
}

#[test]
fn a_repository_that_answers_404_is_kept_and_the_others_are_synced() {
    let mut rig = Rig::with_history(1);
    rig.fake().add_repository_with_issue("acme/other");
    rig.refresh();
    (rig.fake().app().private, rig.fake().account) = (true, None);
    rig.configure("repos", json!(["acme/app", "acme/typo", "acme/other"]));
    let receipt = rig.host.force();
    assert_eq!(errors(&receipt), [(ErrorKind::NotFound, "not-visible"); 2]);
    assert_eq!(rig.ids(), ["1-1", "2-1"]);

    rig.fake().account = Some("ada");
    rig.configure("repos", json!(["acme/app", "acme/other"]));
    assert_eq!(rig.refresh().deleted, 0);
}

#[test]
fn a_rename_carries_documents_along_without_fetching_them() {
    let mut rig = Rig::with_history(150);
    rig.fake().edit(10, json!({"labels": ["bug"]}));
    rig.fake().issue("Later", "");
    rig.refresh();
    rig.fake().rename("newco/product");
    let receipt = rig.refresh();
    assert_eq!((receipt.added, receipt.updated, receipt.deleted), (0, 151, 0));
    assert!(receipt.requests.len() < 15, "{}", receipt.requests.len());
    let placement = rig.document("1-10").placement;
    assert_eq!(paths(&placement.scopes), ["newco/product/pulls", "repositories/1/pulls"]);
    assert_eq!(paths(&placement.former_scopes), ["acme/app/pulls"]);
    assert_eq!(placement.labels, ["bug"]);

    // The new name in the config is the same partition, even if it cannot be looked up at first.
    rig.fake().add_repository("acme/other");
    rig.configure("repos", json!(["newco/product", "acme/other"]));
    rig.fail("/newco/", Response::new(500, ""));
    assert_eq!(rig.host.refresh().deleted, 0);
    rig.heal();
    rig.reconcile();
    assert_eq!(rig.document("1-10").url.unwrap(), "https://github.test/newco/product/issues/10");
    complete(rig.host.force());
    assert_eq!(rig.document("1-10").placement, placement);
}

#[test]
fn config_mistakes_name_their_key() {
    for (config, key) in [
        (json!({"repos": []}), "repos"),
        (json!({"repos": "acme/app"}), "repos"),
        (json!({"repos": ["acme/app", "acme"]}), "repos[1]"),
        (json!({"repos": ["acme/app/issues"]}), "repos[0]"),
        (json!({"repos": ["acme/.."]}), "repos[0]"),
        (json!({"repos": ["acme/*"], "excludeRepos": ["acme/old-*"]}), "excludeRepos[0]"),
        (json!({"repos": ["acme/*"], "baseUrl": "https://github.com/"}), "baseUrl"),
    ] {
        assert_eq!(Host::<GitHub>::new(config).check().unwrap_err().key, key);
    }
}
