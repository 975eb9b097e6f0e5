//! What an export calls its room.

use autorag_archive::Entry;
use autorag_export::tidy;

const TITLE_ENDINGS: [&str; 3] = [" 님과 카카오톡 대화", "님과 카카오톡 대화", " 카카오톡 대화"];
const FILE_PREFIX: &str = "kakaotalk_chat_";

/// The room in the first line of a text export.
pub fn in_title(line: &str) -> Option<String> {
    let line = tidy(line);
    let korean = TITLE_ENDINGS.iter().find_map(|ending| line.strip_suffix(ending));
    korean.or_else(|| line.strip_prefix("KakaoTalk Chats with ")).map(tidy)
}

/// Whether the title has the form that Android uses only for groups, without the word "with".
pub fn is_group_title(line: &str) -> bool {
    line.ends_with("카카오톡 대화") && !line.ends_with("님과 카카오톡 대화")
}

/// The room of a file that does not name it inside. `root` is the entry of `exportPath` that led to it.
pub fn in_path(root: &str, entry: &Entry) -> String {
    let root_name = root.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let file = without_extension(entry.name());
    let mut folders: Vec<&str> = entry.folders().collect();
    folders.reverse();
    let names = [entry.name()].into_iter().chain(folders.iter().copied()).chain([root_name]);
    if let Some(room) = names.map(without_extension).find_map(in_default_file_name) {
        return room;
    }
    // iOS names a file after the time of the export. A folder or ZIP around it says more, but the configured folder
    // may hold any number of rooms.
    let around = folders.first().copied().or(Some(root_name).filter(|name| name.ends_with(".zip")));
    match file.strip_prefix("Talk_") {
        Some(_) => tidy(around.map_or_else(|| without_part_number(file), without_extension)),
        None => tidy(file),
    }
}

/// `KakaoTalk_Chat_<room>_2026-03-02-15-20-11`, perhaps with a copy's ` (1)`.
fn in_default_file_name(name: &str) -> Option<String> {
    let (prefix, rest) = name.split_at_checked(FILE_PREFIX.len())?;
    let is_time = |text: &str| {
        text.starts_with("20") && text.len() >= 8 && text.chars().all(|it| it.is_ascii_digit() || "-_. ()".contains(it))
    };
    let end = rest.match_indices('_').map(|(index, _)| index).find(|index| is_time(&rest[index + 1..]));
    Some(tidy(&rest[..end.unwrap_or(rest.len())]))
        .filter(|room| prefix.eq_ignore_ascii_case(FILE_PREFIX) && !room.is_empty())
}

fn without_extension(name: &str) -> &str {
    let is_known =
        |extension: &str| ["txt", "eml", "csv", "zip"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    name.rsplit_once('.')
        .filter(|(stem, extension)| !stem.is_empty() && is_known(extension))
        .map_or(name, |(stem, _)| stem)
}

fn without_part_number(name: &str) -> &str {
    name.rsplit_once('-').filter(|(_, part)| part.parse::<u16>().is_ok()).map_or(name, |(whole, _)| whole)
}
