use autorag_model::file::Place;

use super::*;

const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Generated, so that no scanner finds a secret in this file.
fn random(length: usize, alphabet: &str) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}

fn word(length: usize) -> String {
    random(length - 1, &BASE64[..62]) + "7"
}

/// The lines of a block, and of its body alone.
fn armoured(label: &str, length: usize) -> (Vec<String>, Vec<String>) {
    let body = random(length, BASE64);
    let body: Vec<String> = body.as_bytes().chunks(64).map(|line| String::from_utf8_lossy(line).into()).collect();
    ([vec![format!("-----BEGIN {label}-----")], body.clone(), vec![format!("-----END {label}-----")]].concat(), body)
}

fn pem(label: &str) -> String {
    armoured(label, 400).0.join("\n")
}

/// The text after blanking, which has to keep its length and to be done after one pass.
#[track_caller]
fn redacted(text: &str) -> String {
    let mut blanked = text.to_owned();
    assert_eq!(redact(&mut blanked), blanked != text);
    assert_eq!(blanked.len(), text.len());
    assert!(!redact(&mut blanked.clone()), "{blanked}");
    blanked
}

#[test]
fn a_private_key_is_blanked_however_it_is_laid_out() {
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let (lines, body) = armoured(label, 332);
        let json = serde_json::to_string(&lines.join("\r\n")).unwrap();
        let headers = "\nProc-Type: 4,ENCRYPTED\nComment: 회사 key\n\n";
        let layouts = ["\n", "\r\n> > ", "\n    ", " ", "", "\n# ", "<br>", "\n2026-03-02T10:00:01Z app[7]: "];
        let layouts = layouts.map(|separator| lines.join(separator)).into_iter().chain([
            serde_json::to_string(&json).unwrap(),
            json.replace('/', "\\/").replace('+', "\\u002B"),
            serde_json::to_string(&lines).unwrap(),
            lines.join("\n").replacen('\n', headers, 1),
            lines[..4].join("\n"),
        ]);
        for layout in layouts {
            let blanked = redacted(&format!("Here it is: {layout} and thanks."));
            assert!(blanked.starts_with("Here it is: ") && blanked.ends_with(" and thanks."), "{blanked}");
            let mut pieces = body.iter().flat_map(|line| line.split(['+', '/'])).filter(|piece| piece.len() > 5);
            assert!(pieces.all(|piece| !blanked.contains(piece)), "{blanked}");
            if layout.starts_with(['"', '[']) {
                serde_json::from_str::<serde_json::Value>(&redacted(&layout)).unwrap();
            }
        }
    }
}

#[test]
fn a_certificate_beside_a_key_stays() {
    let (key, certificate) = (pem("EC PRIVATE KEY"), armoured("CERTIFICATE", 500).0.join("\n"));
    assert!(redacted(&format!("{key}\n{certificate}")).ends_with(&certificate));
}

#[test]
fn a_token_is_blanked_and_its_prefix_stays() {
    let capitals = |length| random(length, "ABCDEFGHJKLMNPQRSTUVWXYZ234567");
    let tokens = [
        ("ghp_", word(36)),
        ("github_pat_", word(82)),
        ("glpat-", word(20)),
        ("xoxb-", format!("1234567890-{}", word(24))),
        ("sk-ant-", format!("api03-{}", word(95))),
        ("sk-", word(48)),
        ("AKIA", capitals(16)),
        ("aws_secret_access_key = ", word(40)),
        ("AGE-SECRET-KEY-1", capitals(58)),
        ("arh_", random(48, "0123456789abcdef")),
        ("otpauth://totp/a:b?secret=", capitals(32)),
    ];
    for (prefix, rest) in tokens {
        for (before, after) in [("", ""), ("use ", "."), ("a\\n", "\\n"), ("?t%3D", "&b"), ("토큰은", "입니다")] {
            let expected = format!("{before}{prefix}{MARK}{}{after}", "*".repeat(rest.len() - MARK.len()));
            assert_eq!(redacted(&format!("{before}{prefix}{rest}{after}")), expected);
        }
    }
}

#[test]
fn every_rule_for_tokens_compiles() {
    for prefix in tokens::TOKENS.iter().flat_map(|(prefixes, _)| *prefixes) {
        assert_eq!(redacted(prefix), *prefix);
    }
}

#[test]
fn what_only_looks_like_a_secret_stays() {
    let (lines, _) = armoured("PRIVATE KEY", 64);
    for text in [
        pem("PUBLIC KEY"),
        pem("CERTIFICATE"),
        pem("PGP PUBLIC KEY BLOCK"),
        format!("{}\n...\n{}", lines[0], lines[2]),
        format!("{}\n{}...\n{}", lines[0], lines[1], lines[2]),
        format!("{}\n{}\n{}", lines[0], "x".repeat(64), lines[2]),
        format!("It starts with {}; see example.org/documentation/reference/formats/private/keys/2026", lines[0]),
        format!("ghp_{} AKIAIOSFODNN7{} sk-learn npm_config_cache", "x".repeat(36), "EXAMPLE"),
        format!("task-{}", word(48)),
    ] {
        assert_eq!(redacted(&text), text);
    }
}

#[test]
fn a_credential_file_is_known_by_its_name_or_its_content() {
    let secret = word(24);
    let codes = (5..15).map(|length| format!("{}-{}\n", &word(length)[length - 5..], word(5))).collect::<String>();
    let by_name = ["id_ed25519", "ID_RSA (1).bak", "prod.env", ".env", ".env.production", "a.p12", "Vault.kdbx"];
    for name in by_name.into_iter().chain(["terraform.tfstate.backup", "_netrc", "github-recovery-codes.txt"]) {
        assert!(is_credential_file(name, ""), "{name}");
    }
    let by_content = [
        format!("Bag Attributes\n  localKeyID: 01\n{}\n{}\n", pem("CERTIFICATE"), pem("PRIVATE KEY")),
        format!("PuTTY-User-Key-File-3: ssh-ed25519\nPrivate-Lines: 1\n{}\n", random(48, BASE64)),
        format!("# created: 2026\nAGE-SECRET-KEY-1{}\n", word(58).to_uppercase()),
        format!("# Production\r\nPORT=80\r\nexport DB_PASSWORD='{secret}'\r\n"),
        format!("DATABASE_URL=postgres://app:{secret}@db/app"),
        format!("[default]\naws_secret_access_key = {secret}"),
        format!("apiVersion: v1\nclusters:\n- name: a\nusers:\n- user:\n    token: {secret}"),
        format!("//registry.example/:_authToken={secret}"),
        format!("machine a.example\n  login mira\n  password {secret}\n"),
        format!("https://mira:{secret}@git.example\n"),
        format!(r#"{{"auths": {{"a.example": {{"auth": "{secret}"}}}}}}"#),
        format!(r#"{{"installed": {{"client_id": "a", "client_secret": "{secret}"}}}}"#),
        format!(r#"{{"kty": "EC", "d": "{}"}}"#, word(43)),
        format!("Save your backup codes\n\n{codes}\nEach works once."),
        "Your backup codes\n1. 1029 3847\t\t 5. 5647 3829\n2. 1111 2938\n3. 9182 7364\n4. 5501 9283\n".to_owned(),
        r#"{"encrypted": false, "items": [{"login": {}}]}"#.to_owned(),
        r#"{"version": 4, "terraform_version": "1.9.0", "lineage": "a"}"#.to_owned(),
        "<?xml version=\"1.0\"?>\n<KeePassFile><Root/></KeePassFile>".to_owned(),
        "\u{FEFF}name | url | username | password | note\na | b | c | d".to_owned(),
        "\"url\",\"username\",\"password\",\"httpRealm\"\na,b,c".to_owned(),
        "사이트 | 아이디 | 비밀번호\na | b | c".to_owned(),
        r#"{"format":2,"skill":"rss","instanceId":"default"}"#.to_owned(),
    ];
    for text in by_content {
        assert!(is_credential_file("file.txt", &text), "{text}");
    }
    assert!(is_credential_file("secrets.yml", "db:\n  password: hunter2"));
    assert!(is_credential_file("BitLocker Recovery Key.txt", "Recovery Key:\n\t102938-475610-293847-561029\n"));

    for (name, text) in [
        ("id_rsa.pub", format!("ssh-rsa {} mira@laptop", random(400, BASE64))),
        ("server.pem", pem("CERTIFICATE")),
        ("runbook.md", format!("# Runbook\n\nThe key:\n\n{}\n\nRotate it in May.", pem("PRIVATE KEY"))),
        (".env.example", "DB_PASSWORD=hunter2".to_owned()),
        ("credentials", "[default]\naws_secret_access_key = <your key>".to_owned()),
        ("secrets.yml", "password: ${DB_PASSWORD}\ntoken: null".to_owned()),
        ("passwords.md", "Passwords\n\nUse a long password: twelve letters or more.".to_owned()),
        ("Recovery codes.txt", "Print the recovery codes, and keep them in the safe.\nSince 2024\n".to_owned()),
        ("aws.md", "# AWS\n\nPut aws_secret_access_key = abc123 into the file.".to_owned()),
        ("fields.md", "| name | password |\n|---|---|".to_owned()),
        ("people.csv", "name | email | password changed\na | b | c".to_owned()),
        ("build.txt", "CC=gcc\nCFLAGS=-O2".to_owned()),
    ] {
        assert!(!is_credential_file(name, &text), "{name}");
    }
}

fn carrying(files: &[(&str, &str)]) -> Document {
    let mut document = Document { text: "Hello".to_owned(), ..Document::default() };
    for (name, own) in files {
        let start = document.text.len();
        document.text += &format!("\n\n# {name}\n\n{own}");
        let text = document.text.len() - own.len()..document.text.len();
        let (name, key) = ((*name).to_owned(), Some("key".to_owned()));
        document.description.files.push(CarriedFile { name, key, start, text, ..CarriedFile::default() });
    }
    document
}

#[test]
fn a_document_keeps_its_offsets_and_all_but_its_secrets() {
    let (secret, token) = (word(20), format!("ghp_{}", word(36)));
    let settings = format!("port: 80\npassword: {secret}\nnextPageToken: {}", word(21));
    let mut document = carrying(&[
        ("prod.env", &format!("비밀={secret}")),
        ("app.yml", &settings),
        ("plan.txt", "The plan."),
        ("book.xlsx", &format!("a\nb\nc\nd\ne\nf\nSite | Password\nbank | {secret}")),
    ]);
    let about = &mut document.description;
    about.files[3].outline.places = vec![(12, Some(Place::Sheet("Logins".to_owned())))];
    (about.title, about.keywords, about.url) = (token.clone(), vec![token.clone()], Some(format!("a:b?{token}")));
    about.metadata = serde_json::json!({"subject": token, "key": pem("PRIVATE KEY"), "size": 1}).to_string();
    let length = document.text.len();

    assert!(!is_secret(&document));
    redact_document(&mut document);
    let shown = format!("{document:?}");
    assert!(!shown.contains(&secret) && !shown.contains(&token), "{shown}");
    assert!(document.text.contains("port: 80") && document.text.contains(&word(21)) && document.text.len() == length);
    assert!(document.description.is_redacted && document.description.metadata.ends_with(r#""size":1}"#));
    let files = document.description.files.iter().map(|file| (file.outline.problem, file.key.is_some()));
    let secret_file = (Some(Problem::Secret), false);
    assert_eq!(Vec::from_iter(files), [secret_file, (None, false), (None, true), secret_file]);

    let once = document.clone();
    redact_document(&mut document);
    assert_eq!(document, once);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn one_pass_is_enough_for_any_text(
        text in r"(-----(BEGIN|END) PRIVATE KEY-----|Private-Lines:|ghp_|sk-|[A-Za-z0-9]{36,48}|\\n|\\/|[\n 가>.-]){0,12}",
    ) {
        redacted(&text);
    }
}
