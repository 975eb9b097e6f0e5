//! Recovers the message list of a sealed conversation that has none, as after a purge of the whole instance. The
//! conversation adopts the messages that would form it now.

use autorag_sdk::{Result, SyncRun, retention};

use super::{Ledger, stored_ids};
use crate::{Message, conversation};

impl Ledger {
    /// Finds the sealed conversations that have no record, by the id that each message would give one that it opens.
    pub(super) fn adopt_into_conversations(&mut self, run: &mut SyncRun, messages: &[Message]) -> Result<()> {
        let ids: Vec<String> = messages.iter().map(|message| self.channel.conversation_id(&message.id)).collect();
        let purged = retention::purged(&ids);
        for ((message, id), is_purged) in messages.iter().zip(ids).zip(purged) {
            if self.is_sealed(&message.id, message.time)? {
                continue;
            }
            let adopter =
                if is_purged || self.is_foreign(&id) { Some((id, 0)) } else { self.take_adopter(run, message, &id) };
            if let Some((document, length)) = adopter {
                self.seal(&document, message.stub())?;
                // A thread's first message may not have belonged to this conversation, so it does not count toward its
                // length.
                let length = length + usize::from(message.thread.is_none());
                self.summary.adopting_conversations.insert(message.time, (document, length));
                self.has_new_summary = true;
            }
        }
        Ok(())
    }

    /// The adopting conversation that a message continues. `id` is that of a conversation which starts with it.
    fn take_adopter(&mut self, run: &mut SyncRun, message: &Message, id: &str) -> Option<(String, usize)> {
        let (&last, (_, length)) = self.summary.adopting_conversations.range(..=message.time).next_back()?;
        if conversation::ends(*length, last, message.time) {
            return None;
        }
        let stored = self.stored.get_or_insert_with(|| stored_ids(run));
        let is_apart = match &message.thread {
            Some(thread) => stored.contains(&self.channel.thread_document_id(thread, 0)),
            None => !message.has_text(),
        };
        if is_apart {
            return None;
        }
        self.summary.adopting_conversations.remove(&last).filter(|_| !stored.contains(id))
    }
}
