//! The real transport. It alone sees a secret: it attaches it, and blanks it in the answer.

use std::{
    error::Error,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths, json::read_text},
    sync::{ErrorKind, Reason, SourceError},
};
use autorag_net::{causes, client_builder, read_body};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, Client, Method};
use serde_json::Value;

use super::{
    Hop, Pending, Response, Secret, Transport,
    address::{NoPublicAddress, PublicResolver, public_addresses, refusal},
};

/// A server that sends a byte now and then is never silent, so the whole answer gets this many timeouts.
const TIMEOUTS_PER_ANSWER: u32 = 30;

/// The network, through the proxies that the usual variables name.
pub struct Network {
    timeout: Duration,
    authorities: Vec<Certificate>,
    /// Each is built on first use, since loading the system's certificates is slow.
    open: OnceLock<Result<Client, String>>,
    public_only: OnceLock<Result<Client, String>>,
}

impl Network {
    /// A network on which an answer may stay silent for `timeout`. The error says what is wrong with `ca_file`.
    pub fn new(timeout: Duration, ca_file: Option<&Path>) -> Result<Self, String> {
        let mut authorities = Vec::new();
        if let Some(path) = ca_file {
            let pem = read_text(path).map_err(|error| format!("the file cannot be read: {error}"))?;
            authorities = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
            if authorities.is_empty() {
                return Err("the file holds no PEM certificate".to_owned());
            }
        }
        Ok(Self { timeout, authorities, open: OnceLock::new(), public_only: OnceLock::new() })
    }

    /// The network with a `connector` object's `timeoutMs` and `caFile`.
    pub(crate) fn configured(instance: &InstanceConfig, config: &Value, paths: &Paths) -> Result<Self, ConfigError> {
        let timeout = Duration::from_millis(config["timeoutMs"].as_u64().unwrap_or(30_000));
        let ca_file = config["caFile"].as_str().map(|path| paths.resolve(path));
        Self::new(timeout, ca_file.as_deref()).map_err(|message| instance.mistake("connector.caFile", message))
    }

    fn builder(&self) -> reqwest::ClientBuilder {
        client_builder()
            .connect_timeout(self.timeout)
            .read_timeout(self.timeout)
            .timeout(self.timeout.saturating_mul(TIMEOUTS_PER_ANSWER))
            .tls_certs_merge(self.authorities.clone())
    }

    async fn client(&self, hop: Hop<'_>) -> Result<&Client, SourceError> {
        static PROXIES: OnceLock<Matcher> = OnceLock::new();
        let is_proxied = || {
            hop.url.as_str().parse().is_ok_and(|uri| PROXIES.get_or_init(Matcher::from_env).intercept(&uri).is_some())
        };
        let build = |builder: reqwest::ClientBuilder| {
            builder.redirect(reqwest::redirect::Policy::none()).build().map_err(|error| causes(&error))
        };
        let client = if hop.may_be_private {
            self.open.get_or_init(|| build(self.builder()))
        } else if is_proxied() {
            // The proxy resolves the name, and may itself be private. All we can do is look first.
            if let Some(name) = hop.url.domain()
                && public_addresses(name).await.is_err_and(|error| error.is::<NoPublicAddress>())
            {
                return Err(refusal(hop.url));
            }
            self.open.get_or_init(|| build(self.builder()))
        } else {
            self.public_only.get_or_init(|| build(self.builder().no_proxy().dns_resolver(Arc::new(PublicResolver))))
        };
        client.as_ref().map_err(|detail| SourceError::new(ErrorKind::NotConfigured, Reason::Network, detail))
    }

    /// Sends with a current access token, and once more with a new one if the server refuses it.
    async fn authorized(&self, hop: Hop<'_>) -> Result<Response, SourceError> {
        let Some(oauth) = hop.secret.and_then(Secret::oauth) else { return self.exchange(hop).await };
        let token = oauth.access_token(None).await?;
        let response = self.exchange(Hop { secret: Some(&Secret::bearer(token.clone())), ..hop }).await?;
        if response.status != 401 {
            return Ok(response);
        }
        let renewed = Secret::bearer(oauth.access_token(Some(token)).await?);
        self.exchange(Hop { secret: Some(&renewed), ..hop }).await
    }

    async fn exchange(&self, hop: Hop<'_>) -> Result<Response, SourceError> {
        let (mut url, mut headers) = (hop.url.clone(), hop.request.headers.clone());
        hop.secret.inspect(|secret| secret.attach(&mut url, &mut headers));
        let method = Method::from_bytes(hop.request.method.as_bytes()).unwrap_or_default();
        let mut request = self.client(hop).await?.request(method, url);
        for (name, value) in headers {
            request = request.header(name, value);
        }
        if let Some(body) = &hop.request.body {
            request = request.body(body.clone());
        }
        let answer = request.send().await.map_err(|error| failure(hop, error))?;
        if answer.status() == reqwest::StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(SourceError::new(ErrorKind::NotConfigured, Reason::Network, "the proxy refused the login"));
        }

        let redact = |bytes: Vec<u8>| if let Some(secret) = hop.secret { secret.redact(bytes) } else { bytes };
        // A session cookie is as good as the secret that earned it.
        let headers = answer.headers().iter().filter(|(name, _)| *name != "set-cookie");
        let headers = headers.map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(&redact(value.as_bytes().to_vec())).into_owned())
        });
        let (status, headers) = (answer.status().as_u16(), headers.collect());
        let allows = |size| size <= hop.max_bytes && hop.share.grow_to(size).is_ok();
        let body = read_body(answer, allows).await.map_err(|error| failure(hop, error))?;
        let body = body.ok_or_else(|| {
            SourceError::new(ErrorKind::InvalidData, Reason::TooLarge, "the answer is larger than limits.responseMb")
        })?;
        Ok(Response { status, headers, body: redact(body), ..Response::default() })
    }
}

impl Transport for Network {
    fn send<'a>(&'a self, hop: Hop<'a>) -> Pending<'a, Result<Response, SourceError>> {
        Box::pin(self.authorized(hop))
    }
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

fn is_bad_certificate(error: &(dyn Error + 'static)) -> bool {
    // The `source` of an I/O error passes over the error that it wraps.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || wrapped.is_some_and(|wrapped| is_bad_certificate(wrapped))
}

fn failure(hop: Hop<'_>, error: reqwest::Error) -> SourceError {
    let (kind, reason) = match &error {
        error if chain(error).any(|cause| cause.is::<NoPublicAddress>()) => return refusal(hop.url),
        error if chain(error).any(is_bad_certificate) => (ErrorKind::Unavailable, Reason::Certificate),
        error if chain(error).skip(1).any(|cause| autorag_platform::is_lack_of_descriptors(&cause)) => {
            (ErrorKind::Unavailable, Reason::OpenFiles)
        }
        error if error.is_builder() => (ErrorKind::Other, Reason::Network),
        error if error.is_timeout() => (ErrorKind::Unavailable, Reason::Timeout),
        _ => (ErrorKind::Unavailable, Reason::Network),
    };
    // The rest of the URL may hold a token.
    SourceError::new(
        kind,
        reason,
        format!("{}: {}", hop.url.origin().ascii_serialization(), causes(&error.without_url())),
    )
}
