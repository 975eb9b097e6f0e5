//! The grant's decisions, against a scripted transport: nothing here opens a socket.

use std::{collections::VecDeque, path::Path};

use autorag_model::config::{Config, Paths};
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::{Grant, Surroundings};

#[derive(Default)]
struct Script {
    answers: Mutex<VecDeque<Result<Response, SourceError>>>,
    sent: Mutex<Vec<String>>,
    slept: Mutex<Vec<Duration>>,
}

impl Transport for Script {
    fn send<'a>(&'a self, hop: Hop<'a>) -> Pending<'a, Result<Response, SourceError>> {
        let (mut url, mut headers) = (hop.url.clone(), Vec::new());
        hop.secret.inspect(|secret| secret.attach(&mut url, &mut headers));
        let headers: String = headers.iter().map(|(name, value)| format!(" {name}: {value}")).collect();
        self.sent.lock().push(format!("{} {url}{headers}", hop.request.method));
        Box::pin(async { self.answers.lock().pop_front().unwrap_or_else(|| answer(200, &[])) })
    }

    fn sleep(&self, duration: Duration) -> Pending<'_, ()> {
        self.slept.lock().push(duration);
        Box::pin(async {})
    }
}

fn answer(status: u16, headers: &[(&str, &str)]) -> Result<Response, SourceError> {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Ok(Response { status, headers, ..Response::default() })
}

struct Fixture {
    grant: Grant,
    script: Arc<Script>,
}

impl Fixture {
    fn new(needs: Value, mut connector: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("token"), "\u{FEFF}s3cret/value\r\n").unwrap();
        connector["tokenFile"] = json!("token");
        let manifest = json!({"name": "a", "version": "1", "description": "A.", "needs": needs});
        let config = json!({"datasources": {"a": {"connector": connector}}});
        let config = Config::from_value(&config, Paths::starting_at(Path::new(folder.path()))).unwrap();
        let script = Arc::new(Script::default());
        let transport: Arc<dyn Transport> = script.clone();
        let surroundings =
            Surroundings { transport: Some(Arc::new(move |_| transport.clone())), ..Surroundings::new(config.paths) };
        let grant =
            Grant::resolve(&Manifest::parse(&manifest.to_string()).unwrap(), &config.instances[0], &surroundings)
                .unwrap();
        Self { grant, script }
    }

    fn api(credential: Value) -> Self {
        let api = json!({"config": "baseUrl", "allow": ["GET /items/*", "POST /search"], "credential": "token", "retries": 2});
        let needs = json!({"http": [api, {"public": true}], "credentials": {"token": credential}});
        Self::new(needs, json!({"baseUrl": "https://api.test/v1/", "user": "me"}))
    }

    /// The status, or the error's reason.
    fn send(&self, line: &str, answers: impl IntoIterator<Item = Result<Response, SourceError>>) -> String {
        *self.script.answers.lock() = answers.into_iter().collect();
        self.script.sent.lock().clear();
        self.script.slept.lock().clear();
        let mut words = line.split(' ').map(str::to_owned);
        let (method, url) = (words.next().unwrap(), words.next().unwrap());
        let request = Request { method, url, headers: words.map(|name| (name, "x".into())).collect(), body: None };
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let outcome = runtime.block_on(self.grant.http().fetch(request, &Reservation::unlimited(), &|_| {}));
        outcome.map_or_else(|error| error.reason.unwrap(), |response| response.status.to_string())
    }

    fn sent(&self) -> Vec<String> {
        self.script.sent.lock().clone()
    }

    fn seconds_slept(&self) -> Vec<u64> {
        self.script.slept.lock().iter().map(|duration| duration.as_secs_f64().round() as u64).collect()
    }
}

#[test]
fn only_listed_origins_methods_and_paths_are_sent() {
    let needs = json!({"http": [{"url": "https://api.test/v1", "allow": ["GET /items/*", "POST /search"]}]});
    let fixture = Fixture::new(needs, json!({}));
    for allowed in ["GET https://api.test/v1/items/7?x=1", "POST https://API.test:443/v1/search Accept"] {
        assert_eq!(fixture.send(allowed, []), "200", "{allowed}");
    }
    for refused in [
        "POST https://api.test/v1/items/7",
        "GET https://api.test/v1/items/7/delete",
        "GET https://api.test/v1x/items/7",
        "GET https://api.test/v1/items/../admin",
        "GET https://api.test/v1/items/..%2Fadmin",
        "GET http://api.test/v1/items/7",
        "GET https://api.test:444/v1/items/7",
        "GET https://api.test@other.test/v1/items/7",
        "GET https://api.test/v1/items/7 X-HTTP-Method-Override",
        "GET https://api.test/v1/items/7 Authorization",
    ] {
        assert_eq!((fixture.send(refused, []).as_str(), fixture.sent().len()), ("not-granted", 0), "{refused}");
    }
    assert_eq!(
        fixture.send("GET https://api.test/v1/items/7", [answer(302, &[("location", "https://other.test/")])]),
        "redirects"
    );
    assert_eq!(fixture.sent().len(), 1);
}

#[test]
fn each_scheme_goes_to_its_own_origin_only() {
    for (credential, expected) in [
        (json!({"scheme": "bearer"}), " authorization: Bearer s3cret/value"),
        (json!({"scheme": "prefix", "name": "Bot"}), " authorization: Bot s3cret/value"),
        (json!({"scheme": "header", "name": "X-Key"}), " X-Key: s3cret/value"),
        (json!({"scheme": "query", "name": "key"}), "?key=s3cret%2Fvalue"),
        (json!({"scheme": "basic", "userConfig": "user"}), " authorization: Basic bWU6czNjcmV0L3ZhbHVl"),
    ] {
        let fixture = Fixture::api(credential);
        assert_eq!(
            fixture.send("GET https://api.test/v1/items/1", [answer(307, &[("location", "https://cdn.test/1")])]),
            "200"
        );
        assert_eq!(
            fixture.sent(),
            [format!("GET https://api.test/v1/items/1{expected}"), "GET https://cdn.test/1".into()]
        );
        assert!(!fixture.grant.config().contains("token"));
    }
}

#[test]
fn a_login_in_a_configured_url_is_hidden_from_the_guest_and_blanked_in_answers() {
    let needs = json!({"http": [{"config": "feeds[]", "wholeOrigin": true}]});
    let fixture =
        Fixture::new(needs, json!({"feeds": ["https://a.test/open", "https://me:s3cret%2Fvalue@a.test/feed"]}));
    assert!(!fixture.grant.config().contains("s3cret"));
    for (path, login) in [("feed", " authorization: Basic bWU6czNjcmV0L3ZhbHVl"), ("open", "")] {
        fixture.send(&format!("GET https://a.test/{path}"), []);
        assert_eq!(fixture.sent(), [format!("GET https://a.test/{path}{login}")]);
    }
    let secret = Secret::take_from(&mut "https://me:s3cret%2Fvalue@a.test".parse().unwrap()).unwrap();
    let echo = br"a s3cret/value b s3cret\/value c s3cret%2Fvalue d bWU6czNjcmV0L3ZhbHVl";
    assert_eq!(secret.redact(echo.to_vec()), b"a [redacted] b [redacted] c [redacted] d [redacted]");
}

#[test]
fn a_private_address_needs_the_config_to_name_its_origin() {
    let needs = json!({"http": [{"config": "feeds[]"}, {"url": "http://127.0.0.1:2"}, {"public": true}]});
    let fixture = Fixture::new(needs, json!({"feeds": ["http://127.0.0.1:1/feed"]}));
    assert_eq!(fixture.send("GET http://127.0.0.1:1/other", []), "200");
    for url in ["http://127.0.0.1:2/", "http://2130706433/", "http://[::1]/", "http://[::ffff:127.0.0.1]/"] {
        assert_eq!(fixture.send(&format!("GET {url}"), []), "private-address", "{url}");
        assert_eq!(fixture.send("GET https://a.test/", [answer(301, &[("location", url)])]), "private-address");
    }
    for (address, public) in [
        ("10.0.0.1", false),
        ("169.254.0.1", false),
        ("172.31.0.1", false),
        ("172.32.0.1", true),
        ("100.64.0.1", false),
        ("fd00::1", false),
        ("fe80::1", false),
        ("64:ff9b::7f00:1", false),
        ("2002:c0a8:1::", false),
        ("2a00::1", true),
    ] {
        assert_eq!(address::is_public(address.parse().unwrap()), public, "{address}");
    }
}

#[test]
fn passing_failures_are_retried_only_where_that_is_safe() {
    let fixture = Fixture::api(json!({"scheme": "bearer"}));
    let cut = || Err(SourceError::new(ErrorKind::Unavailable, Reason::Network, "cut"));
    assert_eq!(fixture.send("GET https://api.test/v1/items/1", [cut(), answer(502, &[])]), "200");
    assert_eq!(fixture.send("GET https://api.test/v1/items/1", [cut(), cut(), answer(500, &[])]), "500");
    assert_eq!(fixture.send("POST https://api.test/v1/search", [answer(500, &[])]), "500");
    assert_eq!(fixture.send("GET https://api.test/v1/items/1", [answer(403, &[])]), "403");
    assert_eq!(fixture.send("GET https://a.test/", vec![answer(302, &[("location", "/")]); 11]), "redirects");
}

#[test]
fn rate_limits_are_waited_out_as_the_service_asks() {
    let date = ("date", "Sun, 09 Sep 2001 01:46:40 GMT");
    for (refusal, seconds) in [
        (answer(429, &[("retry-after", "60")]), 60),
        (answer(503, &[("retry-after", "Sun, 09 Sep 2001 01:47:00 GMT"), date]), 20),
        (answer(403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1000000300"), date]), 301),
        (answer(429, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset-after", "6.9")]), 7),
    ] {
        let fixture = Fixture::api(json!({"scheme": "bearer"}));
        assert_eq!(fixture.send("POST https://api.test/v1/search", [refusal]), "200");
        assert_eq!(fixture.seconds_slept(), [seconds]);
    }
}

#[test]
fn a_spent_quota_holds_back_the_origin_or_only_its_own_route() {
    let fixture = Fixture::api(json!({"scheme": "bearer"}));
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset-after", "50"), ("x-ratelimit-bucket", "b")];
    fixture.send("GET https://api.test/v1/items/1", [answer(200, &spent)]);
    fixture.send("GET https://api.test/v1/items/2", []);
    assert!(fixture.seconds_slept().is_empty());
    fixture.send("GET https://api.test/v1/items/1?page=2", []);
    assert_eq!(fixture.seconds_slept().len(), 1);

    assert_eq!(
        fixture.send(
            "GET https://api.test/v1/items/3",
            [answer(429, &[("retry-after", "1e30"), ("retry-after", "1")]), answer(429, &[("retry-after", "86400")])]
        ),
        "long-wait"
    );
    assert_eq!((fixture.send("GET https://api.test/v1/items/4", []).as_str(), fixture.sent().len()), ("long-wait", 0));
    assert_eq!(fixture.send("GET https://other.test/", []), "200");
}

#[test]
fn requests_are_paced() {
    let fixture = Fixture::new(json!({"http": [{"url": "https://api.test", "requestsPerSecond": 0.001}]}), json!({}));
    let thousands = [(); 3].map(|()| {
        fixture.send("GET https://api.test/", []);
        (fixture.seconds_slept()[0] + 500) / 1000
    });
    assert_eq!(thousands, [0, 1, 2]);
}

#[test]
fn a_limit_per_path_holds_back_no_other_path() {
    for (per_path, waits) in [(true, 0), (false, 1)] {
        let needs = json!({"http": [{"url": "https://api.test", "limitsPerPath": per_path}]});
        let fixture = Fixture::new(needs, json!({}));
        fixture.send("GET https://api.test/history", [answer(429, &[("retry-after", "60")])]);
        fixture.send("GET https://api.test/replies", []);
        assert_eq!(fixture.seconds_slept().len(), waits);
    }
}

#[test]
fn a_connector_with_its_own_backoff_gets_only_the_refusals_that_name_no_wait() {
    let fixture = Fixture::new(json!({"http": [{"url": "https://api.test", "ownBackoff": true}]}), json!({}));
    assert_eq!((fixture.send("GET https://api.test/", [answer(429, &[])]).as_str(), fixture.sent().len()), ("429", 1));
    assert_eq!(fixture.send("GET https://api.test/", [answer(429, &[("retry-after", "9")])]), "200");
}

#[test]
fn a_line_forms_at_a_refusal_and_ends_when_the_service_is_calm() {
    let fixture = Fixture::new(json!({"http": [{"url": "https://api.test"}]}), json!({}));
    let has_line = || fixture.grant.http().pacer.line(&"https://api.test/other".parse().unwrap()).is_some();
    fixture.send("GET https://api.test/", [answer(429, &[("retry-after", "0")])]);
    for _ in 1..MAX_IN_FLIGHT {
        assert!(has_line());
        fixture.send("GET https://api.test/", []);
    }
    assert!(!has_line());
}
