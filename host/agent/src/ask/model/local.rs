//! What a local server can tell of its model: whether it runs here at all, and how much it can read.

use std::time::{Duration, Instant};

use autorag_model::loopback::is_cloud_model;
use autorag_net::EndpointError;
use serde_json::{Value, json};

use super::{Failure, Model};

/// Ollama may have to load the model first.
const PATIENCE: Duration = Duration::from_secs(60);

/// What Ollama gives a model unless it is told otherwise. Its older versions do not say.
const OLLAMA_CONTEXT_WINDOW: u64 = 4096;

impl Model {
    /// Ollama passes its cloud models' requests on, and a copy of one may have any name, so it is asked.
    pub(in crate::ask) fn is_local(&self) -> Result<bool, Failure> {
        if !self.endpoint.is_loopback() || is_cloud_model(&self.id) {
            return Ok(false);
        } else if !self.is_ollama {
            return Ok(true);
        }
        match self.inquire("api/show", Some(json!({"model": self.id})), &|| false) {
            Ok(details) => Ok(details["remote_host"].as_str().is_none_or(str::is_empty)),
            // It is no Ollama, or has no such model.
            Err(EndpointError::Status { status: 404 | 405, .. }) => Ok(true),
            Err(error) => Err(self.failure(error)),
        }
    }

    /// Takes the context size that the server really has. Ollama silently drops the messages that do not fit.
    pub(in crate::ask) fn learn_context_window(&mut self, is_cancelled: &dyn Fn() -> bool) {
        let get = |path| self.inquire(path, None, is_cancelled).ok();
        let entry = |list: &Value, key: &str| {
            let names = [self.id.clone(), format!("{}:latest", self.id)];
            let is_ours = |name: &str| names.iter().any(|ours| ours.eq_ignore_ascii_case(name));
            list.as_array()?.iter().find(|entry| entry[key].as_str().is_some_and(is_ours)).cloned()
        };
        let told = if self.is_ollama && !is_cloud_model(&self.id) {
            let running = || entry(&get("api/ps")?["models"], "name");
            // A request without a prompt only loads the model.
            let load = || self.inquire("api/generate", Some(json!({"model": self.id})), is_cancelled).ok();
            let running = running().or_else(|| load().and_then(|_| running()));
            running.map(|model| model["context_length"].as_u64().unwrap_or(OLLAMA_CONTEXT_WINDOW))
        } else if self.endpoint.is_loopback() && !self.is_ollama && self.context_limit.is_none() {
            let of_llama_cpp = get("props").and_then(|props| props["default_generation_settings"]["n_ctx"].as_u64());
            let of_vllm = || entry(&get("v1/models")?["data"], "id")?["max_model_len"].as_u64();
            of_llama_cpp.or_else(of_vllm)
        } else {
            None
        };
        self.context_limit = self.context_limit.into_iter().chain(told.filter(|size| *size > 0)).min();
    }

    /// How to get a larger context.
    pub(in crate::ask) fn context_advice(&self) -> String {
        let server = if self.is_ollama { "Ollama's OLLAMA_CONTEXT_LENGTH" } else { "the server's context size" };
        format!("{server}, and {}.contextWindow if it is set", self.place)
    }

    fn inquire(
        &self,
        path: &str,
        body: Option<Value>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Value, EndpointError> {
        self.root.join(path).call(body.as_ref(), Instant::now() + PATIENCE, is_cancelled)
    }
}
