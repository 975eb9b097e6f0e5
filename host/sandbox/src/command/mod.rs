//! Programs for connectors. The arguments come from the manifest's templates, and no shell is involved.

mod arguments;
mod process;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use autorag_model::{
    config::{InstanceConfig, Paths},
    manifest::{CommandNeed, Manifest},
    sync::{ErrorKind, Reason, SourceError},
};
use autorag_platform::BASIC_VARIABLES;
pub use autorag_platform::Output;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use self::{
    arguments::Template,
    process::{Processes, Program},
};
use crate::{Reservation, Wrap};

/// How many of one instance's programs run at once.
const MAX_RUNNING: usize = 16;

/// One run that has passed the grant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// The program's name in the manifest.
    pub program: String,
    /// Its arguments.
    pub arguments: Vec<String>,
}

/// Runs programs: real processes, or a recording of them.
pub trait Runner: Send + Sync {
    /// Blocks until the program has ended, or soon after `cancelled` is set. Its output is charged to `share`.
    fn run(&self, launch: &Invocation, share: &Reservation, cancelled: &AtomicBool) -> Result<Output, SourceError>;
}

/// The programs that one instance may run.
pub(crate) struct CommandGrant {
    programs: BTreeMap<String, Declared>,
    runner: Arc<dyn Runner>,
    running: Mutex<usize>,
    ended: Condvar,
}

struct Declared {
    templates: BTreeMap<String, Template>,
    /// The variable that keeps it from being started.
    forbidden: Option<String>,
}

impl CommandGrant {
    /// Resolves the manifest's needs. `environment` is the host's own.
    pub(crate) fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        environment: &[(OsString, OsString)],
        max_output_bytes: usize,
        paths: &Paths,
        wrap: Option<&Wrap<dyn Runner>>,
    ) -> Self {
        let config = &mut Value::Object(instance.connector.clone());
        let configured = config["env"].as_object().into_iter().flatten();
        let configured: Vec<(OsString, OsString)> =
            configured.filter_map(|(name, value)| Some((name.into(), value.as_str()?.into()))).collect();
        let (mut programs, mut processes) = (BTreeMap::new(), BTreeMap::new());
        for (name, need) in &manifest.needs.commands {
            if !need.when.as_ref().is_none_or(|when| when.holds(config)) {
                continue;
            }
            let templates =
                need.templates.iter().map(|(name, parts)| (name.clone(), Template::resolve(parts, config, paths)));
            let forbidden = forbidden_variable(need, environment.iter().chain(&configured));
            programs.insert(name.clone(), Declared { templates: templates.collect(), forbidden });

            let file = config[&need.path_key].as_str().unwrap_or(name);
            let passed = environment.iter().filter(|(name, _)| name.to_str().is_some_and(|name| passes(need, name)));
            let timeout = config["timeoutMs"].as_u64().unwrap_or(u64::from(need.timeout_seconds) * 1000);
            let program = Program {
                file: if file.contains(std::path::is_separator) { paths.resolve(file) } else { file.into() },
                environment: passed.chain(&configured).cloned().collect(),
                timeout: Duration::from_millis(timeout),
            };
            processes.insert(name.clone(), program);
        }
        let real = Arc::new(Processes { programs: processes, folder: paths.base.clone(), max_output_bytes });
        let runner = if let Some(wrap) = wrap { wrap(real) } else { real };
        Self { programs, runner, running: Mutex::new(0), ended: Condvar::new() }
    }

    /// Checks what the connector asks for, and fills in the template.
    pub(crate) fn admit(
        &self,
        program: &str,
        template: &str,
        slots: &[(String, String)],
    ) -> Result<Invocation, SourceError> {
        let found = self.programs.get(program).and_then(|declared| Some((declared, declared.templates.get(template)?)));
        let (declared, template) = found.ok_or_else(|| {
            refusal(format!("running {program:.80} {template:.80}, which no entry of needs.commands allows"))
        })?;
        if let Some(variable) = &declared.forbidden {
            let detail = format!("{program} was not started, because {variable} is set");
            return Err(SourceError::new(ErrorKind::NotConfigured, Reason::EmbeddingEgress, detail));
        }
        Ok(Invocation { program: program.to_owned(), arguments: template.fill(slots)? })
    }

    /// Waits for its turn, and runs it.
    pub(crate) fn run(
        &self,
        launch: &Invocation,
        share: &Reservation,
        cancelled: &AtomicBool,
    ) -> Result<Output, SourceError> {
        let mut running = self.running.lock();
        // The runner does not start one that is cancelled, so that needs no turn.
        while *running >= MAX_RUNNING && !cancelled.load(Ordering::Relaxed) {
            self.ended.wait_for(&mut running, Duration::from_millis(20));
        }
        *running += 1;
        drop(running);
        let outcome = self.runner.run(launch, share, cancelled);
        *self.running.lock() -= 1;
        self.ended.notify_one();
        outcome
    }
}

fn passes(need: &CommandNeed, name: &str) -> bool {
    let fits = |pattern: &String| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix));
    BASIC_VARIABLES.contains(&name) || need.env.iter().any(fits)
}

/// The manifest's name for the first forbidden variable that is set, whether or not the program would get it.
fn forbidden_variable<'a>(
    need: &CommandNeed,
    mut environment: impl Iterator<Item = &'a (OsString, OsString)>,
) -> Option<String> {
    environment.find_map(|(name, value)| {
        let value = value.to_string_lossy().trim_start().to_lowercase();
        let rule = need.forbidden_env.iter().find(|rule| {
            let mut starts = rule.starts_with.iter();
            name.eq_ignore_ascii_case(&rule.name)
                && (rule.starts_with.is_empty() || starts.any(|start| value.starts_with(&start.to_lowercase())))
        });
        rule.map(|rule| rule.name.clone())
    })
}

fn refusal(attempt: String) -> SourceError {
    SourceError::new(ErrorKind::Permission, Reason::NotGranted, attempt)
}
