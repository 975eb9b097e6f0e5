//! Keeps other web sites out: `Host` against DNS rebinding, `Origin` against requests from their pages.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, header, uri::Authority};

use super::problem::{Problem, ProblemCode};

pub(super) fn check(headers: &HeaderMap, allowed_hosts: &[String]) -> Result<(), Problem> {
    let is_listed = |authority: &Authority| {
        let name = authority.host().trim_end_matches('.');
        allowed_hosts.iter().any(|allowed| allowed.trim_end_matches('.').eq_ignore_ascii_case(name))
    };
    let host = match headers.get_all(header::HOST).iter().collect::<Vec<_>>()[..] {
        [host] => host.to_str().ok().and_then(authority),
        _ => None,
    };
    let Some(host) = host.filter(|host| cannot_be_rebound(host) || is_listed(host)) else {
        return Err(ProblemCode::HostNotAllowed.because("this host name is not served; add it to server.allowedHosts"));
    };
    // A proxy may have rewritten `Host`, so a listed name counts too. Another port of localhost is another site.
    let is_ours = |origin: &HeaderValue| {
        let rest = origin.to_str().ok().and_then(|it| it.strip_prefix("http://").or(it.strip_prefix("https://")));
        rest.and_then(authority).is_some_and(|origin| origin == host || is_listed(&origin))
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_ours) {
        let advice =
            "pages of that origin may not call this server; if it is ours, add its host to server.allowedHosts";
        return Err(ProblemCode::OriginNotAllowed.because(advice));
    }
    Ok(())
}

fn authority(text: &str) -> Option<Authority> {
    text.parse().ok().filter(|_| !text.contains('@'))
}

/// No stranger's name server has a say in where these lead.
fn cannot_be_rebound(authority: &Authority) -> bool {
    let host = authority.host();
    host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

#[test]
fn only_our_own_names_and_pages_pass() {
    for (host, origin, passes) in [
        ("127.0.0.1:7870", None, true),
        ("[::1]:7870", Some("http://[::1]:7870"), true),
        ("LocalHost:7870", Some("http://localhost:7870"), true),
        ("Search.Example.org.", Some("https://search.example.org"), true),
        ("127.0.0.1:7870", Some("https://search.example.org:8443"), true),
        ("other.example:7870", None, false),
        ("localhost.other.example", None, false),
        ("127.0.0.1.other.example", None, false),
        ("a.search.example.org", None, false),
        ("other.example@localhost", None, false),
        ("", None, false),
        ("localhost:7870", Some("http://localhost:3000"), false),
        ("localhost:7870", Some("http://192.0.2.1:7870"), false),
        ("localhost:7870", Some("https://other.example"), false),
        ("localhost:7870", Some("null"), false),
    ] {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, HeaderValue::from_static(host));
        headers.extend(origin.map(|origin| (header::ORIGIN, HeaderValue::from_static(origin))));
        assert_eq!(check(&headers, &["search.example.org".to_owned()]).is_ok(), passes, "{host} {origin:?}");
    }
    assert!(check(&HeaderMap::new(), &[]).is_err());
}
