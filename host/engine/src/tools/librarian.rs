//! `get_context`, `ask` and `record_feedback`. An explorer is offered none of them.

use autorag_model::config::Policy;

use super::{Answer, Context, Request, ToolError, text::Text};
use crate::{
    ContextBlock, ContextRequest, Feedback, FeedbackReceipt,
    ask::{self, AskRequest},
};

/// What fits into one answer, beside its citations.
const MAX_CONTEXT_TOKENS: usize = 10_000;

impl Request for ContextRequest {
    const NAME: &'static str = "get_context";
    const DESCRIPTION: &'static str = "Get the best passages for a question as one numbered block, with the text \
        round each match, within a budget of at most 10000 tokens. It saves reading each search result.";
    type Answer = ContextBlock;

    fn run(&self, context: &Context<'_>) -> Result<ContextBlock, ToolError> {
        context.engine.config().server.limit_top_k(self.top_k)?;
        let config = &context.engine.config().context;
        let max_tokens = Some(self.max_tokens.unwrap_or(config.max_tokens).min(MAX_CONTEXT_TOKENS));
        // An agent that calls this has decided to retrieve.
        let request = Self { max_tokens, policy: self.policy.or(Some(Policy::Always)), ..self.clone() };
        Ok(context.reader.context(&request, config)?)
    }
}

impl Answer for ContextBlock {
    fn write(&self, text: &mut Text) {
        text.heading(if self.context.is_empty() { "No context." } else { "Context:" });
        self.context.lines().skip(2).for_each(|line| text.line("  ", line));
        self.sources.iter().for_each(|source| text.cite(source));
        text.diagnostics(&self.diagnostics);
        text.session(self.session_id.as_deref());
    }
}

impl Request for AskRequest {
    const NAME: &'static str = "ask";
    const DESCRIPTION: &'static str = "Have another model search and read for you, and get an answer whose quotations \
        are checked against the documents. It is slow and spends the operator's tokens, so search for simple things.";
    type Answer = ask::Answer;

    fn is_offered(context: &Context<'_>) -> bool {
        context.engine.config().agents.orchestrator.is_some() && context.rights().is_none_or(|rights| rights.allow_ask)
    }

    fn run(&self, context: &Context<'_>) -> Result<ask::Answer, ToolError> {
        Ok(context.engine.ask(context.reader, self, &|_| {})?)
    }
}

impl Answer for ask::Answer {
    fn is_unfinished(&self) -> bool {
        !self.ok
    }

    fn write(&self, text: &mut Text) {
        // The model has read untrusted text, so its words are untrusted too.
        text.heading("Answer:");
        text.lines(1, '|', &self.answer);
        for result in &self.results {
            text.item(format_args!("[{}]", result.number));
            text.field("summary", &result.summary);
            for evidence in &result.evidence {
                evidence.document.write(text, "", "");
                text.field("excerpt", &evidence.excerpt);
            }
        }
        self.sources.iter().for_each(|source| text.cite(source));
        text.diagnostics(&self.diagnostics);
        text.session(self.session_id.as_deref());
    }
}

impl Request for Feedback {
    const NAME: &'static str = "record_feedback";
    const DESCRIPTION: &'static str = "Say which numbered results of a search, a context or an answer helped and which \
        did not. Later searches that are like it are ranked accordingly.";
    const READ_ONLY: bool = false;
    type Answer = FeedbackReceipt;

    fn is_offered(context: &Context<'_>) -> bool {
        context.engine.config().memory && context.rights().is_some_and(|rights| rights.allow_feedback)
    }

    fn run(&self, context: &Context<'_>) -> Result<FeedbackReceipt, ToolError> {
        context.reader.record_feedback(self)
    }
}

impl Answer for FeedbackReceipt {
    fn write(&self, text: &mut Text) {
        text.heading(format!("Verdicts recorded: {}.", self.applied));
        if self.skipped > 0 {
            text.notice(format!("Skipped: {}, whose documents have gone or cannot be read.", self.skipped));
        }
        if self.forgotten > 0 {
            text.notice(format!("The memory is full, so the oldest {} made room.", self.forgotten));
        }
        text.diagnostics(&self.diagnostics);
    }
}
