//! Downloading messages, which is what Gmail's quota is spent on.

use std::{cell::Cell, time::Duration};

use autorag_google as google;
use autorag_mail::Mail;
use autorag_sdk::{
    Error, ErrorKind, OriginalRequest, Result, Timestamp,
    http::{self, Response},
    report,
};

use super::{
    Sync,
    api::{Api, Message, unless_missing},
    labels::LabelIds,
    stored,
};
use crate::{
    audiences::audience,
    budget::Priority,
    config::Config,
    message::{self, Unparsed},
};

/// Gmail answers more parallel requests of one user with 429.
const IN_FLIGHT: usize = 5;
const CHECKPOINT_MESSAGES: usize = 50;
/// One server error is blamed on its message. This many in a row count as an outage.
const MAX_FAULTS_IN_A_ROW: u32 = 10;

/// One message as Gmail has it.
pub fn original(config: &Config, wanted: &OriginalRequest) -> Result<Vec<u8>> {
    let request = Api { base_url: config.base_url() }.message(&wanted.id, "raw");
    let bytes = google::json::<Message>(&request)?.take_bytes()?;
    // Another account may have other mail under the same id.
    if Mail::new(&bytes).id() == wanted.origin.fingerprint { Ok(bytes) } else { Err(wanted.changed()) }
}

impl Sync<'_> {
    /// Downloads and delivers these messages in order. Returns those that the daily limit or a pause leaves for later.
    pub(super) fn fetch(&mut self, ids: &[String], priority: Priority) -> Result<Vec<String>> {
        let ids: Vec<&String> = ids.iter().filter(|id| !self.failed.contains(*id)).collect();
        let (room, mut done) = (Cell::new(self.budget.room(priority)?), 0);
        let pace = self.config.messages_per_minute.map(|pace| pace.get());
        // At a set pace, no burst is more than a few seconds' worth.
        let batch_size = pace.map_or(CHECKPOINT_MESSAGES, |pace| (pace as usize / 20).clamp(1, CHECKPOINT_MESSAGES));
        // Pausing after nothing but failures could stop all progress.
        let mut has_delivered = false;
        for batch in ids.chunks(batch_size) {
            if room.get() == 0 || priority == Priority::Backlog && has_delivered && self.should_pause() {
                break;
            }
            let started = Timestamp::now();
            let requests: Vec<_> = batch.iter().map(|id| self.api.message(id, "raw")).collect();
            let requests = requests.into_iter().take_while(|_| room.get() > 0);
            for (id, answer) in batch.iter().zip(google::send_all(requests, IN_FLIGHT)) {
                let bytes = answer.as_ref().map_or(0, |response| response.body.len() as u64);
                self.budget.spend(bytes, 1)?;
                room.set(room.get().saturating_sub(bytes));
                done += 1;
                if self.receive(id, answer)? {
                    stored::clear_failure(id);
                    has_delivered = true;
                } else {
                    stored::note_failure(id)?;
                    self.failed.insert((*id).clone());
                }
            }
            self.checkpoint()?;
            if let Some(pace) = pace {
                let spent = u64::try_from(Timestamp::now().millis() - started.millis()).unwrap_or(0);
                let due = batch.len() as u64 * 60_000 / u64::from(pace);
                http::throttle(self.api.base_url, Duration::from_millis(due.saturating_sub(spent)))?;
            }
        }
        Ok(ids[done..].iter().map(|id| (*id).clone()).collect())
    }

    /// Whether the message is dealt with. If not, it has been counted.
    fn receive(&mut self, id: &str, answer: Result<Response>) -> Result<bool> {
        let is_fault = answer.as_ref().is_ok_and(|response| response.status >= 500);
        self.faults_in_a_row = if is_fault { self.faults_in_a_row + 1 } else { 0 };
        let is_its_own = |error: &Error| {
            if is_fault { self.faults_in_a_row < MAX_FAULTS_IN_A_ROW } else { !error.stops_the_sync() }
        };
        match answer.and_then(|response| unless_missing(google::parse::<Message>(response))) {
            Ok(Some(message)) => self.deliver(id, message),
            // Drafts come and go between a listing and its download. A held message waits for history or a sweep.
            Ok(None) => Ok(true),
            Err(error) if is_its_own(&error) => {
                let is_malformed =
                    error.kind == ErrorKind::InvalidData && error.reason.as_deref() == Some("not-google");
                report::failed(id, &if is_malformed || is_fault { error.reason("not-delivered") } else { error });
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    fn deliver(&mut self, id: &str, mut message: Message) -> Result<bool> {
        let labels: LabelIds = message.label_ids.iter().flatten().cloned().collect();
        if !self.selection.admits(&labels) {
            self.remove(&[id.to_owned()]);
            if let Some(reason) = self.selection.junk_reason(&labels) {
                stored::note_ignored(id, reason)?;
            }
            return Ok(true);
        }
        let bytes =
            message.take_bytes().inspect_err(|error| report::failed(id, &error.clone().reason("not-delivered")));
        let Ok(bytes) = bytes else { return Ok(false) };
        let with_files = self.config.includes_attachments();
        let mail = Mail::new(&bytes);
        let document = match message::parse(self.run, id, &mail, with_files, message.received()) {
            Ok(document) => document,
            Err(Unparsed::Broken) => return stored::note_ignored(id, "broken").map(|()| true),
            Err(Unparsed::Crashed) => return Ok(false),
        };
        self.learn_labels(labels.iter())?;
        let address = self.profile.as_ref().map(|profile| profile.email_address.as_str());
        let document = document
            .origin(mail.id(), "")
            .audience(audience(self.config, address))
            .url(message::permalink(address, id))
            .placement(self.labels.placement(&labels))
            .metadata("threadId", message.thread_id);
        self.run.put(document);
        stored::remember(id, &labels)?;
        Ok(true)
    }
}
