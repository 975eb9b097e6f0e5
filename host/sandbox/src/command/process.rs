//! The real runner. It finds the program, and runs it within the manifest's limits.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    io,
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use autorag_platform::run_bounded;

use super::{Invocation, Output, Runner};
use crate::Reservation;

pub(super) struct Processes {
    pub programs: BTreeMap<String, Program>,
    /// The working directory, so that relative paths start where the config's do.
    pub folder: PathBuf,
    pub max_output_bytes: usize,
}

pub(super) struct Program {
    /// An absolute path, or a name to look up.
    pub file: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    pub timeout: Duration,
}

impl Program {
    fn locate(&self) -> Option<PathBuf> {
        if self.file.is_absolute() {
            return self.file.exists().then(|| self.file.clone());
        }
        let path = self.environment.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"))?.1;
        let name = [self.file.as_os_str(), OsStr::new(env::consts::EXE_SUFFIX)].join(OsStr::new(""));
        // A relative entry would find programs among the user's documents.
        let folders = env::split_paths(path).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(&name)).find(|file| file.is_file())
    }
}

impl Runner for Processes {
    fn run(&self, launch: &Invocation, share: &Reservation, cancelled: &AtomicBool) -> Result<Output, SourceError> {
        let name = &launch.program;
        let failure = |kind, reason, what: String| SourceError::new(kind, reason, format!("{name} {what}"));
        let found = self.programs.get(name).and_then(|program| Some((program, program.locate()?)));
        let (program, file) =
            found.ok_or_else(|| failure(ErrorKind::NotConfigured, Reason::MissingProgram, "was not found".into()))?;
        let mut command = Command::new(file);
        command.args(&launch.arguments).env_clear().envs(&program.environment);
        if self.folder.is_dir() {
            command.current_dir(&self.folder);
        }
        let started = Instant::now();
        let is_over = || cancelled.load(Ordering::Relaxed) || started.elapsed() > program.timeout;
        let share = share.clone();
        let allows = move |size| share.grow_to(size).is_ok();
        run_bounded(&mut command, self.max_output_bytes, allows, &is_over).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => {
                let what = format!("was killed after {} ms", started.elapsed().as_millis());
                failure(ErrorKind::Unavailable, Reason::Timeout, what)
            }
            io::ErrorKind::FileTooLarge => {
                failure(ErrorKind::InvalidData, Reason::TooLarge, "printed more than limits.responseMb".into())
            }
            _ => failure(ErrorKind::NotConfigured, Reason::ProgramFailed, format!("could not be run: {error}")),
        })
    }
}
