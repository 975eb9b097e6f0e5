//! A curated answer, written by language models that read only through one caller's view.
//!
//! **No text can widen what a model reaches.** An explorer's calls are looked up among the read-only tools and run on
//! the caller's reader; the orchestrator has no tool that reads. Every quotation is looked up again through that reader.

mod answer;
mod assignment;
mod budget;
mod evidence;
mod explorer;
mod health;
mod jikji;
mod model;
mod orchestrator;
mod quotation;

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

pub use answer::AnswerResult;
use autorag_model::{
    config::{Config, ConfigError, json, secret_variable},
    diagnostic::{Code, Diagnostic, Severity},
    error::{Error, ErrorKind},
    text::{clip, counted},
};
use autorag_search::{Right, Shown};
pub use budget::Usage;
pub use evidence::Evidence;
pub use health::{ModelHealth, model_health};
pub use jikji::prepare_jikji;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::{
    budget::{Budget, Purpose},
    evidence::Quote,
    model::{Call, Conversation, Ending, Failure, Model, ToolSpec, Turn},
};
pub use crate::watch::{Progress, Watch};
use crate::{reader::Reader, tools::arguments::plain_schema};

const MAX_QUESTION_BYTES: usize = 16 << 10;

/// A question holds a thread for minutes, and a server has to keep some for its searches.
static PLACES: [Mutex<()>; 4] = [const { Mutex::new(()) }; 4];

/// A question.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AskRequest {
    /// The question, in any language.
    pub question: String,
}

/// A curated answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Answer {
    /// False if a model failed, or a budget ran out, before an answer was written, or if a reply was cut or refused.
    pub ok: bool,
    /// What `feedback` takes, with the results' numbers.
    pub session_id: Option<String>,
    /// The model's words, which cite results as `[1]`. Without results, it says that nothing supports an answer.
    pub answer: String,
    /// What supports it.
    pub results: Vec<AnswerResult>,
    /// What it cost.
    pub usage: Usage,
    /// What was dropped, withheld or cut short.
    pub diagnostics: Vec<Diagnostic>,
    /// The sources that a model or the caller was shown, for an audit log.
    #[serde(skip)]
    pub sources: Vec<String>,
}

/// One question's run.
struct AskState<'a> {
    reader: Reader,
    orchestrator: Model,
    explorer: Model,
    budget: Budget<'a>,
    watch: Watch<'a>,
    diagnostics: Mutex<Vec<Diagnostic>>,
    shown: Mutex<BTreeSet<String>>,
    dropped_quotes: AtomicU64,
    /// A model's reply was cut, or no answer was written.
    is_unfinished: AtomicBool,
}

/// Why a model was not asked, or did not reply. It has been noted.
enum Stopped {
    Spent,
    Failed,
    Cut,
}

impl AskRequest {
    /// A request for this question.
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into() }
    }
}

impl Reader {
    /// Has the configured models answer from what the caller may see. At most four questions run at once.
    pub fn ask(&self, request: &AskRequest, listener: &(dyn Fn(Progress<'_>) + Sync)) -> Result<Answer, Error> {
        self.ask_watched(request, Watch { on_progress: listener, ..Watch::default() })
    }

    /// [`Reader::ask`], for a caller who may cancel it.
    pub fn ask_watched(&self, request: &AskRequest, watch: Watch<'_>) -> Result<Answer, Error> {
        let config = self.config();
        self.caller().require(config, Right::Ask)?;
        let question = request.question.trim();
        if !(1..=MAX_QUESTION_BYTES).contains(&question.len()) {
            return Err(Error::argument("question", format!("it is empty or over {} KiB", MAX_QUESTION_BYTES >> 10)));
        }
        let [orchestrator, explorer] = models(config)?;
        let (mut orchestrator, mut explorer) = (orchestrator?, explorer?);
        let busy =
            || ErrorKind::Unavailable.because(format!("{} questions are being answered; ask again soon", PLACES.len()));
        let _place = PLACES.iter().find_map(Mutex::try_lock).ok_or_else(busy)?;

        let personal = self.personal_instances();
        let are_local = || Ok(orchestrator.is_local()? && explorer.is_local()?);
        let may_see_personal = if config.allow_remote_pii || personal.is_empty() { Ok(true) } else { are_local() };
        let withheld = if matches!(may_see_personal, Ok(false)) { personal } else { Vec::new() };
        orchestrator.learn_context_window(watch.is_cancelled);
        explorer.learn_context_window(watch.is_cancelled);
        let run = AskState {
            diagnostics: Mutex::new(self.diagnostics().to_vec()),
            reader: self.without(|key| withheld.contains(key)).into(),
            orchestrator,
            explorer,
            budget: Budget::new(&config.agents),
            watch,
            shown: Mutex::default(),
            dropped_quotes: AtomicU64::default(),
            is_unfinished: AtomicBool::default(),
        };
        for key in withheld {
            let message =
                "it is tagged pii and a model is not on this computer, so it was not read; allowRemotePii permits that";
            run.note(Diagnostic::new(Code::PiiWithheld, Severity::Warning, message).about(&key));
        }

        let has_documents = !run.reader.is_empty();
        let (answer, results) = match may_see_personal {
            Ok(_) if has_documents => answer::write(&run, question),
            Ok(_) => (answer::UNSUPPORTED.to_owned(), Vec::new()),
            Err(failure) => {
                run.stop(failure);
                answer::salvage(&run, Vec::new())
            }
        };
        if let dropped @ 1.. = run.dropped_quotes.load(Relaxed) {
            let message = format!("dropped {} that the documents do not hold", counted(dropped, "quotation"));
            run.note(Diagnostic::new(Code::EvidenceDropped, Severity::Warning, message).count(dropped));
        }
        let sources =
            |result: &AnswerResult| result.evidence.iter().map(|it| it.document.source.clone()).collect::<Vec<_>>();
        let shown = results.iter().map(|result| Shown { sources: sources(result), method: None });
        Ok(Answer {
            ok: !run.is_unfinished.load(Relaxed),
            session_id: self.open_session(question, shown),
            sources: run.shown.into_inner().into_iter().chain(results.iter().flat_map(sources)).collect(),
            answer,
            results,
            usage: run.budget.usage(),
            diagnostics: run.diagnostics.into_inner(),
        })
    }
}

/// What would keep `ask` from starting. All else works without it, so these are warnings.
pub fn model_warnings(config: &Config) -> Vec<Diagnostic> {
    let mistakes = models(config).into_iter().flatten().filter_map(Result::err);
    let mut warnings: Vec<_> =
        mistakes.map(|it| Diagnostic::new(Code::ModelFailed, Severity::Warning, it.to_string())).collect();
    warnings.dedup();
    warnings
}

/// The variables that hold the models' keys, or have to.
pub fn model_key_variables(config: &Config) -> impl Iterator<Item = String> {
    let agents = &config.agents;
    let variables = agents.orchestrator.iter().chain(&agents.explorer).map(model::key_variable);
    variables.filter(|(name, is_needed)| *is_needed || secret_variable(name).is_some()).map(|(name, _)| name)
}

/// The orchestrator and the explorer.
fn models(config: &Config) -> Result<[Result<Model, ConfigError>; 2], ConfigError> {
    const ADVICE: &str = "`ask` needs a model, and none is set. Add one to the config, such as \"agents\": \
            {\"orchestrator\": {\"provider\": \"ollama\", \"id\": \"MODEL\"}}. `search` and `context` need none";
    let agents = &config.agents;
    let orchestrator = agents.orchestrator.as_ref().ok_or_else(|| ConfigError::at("agents.orchestrator", ADVICE))?;
    let orchestrator = ("agents.orchestrator", orchestrator);
    let explorer = agents.explorer.as_ref().map_or(orchestrator, |explorer| ("agents.explorer", explorer));
    Ok([orchestrator, explorer].map(|(place, config)| Model::new(place, config)))
}

impl AskState<'_> {
    /// One call of a model, within the budget.
    fn step(
        &self,
        model: &Model,
        conversation: &mut Conversation,
        tool: Option<&'static str>,
        purpose: Purpose,
    ) -> Result<Vec<Call>, Stopped> {
        let (place, window, prompt_tokens) = (&model.place, model.context_window(), conversation.tokens());
        if prompt_tokens >= window {
            self.fail(format!(
                "{place}: its context of {window} tokens is too small; raise {}",
                model.context_advice()
            ));
            return Err(Stopped::Cut);
        }
        let allowance = self.budget.allow(purpose, prompt_tokens).map_err(|limit| self.spent(limit))?;
        let limits = [
            (model.max_tokens, format!("{place}.maxTokens, or the server's own limit")),
            ((window - prompt_tokens).max(window / 8), model.context_advice()),
            (allowance.reply_tokens, budget::TOKENS.to_owned()),
        ];
        let (max_tokens, limit) = limits.into_iter().min().unwrap_or_default();
        let turn = Turn { tool, max_tokens, deadline: allowance.deadline, is_cancelled: self.watch.is_cancelled };
        let reply = model.reply(conversation, turn);
        let reported = reply.as_ref().ok().and_then(|reply| reply.tokens);
        self.budget.settle(allowance, reported.unwrap_or_else(|| conversation.tokens()));
        let reply = reply.map_err(|failure| self.stop(failure))?;
        let cause = match reply.ending {
            Ending::Whole => return Ok(reply.calls),
            // It had only its share of the budget, and the answer's reserve is still there.
            Ending::Cut if limit == budget::TOKENS && purpose == Purpose::Research => return Err(self.spent(&limit)),
            Ending::Cut => format!("its reply was cut off at a limit of tokens; raise {limit}"),
            Ending::Refused => {
                "the model or its provider refused to reply; reword the question, or choose another model".to_owned()
            }
        };
        self.is_unfinished.store(true, Relaxed);
        self.fail(format!("{place}: {cause}"));
        Err(Stopped::Cut)
    }

    fn spent(&self, limit: &str) -> Stopped {
        let message = format!("the work was cut short by {limit}; raise it, or ask a narrower question");
        self.note(Diagnostic::new(Code::BudgetSpent, Severity::Warning, message));
        Stopped::Spent
    }

    fn stop(&self, failure: Failure) -> Stopped {
        if failure.is_timeout {
            return self.spent(budget::TIME);
        }
        self.fail(failure.advice);
        Stopped::Failed
    }

    /// Whether a model has failed or a budget has run out, so that the documents were not read as they should be.
    fn was_hindered(&self) -> bool {
        self.diagnostics.lock().iter().any(|noted| matches!(noted.code, Code::ModelFailed | Code::BudgetSpent))
    }

    fn verify(&self, quote: &Quote) -> Option<Evidence> {
        let evidence = quote.verify(&self.reader);
        self.dropped_quotes.fetch_add(evidence.is_none().into(), Relaxed);
        evidence
    }

    /// Takes note of the sources in a text that goes to a model.
    fn show(&self, (text, sources): (String, Vec<String>)) -> String {
        self.shown.lock().extend(sources);
        text
    }

    fn fail(&self, advice: String) {
        self.note(Diagnostic::new(Code::ModelFailed, Severity::Error, advice));
    }

    fn note(&self, diagnostic: Diagnostic) {
        let mut diagnostics = self.diagnostics.lock();
        if !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
    }

    fn tell(&self, progress: Progress<'_>) {
        (self.watch.on_progress)(progress);
    }
}

fn offer<A: JsonSchema>(name: &'static str, description: &'static str) -> ToolSpec {
    ToolSpec { name, description, schema: plain_schema::<A>() }
}

/// The error is for the model to read.
fn read_arguments<A: DeserializeOwned>(call: &Call) -> Result<A, String> {
    let arguments = call.arguments.clone().ok_or("Error: the arguments are not a whole JSON object. Call it again.")?;
    json::typed(&arguments.into(), "")
        .map_err(|mistake| format!("Error: {}. Call it again.", clip(&mistake.to_string(), 300)))
}
