//! Commands on the bench. A replay starts no program.

use std::sync::{Arc, atomic::AtomicBool};

use autorag_engine::{
    model::sync::SourceError,
    sandbox::command::{Launch, Output, Runner},
};

use super::player::Player;

pub(super) struct Programs {
    pub real: Arc<dyn Runner>,
    pub player: Player,
}

impl Runner for Programs {
    fn run(&self, launch: &Launch, cancelled: &AtomicBool) -> Result<Output, SourceError> {
        let request = format!("{} {}", launch.program, launch.arguments.join(" "));
        let outcome = match self.player.fault_at(&request) {
            Some(fault) => Ok(Output { status: Some(1), stdout: Vec::new(), stderr: fault.to_string() }),
            None if self.player.is_replay() => Err(self.player.unanswered(&request)),
            None => self.real.run(launch, cancelled),
        };
        self.player
            .list(request, &outcome, |output| output.status.map_or("killed".to_owned(), |code| format!("exit {code}")));
        outcome
    }
}
