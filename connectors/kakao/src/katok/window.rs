//! Gets the text of chunks with as few runs of katok as possible.
//!
//! `chunk get` costs a process for each chunk, and most are one line. `chunk parent` prints all the chunks of a few
//! minutes at once, so it is asked first, and trusted only where its text can be cut in exactly one way.

use std::collections::HashMap;

use autorag_sdk::{Result, command};

use super::cli::{self, Body, Chunk, Window};

const AT_ONCE: usize = 4;

/// The text of each chunk, or why it could not be read. An error that every chunk would meet ends it.
pub fn texts(wanted: &[&Chunk], all: &HashMap<&str, &Chunk>) -> Result<Vec<Result<String>>> {
    let neighbours =
        wanted.chunk_by(|left, right| sole_window(left).is_some() && sole_window(left) == sole_window(right));
    let firsts = neighbours.filter(|chunks| chunks.len() > 1).map(|chunks| &chunks[0].chunk_id);
    let mut found: HashMap<&str, String> = HashMap::new();
    for output in command::run_all(firsts.map(|id| cli::command("parent").slot("id", id)), AT_ONCE) {
        let windows: Vec<Window> = output.and_then(|output| cli::parse(output, "bad-chunk")).unwrap_or_default();
        found.extend(windows.iter().filter_map(|window| cut(window, all)).flatten());
    }
    let missing = wanted.iter().filter(|chunk| !found.contains_key(chunk.chunk_id.as_str()));
    let mut outputs = command::run_all(missing.map(|chunk| cli::command("get").slot("id", &chunk.chunk_id)), AT_ONCE);
    let texts = wanted.iter().map_while(|chunk| match found.get(chunk.chunk_id.as_str()) {
        Some(text) => Some(Ok(text.clone())),
        None => Some(outputs.next()?.and_then(|output| cli::parse(output, "bad-chunk")).map(|body: Body| body.text)),
    });
    texts
        .map(|text| match text {
            Err(error) if error.stops_the_sync() => Err(error),
            text => Ok(text),
        })
        .collect()
}

/// A long chunk spills over several windows.
fn sole_window(chunk: &Chunk) -> Option<&str> {
    match chunk.window_parent_ids.as_slice() {
        [window] => Some(window),
        _ => None,
    }
}

fn cut<'a>(window: &Window, all: &HashMap<&str, &'a Chunk>) -> Option<Vec<(&'a str, String)>> {
    let mut rest = window.text.as_str();
    let mut texts = Vec::new();
    for id in window.child_chunk_ids.iter().rev() {
        let chunk = all.get(id.as_str()).filter(|chunk| sole_window(chunk).is_some())?;
        let (before, text) = rest.rsplit_once("\n[").or_else(|| Some(("", rest.strip_prefix('[')?)))?;
        texts
            .push((chunk.chunk_id.as_str(), text.strip_prefix(&chunk.sender_nickname)?.strip_prefix("] ")?.to_owned()));
        rest = before;
    }
    // Leftover text means that a message contains a line that looks like the start of a chunk.
    rest.is_empty().then_some(texts)
}
