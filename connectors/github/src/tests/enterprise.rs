//! What differs on Enterprise Server.

use super::*;

#[test]
fn a_base_url_without_the_apis_path_is_named() {
    let mut rig = Rig::new();
    rig.fail("/repos/", Response::new(406, ""));
    assert_eq!(errors(&rig.host.refresh())[0].1, "not-the-api");
}

#[test]
fn a_repository_may_be_pasted_from_the_servers_own_pages() {
    for entry in ["https://github.test/acme/app/", "github.test/acme/app", "git@github.test:acme/app.git"] {
        let mut rig = Rig::with_history(1);
        rig.configure("repos", json!([entry]));
        assert_eq!(rig.refresh().added, 1);
    }
}
