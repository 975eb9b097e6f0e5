//! Whether the models can be reached, and can call a tool.

use std::time::{Duration, Instant};

use autorag_model::{
    config::Config,
    diagnostic::{Code, Diagnostic, Severity},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    model::{Conversation, Model},
    models, offer,
};

/// A local server may have to load the model first.
const PATIENCE: Duration = Duration::from_secs(60);

/// Enough for a model that reasons before it calls.
const REPLY_TOKENS: u64 = 2048;

/// How one of `ask`'s models is.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelHealth {
    /// `orchestrator` or `explorer`.
    pub role: &'static str,
    /// Whether it called the tool that it was asked to.
    pub ok: bool,
    /// How long that took.
    pub took_ms: u64,
    /// What to fix.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "only its schema is used")]
struct Ready {
    ready: bool,
}

/// Asks each model for one tool call, with no document in the prompt. Without models the list is empty.
pub fn model_health(config: &Config) -> Vec<ModelHealth> {
    let check = |(role, model): (&'static str, Result<Model, _>)| {
        let began = Instant::now();
        let outcome = model.map_err(|mistake| format!("{mistake}")).and_then(|model| probe(&model));
        let diagnostics =
            Vec::from_iter(outcome.err().map(|advice| Diagnostic::new(Code::ModelFailed, Severity::Error, advice)));
        ModelHealth { role, ok: diagnostics.is_empty(), took_ms: began.elapsed().as_millis() as u64, diagnostics }
    };
    ["orchestrator", "explorer"].into_iter().zip(models(config).into_iter().flatten()).map(check).collect()
}

fn probe(model: &Model) -> Result<(), String> {
    let mut conversation = Conversation::new("You call tools.".to_owned(), "Call report_ready.");
    let offers = [offer::<Ready>("report_ready", "Say that you are ready.")];
    let turn = model
        .reply(&mut conversation, &offers, REPLY_TOKENS, Instant::now() + PATIENCE)
        .map_err(|failure| failure.advice)?;
    let has_called = turn.calls.iter().any(|call| call.name == offers[0].name);
    if turn.is_cut && !has_called {
        return Err(format!("{}: its reply was cut off before it called a tool; check maxTokens", model.place));
    }
    has_called
        .then_some(())
        .ok_or(format!("{}: it answers but calls no tool; choose a model that is made for tools", model.place))
}
