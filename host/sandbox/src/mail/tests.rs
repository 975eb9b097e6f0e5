//! The login, against a scripted server on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;

use super::*;
use crate::testing::{Folder, block_on, merged, reason};

trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

fn needs() -> Value {
    json!({"mail": {"credential": "token"}, "credentials": {"token": {"scheme": "oauth", "oauth": {}}}})
}

/// Plays a script: `S:` lines are sent, `C:` lines are expected, and `TLS` starts it. Then the client must be silent.
fn play(folder: &Folder, change: Value, script: &str, then: impl FnOnce(Result<ReadOnly, SourceError>)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connector = json!({"host": "127.0.0.1", "port": port, "tls": "none", "user": "me", "passwordFile": "secret"});
    let grant = folder.grant(needs(), merged(connector, change)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut stream = BufReader::new(Box::new(listener.accept().unwrap().0) as Box<dyn Duplex>);
            for step in script.lines().map(str::trim) {
                let text = format!("{}\r\n", step.get(3..).unwrap_or_default().replace("\\n", "\r\n"));
                if step == "TLS" {
                    stream = BufReader::new(secured(folder, stream.into_inner()));
                } else if step.starts_with("S:") {
                    let _ = stream.get_mut().write_all(text.as_bytes());
                } else {
                    let mut line = String::new();
                    stream.read_line(&mut line).unwrap();
                    assert_eq!(line, text);
                }
            }
            let mut rest = Vec::new();
            let _ = stream.read_to_end(&mut rest);
            assert!(rest.is_empty() || rest[0] == 0x16, "unexpected: {}", rest.escape_ascii());
        });
        then(block_on(grant.mail.open()));
    });
}

fn secured(folder: &Folder, stream: Box<dyn Duplex>) -> Box<dyn Duplex> {
    #[allow(deprecated, reason = "the provider that the host uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let certificate = CertificateDer::from_pem_file(folder.0.path().join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.0.path().join("key.pem")).unwrap();
    let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    Box::new(rustls::StreamOwned::new(rustls::ServerConnection::new(Arc::new(config)).unwrap(), stream))
}

fn secret(text: &str) -> Folder {
    Folder::with(&[("secret", text)])
}

fn succeeds(outcome: Result<ReadOnly, SourceError>) {
    assert_eq!(outcome.map(drop), Ok(()));
}

fn fails(expected: &str) -> impl FnOnce(Result<ReadOnly, SourceError>) {
    move |outcome| assert_eq!(reason(outcome), expected)
}

const DONE: &str = "S: host OK [CAPABILITY IMAP4rev1] in";

#[test]
fn the_guest_gets_the_stream_after_login_and_id_and_can_only_read() {
    let script = format!(
        r#"S: * OK hello
        C: host CAPABILITY
        S: * CAPABILITY IMAP4rev1 ID\nhost OK
        C: host LOGIN "me" "a\"b\\c d"
        S: host OK
        C: host CAPABILITY
        S: * capability IMAP4rev1 CondStore\nhost ok
        C: host ID ("name" "autorag-host" "version" "{}")
        S: * ID ("name" {{9}}\nhost NO\n)\nhost BAD no\n* 1 EXISTS
        C: a EXAMINE INBOX"#,
        env!("CARGO_PKG_VERSION")
    );
    play(&secret("a\"b\\c d\n"), json!({}), &script, |stream| {
        let mut stream = stream.unwrap();
        assert_eq!(stream.capabilities(), ["IMAP4REV1", "CONDSTORE"]);
        assert_eq!([3, 99].map(|length| block_on(stream.receive(length)).unwrap()), [&b"* 1"[..], b" EXISTS\r\n"]);
        assert_eq!(reason(block_on(stream.send(b"a SELECT INBOX"))), "not-granted");
        block_on(stream.send(b"a EXAMINE INBOX")).unwrap();
    });
}

#[test]
fn a_cancelled_login_or_read_hangs_up() {
    let logged_in = format!("S: * OK [CAPABILITY IMAP4rev1] hi\nC: host LOGIN \"me\" \"pw\"\n{DONE}");
    // `play` returns once the client has closed the connection, and this runtime ends once no thread waits on it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let briefly = std::time::Duration::from_millis(50);
    play(&secret("pw"), json!({"timeoutMs": u32::MAX}), &logged_in, |stream| {
        let mut stream = stream.unwrap();
        assert!(runtime.block_on(async { tokio::time::timeout(briefly, stream.receive(1)).await }).is_err());
    });

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let connector = json!({
        "host": "127.0.0.1", "port": silent.local_addr().unwrap().port(), "tls": "none", "user": "me",
        "passwordFile": "secret", "timeoutMs": u32::MAX,
    });
    let grant = secret("pw").grant(needs(), connector).unwrap();
    assert!(runtime.block_on(async { tokio::time::timeout(briefly, grant.mail.open()).await }).is_err());
    assert_eq!(silent.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_password_beyond_ascii_goes_as_plain_or_as_a_literal() {
    let plain = STANDARD.encode("\0me\0비밀");
    for (offered, exchange) in [
        ("AUTH=PLAIN SASL-IR", format!("C: host AUTHENTICATE PLAIN {plain}")),
        ("AUTH=PLAIN", format!("C: host AUTHENTICATE PLAIN\nS: +\nC: {plain}")),
        ("IMAP4rev1", "C: host LOGIN {2}\nS: + go\nC: me {6}\nS: + go\nC: 비밀".to_owned()),
    ] {
        play(&secret("비밀"), json!({}), &format!("S: * OK [CAPABILITY {offered}] hi\n{exchange}\n{DONE}"), succeeds);
    }
}

#[test]
fn a_refused_token_gets_the_empty_line_that_the_server_waits_for() {
    let start = format!(
        "S: * OK [CAPABILITY SASL-IR AUTH=XOAUTH2] hi\nC: host AUTHENTICATE XOAUTH2 {}",
        STANDARD.encode("user=me\x01auth=Bearer t0ken\x01\x01")
    );
    let with_token = json!({"passwordFile": null, "tokenFile": "secret"});
    play(&secret("t0ken"), with_token.clone(), &format!("{start}\n{DONE}"), succeeds);
    let refusal = format!("{start}\nS: + e30=\nC:\nS: host NO [AUTHENTICATIONFAILED] t0ken is bad");
    play(&secret("t0ken"), with_token, &refusal, |outcome| {
        let error = outcome.err().unwrap();
        assert_eq!((error.kind, &*error.detail), (ErrorKind::Auth, "NO [AUTHENTICATIONFAILED] [redacted] is bad"));
    });
}

#[test]
fn each_way_to_fail_has_its_reason_and_none_exposes_the_password() {
    let starttls = json!({"tls": "starttls"});
    let login = "S: * OK [CAPABILITY IMAP4rev1] hi\nC: host LOGIN \"me\" \"pw\"\nS: host NO";
    for (change, script, expected) in [
        (&starttls, "S: * OK hi\nC: host STARTTLS\nS: host BAD unknown", "mail-tls"),
        (&starttls, "S: * OK hi\nC: host STARTTLS\nS: host OK go\\n* CAPABILITY injected", "mail-tls"),
        (&starttls, "S: * PREAUTH hi", "mail-tls"),
        (&json!({"tls": null}), "S: * OK this port is plain", "mail-tls"),
        (&json!({}), "S: * OK [CAPABILITY LOGINDISABLED] hi", "mail-mechanism"),
        (&json!({}), "S: * BYE too many connections", "mail-busy"),
        (&json!({}), "S: 220 smtp", "not-imap"),
        (&json!({}), &format!("S: * OK {}", "a".repeat(70_000)), "not-imap"),
        (&json!({"timeoutMs": 50}), "", "timeout"),
        (&json!({}), &format!("{login} wrong"), "mail-login"),
        (&json!({}), &format!("{login} [UNAVAILABLE] later"), "mail-busy"),
    ] {
        play(&secret("pw"), change.clone(), script, fails(expected));
    }
}

#[test]
#[ignore = "needs openssl"]
fn tls_is_checked_against_the_authorities_and_the_name() {
    let folder = secret("pw");
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    folder.openssl(&format!("{request} -subj /CN=ca -keyout ca.key -out ca.pem"));
    folder.openssl(&format!(
        "{request} -subj /CN=mail -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    ));
    let authority = folder.0.path().join("ca.pem");
    let as_notepad_saves_it = format!("\u{FEFF}{}", std::fs::read_to_string(&authority).unwrap().replace('\n', "\r\n"));
    std::fs::write(authority, as_notepad_saves_it).unwrap();
    let login = format!("C: host LOGIN \"me\" \"pw\"\n{DONE}");
    let trusting = json!({"tls": "implicit", "caFile": "ca.pem"});
    play(&folder, trusting.clone(), &format!("TLS\nS: * OK [CAPABILITY IMAP4rev1] hi\n{login}"), succeeds);
    let upgrade = "S: * OK [CAPABILITY STARTTLS LOGINDISABLED] hi\nC: host STARTTLS\nS: host OK\nTLS\n\
                   C: host CAPABILITY\nS: * CAPABILITY IMAP4rev1\\nhost OK";
    play(&folder, json!({"tls": "starttls", "caFile": "ca.pem"}), &format!("{upgrade}\n{login}"), succeeds);
    play(&folder, json!({"tls": "implicit"}), "TLS", fails("mail-tls"));
    play(&folder, merged(trusting, json!({"host": "localhost"})), "TLS", fails("mail-tls"));
}

#[test]
fn a_mistake_in_the_config_names_its_key() {
    let grant = |change| {
        let connector = json!({"host": "mail.test", "user": "me", "passwordFile": "secret"});
        secret("pw").grant(needs(), merged(connector, change))
    };
    assert_eq!(grant(json!({})).unwrap().config(), r#"{"host":"mail.test","user":"me"}"#);
    for (key, value) in [
        ("tls", json!("none")),
        ("tls", json!(true)),
        ("host", json!("imaps://mail.test:993")),
        ("host", Value::Null),
        ("port", json!(70_000)),
        ("user", json!("me\r\nx DELETE INBOX")),
        ("password", json!("pw")),
        ("caFile", json!("secret")),
    ] {
        assert_eq!(grant(json!({key: value})).err().unwrap().key, format!("datasources.a.connector.{key}"));
    }
    assert!(grant(json!({"passwordFile": null})).unwrap().missing_secret().unwrap().contains("passwordEnv"));
    assert_eq!(reason(block_on(MailGrant::default().open())), "not-granted");
}

#[test]
fn a_known_address_names_its_server_which_must_be_public() {
    let folder = secret("pw");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let needs = json!({"mail": {"providers": [{"host": "127.0.0.1", "domains": ["known.test"]}]}});
    let port = listener.local_addr().unwrap().port();
    let connector = json!({"user": "Mira@Known.test", "port": port, "passwordFile": "secret"});
    let grant = |change: Value| folder.grant(needs.clone(), merged(connector.clone(), change));

    let known = grant(json!({})).unwrap();
    assert!(known.config().contains(r#""host":"127.0.0.1""#));
    assert_eq!(reason(block_on(known.mail.open())), "network");
    assert!(listener.accept().is_err(), "nothing was dialled");
    assert!(grant(json!({"host": "mail.test"})).unwrap().config().contains(r#""host":"mail.test""#));
    assert!(grant(json!({"user": "mira@sub.known.test"})).is_err());
}

#[test]
fn a_mail_provider_has_its_own_consent_page_and_parameters() {
    let page =
        |host: &str| json!({"authUrl": format!("https://{host}/auth"), "tokenUrl": format!("https://{host}/token")});
    let usual = merged(page("usual.test"), json!({"params": {"prompt": "consent"}}));
    let own = merged(page("own.test"), json!({"scopes": ["imap"], "redirectUri": "http://localhost"}));
    let needs = json!({
        "mail": {"credential": "token", "providers": [{"host": "imap.own.test", "domains": ["own.test"], "oauth": own}]},
        "credentials": {"token": {"scheme": "oauth", "oauth": usual}},
    });
    let consent_page = |change: Value| {
        let connector = merged(json!({"user": "mira@own.test", "oauth": {"clientId": "id"}}), change);
        let grant = secret("").grant(needs.clone(), connector).unwrap();
        grant.oauth().unwrap().begin_login().unwrap().url().to_owned()
    };
    for change in [json!({}), json!({"host": "imap.own.test", "user": "mira@firm.test"})] {
        let url = consent_page(change);
        assert!(url.starts_with("https://own.test/auth") && url.contains("=http%3A%2F%2Flocalhost%3A"), "{url}");
        assert!(url.contains("scope=imap") && !url.contains("prompt"), "{url}");
    }
    assert!(consent_page(json!({"host": "mail.test"})).contains("prompt=consent"));
    let elsewhere = merged(page("third.test"), json!({"clientId": "id"}));
    assert!(!consent_page(json!({"host": "mail.test", "oauth": elsewhere})).contains("prompt"));
}
