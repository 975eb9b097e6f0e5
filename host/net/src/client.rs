//! Making a client, and reading its answers.

use std::{error::Error, time::Duration};

use reqwest::{Client, ClientBuilder, Response};

use crate::runtime;

const DOWNLOAD_SILENCE: Duration = Duration::from_secs(60);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(1800);

/// The start of every client: the system's certificates, and the host's user agent.
pub fn client_builder() -> ClientBuilder {
    // It fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but the alternative takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("autorag-host/", env!("CARGO_PKG_VERSION"))).referer(false)
}

/// Fetches what the operator has named on the command line, following redirects.
pub fn download(url: &str, max_bytes: usize) -> Result<Vec<u8>, String> {
    let fetch = async {
        let builder = client_builder().connect_timeout(DOWNLOAD_SILENCE).read_timeout(DOWNLOAD_SILENCE);
        let client = builder.timeout(DOWNLOAD_TIMEOUT).https_only(url.starts_with("https:")).build()?;
        read_body(client.get(url).send().await?.error_for_status()?, |size| size <= max_bytes).await
    };
    let body = runtime().block_on(fetch).map_err(|error| causes(&error))?;
    body.ok_or_else(|| format!("it is over {max_bytes} bytes"))
}

/// The decompressed body, or `None` as soon as it reaches a size that `allows` refuses.
pub async fn read_body(mut response: Response, allows: impl Fn(usize) -> bool) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if !allows(body.len() + chunk.len()) {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// An error's message, followed by those of its causes.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
