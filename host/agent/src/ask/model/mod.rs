//! A conversation with a language model that can call tools.
//!
//! The wire formats are our own code. The general client crates refuse a whole reply, usage and all, over one tool
//! call with broken arguments, and small local models write those often.

mod anthropic;
mod completions;
mod relay;
mod responses;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use autorag_model::{
    config::{ConfigError, ModelConfig, secret_variable},
    text::one_line,
};
use autorag_net::{Endpoint, EndpointError, Retry};
use serde_json::{Map, Value, json};

use crate::tokens::estimate;

const MAX_RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// A configured model.
pub(super) struct Model {
    /// Its place in the config.
    pub place: String,
    pub context_window: u64,
    id: String,
    pub max_tokens: u64,
    wire: &'static dyn Wire,
    endpoint: Endpoint,
    /// Where Ollama says whether it runs the model itself.
    details: Option<Endpoint>,
    key_variable: String,
    is_openai: bool,
    /// Some servers and models refuse to be told that they must call a tool.
    can_be_made_to_call: AtomicBool,
}

/// A tool as a model is told of it.
#[derive(Clone)]
pub(super) struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

/// The messages so far, in the model's own format.
pub(super) struct Conversation {
    system: String,
    messages: Vec<Value>,
}

pub(super) struct ModelReply {
    pub calls: Vec<Call>,
    /// The tokens read and written, if the server says.
    pub tokens: Option<u64>,
    /// Whether it ended at the limit of tokens. Its calls may then lack their ends, even where they parse.
    pub is_cut: bool,
    /// The reply, as it is to be sent back.
    messages: Vec<Value>,
}

pub(super) struct Call {
    pub name: String,
    /// `None` if they are not a JSON object.
    pub arguments: Option<Map<String, Value>>,
    id: String,
}

struct Request<'a> {
    model: &'a Model,
    conversation: &'a Conversation,
    offers: &'a [ToolSpec],
    max_tokens: u64,
    must_call: bool,
}

/// One API's format.
trait Wire: Sync {
    fn path(&self, base: &str) -> &'static str;
    fn headers(&self, key: Option<String>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
    }
    fn body(&self, request: &Request<'_>) -> Value;
    fn turn(&self, answer: Value) -> Option<ModelReply>;
    fn results(&self, results: &[(&Call, String)]) -> Vec<Value>;
}

impl Model {
    pub(super) fn new(place: &str, config: &ModelConfig) -> Result<Self, ConfigError> {
        let mistake = |key: &str, message: String| ConfigError::at(format!("{place}.{key}"), message);
        let known = match config.provider.as_str() {
            "openai" => Some("https://api.openai.com/v1"),
            "anthropic" => Some("https://api.anthropic.com"),
            "openrouter" => Some("https://openrouter.ai/api/v1"),
            "ollama" => Some("http://127.0.0.1:11434/v1"),
            _ => None,
        };
        let base = config.base_url.as_deref().or(known).ok_or_else(|| {
            mistake("baseUrl", "give the API's address; only openai, anthropic, openrouter and ollama need none".into())
        })?;
        if config.max_tokens == Some(0) {
            return Err(mistake("maxTokens", "give 1 or more".into()));
        }
        let default_api = if config.provider == "anthropic" { "anthropic-messages" } else { "openai-completions" };
        let wire: &dyn Wire = match config.api.as_deref().unwrap_or(default_api) {
            "openai-completions" => &completions::Completions,
            "openai-responses" => &responses::Responses,
            "anthropic-messages" => &anthropic::Messages,
            _ => Err(mistake("api", "use openai-completions, openai-responses or anthropic-messages".into()))?,
        };
        let (key_variable, needs_key) = key_variable(config);
        let key = secret_variable(&key_variable);
        if key.is_none() && needs_key {
            return Err(mistake("apiKeyEnv", format!("set the environment variable {key_variable} to the API key")));
        }
        let base = base.trim().trim_end_matches('/');
        let endpoint =
            |url: String| Endpoint::new(&url, wire.headers(key.clone())).map_err(|why| mistake("baseUrl", why));
        Ok(Self {
            place: place.to_owned(),
            context_window: config.context_window.unwrap_or(128_000),
            id: config.id.clone(),
            max_tokens: config.max_tokens.unwrap_or(16_384),
            wire,
            endpoint: endpoint(format!("{base}{}", wire.path(base)))?,
            details: relay::details_url(config, base).map(endpoint).transpose()?,
            key_variable,
            is_openai: base.starts_with("https://api.openai.com/"),
            can_be_made_to_call: AtomicBool::new(true),
        })
    }

    /// The model's next turn, which is added to the conversation.
    pub(super) fn reply(
        &self,
        conversation: &mut Conversation,
        offers: &[ToolSpec],
        max_tokens: u64,
        deadline: Instant,
    ) -> Result<ModelReply, Failure> {
        let max_tokens = max_tokens.min(self.max_tokens);
        let send = |must_call| {
            let body = self.wire.body(&Request { model: self, conversation, offers, max_tokens, must_call });
            Retry::new(FIRST_WAIT).at_most(MAX_RETRIES).until(deadline).run(|| self.endpoint.post_json(&body, deadline))
        };
        let must_call = self.can_be_made_to_call.load(Relaxed);
        let answer = match send(must_call) {
            Err(EndpointError::Status { status: 400 | 422, detail, .. })
                if must_call && detail.contains("tool_choice") =>
            {
                self.can_be_made_to_call.store(false, Relaxed);
                send(false)
            }
            answer => answer,
        };
        let answer: Value = answer.map_err(|error| self.failure(error))?;
        let written = sum(&answer["usage"], &["completion_tokens"]).or(sum(&answer["usage"], &["output_tokens"]));
        let mut turn = self.wire.turn(answer).ok_or_else(|| self.failure(EndpointError::NotJson))?;
        // Ollama's Responses API calls a cut reply completed.
        turn.is_cut |= written == Some(max_tokens);
        conversation.messages.append(&mut turn.messages);
        Ok(turn)
    }

    /// Answers each call of the last turn.
    pub(super) fn answer(&self, conversation: &mut Conversation, results: &[(&Call, String)]) {
        if results.is_empty() {
            conversation.say("Reply with a call of one of your tools.");
        } else {
            conversation.messages.extend(self.wire.results(results));
        }
    }

    fn failure(&self, error: EndpointError) -> Failure {
        let advice = match &error {
            EndpointError::Status { status: 401 | 403, .. } => {
                format!("the key was refused; check {}", self.key_variable)
            }
            EndpointError::Status { status: 404, .. } => {
                "there is no such model or path; check id and baseUrl".to_owned()
            }
            EndpointError::Status { status: 429, .. } => "the rate limit or quota is spent; try again later".to_owned(),
            EndpointError::Status { status, .. } => format!("the server answered {status}; --verbose shows why"),
            EndpointError::Unreachable(_) => "the server cannot be reached; start it, or check baseUrl".to_owned(),
            EndpointError::TimedOut => "it did not answer in time; raise agents.timeoutMs".to_owned(),
            _ => "the answer is not a model's reply; check baseUrl and api".to_owned(),
        };
        tracing::trace!("{}: {}", self.place, one_line(&error.to_string()));
        Failure { is_timeout: error == EndpointError::TimedOut, advice: format!("{}: {advice}", self.place) }
    }
}

/// The variable that holds a model's key, and whether it must be set.
pub(super) fn key_variable(config: &ModelConfig) -> (String, bool) {
    let provider = config.provider.to_uppercase().replace(|character: char| !character.is_alphanumeric(), "_");
    let is_hosted = config.base_url.is_none() && config.provider != "ollama";
    config.api_key_env.clone().map_or((format!("{provider}_API_KEY"), is_hosted), |name| (name, true))
}

/// Why a model gave no reply.
pub(super) struct Failure {
    pub is_timeout: bool,
    /// For any caller.
    pub advice: String,
}

impl Conversation {
    pub(super) fn new(system: String, task: &str) -> Self {
        let mut conversation = Self { system, messages: Vec::new() };
        conversation.say(task);
        conversation
    }

    pub(super) fn say(&mut self, text: &str) {
        self.messages.push(json!({"role": "user", "content": text}));
    }

    /// About how many tokens the model has to read.
    pub(super) fn tokens(&self, offers: &[ToolSpec]) -> u64 {
        let offers = offers.iter().map(|offer| format!("{} {}", offer.description, offer.schema));
        let texts = self.messages.iter().map(Value::to_string).chain(offers);
        texts.map(|text| estimate(&text)).sum::<usize>() as u64 + estimate(&self.system) as u64
    }
}

impl Call {
    /// Servers write the arguments as an object or as its JSON text, and some leave out the id.
    fn new(index: usize, id: &Value, name: &Value, arguments: &Value) -> Self {
        let arguments = match arguments {
            Value::String(text) if !text.trim().is_empty() => serde_json::from_str(text).ok(),
            Value::String(_) | Value::Null => Some(Map::new()),
            other => other.as_object().cloned(),
        };
        let id = id.as_str().filter(|id| !id.is_empty()).map_or_else(|| format!("call_{index}"), str::to_owned);
        Self { name: name.as_str().unwrap_or_default().to_owned(), arguments, id }
    }

    /// Servers refuse a history that holds arguments which they cannot parse, even their own.
    fn sound_arguments(&self) -> Value {
        self.arguments.clone().unwrap_or_default().into()
    }
}

fn sum(usage: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter().filter_map(|key| usage[key].as_u64()).reduce(u64::saturating_add).filter(|tokens| *tokens > 0)
}
