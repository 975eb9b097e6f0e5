//! What a guest calls. An `Err` here traps it; an error that it may handle is an `Ok(Err(…))`.

use std::{sync::Arc, time::Duration};

use autorag_model::sync::{Item, Reason, SkipKind, SourceError};
use tokio::task::JoinHandle;
use wasmtime::{Result, component::Resource};

use super::{
    Granted, Guest, Phase,
    bindings::autorag::connector::{files, http, report, retention, sink, state, types},
    convert,
};
use crate::{
    Crash, Delivery, Reservation, Sink, Stop,
    files::OpenFile,
    http::{Request, Response},
};

const MAX_CURSOR_BYTES: usize = 64 << 10;
const MAX_LOG_LINES: usize = 10_000;
const MAX_LOG_LINE_BYTES: usize = 2 << 10;

/// About what the host keeps for a document or a value of the state, beside their own bytes.
const ENTRY_BYTES: usize = 64;

pub(super) type Fallible<T> = Result<Result<T, types::Error>>;

impl Guest {
    pub(super) fn grant(&mut self) -> Result<&mut Granted, Crash> {
        self.granted.as_mut().ok_or(Crash::Misuse("`manifest` and `check` run with nothing granted"))
    }

    fn deliver<T>(&mut self, operation: impl FnOnce(&dyn Sink) -> Result<T, Stop>) -> Result<T> {
        let granted = self.grant()?;
        if granted.phase != Phase::Syncing {
            return Err(Crash::Misuse("the sink is open only during `sync`").into());
        }
        let outcome = operation(granted.sink.as_ref());
        self.watchdog.progress();
        Ok(outcome?)
    }

    /// Counts what the host keeps for the guest in place of something else, and refuses growth beyond its room.
    fn entrust(&mut self, bytes: usize, replaced: usize) -> Result<(), Crash> {
        self.entrusted_bytes = self.entrusted_bytes.saturating_add(bytes).saturating_sub(replaced);
        if self.entrusted_bytes > self.limits.memory_bytes {
            return Err(Crash::Flood);
        }
        if bytes > replaced && !self.grant()?.sink.may_grow() { Err(Crash::Full) } else { Ok(()) }
    }

    fn entrust_value(&mut self, key: &str, value: Option<&[u8]>, replaced: Option<&[u8]>) -> Result<(), Crash> {
        let entry = |value: &[u8]| ENTRY_BYTES + key.len() + value.len();
        // A removal is remembered too, until the next checkpoint.
        self.entrust(value.map_or(key.len(), entry), replaced.map_or(0, entry))
    }

    /// Hands a capability's answer to the guest. A refusal is reported, whatever the guest makes of it.
    pub(super) fn answer<T>(&mut self, outcome: Result<T, SourceError>) -> Fallible<T> {
        self.watchdog.progress();
        if let Err(error) = &outcome {
            self.report_refusal(error)?;
        }
        Ok(outcome.map_err(Into::into))
    }

    pub(super) fn report_refusal(&mut self, error: &SourceError) -> Result<(), Crash> {
        if error.reason.as_deref() == Some(Reason::NotGranted.key()) {
            self.grant()?.sink.refused(&error.detail);
        }
        Ok(())
    }

    fn log_line(&mut self, line: &str) {
        self.log_lines += 1;
        match (&self.granted, self.log_lines) {
            (Some(granted), ..MAX_LOG_LINES) => granted.sink.log(&line[..line.floor_char_boundary(MAX_LOG_LINE_BYTES)]),
            (Some(granted), MAX_LOG_LINES) => {
                granted.sink.log("too many log lines; the rest of this call's are dropped")
            }
            _ => {}
        }
    }

    pub(super) fn hold<T: Send + 'static>(&mut self, resource: T) -> Result<Resource<T>> {
        Ok(self
            .resources
            .push(resource)
            .map_err(|_| Crash::Misuse("it holds over 256 files, requests and the like open"))?)
    }
}

impl types::Host for Guest {}

impl sink::Host for Guest {
    fn put(&mut self, sent: Vec<types::Document>) -> Result<()> {
        self.put_with_details(sent.into_iter().map(|document| (document, convert::NO_DETAILS)).collect())
    }

    fn put_with_details(&mut self, sent: Vec<(types::Document, types::Details)>) -> Result<()> {
        self.loop_detector.note(("put", Vec::from_iter(sent.iter().map(|(document, _)| &document.id))))?;
        let mut documents = Vec::with_capacity(sent.len());
        for (document, details) in sent {
            match convert::document(document, details, self.limits.document_bytes) {
                Ok(document) => documents.push(document),
                Err(convert::Rejection { id, reason, detail }) => {
                    self.log_line(&format!("skipped {id:.200}: {detail}"));
                    // It is still there, so a sweep must spare what is stored of it.
                    self.deliver(|sink| {
                        sink.skip(SkipKind::Unread, reason.key(), 1);
                        sink.changed(&[Item { id, version: String::new() }])
                    })?;
                }
            }
        }
        let entry = |sent: &Delivery| ENTRY_BYTES + sent.document.description.id.len() + sent.version.len();
        self.entrust(documents.iter().map(entry).sum(), 0)?;
        self.deliver(|sink| sink.put(documents))
    }

    fn wanted(&mut self, name: String, media_type: String, size: Option<u64>, start: Vec<u8>) -> Result<bool> {
        Ok(self.grant()?.sink.wanted(&name, &media_type, size, &start))
    }

    fn delete(&mut self, ids: Vec<String>) -> Result<()> {
        self.loop_detector.note(("delete", &ids))?;
        self.deliver(|sink| sink.replace(&ids, None))
    }

    fn changed(&mut self, items: Vec<types::Item>) -> Result<Vec<bool>> {
        let items: Vec<Item> = items.into_iter().map(|types::Item { id, version }| Item { id, version }).collect();
        self.loop_detector.note(("changed", Vec::from_iter(items.iter().map(|item| &item.id))))?;
        self.deliver(|sink| sink.changed(&items))
    }

    fn begin_listing(&mut self, range: types::TimeRange) -> Result<()> {
        self.loop_detector.note(("begin-listing", range.start, range.end))?;
        self.deliver(|sink| sink.begin_listing(range.into()))
    }

    fn end_listing(&mut self) -> Result<()> {
        if self.deliver(|sink| sink.end_listing())? {
            Ok(())
        } else {
            Err(Crash::Misuse("it ended a listing that was not open").into())
        }
    }

    fn unlisted(&mut self) -> Result<Vec<String>> {
        self.loop_detector.note("unlisted")?;
        self.deliver(|sink| sink.unlisted())
    }

    fn stored(&mut self, range: types::TimeRange) -> Result<Vec<types::Item>> {
        self.loop_detector.note(("stored", range.start, range.end))?;
        let items = self.deliver(|sink| sink.stored(range.into()))?;
        Ok(items.into_iter().map(|Item { id, version }| types::Item { id, version }).collect())
    }

    fn set_placement(&mut self, ids: Vec<String>, placement: types::Placement) -> Result<()> {
        let placement = convert::placement(placement).ok_or(Crash::Misuse("a scope is over 16 KiB"))?;
        self.loop_detector.note(("set-placement", &ids))?;
        self.deliver(|sink| sink.replace(&ids, Some(&placement)))
    }

    fn checkpoint(&mut self, cursor: String) -> Result<()> {
        if cursor.len() > MAX_CURSOR_BYTES {
            return Err(Crash::Misuse("a cursor is over 64 KiB, and belongs in `state`").into());
        }
        self.loop_detector.note(("checkpoint", &cursor))?;
        self.deliver(|sink| sink.checkpoint(cursor))
    }

    fn should_pause(&mut self) -> Result<bool> {
        // Asking is no progress, so it does not reset the watchdog.
        let granted = self.grant()?;
        Ok(granted.phase == Phase::Syncing && granted.sink.should_pause())
    }

    fn attempt(&mut self, item: Option<String>) -> Result<bool> {
        self.loop_detector.note(("attempt", &item))?;
        let allowed = self.deliver(|sink| Ok(item.as_ref().is_none_or(|item| sink.may_attempt(item))))?;
        self.item = item.filter(|_| allowed);
        Ok(allowed)
    }
}

impl state::Host for Guest {
    fn get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        Ok(self.grant()?.sink.state(&key))
    }

    fn set(&mut self, key: String, value: Option<Vec<u8>>) -> Result<()> {
        let replaced = self.grant()?.sink.state(&key);
        self.entrust_value(&key, value.as_deref(), replaced.as_deref())?;
        self.grant()?.sink.set_state(key, value);
        Ok(())
    }

    fn keys(&mut self, prefix: String) -> Result<Vec<String>> {
        Ok(self.grant()?.sink.state_keys(&prefix))
    }

    fn get_of(&mut self, partition: String, key: String) -> Result<Option<Vec<u8>>> {
        Ok(self.grant()?.sink.state_of(&partition, &key))
    }
}

impl retention::Host for Guest {
    fn release(&mut self, partitions: Vec<String>) -> Result<()> {
        self.entrust(partitions.iter().map(|id| ENTRY_BYTES + id.len()).sum(), 0)?;
        self.grant()?.sink.release(partitions);
        Ok(())
    }

    fn mark_unfinished(&mut self) -> Result<()> {
        self.grant()?.sink.mark_unfinished();
        Ok(())
    }

    fn purged(&mut self, ids: Vec<String>) -> Result<Vec<bool>> {
        Ok(self.grant()?.sink.purged(&ids)?)
    }

    fn get_content(&mut self, id: String) -> Result<Option<Vec<u8>>> {
        Ok(self.grant()?.sink.content(&id))
    }

    fn set_content(&mut self, id: String, value: Option<Vec<u8>>) -> Result<()> {
        let replaced = self.grant()?.sink.content(&id);
        self.entrust_value(&id, value.as_deref(), replaced.as_deref())?;
        Ok(self.grant()?.sink.set_content(&id, value)?)
    }
}

impl From<report::SkipKind> for SkipKind {
    fn from(kind: report::SkipKind) -> Self {
        match kind {
            report::SkipKind::Ignored => Self::Ignored,
            report::SkipKind::Unread => Self::Unread,
        }
    }
}

impl report::Host for Guest {
    fn skip(&mut self, kind: report::SkipKind, reason: String, count: u64) -> Result<()> {
        self.grant()?.sink.skip(kind.into(), &reason, count);
        Ok(())
    }

    fn skip_part(&mut self, kind: report::SkipKind, reason: String, count: u64) -> Result<()> {
        self.grant()?.sink.skip_part(kind.into(), &reason, count);
        Ok(())
    }

    fn progress(&mut self, done: u64, total: Option<u64>) -> Result<()> {
        self.grant()?.sink.progress(done, total);
        Ok(())
    }

    fn time_left(&mut self, seconds: u64) -> Result<()> {
        self.grant()?.sink.time_left(std::time::Duration::from_secs(seconds));
        Ok(())
    }

    fn log(&mut self, message: String) -> Result<()> {
        self.log_line(&message);
        Ok(())
    }
}

impl files::Host for Guest {
    fn stat(&mut self, path: String) -> Fallible<files::Entry> {
        self.loop_detector.note(("stat", &path))?;
        let outcome = self.grant()?.files.stat(&path).map(Into::into);
        self.answer(outcome)
    }

    fn list(&mut self, path: String) -> Fallible<Vec<files::Entry>> {
        self.loop_detector.note(("list", &path))?;
        let outcome = self.grant()?.files.list(&path).map(|entries| entries.into_iter().map(Into::into).collect());
        self.answer(outcome)
    }
}

impl files::HostFile for Guest {
    fn open(&mut self, path: String) -> Fallible<Resource<OpenFile>> {
        self.loop_detector.note(("open", &path))?;
        let outcome = match self.grant()?.files.open(&path) {
            Ok(file) => {
                self.grant()?.sink.opened(&file.path)?;
                Ok(self.hold(file)?)
            }
            Err(error) => Err(error),
        };
        self.answer(outcome)
    }

    fn stat(&mut self, file: Resource<OpenFile>) -> Fallible<files::Entry> {
        let file = self.resources.get(&file)?;
        self.loop_detector.note(("stat", &file.path))?;
        self.answer(file.stat().map(Into::into))
    }

    fn read(&mut self, file: Resource<OpenFile>, offset: u64, length: u32) -> Fallible<Vec<u8>> {
        let file = self.resources.get(&file)?;
        self.loop_detector.note(("read", &file.path, offset, length))?;
        self.answer(file.read(offset, length))
    }

    fn digest(&mut self, file: Resource<OpenFile>, offset: u64, length: u64) -> Fallible<u64> {
        let file = self.resources.get(&file)?;
        self.loop_detector.note(("digest", &file.path, offset, length))?;
        self.answer(file.digest(offset, length))
    }

    fn drop(&mut self, file: Resource<OpenFile>) -> Result<()> {
        let file = self.resources.delete(file)?;
        self.grant()?.files.close(&file);
        Ok(())
    }
}

/// A request in flight, until the guest has waited for it.
pub struct Exchange(Option<JoinHandle<Result<Answered, Crash>>>);

/// An outcome, with the room that it takes.
type Answered = (Result<Response, SourceError>, Reservation);

impl Drop for Exchange {
    fn drop(&mut self) {
        self.0.iter().for_each(JoinHandle::abort);
    }
}

impl http::Host for Guest {
    fn throttle(&mut self, url: String, milliseconds: u64) -> Fallible<()> {
        self.loop_detector.note(("throttle", &url))?;
        let outcome = self.grant()?.http.throttle(&url, Duration::from_millis(milliseconds));
        self.answer(outcome)
    }
}

impl http::HostExchange for Guest {
    fn new(&mut self, http::Request { method, url, headers, body }: http::Request) -> Result<Resource<Exchange>> {
        self.loop_detector.note_outward(("request", &method, &url, &headers, &body))?;
        let (sending, share) = (self.exchange_room.share(), self.exchange_room.share());
        let header_bytes: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        sending.grow_to(url.len() + header_bytes + body.as_ref().map_or(0, Vec::len))?;
        let granted = self.grant()?;
        let (grant, sink) = (Arc::clone(&granted.http), Arc::clone(&granted.sink));
        let request = Request { method, url, headers, body };
        self.hold(Exchange(Some(tokio::spawn(async move {
            let outcome = grant.fetch(request, &share, &|wait| sink.waiting(wait)).await;
            drop(sending);
            share.grow_to(outcome.as_ref().map_or(0, |response| response.body.len()))?;
            Ok((outcome, share))
        }))))
    }

    async fn wait(&mut self, exchange: Resource<Exchange>) -> Fallible<http::Response> {
        let task =
            self.resources.get_mut(&exchange)?.0.take().ok_or(Crash::Misuse("it waited twice for one request"))?;
        self.watchdog.pause();
        let (outcome, _held) = task.await??;
        let outcome = outcome.map(|Response { status, url, moved_permanently, headers, body }| http::Response {
            status,
            url,
            moved_permanently,
            headers,
            body,
        });
        self.answer(outcome)
    }

    fn drop(&mut self, exchange: Resource<Exchange>) -> Result<()> {
        Ok(self.resources.delete(exchange).map(drop)?)
    }
}
