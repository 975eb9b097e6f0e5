//! Jikji, a program that maps local folders. It only points at files: each must pass the access filter, and nothing
//! that it prints reaches a model or a caller.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use autorag_model::{
    config::{Config, JikjiConfig, LOCAL_SKILL},
    diagnostic::{Code, Diagnostic, Severity},
    text::nfc,
};
use autorag_platform::{BASIC_VARIABLES, run_bounded};
use serde::Deserialize;

use super::{AskState, Progress};
use crate::{ask::assignment::Assignment, reader::Reader, summary::DocumentSummary, text::Text};

const TOP_K: usize = 10;
const PREPARING_FACTOR: u32 = 60;

#[derive(Deserialize)]
struct Found {
    answer_paths: Vec<String>,
    paths: Vec<String>,
    handoff_action: String,
    tool_call_policy: CallPolicy,
}

#[derive(Deserialize)]
struct CallPolicy {
    stop_after_find: bool,
}

/// What Jikji found for an assignment.
pub(super) struct Lead {
    files: Vec<DocumentSummary>,
    /// If Jikji says to stop searching: the caller's view without the local documents.
    pub others: Option<Reader>,
}

/// Has Jikji map the search paths, if it is configured, and answers with what failed.
pub fn prepare_jikji(host: &Config) -> Vec<Diagnostic> {
    let Some(config) = &host.jikji else { return Vec::new() };
    let prepare = |(index, root): (usize, &PathBuf)| {
        let arguments =
            [vec!["prepare".to_owned()], flags(config), vec!["--".to_owned(), root.to_string_lossy().into()]];
        run_jikji(
            host,
            config,
            &arguments.concat(),
            timeout(config).saturating_mul(PREPARING_FACTOR),
            (Code::JikjiPrepareFailed, index),
        )
        .err()
    };
    let roots = host.search_paths.iter().enumerate().filter(|(_, root)| root.is_dir());
    let mut failures: Vec<Diagnostic> = roots.filter_map(prepare).collect();
    failures.dedup();
    failures
}

fn run_jikji(
    host: &Config,
    config: &JikjiConfig,
    arguments: &[String],
    timeout: Duration,
    (code, root): (Code, usize),
) -> Result<Vec<u8>, Diagnostic> {
    let run = |file: &Path| {
        let basic = BASIC_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(file);
        command.args(arguments).env_clear().envs(basic).envs(&config.env);
        let started = Instant::now();
        run_bounded(&mut command, config.max_buffer_bytes.unwrap_or(1 << 20), |_| true, &|| started.elapsed() > timeout)
    };
    let outcome = match &config.binary_path {
        Some(file) if file.contains(std::path::is_separator) => run(&host.paths.resolve(file)),
        name => run(name.as_deref().unwrap_or("jikji").as_ref()),
    };
    let why = match outcome.map_err(|error| error.kind()) {
        Ok(output) if output.status == Some(0) => return Ok(output.stdout),
        Err(ErrorKind::NotFound) => {
            let advice = "jikji is configured and not installed; run `cargo install jikji-cli`, or remove the key";
            return Err(Diagnostic::new(Code::JikjiUnavailable, Severity::Warning, advice));
        }
        Err(ErrorKind::TimedOut) => "it took too long; raise jikji.timeoutMs or agents.timeoutMs",
        Err(ErrorKind::FileTooLarge) => "it printed too much; raise jikji.maxBufferBytes",
        _ => "run `jikji doctor` on that folder",
    };
    Err(Diagnostic::new(code, Severity::Warning, format!("jikji failed on searchPaths[{root}]: {why}")))
}

fn timeout(config: &JikjiConfig) -> Duration {
    Duration::from_millis(config.timeout_ms.unwrap_or(10_000))
}

fn flags(config: &JikjiConfig) -> Vec<String> {
    let switches = [
        ("json", true),
        ("no-agent-rules", !config.write_agent_rules),
        ("include-hidden", config.include_hidden),
        ("include-sensitive", config.include_sensitive),
        ("enable-media-index", config.enable_media_index),
    ];
    let text = |number: Option<u64>| number.map(|number| number.to_string());
    let values = [
        ("parse-timeout", config.parse_timeout.map(|seconds| seconds.to_string())),
        ("max-hash-bytes", text(config.max_hash_bytes)),
        ("doc-text-max-chars", text(config.doc_text_max_chars)),
        ("doc-text-chunk-chars", text(config.doc_text_chunk_chars)),
        ("max-files", text(config.max_files.filter(|count| *count > 0))),
        (
            "media-index-max-mb",
            config.media_index_max_mb.filter(|_| config.enable_media_index).map(|mb| mb.to_string()),
        ),
    ];
    let excluded = config.exclude.iter().map(|pattern| ("exclude", Some(pattern.clone())));
    let values = values.into_iter().chain(excluded).filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
    switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("--{name}")).chain(values).collect()
}

impl Lead {
    /// `None` without Jikji, or if it finds nothing that the caller may see.
    pub(super) fn find(run: &AskState<'_>, assignment: &Assignment) -> Option<Self> {
        let config = run.reader.config().jikji.as_ref()?;
        let local: Vec<_> = run.reader.instances().filter(|key| key.skill == LOCAL_SKILL).collect();
        local.first()?;
        let visible = |path: PathBuf| {
            let id = nfc(&path.to_string_lossy()).into_owned();
            local.iter().find_map(|key| Some(DocumentSummary::of(&run.reader.open_by_id(key, &id)?, 0)))
        };
        let (mut files, mut must_stop) = (Vec::<DocumentSummary>::new(), false);
        for (index, root) in run.reader.config().search_paths.iter().enumerate().filter(|(_, root)| root.is_dir()) {
            // It allows one retry in other words. After that the explorer may search for itself.
            let retry = assignment.query_variants.iter().find(|variant| **variant != assignment.original_query);
            for query in [&assignment.original_query].into_iter().chain(retry) {
                let Ok(found) = search(run, config, (index, root), query).map_err(|failure| run.note(failure)) else {
                    break;
                };
                for file in found.answer_paths.iter().chain(&found.paths).filter_map(|path| visible(root.join(path))) {
                    must_stop |= found.tool_call_policy.stop_after_find;
                    if files.iter().all(|known| known.source != file.source) {
                        files.push(file);
                    }
                }
                if found.handoff_action != "jikji_retry" {
                    break;
                }
            }
        }
        let others = must_stop.then(|| run.reader.without(|key| key.skill == LOCAL_SKILL).into());
        (!files.is_empty()).then_some(Self { files, others })
    }

    pub(super) fn write(&self, text: &mut Text) {
        self.files.iter().for_each(|file| file.write(text, "jikji: ", ""));
        text.notice("Jikji ranks the local files marked `jikji:` in that order. Read the first with get_document.");
        if self.others.is_some() {
            text.notice("It is sure of them, so further searches leave the local files out.");
        }
    }
}

fn search(
    run: &AskState<'_>,
    config: &JikjiConfig,
    (index, root): (usize, &Path),
    query: &str,
) -> Result<Found, Diagnostic> {
    run.tell(Progress::Using("jikji find"));
    let (top_k, root) = (format!("--top-k={TOP_K}"), root.to_string_lossy());
    // A search that finds nothing makes it prepare the folder again, which must leave out what `refresh` does.
    let is_shared =
        |flag: &String| ["--include-", "--exclude=", "--max-", "--parse-"].iter().any(|start| flag.starts_with(start));
    let mut arguments = vec!["find".to_owned(), "--json".to_owned(), "--no-background-refresh".to_owned(), top_k];
    arguments.extend(flags(config).into_iter().filter(is_shared).chain(["--", &root, query].map(str::to_owned)));
    let printed = run_jikji(
        run.reader.config(),
        config,
        &arguments,
        timeout(config).min(run.budget.research_time_left()),
        (Code::JikjiFindFailed, index),
    )?;
    let unread = |_| {
        Diagnostic::new(
            Code::JikjiFindFailed,
            Severity::Warning,
            "jikji's answer cannot be read; version 0.2 is known to work",
        )
    };
    serde_json::from_slice(&printed).map_err(unread)
}
