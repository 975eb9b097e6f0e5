//! The flows, against a provider on loopback whose refresh tokens are good for one use.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::json;
use url::{Url, form_urlencoded};

use super::*;
use crate::{
    Grant, Reservation,
    http::Request,
    testing::{Folder, block_on, merged, reason},
};

type Form = HashMap<String, String>;

#[derive(Default)]
struct Provider {
    /// How many tokens it has issued. Only the last one counts.
    issued: usize,
    lifetime: u64,
    is_revoked: bool,
    refuses_tokens: bool,
    wants_basic: bool,
    last_form: Form,
}

impl Provider {
    fn answer(&mut self, path: &str, authorization: &str, form: Form) -> (u16, Value) {
        if path == "/api" {
            let is_valid = authorization == format!("Bearer access-token-{}", self.issued) && !self.refuses_tokens;
            return (if is_valid { 200 } else { 401 }, json!(authorization));
        }
        let is_client = if self.wants_basic { authorization == "Basic aWQ6c2ho" } else { authorization.is_empty() };
        let is_current = |key| form.get(key).is_none_or(|token| *token == format!("refresh-{}", self.issued));
        if !is_client {
            return (401, json!({"error": "invalid_client"}));
        } else if self.is_revoked || !is_current("refresh_token") || !is_current("token") {
            return (400, json!({"error": "invalid_grant", "error_description": form.get("refresh_token")}));
        }
        (self.is_revoked, self.issued, self.last_form) = (path == "/revoke", self.issued + 1, form);
        let (access, refresh) = (format!("access-token-{}", self.issued), format!("refresh-{}", self.issued));
        (200, json!({"access_token": access, "refresh_token": refresh, "expires_in": self.lifetime, "scope": "read"}))
    }
}

struct Fixture {
    folder: Folder,
    origin: String,
    provider: Arc<parking_lot::Mutex<Provider>>,
}

impl Fixture {
    fn new(lifetime: u64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let provider = Arc::new(parking_lot::Mutex::new(Provider { lifetime, ..Provider::default() }));
        let served = Arc::clone(&provider);
        thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
                let head: Vec<_> =
                    (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
                let mut body = vec![0; header("content-length: ").parse().unwrap_or(0)];
                stream.read_exact(&mut body).unwrap();
                let (path, form) = (head[0].split(' ').nth(1).unwrap(), form_urlencoded::parse(&body).into_owned());
                let (status, body) = served.lock().answer(path, header("authorization: "), form.collect());
                let _ = write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
            }
        });
        Self { folder: Folder::with(&[("secret", "shh")]), origin, provider }
    }

    fn try_grant(&self, change: Value) -> Result<Grant, ConfigError> {
        let credential =
            json!({"scheme": "oauth", "oauth": {"scopes": ["read"], "params": {"access_type": "offline"}}});
        let needs =
            json!({"http": [{"config": "baseUrl", "credential": "token"}], "credentials": {"token": credential}});
        let [auth, token, revoke] = ["auth", "token", "revoke"].map(|path| format!("{}/{path}", self.origin));
        let oauth = json!({"clientId": "id", "clientSecretFile": "secret", "authUrl": auth, "tokenUrl": token, "revokeUrl": revoke});
        self.folder.grant(needs, json!({"baseUrl": self.origin, "oauth": merged(oauth, change)}))
    }

    fn grant(&self) -> Grant {
        self.try_grant(json!({})).unwrap()
    }

    fn log_in(&self, grant: &Grant, rest: &str) -> Result<Vec<String>, LoginError> {
        let consent = grant.oauth().unwrap().begin_login().unwrap();
        let (paste, pasted) = mpsc::channel();
        paste.send(format!(" http://127.0.0.1:1/?state={}{rest}\n", query(&consent)["state"])).unwrap();
        consent.finish(&pasted)
    }

    fn logged_in(lifetime: u64) -> Self {
        let fixture = Self::new(lifetime);
        fixture.log_in(&fixture.grant(), "&code=c").unwrap();
        fixture
    }

    async fn fetch(&self, grant: &Grant) -> Result<(u16, String), SourceError> {
        let request = Request { method: "GET".into(), url: format!("{}/api", self.origin), ..Request::default() };
        let response = grant.http().fetch(request, &Reservation::unlimited(), &|_| {}).await?;
        Ok((response.status, String::from_utf8(response.body).unwrap()))
    }

    /// The status of one request, and how many tokens have been issued by its end.
    fn get(&self, grant: &Grant) -> (u16, usize) {
        let (status, echo) = block_on(self.fetch(grant)).unwrap();
        assert_eq!(echo, r#""Bearer [redacted]""#);
        (status, self.provider.lock().issued)
    }
}

fn query(consent: &Consent) -> Form {
    Url::parse(consent.url()).unwrap().query_pairs().into_owned().collect()
}

#[test]
fn a_login_takes_only_its_own_redirect_and_proves_the_challenge() {
    let fixture = Fixture::new(3600);
    assert_eq!(fixture.grant().missing_secret(), Some("not logged in; run `autorag-host auth login a/default`"));
    let consent = fixture.grant().oauth().unwrap().begin_login().unwrap();
    let asked = query(&consent);
    let waiting = thread::spawn(|| consent.finish(&mpsc::channel().1));
    let connect =
        || TcpStream::connect(asked["redirect_uri"].trim_start_matches("http://").trim_end_matches('/')).unwrap();
    let _idle = connect();
    for (state, status) in [("forged", "404"), (&asked["state"], "200")] {
        let (mut browser, mut page) = (connect(), String::new());
        write!(browser, "GET /?code=4%2F{status}&state={state} HTTP/1.1\r\n\r\n").unwrap();
        browser.read_to_string(&mut page).unwrap();
        assert_eq!(&page[9..12], status);
    }
    assert!(waiting.join().unwrap().unwrap().is_empty());

    let sent = fixture.provider.lock().last_form.clone();
    let challenge =
        URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, sent["code_verifier"].as_bytes()));
    assert_eq!([&sent["code"], &sent["client_secret"], &asked["access_type"]], ["4/200", "shh", "offline"]);
    assert_eq!([&challenge, &sent["redirect_uri"]], [&asked["code_challenge"], &asked["redirect_uri"]]);
    assert_eq!(fixture.get(&fixture.grant()), (200, 1));
    assert!(!fixture.grant().config().contains("oauth"));
    #[cfg(unix)]
    for file in fs::read_dir(fixture.folder.0.path().join(".autorag/logins")).unwrap() {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.unwrap().metadata().unwrap()) & 0o777, 0o600);
    }
}

#[test]
fn a_login_that_goes_wrong_says_so_and_keeps_the_old_one() {
    let fixture = Fixture::logged_in(3600);
    let grant = fixture.try_grant(json!({"scopes": ["read", "labels", "offline_access"]})).unwrap();
    assert!(
        matches!(fixture.log_in(&grant, "&error=access_denied"), Err(LoginError::Denied(why)) if why == "access_denied")
    );
    assert!(matches!(fixture.log_in(&grant, "x&code=c"), Err(LoginError::WrongRedirect)));
    assert_eq!(fixture.get(&fixture.grant()), (200, 1));
    assert_eq!(
        fixture.log_in(&grant, "&code=c").unwrap(),
        ["the scope labels was not granted; log in again and allow it"]
    );
}

#[test]
fn an_expired_token_is_renewed_and_each_rotation_is_kept() {
    let fixture = Fixture::logged_in(0);
    let (first, second) = (fixture.grant(), fixture.grant());
    assert_eq!(
        [&first, &first, &second, &first].map(|grant| fixture.get(grant)),
        [2, 3, 4, 5].map(|issued| (200, issued))
    );
}

#[test]
fn a_401_renews_once_however_many_meet_it() {
    let fixture = Fixture::logged_in(0);
    fixture.provider.lock().lifetime = 3600;
    let grants = [fixture.grant(), fixture.grant()];
    thread::scope(|scope| {
        for grant in grants.iter().cycle().take(8) {
            scope.spawn(|| assert_eq!(block_on(grant.oauth().unwrap().access_token(None)).unwrap(), "access-token-2"));
        }
    });
    fixture.provider.lock().refuses_tokens = true;
    assert_eq!(fixture.get(&grants[0]), (401, 3));
    fixture.provider.lock().refuses_tokens = false;
    assert_eq!(fixture.get(&grants[1]), (200, 3));
}

#[test]
fn a_refresh_token_is_not_spent_unless_the_next_can_be_saved() {
    let fixture = Fixture::logged_in(0);
    let mut files = fs::read_dir(fixture.folder.0.path().join(".autorag/logins")).unwrap();
    let obstacle = files.next().unwrap().unwrap().path().with_extension("new");
    fs::create_dir(&obstacle).unwrap();
    assert_eq!(reason(block_on(fixture.fetch(&fixture.grant()))), "login-not-saved");
    fs::remove_dir(obstacle).unwrap();
    assert_eq!(fixture.get(&fixture.grant()), (200, 2));
}

#[test]
fn a_revoked_login_says_how_to_log_in_again() {
    let fixture = Fixture::logged_in(3600);
    let status = || fixture.grant().oauth().unwrap().status().problem;
    assert_eq!(status(), None);
    let mut provider = fixture.provider.lock();
    (provider.is_revoked, provider.refuses_tokens) = (true, true);
    drop(provider);
    let error = block_on(fixture.fetch(&fixture.grant())).unwrap_err();
    assert_eq!((error.kind, error.reason.as_deref()), (ErrorKind::Auth, Some("login-expired")));
    assert!(error.detail.ends_with("invalid_grant [redacted]"), "{error}");
    assert_eq!(status().unwrap(), "the login has expired or was revoked; run `autorag-host auth login a/default`");
}

#[test]
fn a_login_serves_only_its_own_client_until_the_logout() {
    let fixture = Fixture::logged_in(3600);
    let elsewhere = format!("{}/other", fixture.origin);
    for change in [json!({"clientId": "other"}), json!({"tokenUrl": elsewhere}), json!({"scopes": ["write"]})] {
        let grant = fixture.try_grant(change).unwrap();
        assert!(grant.missing_secret().unwrap().starts_with("the saved login is for "));
        assert_eq!(reason(block_on(fixture.fetch(&grant))), "login-expired");
    }
    let log_out = || fixture.grant().oauth().unwrap().log_out().unwrap();
    assert_eq!([log_out(), log_out()], [Logout::Revoked, Logout::NotLoggedIn]);
    assert!(fixture.provider.lock().is_revoked);
}

#[test]
fn client_credentials_need_no_login_and_fall_back_to_basic() {
    let fixture = Fixture::new(3600);
    fixture.provider.lock().wants_basic = true;
    let grant = fixture.try_grant(json!({"flow": "client-credentials"})).unwrap();
    assert_eq!([fixture.get(&grant), fixture.get(&grant)], [(200, 1); 2]);
    let expected = [("grant_type", "client_credentials"), ("scope", "read")];
    assert_eq!(fixture.provider.lock().last_form, expected.map(|(key, value)| (key.into(), value.into())).into());
    let wrong = fixture.try_grant(json!({"flow": "client-credentials", "clientId": "other"})).unwrap();
    assert_eq!(reason(block_on(fixture.fetch(&wrong))), "oauth-client");
}

#[test]
#[ignore = "needs openssl"]
fn a_service_account_signs_an_assertion_that_openssl_accepts() {
    let fixture = Fixture::new(3600);
    let (file, audience) = (|name| fixture.folder.0.path().join(name), format!("{}/token", fixture.origin));
    fixture.folder.openssl("genpkey -algorithm RSA -out key.pem");
    let key = fs::read_to_string(file("key.pem")).unwrap();
    fs::write(
        file("key.json"),
        json!({"client_email": "robot", "private_key": key, "token_uri": audience}).to_string(),
    )
    .unwrap();
    let grant = fixture.try_grant(json!({"keyFile": "key.json", "subject": "me", "tokenUrl": null})).unwrap();
    assert_eq!(fixture.get(&grant), (200, 1));

    let assertion = fixture.provider.lock().last_form["assertion"].clone();
    let (message, signature) = assertion.rsplit_once('.').unwrap();
    fs::write(file("message"), message).unwrap();
    fs::write(file("signature"), URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    fixture.folder.openssl("dgst -sha256 -prverify key.pem -signature signature message");
    let claims: Value =
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(message.split_once('.').unwrap().1).unwrap()).unwrap();
    assert_eq!(["iss", "sub", "aud", "scope"].map(|key| &claims[key]), ["robot", "me", &audience, "read"]);
}

#[test]
fn a_mistake_in_the_config_names_its_key() {
    let fixture = Fixture::new(0);
    for (key, value) in [
        ("clientId", Value::Null),
        ("clientSecret", json!("shh")),
        ("tokenUrl", json!("http://provider.test/token")),
        ("authUrl", Value::Null),
        ("redirectUri", json!("http://0.0.0.0:4999/")),
    ] {
        let error = fixture.try_grant(json!({key: value})).err().unwrap();
        assert_eq!(error.key, format!("datasources.a.connector.oauth.{key}"));
    }
    assert!(fixture.try_grant(json!({"keyFile": "secret"})).unwrap().missing_secret().unwrap().contains("keyFile"));
}
