//! Commands in the harness. A replay starts no program.

use std::sync::{Arc, atomic::AtomicBool};

use autorag_engine::{
    model::sync::SourceError,
    sandbox::{
        Reservation,
        command::{Invocation, Output, Runner},
    },
};

use super::replayer::{Fault, Replayer};
use crate::transcript::{RecordedCommand, command_line};

pub(super) struct Programs {
    pub real: Arc<dyn Runner>,
    pub replayer: Replayer,
}

impl Programs {
    fn answer(
        &self,
        launch: &Invocation,
        request: &str,
        share: &Reservation,
        cancelled: &AtomicBool,
    ) -> Result<Output, SourceError> {
        let (replayer, command) = (&self.replayer, command_line(launch));
        let Some(library) = &replayer.library else { return self.real.run(launch, share, cancelled) };
        let known = replayer.look_up(request, |state| {
            library.look_up(state, |all| all.runs.iter().find(|run| run.answers(&command)).map(RecordedCommand::output))
        });
        if let Some(fault) = replayer.avoidable_fault_at(request) {
            return Ok(failing(fault, known.unwrap_or_default()));
        }
        if let Some(output) = known {
            return Ok(output);
        }
        if replayer.is_replay() {
            return Err(replayer.unanswered(request));
        }
        let output = library.runner.get().unwrap_or(&self.real).run(launch, share, cancelled)?;
        library.transcripts(replayer.state()).runs.extend(RecordedCommand::record(command, &output));
        Ok(output)
    }
}

/// A program whose service refuses it says so and fails. One that is cut off has printed half.
fn failing(fault: Fault, Output { mut stdout, .. }: Output) -> Output {
    let complaint = match fault {
        Fault::Status(429) => "error: 429 Too Many Requests",
        Fault::Status(401) => "error: 401 Unauthorized",
        Fault::Status(_) => "error: 500 Internal Server Error",
        Fault::Cut => {
            stdout.truncate(stdout.len() / 2);
            return Output { status: None, stdout, stderr: String::new() };
        }
    };
    Output { status: Some(1), stdout: Vec::new(), stderr: complaint.to_owned() }
}

impl Runner for Programs {
    fn run(&self, launch: &Invocation, share: &Reservation, cancelled: &AtomicBool) -> Result<Output, SourceError> {
        let request = command_line(launch).join(" ");
        let outcome = self.answer(launch, &request, share, cancelled);
        let ending = |output: &Output| output.status.map_or("killed".to_owned(), |code| format!("exit {code}"));
        self.replayer.list(request, &outcome, ending);
        outcome
    }
}
