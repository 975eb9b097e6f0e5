//! Translates between the SDK's types and the generated bindings, which authors never see.

use std::{marker::PhantomData, time::Duration, time::SystemTime};

use bindings::autorag::connector::{command, files, http, mail, report, retention, sink, state, types};

use crate::{
    Blob, ConfigError, Connector, Details, Document, Error, ErrorKind, Item, Member, Membership, Mode, Origin,
    OriginalRequest, PartKind, Partition, Person, Placement, Result, Role, SyncRun, TimeRange, Timestamp,
    command::{Command, Output},
    connector,
    files::{Entry, EntryKind},
    http::{Request, Response},
    report::SkipKind,
};

// The canonical ABI passes raw pointers, so the generated code is unsafe by nature.
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit/connector.wit", world: "connector-with-audiences", pub_export_macro: true });
}

/// The component's exports, for one connector.
pub struct Exported<C>(PhantomData<C>);

impl<C: Connector> bindings::Guest for Exported<C> {
    fn manifest() -> String {
        connector::manifest::<C>()
    }

    fn check(config: String) -> Result<(), bindings::ConfigError> {
        connector::check::<C>(&config).map_err(|ConfigError { key, message }| bindings::ConfigError { key, message })
    }

    fn partitions(config: String, known: Vec<String>) -> Result<bindings::Plan, types::Error> {
        let config = connector::parse_config::<C>(&config).map_err(|error| export_error(error.into()))?;
        let plan = C::partitions(&config, &known).map_err(export_error)?;
        let partitions = plan.partitions.into_iter().map(|Partition { id, name, config_key, size, data }| {
            bindings::Partition { id, name, config_key, size, data }
        });
        Ok(bindings::Plan { partitions: partitions.collect(), gone: plan.gone, shared: plan.shared })
    }

    fn sync(config: String, request: bindings::SyncRequest) -> Result<(), types::Error> {
        let bindings::Partition { id, name, config_key, size, data } = request.partition;
        let mode = match request.mode {
            bindings::SyncMode::Incremental => Mode::Incremental,
            bindings::SyncMode::Reconcile => Mode::Reconcile,
            bindings::SyncMode::Full => Mode::Full,
        };
        let run = SyncRun::new(Partition { id, name, config_key, size, data }, request.shared, request.cursor, mode);
        connector::sync::<C>(&config, run).map_err(export_error)
    }

    fn original(
        config: String,
        id: String,
        types::Origin { fingerprint, hint }: types::Origin,
        attachment: Option<String>,
    ) -> Result<types::Blob, types::Error> {
        let config = connector::parse_config::<C>(&config).map_err(|error| export_error(error.into()))?;
        let request = OriginalRequest { id, origin: Origin { fingerprint, hint }, attachment };
        C::original(&config, &request).map(export_blob).map_err(export_error)
    }

    fn audiences(config: String, cursor: Option<String>) -> Result<types::Membership, types::Error> {
        let config = connector::parse_config::<C>(&config).map_err(|error| export_error(error.into()))?;
        let Membership { audiences, changes_only, cursor, .. } =
            C::audiences(&config, cursor.as_deref()).map_err(export_error)?;
        let member = |member| match member {
            Member::Address(address) => types::Member::Address(address),
            Member::Account(id) => types::Member::Account(id),
            Member::Domain(domain) => types::Member::Domain(domain),
            Member::Group(name) => types::Member::Group(name),
            Member::Audience(id) => types::Member::Audience(id),
            Member::Everyone => types::Member::Everyone,
        };
        let audience = |(id, members): (String, Vec<Member>)| types::Audience {
            id,
            members: members.into_iter().map(member).collect(),
        };
        Ok(types::Membership { audiences: audiences.into_iter().map(audience).collect(), changes_only, cursor })
    }
}

const ERROR_KINDS: [(ErrorKind, types::ErrorKind); 7] = [
    (ErrorKind::NotConfigured, types::ErrorKind::NotConfigured),
    (ErrorKind::Unavailable, types::ErrorKind::Unavailable),
    (ErrorKind::NotFound, types::ErrorKind::NotFound),
    (ErrorKind::Auth, types::ErrorKind::Auth),
    (ErrorKind::Permission, types::ErrorKind::Permission),
    (ErrorKind::RateLimited, types::ErrorKind::RateLimited),
    (ErrorKind::InvalidData, types::ErrorKind::InvalidData),
];

fn export_error(Error { kind, reason, detail }: Error) -> types::Error {
    let kind = ERROR_KINDS.iter().find(|pair| pair.0 == kind).map_or(types::ErrorKind::Other, |pair| pair.1);
    types::Error { kind, reason, detail }
}

fn import_error(types::Error { kind, reason, detail }: types::Error) -> Error {
    let kind = ERROR_KINDS.iter().find(|pair| pair.1 == kind).map_or(ErrorKind::Other, |pair| pair.0);
    Error { kind, reason, detail }
}

fn export_placement(Placement { scopes, former_scopes, labels }: Placement) -> types::Placement {
    types::Placement { scopes, former_scopes, labels }
}

fn export_blob(Blob { name, media_type, bytes, whole }: Blob) -> types::Blob {
    types::Blob { name, media_type, bytes, whole }
}

fn export_details(details: Details) -> types::Details {
    let Details { people, thread, reference, answers, timeline, parts, attachment_names, origin, audiences } = details;
    let person = |Person { role, name, address }| {
        let role = match role {
            Role::From => types::Role::From,
            Role::To => types::Role::To,
            Role::Cc => types::Role::Cc,
            Role::Bcc => types::Role::Bcc,
            Role::Assignee => types::Role::Assignee,
            Role::Attendee => types::Role::Attendee,
        };
        types::Person { role, name, address }
    };
    let part = |(kind, bytes): crate::Part| {
        let kind = match kind {
            PartKind::Header => types::PartKind::Header,
            PartKind::Quotation => types::PartKind::Quotation,
            PartKind::Signature => types::PartKind::Signature,
        };
        types::Part { kind, start: bytes.start as u32, end: bytes.end as u32 }
    };
    let (people, parts) = (people.into_iter().map(person).collect(), parts.into_iter().map(part).collect());
    let origin = origin.map(|Origin { fingerprint, hint }| types::Origin { fingerprint, hint });
    types::Details { people, thread, reference, answers, timeline, parts, attachment_names, origin, audiences }
}

fn export_range(range: TimeRange) -> types::TimeRange {
    types::TimeRange { start: range.start.map(Timestamp::millis), end: range.end.map(Timestamp::millis) }
}

fn import_entry(files::Entry { name, kind, size, modified, stamp }: files::Entry) -> Entry {
    let kind = match kind {
        files::EntryKind::File => EntryKind::File,
        files::EntryKind::Folder => EntryKind::Folder,
        files::EntryKind::Symlink => EntryKind::Symlink,
        files::EntryKind::Other => EntryKind::Other,
    };
    Entry { name, kind, size, modified: modified.map(Timestamp::from_millis), stamp }
}

pub(crate) fn put(documents: Vec<Document>) {
    let documents = documents.into_iter().map(|document| {
        let sent = types::Document {
            id: document.id,
            version: document.version,
            placement: export_placement(document.placement),
            title: document.title,
            text: document.text,
            keywords: document.keywords,
            url: document.url,
            authors: document.authors,
            created: document.created.map(Timestamp::millis),
            updated: document.updated.map(Timestamp::millis),
            metadata: serde_json::to_string(&document.metadata).unwrap_or_default(),
            file: document.file.map(export_blob),
            attachments: document.attachments.into_iter().map(export_blob).collect(),
        };
        (sent, export_details(document.details))
    });
    sink::put_with_details(&documents.collect::<Vec<_>>());
}

pub(crate) fn changed(items: &[Item]) -> Vec<bool> {
    let items = items.iter().cloned().map(|Item { id, version }| types::Item { id, version });
    sink::changed(&items.collect::<Vec<_>>())
}

pub(crate) fn begin_listing(range: TimeRange) {
    sink::begin_listing(export_range(range));
}

pub(crate) fn stored(range: TimeRange) -> Vec<Item> {
    sink::stored(export_range(range)).into_iter().map(|types::Item { id, version }| Item { id, version }).collect()
}

pub(crate) fn set_placement(ids: &[String], placement: &Placement) {
    sink::set_placement(ids, &export_placement(placement.clone()));
}

pub(crate) use report::{log, progress, time_left};
pub(crate) use retention::{get_content, mark_unfinished, purged, release, set_content};
pub(crate) use sink::{attempt, checkpoint, delete, end_listing, should_pause, unlisted, wanted};
pub(crate) use state::{get as state_get, get_of as state_of, keys as state_keys, set as state_set};

pub(crate) fn skip(kind: SkipKind, reason: &str, count: u64) {
    report::skip(export_skip_kind(kind), reason, count);
}

pub(crate) fn skip_part(kind: SkipKind, reason: &str, count: u64) {
    report::skip_part(export_skip_kind(kind), reason, count);
}

fn export_skip_kind(kind: SkipKind) -> report::SkipKind {
    match kind {
        SkipKind::Ignored => report::SkipKind::Ignored,
        SkipKind::Unread => report::SkipKind::Unread,
    }
}

pub(crate) fn now() -> Timestamp {
    Timestamp::from_millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64)
}

pub(crate) fn stat(path: &str) -> Result<Entry> {
    files::stat(path).map(import_entry).map_err(import_error)
}

pub(crate) fn list(path: &str) -> Result<Vec<Entry>> {
    Ok(files::list(path).map_err(import_error)?.into_iter().map(import_entry).collect())
}

pub(crate) struct FileHandle(files::File);

impl FileHandle {
    pub(crate) fn open(path: &str) -> Result<Self> {
        files::File::open(path).map(Self).map_err(import_error)
    }

    pub(crate) fn stat(&self) -> Result<Entry> {
        self.0.stat().map(import_entry).map_err(import_error)
    }

    pub(crate) fn read(&self, offset: u64, length: u32) -> Result<Vec<u8>> {
        self.0.read(offset, length).map_err(import_error)
    }

    pub(crate) fn digest(&self, offset: u64, length: u64) -> Result<u64> {
        self.0.digest(offset, length).map_err(import_error)
    }
}

pub(crate) struct Exchange(http::Exchange);

impl Exchange {
    pub(crate) fn start(request: &Request) -> Self {
        let Request { method, url, headers, body } = request.clone();
        Self(http::Exchange::new(&http::Request { method, url, headers, body }))
    }

    pub(crate) fn wait(self) -> Result<Response> {
        let http::Response { status, url, moved_permanently, headers, body } = self.0.wait().map_err(import_error)?;
        Ok(Response { status, url, moved_permanently, headers, body })
    }
}

pub(crate) fn throttle(url: &str, duration: Duration) -> Result<()> {
    http::throttle(url, duration.as_millis().try_into().unwrap_or(u64::MAX)).map_err(import_error)
}

pub(crate) struct Child(command::Child);

impl Child {
    pub(crate) fn start(Command { program, template, slots }: &Command) -> Self {
        Self(command::Child::new(program, template, &Vec::from_iter(slots.clone())))
    }

    pub(crate) fn wait(self) -> Result<Output> {
        let command::Output { status, stdout, stderr } = self.0.wait().map_err(import_error)?;
        Ok(Output { status, stdout, stderr })
    }
}

pub(crate) struct MailHandle(mail::Connection);

impl MailHandle {
    pub(crate) fn open() -> Result<Self> {
        mail::Connection::open().map(Self).map_err(import_error)
    }

    pub(crate) fn capabilities(&self) -> Vec<String> {
        self.0.capabilities()
    }

    pub(crate) fn send(&mut self, command: &[u8]) -> Result<()> {
        self.0.send(command).map_err(import_error)
    }

    pub(crate) fn receive(&mut self, length: u32) -> Result<Vec<u8>> {
        self.0.receive(length).map_err(import_error)
    }
}
