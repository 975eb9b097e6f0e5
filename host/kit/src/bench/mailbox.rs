//! The mail stream on the bench. A replay dials no server.

use std::sync::Arc;

use autorag_engine::{
    model::sync::SourceError,
    sandbox::{
        http::Pending,
        mail::{Connection, Dialer},
    },
};

use super::player::Player;

pub(super) struct Mailbox {
    pub real: Arc<dyn Dialer>,
    pub player: Player,
}

impl Dialer for Mailbox {
    fn dial(&self) -> Pending<'_, Result<Box<dyn Connection>, SourceError>> {
        if self.player.is_replay() {
            Box::pin(async { Err(self.player.unanswered("an IMAP connection")) })
        } else {
            self.real.dial()
        }
    }
}
