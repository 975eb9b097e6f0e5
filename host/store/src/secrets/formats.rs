//! Credential files that are known by their content, whatever they are called.

use std::sync::LazyLock;

use regex::Regex;

use super::{regex, settings};

/// For each format, what all of its files contain.
type Signatures = &'static [&'static [&'static str]];

const JSON: Signatures = &[
    // Our own logins.
    &[r#""tokenUrl""#, r#""clientId""#, r#""madeAt""#],
    // Terraform's state and plans.
    &[r#""terraform_version""#, r#""lineage""#],
    &[r#""terraform_version""#, r#""planned_values""#],
    // Bitwarden, plain and encrypted; 1Password; Proton Pass; Dashlane; Keeper; Enpass; Firefox; Aegis; 2FAS.
    &[r#""encrypted""#, r#""items""#, r#""login""#],
    &[r#""items""#, r#""login""#, r#""uris""#, r#""password""#],
    &[r#""encKeyValidation_DO_NOT_EDIT""#],
    &[r#""vaults""#, r#""loginFields""#],
    &[r#""vaults""#, r#""totpUri""#],
    &[r#""AUTHENTIFIANT""#],
    &[r#""records""#, r#""login_url""#, r#""password""#],
    &[r#""template_type""#, r#""sensitive""#, r#""fields""#],
    &[r#""logins""#, r#""encryptedPassword""#],
    &[r#""db""#, r#""entries""#, r#""issuer""#, r#""secret""#],
    &[r#""servicesEncrypted""#],
    &[r#""services""#, r#""otp""#, r#""secret""#],
];

/// These count only in a short file that sets a secret, since API descriptions use the same names.
const SHORT_JSON: Signatures = &[
    // Google's service accounts; OAuth clients and saved tokens; Azure; AWS; Docker.
    &[r#""service_account""#, r#""private_key""#],
    &[r#""client_id""#, r#""client_secret""#],
    &[r#""refresh_token""#],
    &[r#""clientId""#, r#""clientSecret""#],
    &[r#""appId""#, r#""tenant""#, r#""password""#],
    &[r#""SecretAccessKey""#],
    &[r#""auths""#],
    &[r#""clusters""#, r#""current-context""#],
];

const MAX_SHORT_BYTES: usize = 16 << 10;

const XML: Signatures = &[
    &["<KeePassFile"],
    &["<!DOCTYPE KEEPASSX_DATABASE"],
    &["<pwlist", "<pwentry"],
    &["<passwordsafe"],
    &["<FileZilla3", "<Pass"],
    &["<RSAKeyValue", "<D>"],
    &["<publishProfile", "userPWD="],
];

/// INI and YAML files. They too count only if they set a secret.
const SETTINGS: Signatures = &[
    &["aws_secret_access_key"],
    &["clusters:", "users:"],
    &["kind: Secret"],
    &["_authToken"],
    &["[pypi]"],
    &["oauth_token:"],
    // WireGuard.
    &["[Interface]", "PrivateKey"],
];

/// Whether `export` wrote it. Its documents would be read past their own tags and denials.
pub(super) fn is_backup(text: &str) -> bool {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"^\{\s*"format":\s*[0-9]+,\s*"skill":\s*"[^"]*",\s*"instanceId":"#));
    HEADING.is_match(text)
}

pub(super) fn is_known(text: &str) -> bool {
    // netrc, git's credential store, and a browser's cookies.
    const OPENING: &str = r"(?x)^(
        (\#.*\n\s*)* machine\s+\S+\s+((login|account|port)\s+\S+\s+)+password\s+\S+(\s+(machine|default)\s|\s*$)
        | (https?://[^\s:/]+:[^\s@/]+@\S+\s*)+$
        | \#\ (Netscape\ )?HTTP\ Cookie\ File
    )";
    static LINES: LazyLock<Regex> = LazyLock::new(|| regex(OPENING));
    static JSON_START: LazyLock<Regex> = LazyLock::new(|| regex(r#"^(\[\s*)?\{\s*""#));
    static PRIVATE_WEB_KEY: LazyLock<Regex> = LazyLock::new(|| regex(r#""d"\s*:\s*"[A-Za-z0-9_-]{40}"#));
    let has = |signatures: Signatures| signatures.iter().any(|all| all.iter().all(|part| text.contains(part)));
    if JSON_START.is_match(text) {
        let is_web_key = || text.contains(r#""kty""#) && PRIVATE_WEB_KEY.is_match(text);
        has(JSON)
            || (text.len() <= MAX_SHORT_BYTES && (is_web_key() || (has(SHORT_JSON) && settings::has_secret(text))))
    } else if text.starts_with('<') {
        has(XML)
    } else if settings::is_environment(text) || (settings::is_ini_or_yaml(text) && has(SETTINGS)) {
        settings::has_secret(text)
    } else {
        LINES.is_match(text)
    }
}
