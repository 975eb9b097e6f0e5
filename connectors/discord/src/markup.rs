//! Turns Discord's `<…>` tokens into the words that a reader sees. The Markdown around them stays as it is.

use std::collections::BTreeMap;

use autorag_sdk::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{message::User, snowflake::Snowflake};

/// Longer than any token, so that a text full of `<` is still read in linear time.
const MAX_TOKEN_BYTES: usize = 400;

/// The names in a server that a message refers to by id alone.
#[derive(Default, Serialize, Deserialize)]
pub struct Names {
    pub channels: BTreeMap<Snowflake, String>,
    pub roles: BTreeMap<Snowflake, String>,
}

/// `text` with mentions, custom emoji, times and commands spelled out. Code is left alone, as Discord leaves it.
pub fn resolve(text: &str, mentioned: &[User], names: &Names) -> String {
    let mut resolved = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(['<', '`', '\\']) {
        resolved.push_str(&rest[..start]);
        rest = &rest[start..];
        let token = token(rest).and_then(|token| Some((token.len() + 2, spell(token, mentioned, names)?)));
        let length = token.as_ref().map_or_else(|| literal_length(rest), |(length, _)| *length);
        resolved.push_str(token.as_ref().map_or(&rest[..length], |(_, words)| words));
        rest = &rest[length..];
    }
    resolved + rest
}

fn token(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('<')?;
    inside.bytes().take(MAX_TOKEN_BYTES).position(|byte| byte == b'>').map(|end| &inside[..end])
}

/// The length of the code span, escaped backtick or single character with which `text` starts.
fn literal_length(text: &str) -> usize {
    if text.starts_with("\\`") || text.starts_with("\\\\") {
        return 2;
    }
    match text.bytes().take(3).take_while(|byte| *byte == b'`').count() {
        0 => 1,
        fence => text[fence..].find(&text[..fence]).map_or(fence, |code| code + 2 * fence),
    }
}

fn spell(token: &str, mentioned: &[User], names: &Names) -> Option<String> {
    let named = |names: &BTreeMap<Snowflake, String>, sign: char, id: &str| {
        let id: Snowflake = id.parse().ok()?;
        Some(names.get(&id).map_or_else(|| format!("{sign}{id}"), |name| format!("{sign}{name}")))
    };
    if let Some(id) = token.strip_prefix("@&") {
        return named(&names.roles, '@', id);
    }
    if let Some(id) = token.strip_prefix('#') {
        return named(&names.channels, '#', id);
    }
    if let Some(id) = token.strip_prefix('@') {
        let id: Snowflake = id.trim_start_matches('!').parse().ok()?;
        let user = mentioned.iter().find(|user| user.id == Some(id));
        return Some(user.map_or_else(|| format!("@{id}"), |user| format!("@{}", user.display_name())));
    }
    let is_id = |text: &str| text.parse::<Snowflake>().is_ok();
    match token.split(':').collect::<Vec<_>>()[..] {
        ["" | "a", emoji, id] if is_id(id) => Some(format!(":{emoji}:")),
        ["t", seconds] | ["t", seconds, _] => Some(Timestamp::from_seconds(seconds.parse().ok()?).to_string()),
        [command, id] if command.starts_with('/') && is_id(id) => Some(command.to_owned()),
        ["id", page @ ("customize" | "browse" | "guide" | "linked-roles"), ..] => Some(format!("#{page}")),
        ["http" | "https", address, ..] if address.starts_with("//") && !token.contains(' ') => Some(token.to_owned()),
        _ => None,
    }
}
