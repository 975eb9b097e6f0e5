//! Whether an address is this computer's, to which a password may go in the clear and personal text without consent.

use std::net::IpAddr;

/// Whether a host, as a URL or a config writes it, is `localhost` or a loopback address, also one mapped into IPv6.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Whether Ollama takes this for the name of a cloud model, whose requests it passes on: `NAME:cloud` or
/// `NAME:TAG-cloud`.
pub fn is_cloud_model(id: &str) -> bool {
    let tag = id.rsplit_once(':').map(|(_, tag)| tag.trim().to_lowercase());
    tag.is_some_and(|tag| tag == "cloud" || tag.ends_with("-cloud"))
}

#[test]
fn only_this_computer_is_loopback() {
    let judge = |url| url::Url::parse(url).unwrap().host_str().is_some_and(is_loopback);
    for url in ["http://LOCALHOST:1", "http://127.1/", "https://[::1]/", "http://[::ffff:127.0.0.1]/"] {
        assert!(judge(url), "{url}");
    }
    for url in ["http://localhost.example", "http://127.0.0.1@a.example", "http://10.0.0.1", "http://[::ffff:a00:1]"] {
        assert!(!judge(url), "{url}");
    }
}
