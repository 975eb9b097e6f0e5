//! What a file's name says of its content.

use std::sync::LazyLock;

use regex::Regex;

use super::regex;

/// A file's name in lower case, without what copying adds to it: `.env (1).bak` is `.env`.
pub(super) struct Name(String);

impl Name {
    pub(super) fn new(name: &str) -> Self {
        static OF_A_COPY: LazyLock<Regex> =
            LazyLock::new(|| regex(r" ?\([0-9]+\)|( -)? copy( [0-9]+)?|(\.(bak|backup|old|orig|save)|~)+$"));
        Self(OF_A_COPY.replace_all(&name.to_lowercase(), "").into_owned())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is meant to be copied and filled in, as `.env.example` is.
    pub(super) fn is_template(&self) -> bool {
        static TEMPLATE: LazyLock<Regex> =
            LazyLock::new(|| regex(r"(^|[._-])(example|sample|template|tmpl|dist|defaults|schema)(\.[a-z]+)?$"));
        TEMPLATE.is_match(&self.0)
    }

    /// Whether only keys and credentials are kept under such a name. Many of these files are binary.
    pub(super) fn is_always_secret(&self) -> bool {
        const PATTERN: &str = r"(?x)^(
            id_(rsa|dsa|ecdsa|ed25519)(_sk)? | ssh_host_[a-z0-9]+_key | secring\.gpg | master\.key | wallet\.dat
            | .*\.(p12|pfx|ppk|jks|jceks|bks|keystore|keytab|keychain|keychain-db)
            | .*\.(kdb|kdbx|psafe3|1pux|1pif|opvault|agilekeychain) | key[34]\.db | login\ data
            | .*\.env | \.env\.(local|dev|development|test|stage|staging|prod|production)(\.local)?
            | [._]netrc | \.pgpass | pgpass\.conf | \.htpasswd | \.git-credentials | \.vault-token | \.dockercfg
            | (.*\.)?kubeconfig | .*\.tfstate(\.[0-9]+)?
            | [^\ ]*(recovery|backup)[-_]?codes[^\ ]*\.txt
        )$";
        static ALWAYS: LazyLock<Regex> = LazyLock::new(|| regex(PATTERN));
        ALWAYS.is_match(&self.0)
    }

    /// Whether it is a credential file if it sets any password or token.
    pub(super) fn is_often_secret(&self) -> bool {
        const PATTERN: &str = r"(?x)^(
            (.*[-_.\ ])?(credentials?|secrets?|passwords|tokens?|auth)(\.tfrc)?(\.(json|ya?ml|toml|ini|xml|conf|cfg|properties))?
            | \.?env\.[a-z0-9.-]*(local|prod|production|txt) | \.env[.-].* | \.envrc | client_secret.*\.json | .*\.tfvars(\.json)?
            | \.?(npmrc|yarnrc|yarnrc\.yml|pypirc|s3cfg|boto|my\.cnf|terraformrc|msmtprc)
            | rclone\.conf | nuget\.config | settings\.xml | gradle\.properties | wp-config\.php
        )$";
        static OFTEN: LazyLock<Regex> = LazyLock::new(|| regex(PATTERN));
        OFTEN.is_match(&self.0)
    }

    pub(super) fn is_settings(&self) -> bool {
        self.has_extension(&["json", "yaml", "yml", "toml", "ini", "conf", "cfg", "cnf", "config", "properties"])
    }

    pub(super) fn is_table(&self) -> bool {
        self.has_extension(&["csv", "tsv", "tab", "xlsx", "xlsm", "xlsb", "xls", "ods", "fods"])
            // A Google Sheet's name has none.
            || !self.0.contains('.')
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.0.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
    }
}
