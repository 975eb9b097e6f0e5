//! Whether a model runs on this computer. A local Ollama passes its cloud models' requests on.

use std::time::{Duration, Instant};

use autorag_model::{config::ModelConfig, loopback::is_cloud_model};
use autorag_net::{Endpoint, EndpointError};
use serde_json::{Value, json};

use super::{Failure, Model};

const OLLAMA_PORT: &str = ":11434";
const PATIENCE: Duration = Duration::from_secs(30);

/// Where Ollama describes a model, if the server is Ollama.
pub(super) fn details_url(config: &ModelConfig, base: &str) -> Option<String> {
    let root = base.strip_suffix("/v1").unwrap_or(base);
    (config.provider.to_lowercase().contains("ollama") || root.ends_with(OLLAMA_PORT))
        .then(|| format!("{root}/api/show"))
}

impl Model {
    /// A copy of a cloud model may have any name, so Ollama is asked.
    pub(in crate::ask) fn is_local(&self) -> Result<bool, Failure> {
        if !self.endpoint.is_loopback() || is_cloud_model(&self.id) {
            return Ok(false);
        }
        let ask = |details: &Endpoint| details.post_json(&json!({"model": self.id}), Instant::now() + PATIENCE);
        match self.details.as_ref().map_or(Ok(Value::Null), ask) {
            Ok(details) => Ok(details["remote_host"].as_str().is_none_or(str::is_empty)),
            // It is no Ollama, or has no such model.
            Err(EndpointError::Status { status: 404 | 405, .. }) => Ok(true),
            Err(error) => Err(self.failure(error)),
        }
    }
}
