//! A conversation with a language model that can call tools.
//!
//! The wire formats are our own code. The general client crates refuse a whole reply, usage and all, over one tool
//! call with broken arguments, and small local models write those often.

mod anthropic;
mod completions;
mod local;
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
const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// A configured model.
pub(super) struct Model {
    /// Its place in the config.
    pub place: String,
    /// The size in the config, or a smaller one that the server has told of.
    context_limit: Option<u64>,
    id: String,
    pub max_tokens: u64,
    wire: &'static dyn Wire,
    endpoint: Endpoint,
    /// The server's root, below which local servers describe their models.
    root: Endpoint,
    is_ollama: bool,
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

/// The messages so far, in the model's own format. It is only ever added to, since Claude refuses its own earlier
/// thinking once the instructions, the tools or a message before it have changed.
pub(super) struct Conversation {
    system: String,
    tools: Vec<ToolSpec>,
    messages: Vec<Value>,
}

pub(super) struct ModelReply {
    pub calls: Vec<Call>,
    /// The tokens read and written, if the server says.
    pub tokens: Option<u64>,
    pub ending: Ending,
    /// The reply, as it is to be sent back.
    messages: Vec<Value>,
}

/// How a reply ended. Unless it is whole, its calls may lack their ends even where they parse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Whole,
    /// At a limit of tokens.
    Cut,
    /// By the model or by its provider's filter.
    Refused,
}

/// What one turn may do.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    /// The tool that it has to call, if it has no choice.
    pub tool: Option<&'static str>,
    pub max_tokens: u64,
    pub deadline: Instant,
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Clone, Copy)]
enum ToolChoice {
    Auto,
    Any,
    Named(&'static str),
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
    max_tokens: u64,
    choice: ToolChoice,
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
        let base = base.trim().trim_end_matches('/');
        let is_openai = base.starts_with("https://api.openai.com/");
        let default_api = match config.provider.as_str() {
            "anthropic" => "anthropic-messages",
            // OpenAI's reasoning models take tools only through this API.
            _ if is_openai => "openai-responses",
            _ => "openai-completions",
        };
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
        let endpoint =
            |url: String| Endpoint::new(&url, wire.headers(key.clone())).map_err(|why| mistake("baseUrl", why));
        let root = base.strip_suffix("/v1").unwrap_or(base);
        Ok(Self {
            place: place.to_owned(),
            context_limit: config.context_window,
            id: config.id.clone(),
            max_tokens: config.max_tokens.unwrap_or(16_384),
            wire,
            endpoint: endpoint(format!("{base}{}", wire.path(base)))?,
            root: endpoint(format!("{root}/"))?,
            is_ollama: config.provider.to_lowercase().contains("ollama") || root.ends_with(":11434"),
            key_variable,
            is_openai,
            can_be_made_to_call: AtomicBool::new(true),
        })
    }

    /// How many tokens the model can hold, its reply included.
    pub(super) fn context_window(&self) -> u64 {
        self.context_limit.unwrap_or(DEFAULT_CONTEXT_WINDOW)
    }

    /// The model's next reply, which is added to the conversation if it is whole.
    pub(super) fn reply(&self, conversation: &mut Conversation, turn: Turn<'_>) -> Result<ModelReply, Failure> {
        let Turn { deadline, is_cancelled, .. } = turn;
        let max_tokens = turn.max_tokens.min(self.max_tokens);
        let send = |choice| {
            let body = self.wire.body(&Request { model: self, conversation, max_tokens, choice });
            let retry = Retry::new(FIRST_WAIT).at_most(MAX_RETRIES).until(deadline).unless(is_cancelled);
            retry.run(|| self.endpoint.call(Some(&body), deadline, is_cancelled))
        };
        let must_call = self.can_be_made_to_call.load(Relaxed);
        let choice = if must_call { turn.tool.map_or(ToolChoice::Any, ToolChoice::Named) } else { ToolChoice::Auto };
        let answer = match send(choice) {
            Err(EndpointError::Status { status: 400 | 422, detail, .. })
                if must_call && detail.contains("tool_choice") =>
            {
                self.can_be_made_to_call.store(false, Relaxed);
                send(ToolChoice::Auto)
            }
            answer => answer,
        };
        let answer: Value = answer.map_err(|error| self.failure(error))?;
        let written = sum(&answer["usage"], &["completion_tokens"]).or(sum(&answer["usage"], &["output_tokens"]));
        let mut reply = self.wire.turn(answer).ok_or_else(|| self.failure(EndpointError::NotJson))?;
        match reply.ending {
            // Ollama's Responses API calls a cut reply completed.
            Ending::Whole if written == Some(max_tokens) => reply.ending = Ending::Cut,
            Ending::Whole => conversation.messages.append(&mut reply.messages),
            Ending::Cut | Ending::Refused => {}
        }
        Ok(reply)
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
            EndpointError::Status { status: 400, detail, .. } if detail.contains("/v1/responses") => {
                "this model takes tools only through another API; set api to openai-responses".to_owned()
            }
            EndpointError::Cancelled => "the question was cancelled".to_owned(),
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
    pub(super) fn new(system: String, tools: Vec<ToolSpec>, task: &str) -> Self {
        let mut conversation = Self { system, tools, messages: Vec::new() };
        conversation.say(task);
        conversation
    }

    pub(super) fn say(&mut self, text: &str) {
        self.messages.push(json!({"role": "user", "content": text}));
    }

    /// Says what is left to do, for a model that cannot be made to call a tool.
    pub(super) fn ask_to_end(&mut self, tool: &str) {
        self.say(&format!("There is no room for more. Call {tool} now, with what you have."));
    }

    /// About how many tokens the model has to read.
    pub(super) fn tokens(&self) -> u64 {
        let offers = self.tools.iter().map(|offer| format!("{} {}", offer.description, offer.schema));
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

#[test]
fn openais_own_server_gets_the_responses_api_and_its_imitators_chat_completions() {
    for (base, path) in [("https://api.openai.com/v1/", "/responses"), ("http://127.0.0.1:1/v1", "/chat/completions")] {
        let config = serde_json::from_value(json!({"provider": "openai", "id": "m", "baseUrl": base})).unwrap();
        assert_eq!(Model::new("model", &config).unwrap().wire.path(base), path);
    }
}
