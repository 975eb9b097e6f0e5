//! Copies katok's chunks, through its command line alone. Each room is a partition.

mod cli;
mod lines;
mod revisions;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autorag_chat::Channel;
use autorag_export::tidy;
use autorag_sdk::{
    Document, Error, ErrorKind, Item, Mode, Partition, Plan, Result, SyncRun, TimeRange, Timestamp, content_id, report,
    retention, state,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use self::{
    cli::{Chat, Chunk},
    lines::Lines,
    revisions::Revisions,
};
use crate::config::Config;

const PARTITION_PREFIX: &str = "katok/";
/// The names of each room that katok has ever listed, by id, the current one last. The config may have a former one.
const ROOMS_KEY: &str = "katok-rooms";
const ARCHIVE_KEY: &str = "archive";
const COPIED_KEY: &str = "copied";
const BATCH_CHUNKS: usize = 500;

/// An edit leaves a chunk's id and listing as they were. The app allows one for a day, and katok may see it late.
const EDITABLE_MILLIS: i64 = 2 * 24 * 3_600_000;

/// How what is stored of a room compares with katok's archive.
#[derive(Default, Serialize, Deserialize)]
struct Archive {
    /// The [settings](Config::archive) of the last sync.
    settings: String,
    /// The chunks that only an archive of other settings had.
    inherited: BTreeSet<String>,
    /// Whether it had all that is stored.
    has_all: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Room {
    id: String,
    name: String,
    revision: u64,
}

/// A room as it was when all of it had been copied.
#[derive(Serialize, Deserialize)]
struct Copied {
    room: Room,
    /// Its last chunk, unless that is purged. After a purge its lines must be known before it grows.
    open_chunk: Option<String>,
    purged: u64,
}

impl Copied {
    fn holds_for(&self, room: &Room) -> bool {
        self.room == *room && !retention::purged(self.open_chunk.as_slice()).contains(&true)
    }
}

/// Has katok read the app, and lists the rooms.
pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    cli::parse::<BTreeMap<String, IgnoredAny>>(cli::command("doctor").run()?, "doctor-failed")
        .map_err(|error| Error::new(ErrorKind::Unavailable, &error.detail).reason(error.reason.unwrap_or_default()))?;
    let revisions = Revisions::after(cli::parse(cli::command("sync").run()?, "sync-failed")?)?;
    let chats: Vec<Chat> = cli::parse(cli::command("chats").run()?, "sync-failed")?;
    let listed: BTreeMap<String, String> =
        chats.into_iter().map(|chat| (chat.chat_id, tidy(&chat.chat_name))).collect();
    let mut rooms: BTreeMap<String, Vec<String>> = state::get(ROOMS_KEY)?.unwrap_or_default();
    for (id, name) in &listed {
        let names = rooms.entry(id.clone()).or_default();
        names.retain(|former| former != name);
        names.push(name.clone());
    }
    state::set(ROOMS_KEY, &rooms)?;
    let selection = config.selection();
    let has_typo = selection.report_unmatched(rooms.keys().chain(rooms.values().flatten()).map(String::as_str));

    let mut partitions = Vec::new();
    let mut gone: Vec<String> = known.iter().filter(|id| !id.starts_with(PARTITION_PREFIX)).cloned().collect();
    for (id, names) in &rooms {
        let known_as: Vec<&str> = names.iter().chain([id]).map(String::as_str).collect();
        let (id, name) = (id.clone(), names.last().unwrap_or(id).clone());
        let partition = Partition::new(format!("{PARTITION_PREFIX}{id}")).name(&name);
        if selection.selects(&known_as) {
            partitions.push(partition.data(&Room { revision: revisions.of(&id), id, name })?);
        } else if known.contains(&partition.id) && (!has_typo || selection.excludes(&known_as)) {
            let archive: Archive = state::of(&partition.id, ARCHIVE_KEY)?.unwrap_or_default();
            if archive.has_all && archive.settings == config.archive() && listed.contains_key(&id) {
                retention::release([&partition.id]);
            }
            gone.push(partition.id);
        }
    }
    Ok(Plan::new(partitions).gone(gone))
}

/// The cursor is the time at which edits were last looked for.
pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let room: Room = run.data()?;
    let mut channel = Channel::new("chats", &room.id, &room.name);
    channel.follow_renames(run)?;
    if let Some(copied) = state::get::<Copied>(COPIED_KEY)?.filter(|copied| copied.holds_for(&room))
        && (run.mode() == Mode::Incremental || run.mode() == Mode::Reconcile && run.should_pause())
    {
        report::ignored("purged", copied.purged);
        return Ok(());
    }
    state::remove(COPIED_KEY);

    let chunks: Vec<Chunk> = cli::parse(cli::command("chunks").slot("chat", &room.id).run()?, "list-failed")?;
    if chunks.iter().any(|chunk| chunk.chunk_id.is_empty()) {
        return Err(Error::invalid_data("a listed chunk has no chunk_id").reason("not-katok"));
    }
    let all: HashMap<&str, &Chunk> = chunks.iter().map(|chunk| (chunk.chunk_id.as_str(), chunk)).collect();
    begin_listing(config, run, &all)?;
    let now = Timestamp::now();
    let mut checked: Timestamp = run.cursor()?.unwrap_or(now);
    let may_be_edited = |chunk: &Chunk| {
        Timestamp::parse(&chunk.ended_at).is_some_and(|end| end.millis() > checked.millis() - EDITABLE_MILLIS)
    };
    let items: Vec<Item> = chunks.iter().map(|chunk| Item::from((&chunk.chunk_id, version(&room, chunk)))).collect();
    let is_reconcile = run.mode() == Mode::Reconcile;
    let ids: Vec<String> = chunks.iter().map(|chunk| chunk.chunk_id.clone()).collect();
    let (mut wanted, mut lines) = (Vec::new(), Lines::default());
    for ((chunk, changed), is_purged) in chunks.iter().zip(run.changed(&items)).zip(retention::purged(&ids)).rev() {
        if changed || is_reconcile && may_be_edited(chunk) || is_purged && !lines.has(chunk)? {
            wanted.push(chunk);
        }
    }

    let (mut done, mut purged, mut is_whole) = (0, 0, true);
    for batch in wanted.chunks(BATCH_CHUNKS) {
        for (chunk, text) in batch.iter().zip(window::texts(batch, &all)?) {
            match text {
                Ok(whole) => match lines.screen(chunk, &whole)? {
                    text if text.is_empty() && !whole.is_empty() => purged += 1,
                    text => run.put(document(&room, chunk, text).placement(channel.placement().clone())),
                },
                Err(error) => {
                    report::failed(&chunk.chunk_id, &error);
                    is_whole = false;
                }
            }
        }
        lines.save()?;
        run.checkpoint(&checked)?;
        done += batch.len() as u64;
        report::progress(done, Some(wanted.len() as u64));
    }
    report::ignored("purged", purged);
    // A chunk that grows gets a new id, so the old one may go only when the new one has been read.
    if is_whole {
        run.end_listing();
        checked = if is_reconcile { now } else { checked };
        let last = chunks.iter().max_by_key(|chunk| Timestamp::parse(&chunk.ended_at));
        let open_chunk = last
            .map(|chunk| chunk.chunk_id.clone())
            .filter(|id| retention::purged(std::slice::from_ref(id)) == [false]);
        state::set(COPIED_KEY, &Copied { room, open_chunk, purged })?;
    }
    run.checkpoint(&checked)
}

/// Opens a listing that keeps what this archive never had: everything before its oldest chunk, and chunks from another
/// archive.
fn begin_listing(config: &Config, run: &mut SyncRun, chunks: &HashMap<&str, &Chunk>) -> Result<()> {
    let saved: Option<Archive> = state::get(ARCHIVE_KEY)?;
    let settings = config.archive();
    let is_another = saved.as_ref().map_or(run.mode() == Mode::Full, |saved| saved.settings != settings);
    let mut inherited = saved.unwrap_or_default().inherited;
    if is_another {
        inherited.extend(run.stored(TimeRange::ALL).into_iter().map(|item| item.id));
    }
    inherited.retain(|id| !chunks.contains_key(id.as_str()));

    let oldest = chunks.values().filter_map(|chunk| Timestamp::parse(&chunk.started_at)).min();
    let has_all = inherited.is_empty() && run.stored(TimeRange { start: None, end: oldest }).is_empty();
    run.begin_listing(TimeRange { start: oldest, end: None });
    run.keep(&inherited);
    state::set(ARCHIVE_KEY, &Archive { settings, inherited, has_all })
}

fn version(room: &Room, chunk: &Chunk) -> String {
    content_id([&room.name, &chunk.sender_nickname, &chunk.ended_at, &chunk.message_count.to_string()])
}

fn document(room: &Room, chunk: &Chunk, text: String) -> Document {
    let sender = chunk.sender_nickname.trim();
    let title = if room.name.is_empty() { &room.id } else { &room.name };
    let document = match sender {
        "" => Document::new(&chunk.chunk_id, title, text),
        _ => Document::new(&chunk.chunk_id, title, format!("{sender}: {text}")).author(sender),
    };
    document
        .version(version(room, chunk))
        .thread(&chunk.chunk_id)
        .timeline(&room.id)
        .created(Timestamp::parse(&chunk.started_at))
        .updated(Timestamp::parse(&chunk.ended_at))
        .metadata("chatId", room.id.as_str())
        .metadata("chatName", room.name.as_str())
        .metadata("messages", chunk.message_count)
}
