//! Running a program within bounds on its time and its output.

use std::{
    io::{self, Read},
    process::{Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;

use crate::process::ProcessGroup;

const STDERR_TAIL_BYTES: usize = 64 << 10;

/// How much output is read before it is counted.
const PIECE_BYTES: u64 = 64 << 10;

/// How often the deadline and the cancellation are looked at.
const TICK: Duration = Duration::from_millis(20);

/// How long standard error may stay open after the end: a daemon that has left the group can hold it for ever.
const STDERR_GRACE: Duration = Duration::from_millis(500);

/// What a program that has ended left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// Its exit status, or `None` if a signal ended it.
    pub status: Option<i32>,
    /// All of its standard output.
    pub stdout: Vec<u8>,
    /// The end of its standard error.
    pub stderr: String,
}

/// Runs a program until it ends. It is killed with its group once `is_over`, or once its output is over `max_bytes` or
/// reaches a size that `allows` refuses.
pub fn run_bounded(
    command: &mut Command,
    max_bytes: usize,
    allows: impl Fn(usize) -> bool + Send + 'static,
    is_over: &dyn Fn() -> bool,
) -> io::Result<Output> {
    run_bounded_with_input(command, Stdio::null(), max_bytes, allows, is_over)
}

/// Like [`run_bounded`], with this as its standard input.
pub fn run_bounded_with_input(
    command: &mut Command,
    input: Stdio,
    max_bytes: usize,
    allows: impl Fn(usize) -> bool + Send + 'static,
    is_over: &dyn Fn() -> bool,
) -> io::Result<Output> {
    let in_time = || if is_over() { Err(io::Error::from(io::ErrorKind::TimedOut)) } else { Ok(()) };
    in_time()?;
    let mut group = ProcessGroup::spawn(command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (stdout, stderr) =
        group.leader.stdout.take().zip(group.leader.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = in_background(move || read_output(stdout, max_bytes, allows))?;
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

fn read_output(stdout: impl Read, max_bytes: usize, allows: impl Fn(usize) -> bool) -> io::Result<Vec<u8>> {
    // The first byte too many ends a piece, so the refusal does not wait for more.
    let mut stdout = stdout.take((max_bytes as u64).saturating_add(1));
    let mut bytes = Vec::new();
    while stdout.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)? > 0 {
        if bytes.len() > max_bytes || !allows(bytes.len()) {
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
