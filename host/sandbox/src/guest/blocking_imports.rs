//! The imports that wait for something outside the process: programs and the mail stream.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
};

use autorag_model::sync::SourceError;
use wasmtime::{Result, component::Resource};

use super::{
    Guest,
    bindings::autorag::connector::{command, mail},
    imports::Fallible,
};
use crate::{Crash, Reservation, Stop, command::Output, guest::watchdog::EPOCH, mail::ReadOnly};

/// A running program, or why it was not started, until the guest has waited for it.
pub struct Child {
    run: Option<Result<JoinHandle<Result<Ended, Crash>>, SourceError>>,
    cancelled: Arc<AtomicBool>,
    /// Disconnects when the program has ended.
    ended: mpsc::Receiver<()>,
}

/// An outcome, with the room that it takes.
type Ended = (Result<Output, SourceError>, Reservation);

impl Drop for Child {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
        // The host may be about to exit, and must not do so before the program is killed.
        if let Some(Ok(thread)) = self.run.take() {
            let _ = thread.join();
        }
    }
}

impl command::Host for Guest {}

impl command::HostChild for Guest {
    fn new(&mut self, program: String, template: String, slots: Vec<(String, String)>) -> Result<Resource<Child>> {
        self.loop_detector.note_outward(("run", &program, &template, &slots))?;
        let grant = Arc::clone(&self.grant()?.commands);
        let cancelled = Arc::new(AtomicBool::new(false));
        let (running, ended) = mpsc::channel();
        let run = match grant.admit(&program, &template, &slots) {
            Ok(launch) => {
                let (cancelled, share) = (Arc::clone(&cancelled), self.exchange_room.share());
                Ok(thread::Builder::new().spawn(move || {
                    let _running = running;
                    let outcome = grant.run(&launch, &share, &cancelled);
                    share.grow_to(outcome.as_ref().map_or(0, |output| output.stdout.len()))?;
                    Ok((outcome, share))
                })?)
            }
            Err(error) => {
                self.report_refusal(&error)?;
                Err(error)
            }
        };
        self.hold(Child { run: Some(run), cancelled, ended })
    }

    fn wait(&mut self, child: Resource<Child>) -> Fallible<command::Output> {
        let sink = Arc::clone(&self.grant()?.sink);
        self.watchdog.pause();
        while self.resources.get(&child)?.ended.recv_timeout(EPOCH) == Err(RecvTimeoutError::Timeout) {
            if sink.is_cancelled() {
                return Err(Stop.into());
            }
            self.watchdog.check()?;
        }
        let run = self.resources.get_mut(&child)?.run.take().ok_or(Crash::Misuse("it waited twice for one program"))?;
        let thread = match run {
            Ok(thread) => thread,
            Err(error) => {
                self.watchdog.progress();
                return Ok(Err(error.into()));
            }
        };
        let (outcome, _held) = thread.join().map_err(|_| Crash::Trap)??;
        self.answer(outcome.map(|Output { status, stdout, stderr }| command::Output { status, stdout, stderr }))
    }

    fn drop(&mut self, child: Resource<Child>) -> Result<()> {
        Ok(self.resources.delete(child).map(drop)?)
    }
}

impl mail::Host for Guest {}

impl mail::HostConnection for Guest {
    async fn open(&mut self) -> Fallible<Resource<ReadOnly>> {
        self.loop_detector.note_outward("log-in")?;
        let grant = Arc::clone(&self.grant()?.mail);
        self.watchdog.pause();
        let outcome = match grant.open().await {
            Ok(connection) => Ok(self.hold(connection)?),
            Err(error) => Err(error),
        };
        self.answer(outcome)
    }

    fn capabilities(&mut self, connection: Resource<ReadOnly>) -> Result<Vec<String>> {
        Ok(self.resources.get(&connection)?.capabilities())
    }

    async fn send(&mut self, connection: Resource<ReadOnly>, command: Vec<u8>) -> Fallible<()> {
        self.loop_detector.note_outward(("imap", &command))?;
        self.watchdog.pause();
        let outcome = self.resources.get_mut(&connection)?.send(&command).await;
        self.answer(outcome)
    }

    async fn receive(&mut self, connection: Resource<ReadOnly>, length: u32) -> Fallible<Vec<u8>> {
        let idle = self.watchdog.pause();
        match self.resources.get_mut(&connection)?.receive(length as usize).await {
            // Reading a closed connection again and again is no progress.
            Ok(bytes) if bytes.is_empty() => {
                self.watchdog.resume(idle);
                Ok(Ok(bytes))
            }
            outcome => self.answer(outcome),
        }
    }

    fn drop(&mut self, connection: Resource<ReadOnly>) -> Result<()> {
        Ok(self.resources.delete(connection).map(drop)?)
    }
}
