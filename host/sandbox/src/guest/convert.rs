//! Between the generated bindings and the host's own types. What a guest sends is checked here.

use std::collections::BTreeSet;

use autorag_model::{
    audience::{MAX_AUDIENCE_BYTES, Member, Membership},
    details::{Origin, Part, PartKind, Thread, parts_fit},
    document::{Description, Document, Placement},
    file::Blob,
    person::{Person, Role},
    scope::Hierarchy,
    sync::{ErrorKind, Mode, Partition, Plan, Reason, SourceError},
    time::{TimeRange, Timestamp},
};
use serde_json::value::RawValue;

use super::bindings::{
    self,
    autorag::connector::{files, types},
};
use crate::{
    Delivery, SyncRequest,
    files::{Entry, EntryKind},
};

const MAX_ID_BYTES: usize = 4 << 10;

/// Far below the 64 KiB at which the index would cut a scope, and so change what it matches.
const MAX_SCOPE_BYTES: usize = 16 << 10;

/// A search's whole answer would be lost on a client whose parser stops at 128 levels, as many do.
const MAX_METADATA_DEPTH: usize = 64;

/// Why a document is not stored.
pub(super) struct Rejection {
    pub id: String,
    pub reason: Reason,
    pub detail: &'static str,
}

pub(super) const NO_DETAILS: types::Details = types::Details {
    people: Vec::new(),
    thread: None,
    reference: None,
    answers: Vec::new(),
    timeline: None,
    parts: Vec::new(),
    attachment_names: Vec::new(),
    origin: None,
    audiences: Vec::new(),
};

pub(super) fn document(
    sent: types::Document,
    details: types::Details,
    max_bytes: usize,
) -> Result<Delivery, Rejection> {
    let types::Document {
        id,
        version,
        placement,
        title,
        text,
        keywords,
        url,
        authors,
        created,
        updated,
        metadata,
        file,
        attachments,
    } = sent;
    let lists = keywords.iter().chain(&authors).chain(&url).chain(&placement.labels);
    let lists = lists.chain(file.iter().chain(&attachments).flat_map(|blob| [&blob.name, &blob.media_type]));
    let size = [&title, &text, &metadata].into_iter().chain(lists).map(String::len).sum::<usize>() + bytes_in(&details);
    let described = description(details);
    let is_object = |json: &str| serde_json::from_str::<&RawValue>(json).is_ok_and(|json| json.get().starts_with('{'));
    let (reason, detail) = match self::placement(placement) {
        _ if size > max_bytes => (Reason::DocumentTooLarge, "it is larger than limits.documentMb"),
        _ if id.is_empty() || id.len().max(version.len()) > MAX_ID_BYTES => {
            (Reason::InvalidDocument, "its id is empty, or its id or version is over 4 KiB")
        }
        _ if !metadata.is_empty() && !is_object(&metadata) => {
            (Reason::InvalidDocument, "its metadata is not a JSON object")
        }
        _ if depth(&metadata) > MAX_METADATA_DEPTH => {
            (Reason::InvalidDocument, "its metadata is nested over 64 levels deep")
        }
        _ if !parts_fit(&described.parts, &text) => {
            (Reason::InvalidDocument, "its parts overlap, are out of order, or do not lie at characters of its text")
        }
        _ if described.audiences.iter().any(|id| !(1..=MAX_AUDIENCE_BYTES).contains(&id.len())) => {
            (Reason::InvalidDocument, "the id of one of its audiences is empty or over 1 KiB")
        }
        None => (Reason::InvalidDocument, "one of its scopes is over 16 KiB"),
        Some(placement) => {
            let [created, updated] = [created, updated].map(|time| time.and_then(Timestamp::from_millis));
            let description =
                Description { id, title, keywords, url, authors, created, updated, metadata, ..described };
            let (file, attachments) = (file.map(blob), attachments.into_iter().map(blob).collect());
            return Ok(Delivery { document: Document { description, placement, text }, version, file, attachments });
        }
    };
    Err(Rejection { id, reason, detail })
}

fn bytes_in(details: &types::Details) -> usize {
    let types::Details { people, thread, reference, answers, timeline, parts, attachment_names, origin, audiences } =
        details;
    let of_people = people.iter().flat_map(|person| person.name.iter().chain(&person.address));
    let of_origin = origin.iter().flat_map(|origin| [&origin.fingerprint, &origin.hint]);
    let texts =
        [thread, reference, timeline].into_iter().flatten().chain(answers).chain(attachment_names).chain(audiences);
    // An entry takes room even if its texts are empty.
    let entries = people.len() + answers.len() + parts.len() + attachment_names.len() + audiences.len();
    texts.chain(of_people).chain(of_origin).map(String::len).sum::<usize>() + 16 * entries
}

fn description(details: types::Details) -> Description {
    let types::Details { people, thread, reference, answers, timeline, parts, attachment_names, origin, audiences } =
        details;
    let person = |types::Person { role, name, address }| {
        let role = match role {
            types::Role::From => Role::From,
            types::Role::To => Role::To,
            types::Role::Cc => Role::Cc,
            types::Role::Bcc => Role::Bcc,
            types::Role::Assignee => Role::Assignee,
            types::Role::Attendee => Role::Attendee,
        };
        Person { role, name, address }
    };
    let part = |types::Part { kind, start, end }| {
        let kind = match kind {
            types::PartKind::Header => PartKind::Header,
            types::PartKind::Quotation => PartKind::Quotation,
            types::PartKind::Signature => PartKind::Signature,
        };
        Part(kind, start as usize, end as usize)
    };
    Description {
        people: people.into_iter().map(person).collect(),
        thread: Thread { key: thread, reference, answers, timeline },
        parts: parts.into_iter().map(part).collect(),
        attachments: attachment_names,
        audiences: BTreeSet::from_iter(audiences).into_iter().collect(),
        origin: origin.map(|types::Origin { fingerprint, hint }| Origin { fingerprint, hint }),
        ..Description::default()
    }
}

pub(crate) fn membership(sent: types::Membership) -> Membership {
    let member = |member| match member {
        types::Member::Address(address) => Member::Address(address),
        types::Member::Account(id) => Member::Account(id),
        types::Member::Domain(domain) => Member::Domain(domain),
        types::Member::Group(name) => Member::Group(name),
        types::Member::Audience(id) => Member::Audience(id),
        types::Member::Everyone => Member::Everyone,
    };
    let audience = |types::Audience { id, members }| (id, members.into_iter().map(member).collect());
    Membership {
        audiences: sent.audiences.into_iter().map(audience).collect(),
        changes_only: sent.changes_only,
        cursor: sent.cursor,
    }
}

/// How deeply valid JSON nests.
fn depth(json: &str) -> usize {
    let (mut bytes, mut is_quoted, mut depth, mut deepest) = (json.bytes(), false, 0_usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => drop(bytes.next()),
            b'{' | b'[' if !is_quoted => depth += 1,
            b'}' | b']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

pub(crate) fn blob(types::Blob { name, media_type, bytes, whole }: types::Blob) -> Blob {
    Blob { name, media_type, bytes, whole }
}

/// The placement, unless one of its scopes is too long.
pub(super) fn placement(sent: types::Placement) -> Option<Placement> {
    let [current, former] =
        [sent.scopes, sent.former_scopes].map(|scopes| scopes.into_iter().map(Hierarchy::new).collect::<Vec<_>>());
    let fits = current.iter().chain(&former).all(|scope| scope.as_str().len() <= MAX_SCOPE_BYTES);
    fits.then(|| Placement::new(current, former, sent.labels))
}

impl From<types::TimeRange> for TimeRange {
    fn from(types::TimeRange { start, end }: types::TimeRange) -> Self {
        Self { start, end }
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

impl From<types::Error> for SourceError {
    fn from(types::Error { kind, reason, detail }: types::Error) -> Self {
        Self {
            kind: ERROR_KINDS.iter().find(|pair| pair.1 == kind).map_or(ErrorKind::Other, |pair| pair.0),
            reason,
            detail,
        }
    }
}

impl From<SourceError> for types::Error {
    fn from(SourceError { kind, reason, detail }: SourceError) -> Self {
        Self {
            kind: ERROR_KINDS.iter().find(|pair| pair.0 == kind).map_or(types::ErrorKind::Other, |pair| pair.1),
            reason,
            detail,
        }
    }
}

impl From<bindings::Plan> for Plan {
    fn from(bindings::Plan { partitions, gone, shared }: bindings::Plan) -> Self {
        let partition =
            |bindings::Partition { id, name, config_key, size, data }| Partition { id, name, config_key, size, data };
        Self { partitions: partitions.into_iter().map(partition).collect(), gone, shared }
    }
}

impl From<SyncRequest<'_>> for bindings::SyncRequest {
    fn from(request: SyncRequest<'_>) -> Self {
        let Partition { id, name, config_key, size, data } = request.partition.clone();
        Self {
            partition: bindings::Partition { id, name, config_key, size, data },
            shared: request.shared.to_owned(),
            cursor: request.cursor.map(str::to_owned),
            mode: match request.mode {
                Mode::Incremental => bindings::SyncMode::Incremental,
                Mode::Reconcile => bindings::SyncMode::Reconcile,
                Mode::Full => bindings::SyncMode::Full,
            },
        }
    }
}

impl From<Entry> for files::Entry {
    fn from(Entry { name, kind, size, modified, stamp }: Entry) -> Self {
        let kind = match kind {
            EntryKind::File => files::EntryKind::File,
            EntryKind::Folder => files::EntryKind::Folder,
            EntryKind::Symlink => files::EntryKind::Symlink,
            EntryKind::Other => files::EntryKind::Other,
        };
        Self { name, kind, size, modified, stamp }
    }
}
