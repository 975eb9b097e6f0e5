//! Where the start and the pages may redirect.

use super::*;

#[test]
fn a_start_that_redirects_to_a_login_fails() {
    for (start, login, reason) in [
        ("/wiki/", "/login.php", "site-redirected"),
        ("/3.12", "/login.php", "site-redirected"),
        ("/", "/private/login", "site-closed"),
    ] {
        let robots = ("/robots.txt", "User-agent: *\nDisallow: /private");
        let mut rig = Rig::new(start, json!({}), &[robots, (login, &links("/a")), ("/a", "A")]);
        rig.redirect(start, 302, login);
        for _ in 0..2 {
            assert_eq!((rig.host.refresh().errors[0].reason.as_deref(), rig.paths()), (Some(reason), String::new()));
        }
    }
}

#[test]
fn an_ordinary_redirect_of_the_start_sets_the_folder() {
    for (start, status, root, paths) in [
        ("/", 302, "/en/", "/en/ /en/a /other"),
        ("/docs/", 302, "/docs/latest/", "/docs/latest/ /docs/latest/a"),
        ("/old/", 301, "/new/", "/new/ /new/a"),
        ("/3.12", 301, "/3.12/", "/3.12/ /3.12/a"),
        ("/node.js", 302, "/node.js/", "/node.js/ /node.js/a"),
    ] {
        let mut rig =
            Rig::new(start, json!({}), &[(root, &links("a /other")), (&format!("{root}a"), "A"), ("/other", "Other")]);
        rig.redirect(start, status, root);
        for _ in 0..2 {
            complete(rig.host.reconcile());
            assert_eq!(rig.paths(), paths);
        }
    }
    let mut rig = Rig::new("/map", json!({}), &[("/maps/1", "https://site.test/a"), ("/a", "A")]);
    rig.redirect("/map", 302, "/maps/1");
    for _ in 0..2 {
        complete(rig.host.refresh());
        assert_eq!(rig.paths(), "/a");
    }
}

#[test]
fn a_redirect_to_another_query_or_origin_keeps_the_page() {
    for (status, target) in [(302, "/w?title=Login"), (301, "https://other.test/a")] {
        let mut rig = Rig::new("/", json!({}), &[("/", &links("w?title=A")), ("/w?title=A", "A"), (target, "Other")]);
        complete(rig.host.refresh());
        rig.redirect("/w?title=A", status, target);
        assert_eq!((rig.host.reconcile().unread["redirected"], rig.paths()), (1, "/ /w?title=A".into()));
    }
    let mut rig = Rig::new("/", json!({}), &[("https://other.test/", "Other")]);
    rig.redirect("/", 301, "https://other.test/");
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("site-moved"));
}
