//! The OAuth client of one instance: the manifest's provider, with the config's `oauth` object laid over it.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths},
    loopback::is_loopback,
    manifest::{Manifest, Needs, OAuthProvider, When},
};
use serde_json::Value;
use url::Url;

use super::{saved::LoginFile, service_account::ServiceAccount};
use crate::http::{Network, SecretSource, Transport};

/// How access tokens are had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// A person consents once, with `auth login`.
    Login,
    /// The client's own secret is enough.
    ClientCredentials,
    /// A key signs a request for each token.
    ServiceAccount,
}

impl Flow {
    /// Its name in the config.
    pub fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::ClientCredentials => "client-credentials",
            Self::ServiceAccount => "service-account",
        }
    }
}

pub(super) struct Client {
    pub flow: Flow,
    pub id: String,
    pub secret: Option<String>,
    pub secret_variable: Option<String>,
    pub service_account: Option<ServiceAccount>,
    /// What to do, if the secret or the key is not there.
    pub missing: Option<String>,
    pub scopes: Vec<String>,
    pub params: BTreeMap<String, String>,
    pub auth_url: Option<Url>,
    pub token_url: Url,
    pub revoke_url: Option<Url>,
    /// As written, since providers compare it letter by letter.
    pub redirect_uri: Option<String>,
    /// Whether the operator chose the addresses, so that they may be private ones.
    pub may_be_private: bool,
    pub file: LoginFile,
    pub login_command: String,
    /// Never a recording: these requests hold secrets.
    pub transport: Arc<dyn Transport>,
}

impl Client {
    pub(super) fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        config: &mut Value,
        paths: &Paths,
        logins: &Path,
    ) -> Result<Option<Self>, ConfigError> {
        let settings = config["oauth"].clone();
        let Some((provider, scopes)) = in_use(&manifest.needs, config).filter(|_| settings.is_object()) else {
            return Ok(None);
        };
        let mistake = |key: &str, message: &str| instance.mistake(&format!("connector.oauth.{key}"), message);
        let text = |key: &str| settings[key].as_str();
        let flow = match (text("flow"), text("keyFile")) {
            (Some("client-credentials"), _) => Flow::ClientCredentials,
            (Some("service-account"), _) | (None, Some(_)) => Flow::ServiceAccount,
            _ => Flow::Login,
        };

        let (mut id, mut secret, mut service_account, mut missing) = ("", None, None, None);
        if flow == Flow::ServiceAccount {
            let file = text("keyFile").ok_or_else(|| mistake("keyFile", "name the service account's JSON key"))?;
            match ServiceAccount::read(&paths.resolve(file), text("subject")) {
                Ok(account) => service_account = Some(account),
                Err(flaw) => missing = Some(format!("the file that connector.oauth.keyFile names {flaw}")),
            }
        } else {
            id = text("clientId").ok_or_else(|| mistake("clientId", "give the id of your OAuth client"))?;
            let (source, found) =
                SecretSource::read("oauth.clientSecret", None, flow == Flow::Login, instance, config, paths)?;
            (secret, missing) = (found, source.missing);
        }

        let url = |key: &str, default: Option<&str>| {
            let parse = |text: &str| Url::parse(text).ok().filter(|url| url.scheme() == "https" || is_local(url));
            let advice = "give an https:// URL; http:// is only for a loopback address";
            text(key).or(default).map(|text| parse(text).ok_or_else(|| mistake(key, advice))).transpose()
        };
        let keys_own = service_account.as_ref().and_then(|account| account.token_url.as_deref());
        let token_url = url("tokenUrl", keys_own.or(provider.token_url.as_deref()))?
            .ok_or_else(|| mistake("tokenUrl", "give the address that issues tokens"))?;
        let may_be_private = text("tokenUrl").or(keys_own).or(text("revokeUrl")).is_some();
        let auth_url = url("authUrl", provider.auth_url.as_deref())?;
        if flow == Flow::Login && auth_url.is_none() {
            return Err(mistake("authUrl", "give the address of the consent page"));
        }
        // Another server's tokens are not sent to the manifest's provider, not even to revoke them.
        let is_providers =
            provider.token_url.as_deref().and_then(|url| Url::parse(url).ok()) == Some(token_url.clone());
        let revoke_url = url("revokeUrl", provider.revoke_url.as_deref().filter(|_| is_providers))?;
        let redirect_uri =
            text("redirectUri").or(provider.redirect_uri.as_deref().filter(|_| text("authUrl").is_none()));
        if redirect_uri.is_some_and(|uri| !Url::parse(uri).is_ok_and(|uri| is_local(&uri))) {
            return Err(mistake("redirectUri", "give a loopback URL such as http://127.0.0.1:4999/callback"));
        }

        // One provider's parameters can break another's consent page, as Google's `prompt=consent` does Microsoft's.
        let own_page = provider.auth_url.as_deref().and_then(|url| Url::parse(url).ok());
        let is_own_page = own_page.is_none_or(|own| auth_url.as_ref().is_some_and(|url| url.origin() == own.origin()));

        let chosen = settings["scopes"].as_array().map(|scopes| scopes.iter().filter_map(Value::as_str));
        let key = &instance.key;
        Ok(Some(Self {
            flow,
            id: id.to_owned(),
            secret,
            secret_variable: text("clientSecretEnv").map(str::to_owned),
            service_account,
            missing,
            scopes: chosen.map_or(scopes, |chosen| chosen.flat_map(str::split_whitespace).map(str::to_owned).collect()),
            params: if is_own_page { provider.params.clone() } else { BTreeMap::new() },
            auth_url,
            token_url,
            revoke_url,
            redirect_uri: redirect_uri.map(str::to_owned),
            may_be_private,
            file: LoginFile::new(logins, key),
            login_command: format!("autorag-host auth login {}", shell_word(&key.to_string())),
            transport: Arc::new(Network::configured(instance, config, paths)?),
        }))
    }
}

/// The manifest's provider and the scopes to ask for, if a need that applies to this config uses it.
fn in_use<'a>(needs: &'a Needs, config: &mut Value) -> Option<(&'a OAuthProvider, Vec<String>)> {
    let (name, provider) =
        needs.credentials.iter().find_map(|(name, credential)| Some((name, credential.oauth.as_ref()?)))?;
    let has_password = ["passwordEnv", "passwordFile"].iter().any(|key| !config[key].is_null());
    let mut uses = |credential: &Option<String>, when: &Option<When>| {
        credential.as_ref() == Some(name) && when.iter().all(|when| when.holds(config))
    };
    let for_http = needs.http.iter().any(|need| uses(&need.credential, &need.when)).then_some(&provider.scopes);
    let mail = needs.mail.as_ref().filter(|need| !has_password && uses(&need.credential, &need.when));
    if let Some(own) = mail.and_then(|need| need.provider(config)?.oauth.as_ref()).filter(|_| for_http.is_none()) {
        return Some((own, own.scopes.clone()));
    }
    let for_mail = mail.map(|need| need.scopes.as_ref().unwrap_or(&provider.scopes));
    let mut scopes = for_http.or(for_mail)?.clone();
    let more: Vec<String> = for_mail.into_iter().flatten().filter(|scope| !scopes.contains(scope)).cloned().collect();
    scopes.extend(more);
    Some((provider, scopes))
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|character| character.is_alphanumeric() || "/-_.@".contains(character));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Whether it is a plain HTTP address on this machine.
fn is_local(url: &Url) -> bool {
    url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
}
