//! Feedback: recording which results helped, and moving later hits by it. Both see only what has passed the gate.

use std::{collections::HashMap, fs, io};

use autorag_model::{
    diagnostic::Diagnostic,
    error::{Error, ErrorKind},
    time::Timestamp,
};
use autorag_store::ChunkId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    caller::{Channel, Right},
    hit::Scoring,
    memory::{
        Adjustment, RelevantVerdicts, Shown, sessions,
        signals::{self, Signal},
    },
    merger::Ranked,
    target::Target,
    view::View,
};

/// How many hits memory may reorder. It is the same for every page, so that they join.
pub(crate) const DEPTH: usize = 50;

/// Which results of a session helped.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Feedback {
    /// The sessionId of a search, a context or an answer.
    pub session_id: String,
    /// The numbers of the results that helped.
    #[serde(default)]
    pub useful: Vec<usize>,
    /// The numbers of the results that did not.
    #[serde(default)]
    pub not_useful: Vec<usize>,
}

/// What feedback changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FeedbackReceipt {
    /// Always true.
    pub ok: bool,
    /// How many verdicts were recorded.
    pub applied: usize,
    /// How many were not, because their documents have gone or cannot be read.
    pub skipped: usize,
    /// The session.
    pub session_id: String,
    /// How many of the oldest verdicts made room for them.
    pub forgotten: usize,
    /// Which stores cannot be read.
    pub diagnostics: Vec<Diagnostic>,
}

/// What a caller's memory holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdicts {
    /// Newest first.
    pub verdicts: Vec<Verdict>,
    /// Why some may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// A remembered verdict.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    /// When it was given, in RFC 3339.
    pub at: String,
    /// What was asked.
    pub query: String,
    /// Whether the document helped.
    pub useful: bool,
    /// The document.
    pub source: String,
    /// Its title.
    pub title: String,
    /// Its granted scopes.
    pub scopes: Vec<String>,
    /// The method that ranked it higher than the others did.
    pub method: Option<String>,
}

impl View {
    /// Records numbered results, and returns the id that feedback on them takes. A failure only costs the id.
    pub fn open_session(&self, query: &str, results: impl Iterator<Item = Shown>) -> Option<String> {
        self.memory.open_session(query, results, matches!(self.caller.channel, Channel::Local))
    }

    /// Records which results of one of this caller's sessions helped. A second verdict on a result replaces the first.
    pub fn record_feedback(&self, feedback: &Feedback) -> Result<FeedbackReceipt, Error> {
        let memory = &self.memory;
        self.caller.require(self.config(), Right::Feedback)?;
        if !memory.is_on {
            return Err(Error::argument("memory", "it is switched off in the config"));
        }
        let unknown = "this caller has no such session, or it is over a week old; search again";
        let session = sessions::find(&memory.sessions(), &feedback.session_id).map_err(unusable)?;
        let session = session.ok_or_else(|| Error::argument("sessionId", unknown))?;

        let mut verdicts = std::collections::BTreeMap::new();
        for (key, numbers, useful) in [("useful", &feedback.useful, true), ("notUseful", &feedback.not_useful, false)] {
            for &number in numbers {
                if !(1..=session.results.len()).contains(&number) {
                    let kept = session.results.len();
                    let why = if kept == sessions::MAX_RESULTS { ", as a session keeps no more" } else { "" };
                    return Err(Error::argument(key, format!("give numbers from 1 to {kept}{why}")));
                }
                if verdicts.insert(number, useful).is_some_and(|earlier| earlier != useful) {
                    return Err(Error::argument(key, format!("{number} is also given as useful; choose one")));
                }
            }
        }
        if verdicts.is_empty() {
            return Err(Error::argument("useful", "give the number of a result that helped, or of one that did not"));
        }
        let (mut signals, mut diagnostics) = (Vec::<Signal>::new(), Vec::new());
        for (&number, &useful) in &verdicts {
            let Shown { sources, method } = &session.results[number - 1];
            for source in sources {
                let Some((document, _)) = or_noted(self.open(source), &mut diagnostics) else { continue };
                let (source, scopes, at) = (document.source(0), document.scopes, Timestamp::now());
                if !signals.iter().any(|signal| signal.number == number && signal.source == source) {
                    let (session, query, method) = (session.id.clone(), session.query.clone(), method.clone());
                    signals.push(Signal { session, number, at, query, useful, source, scopes, method });
                }
            }
        }
        let applied = verdicts.keys().filter(|number| signals.iter().any(|signal| signal.number == **number)).count();
        let forgotten = signals::add(&memory.folder, &signals).map_err(unusable)?;
        Ok(FeedbackReceipt {
            ok: true,
            applied,
            skipped: verdicts.len() - applied,
            session_id: session.id,
            forgotten,
            diagnostics,
        })
    }

    /// This caller's verdicts on documents that it may still see.
    pub fn verdicts(&self) -> Result<Verdicts, Error> {
        let (mut verdicts, mut diagnostics) = (Vec::new(), Vec::new());
        for Signal { at, query, useful, source, method, .. } in signals::read(&self.memory.folder).map_err(unusable)? {
            if let Some((document, _)) = or_noted(self.open(&source), &mut diagnostics) {
                let (at, title, scopes) = (at.to_string(), document.description.title, document.scopes);
                verdicts.push(Verdict { at, query, useful, source, title, scopes, method });
            }
        }
        verdicts.reverse();
        Ok(Verdicts { verdicts, diagnostics })
    }

    /// Deletes this caller's verdicts and sessions.
    pub fn reset_memory(&self) -> Result<(), Error> {
        let memory = &self.memory;
        let _lock = signals::lock(&memory.folder).map_err(unusable)?;
        let removals = [fs::remove_file(memory.folder.join(signals::FILE)), fs::remove_dir_all(memory.sessions())];
        let failure =
            removals.into_iter().filter_map(Result::err).find(|error| error.kind() != io::ErrorKind::NotFound);
        failure.map_or(Ok(()), |error| Err(unusable(error)))
    }

    pub(crate) fn relevant_verdicts(&self, query: &str) -> Option<RelevantVerdicts> {
        self.memory.relevant_verdicts(query, |term| {
            let counts =
                self.stores.iter().map(|store| store.snapshot.frequency(term, &store.access).unwrap_or_default());
            let (with, all) = counts.fold((0, 0), |sums, counts| (sums.0 + counts.0, sums.1 + counts.1));
            // A word that no document has is the asker's own, and says nothing of what is looked for.
            if with == 0 { 1.0 } else { (1.0 + all as f32 / with as f32).ln() }
        })
    }
}

/// The ranking in its new order.
pub(crate) fn apply(
    relevant_verdicts: Option<&RelevantVerdicts>,
    targets: &[Target<'_>],
    ranking: Vec<Ranked>,
) -> Vec<(Ranked, Scoring)> {
    let mut judged = HashMap::new();
    for (source, tally) in relevant_verdicts.iter().flat_map(|relevant_verdicts| &relevant_verdicts.documents) {
        for (index, target) in targets.iter().enumerate() {
            let id = target.store.instance.key().chunk_id(source).and_then(|id| id.parse::<ChunkId>().ok());
            let found = id.and_then(|id| target.store.snapshot.find(id, Some(&target.access)).ok()?);
            judged.extend(found.map(|candidate| ((index, candidate.place), tally)));
        }
    }
    let best = ranking.first().map_or(0.0, |first| first.score.abs());
    let adjust = |(rank, mut ranked): (usize, Ranked)| {
        let mut scoring = Scoring { retrieved: ranked.score, method: ranked.leader, memory: Adjustment::default() };
        if let Some(relevant_verdicts) = relevant_verdicts.filter(|_| rank < DEPTH) {
            let tally = judged.get(&ranked.found.item().document());
            scoring.memory = relevant_verdicts.adjustment(tally.copied(), ranked.found.scopes(), ranked.leader);
            ranked.score += best * scoring.memory.total();
        }
        (ranked, scoring)
    };
    let mut ranking: Vec<_> = ranking.into_iter().enumerate().map(adjust).collect();
    if relevant_verdicts.is_some() {
        let adjusted = ranking.len().min(DEPTH);
        ranking[..adjusted].sort_by(|left, right| right.0.score.total_cmp(&left.0.score));
    }
    ranking
}

/// A store that cannot be read is named once, and the others go on.
fn or_noted<T>(opened: Result<Option<T>, Diagnostic>, diagnostics: &mut Vec<Diagnostic>) -> Option<T> {
    opened.unwrap_or_else(|diagnostic| {
        if !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
        None
    })
}

fn unusable(error: io::Error) -> Error {
    let cause = error.kind();
    ErrorKind::Unavailable
        .because(format!("the memory cannot be read or written ({cause}); check the workspace's .autorag"))
}
