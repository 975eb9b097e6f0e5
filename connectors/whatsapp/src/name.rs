//! What an export calls its chat.

use autorag_archive::Entry;
use autorag_export::{
    tidy,
    transcript::{Sample, Title},
};

use crate::body::plain;

/// How the app names an export in each language, with `*` for the chat.
const PATTERNS: &str = "WhatsApp Chat - *|WhatsApp Chat with *|WhatsApp Chat mit *|WhatsApp-Chat mit *|\
    Chat de WhatsApp con *|Chat WhatsApp con *|Discussion WhatsApp avec *|Conversa do WhatsApp com *|\
    Conversa no WhatsApp com *|WhatsApp-chat met *|WhatsApp chat med *|WhatsApp-chatt med *|WhatsApp-samtale med *|\
    WhatsApp-keskustelu henkilön * kanssa|Czat WhatsApp z *|Chat WhatsApp s uživatelem *|Conversație WhatsApp cu *|\
    Xat de WhatsApp amb *|Συνομιλία WhatsApp με *|Чат WhatsApp с контактом *|Чат WhatsApp с *|Бесіда WhatsApp з *|\
    * ile WhatsApp Sohbeti|Chat WhatsApp dengan *|Sembang WhatsApp dengan *|Trò chuyện WhatsApp với *|\
    แชท WhatsApp กับ *|* के साथ WhatsApp चैट|دردشة واتساب مع *|צ'אט WhatsApp עם *|*とのWhatsAppチャット|\
    *님과의 WhatsApp 대화|WhatsApp 与 * 的对话|WhatsApp 與 * 的對話";

/// How many senders make the name of a chat that has no other.
const NAMING_SENDERS: usize = 3;

/// `root` is the entry of `exportPath` that led to the file, and `in_notice` the name that the file has inside.
pub fn title(root: &str, entry: &Entry, in_notice: Option<String>, sample: &Sample) -> Title {
    let mut path: Vec<&str> = root.split('/').chain(entry.path.split('/')).collect();
    // The root may be the file itself.
    path.dedup();
    let [file, around] = [1, 2].map(|back| path.len().checked_sub(back).map(|index| stem(path[index])));
    let (file, around) = (file.unwrap_or_default(), around.unwrap_or_default());
    // iOS calls every file `_chat.txt`, and names the ZIP.
    let is_nameless = file.to_lowercase().starts_with("_chat");
    let given = as_the_app_names_it(if is_nameless { &around } else { &file }).or(in_notice);
    let is_guess = given.is_none();
    let name = given.unwrap_or_else(|| {
        let is_in_zip = path.iter().nth_back(1).is_some_and(|name| name.to_lowercase().ends_with(".zip"));
        match (is_nameless, is_in_zip) {
            (false, _) => file,
            (true, true) => around,
            (true, false) => Vec::from_iter(sample.senders.iter().take(NAMING_SENDERS).cloned()).join(", "),
        }
    });
    let name = if name.is_empty() { "WhatsApp".to_owned() } else { name };
    Title { whole: name.clone(), name, saved: sample.end.map(|time| time.to_string()), is_guess }
}

fn as_the_app_names_it(name: &str) -> Option<String> {
    let mut patterns = PATTERNS.split('|').filter_map(|pattern| pattern.split_once('*'));
    patterns.find_map(|(before, after)| name.strip_prefix(before)?.strip_suffix(after)).map(tidy)
}

/// A file's name without its extension, and without the ` (1)` of a second download.
fn stem(name: &str) -> String {
    let is_known = |extension: &str| ["txt", "zip"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    let name = name.rsplit_once('.').filter(|(_, extension)| is_known(extension)).map_or(name, |(stem, _)| stem);
    let copy = name.strip_suffix(')').and_then(|name| name.rsplit_once('('));
    let is_count = |number: &str| number.parse::<u8>().is_ok();
    tidy(&plain(copy.filter(|(_, number)| is_count(number)).map_or(name, |(original, _)| original)))
}
