//! Whether the models can hold a conversation as `ask` does.

use std::time::{Duration, Instant};

use autorag_model::{
    config::{Config, ConfigError},
    diagnostic::{Code, Diagnostic, Severity},
};
use serde::Serialize;

use super::{
    explorer,
    model::{Conversation, Ending, Model, ToolSpec, Turn},
    models, orchestrator,
};

/// A local server may have to load the model first.
const PATIENCE: Duration = Duration::from_secs(60);

/// Enough for a model that reasons before it calls.
const REPLY_TOKENS: u64 = 4096;

/// Below this an explorer has little or no room to read, once it has been told of its tools.
const ROOMY_CONTEXT: u64 = 16_000;

/// How one of `ask`'s models is.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelHealth {
    /// `orchestrator` or `explorer`.
    pub role: &'static str,
    /// Whether it called a tool, read the result and called another.
    pub ok: bool,
    /// The context size that `ask` will keep to, in tokens.
    pub context_window: Option<u64>,
    /// How long the check took.
    pub took_ms: u64,
    /// What to fix.
    pub diagnostics: Vec<Diagnostic>,
}

/// Has each model call two of its role's tools in turn, with no document in the prompt. Without models the list is empty.
pub fn model_health(config: &Config) -> Vec<ModelHealth> {
    let Ok([first, second]) = models(config) else { return Vec::new() };
    vec![
        check("orchestrator", first, orchestrator::tools(), [orchestrator::ASSIGN, orchestrator::EMIT]),
        check("explorer", second, explorer::tools(), ["list_datasources", explorer::REPORT]),
    ]
}

fn check(
    role: &'static str,
    mut model: Result<Model, ConfigError>,
    mut tools: Vec<ToolSpec>,
    calls: [&'static str; 2],
) -> ModelHealth {
    let (began, mut diagnostics) = (Instant::now(), Vec::new());
    if let Ok(model) = &mut model {
        model.learn_context_window(&|| false);
        let (place, window) = (&model.place, model.context_window());
        if window < ROOMY_CONTEXT {
            let advice = format!(
                "{place}: its context is only {window} tokens, so it reads little beyond the first search hits; raise {}",
                model.context_advice()
            );
            diagnostics.push(Diagnostic::new(Code::ModelFailed, Severity::Warning, advice));
            tools.retain(|tool| calls.contains(&tool.name));
        }
    }
    let context_window = model.as_ref().ok().map(Model::context_window);
    let outcome = model.map_err(|mistake| mistake.to_string()).and_then(|model| converse(&model, tools, calls));
    let ok = outcome.is_ok();
    diagnostics.extend(outcome.err().map(|advice| Diagnostic::new(Code::ModelFailed, Severity::Error, advice)));
    ModelHealth { role, ok, context_window, took_ms: began.elapsed().as_millis() as u64, diagnostics }
}

/// Much goes wrong only in the second turn, when the server gets its own reply back.
fn converse(model: &Model, tools: Vec<ToolSpec>, [first, last]: [&'static str; 2]) -> Result<(), String> {
    let task = format!("Is there a note about the weather? Call {first}. When you have its result, call {last}.");
    let mut conversation = Conversation::new("You answer only by calling tools.".to_owned(), tools, &task);
    for tool in [first, last] {
        let max_tokens = REPLY_TOKENS.min(model.context_window() / 2);
        let turn = Turn { tool: Some(tool), max_tokens, deadline: Instant::now() + PATIENCE, is_cancelled: &|| false };
        let reply = model.reply(&mut conversation, turn).map_err(|failure| failure.advice)?;
        let cause = match reply.ending {
            Ending::Whole if reply.calls.iter().any(|call| call.name == tool && call.arguments.is_some()) => {
                let results: Vec<_> = reply.calls.iter().map(|call| (call, "There is nothing.".to_owned())).collect();
                model.answer(&mut conversation, &results);
                continue;
            }
            Ending::Whole => "it does not call the tool that it is asked to; choose a model that is made for tools",
            Ending::Cut => "its reply was cut off at a limit of tokens; check maxTokens",
            Ending::Refused => "the model or its provider refused to reply; choose another model",
        };
        return Err(format!("{}: {cause}", model.place));
    }
    Ok(())
}
