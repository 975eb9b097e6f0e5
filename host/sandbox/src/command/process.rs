//! The real runner. It finds the program, bounds its time and output, and collects what it prints.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    io::{self, Read},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use autorag_platform::ProcessGroup;
use parking_lot::Mutex;

use super::{Launch, Output, Runner};
use crate::Share;

const STDERR_TAIL_BYTES: usize = 64 << 10;

/// How much output is read before it is counted.
const PIECE_BYTES: u64 = 64 << 10;

/// How often the deadline and the cancellation are looked at.
pub(super) const TICK: Duration = Duration::from_millis(20);

/// How long standard error may stay open after the end: a daemon that has left the group can hold it for ever.
const STDERR_GRACE: Duration = Duration::from_millis(500);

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
    fn run(&self, launch: &Launch, share: &Share, cancelled: &AtomicBool) -> Result<Output, SourceError> {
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
        collect(&mut command, self.max_output_bytes, share.clone(), &is_over).map_err(|error| match error.kind() {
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

pub(super) fn collect(
    command: &mut Command,
    max_bytes: usize,
    share: Share,
    is_over: &dyn Fn() -> bool,
) -> io::Result<Output> {
    let in_time = || if is_over() { Err(io::Error::from(io::ErrorKind::TimedOut)) } else { Ok(()) };
    in_time()?;
    let mut group = ProcessGroup::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (stdout, stderr) =
        group.leader.stdout.take().zip(group.leader.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = in_background(move || read_output(stdout, max_bytes, &share))?;
    let tail = Tail::default();
    let stderr = in_background({
        let (mut stderr, mut tail) = (stderr, tail.clone());
        move || io::copy(&mut stderr, &mut tail)
    })?;

    let stdout = loop {
        match stdout.recv_timeout(TICK) {
            Ok(bytes) => break bytes?,
            Err(_) => in_time()?,
        }
    };
    // The exit mostly follows the end of the output within microseconds.
    let mut pause = Duration::from_micros(50);
    while !group.leader_has_ended()? {
        in_time()?;
        thread::sleep(pause);
        pause = TICK.min(pause * 2);
    }
    let status = group.end()?;
    let _ = stderr.recv_timeout(STDERR_GRACE);
    Ok(Output { status, stdout, stderr: tail.text() })
}

fn read_output(stdout: impl Read, max_bytes: usize, share: &Share) -> io::Result<Vec<u8>> {
    // The first byte too many ends a piece, so the refusal does not wait for more.
    let mut stdout = stdout.take((max_bytes as u64).saturating_add(1));
    let mut bytes = Vec::new();
    while stdout.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)? > 0 {
        if bytes.len() > max_bytes || share.grow_to(bytes.len()).is_err() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
    Ok(bytes)
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<mpsc::Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    Ok(receiver)
}

/// The last bytes written, where a program says why it failed.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }
}

impl io::Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock();
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(STDERR_TAIL_BYTES);
        kept.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
