//! What follows a stamp: tells people's words from the app's, which are in the phone's language.
//!
//! iOS puts a direction mark before words of its own, in any language. Android has only `<…>`, and phrases.

use jiff::civil::Date;

use crate::stamp::is_mark;

const LEFT_TO_RIGHT: char = '\u{200E}';
const RIGHT_TO_LEFT: char = '\u{200F}';

/// What stands in place of a deleted or view-once message, in lower case and without a full stop.
const REMOVED: &str = "null|this message was deleted|you deleted this message|waiting for this message|\
    diese nachricht wurde gelöscht|du hast diese nachricht gelöscht|se eliminó este mensaje|eliminaste este mensaje|\
    ce message a été supprimé|vous avez supprimé ce message|questo messaggio è stato eliminato|\
    hai eliminato questo messaggio|mensagem apagada|você apagou esta mensagem|dit bericht is verwijderd|\
    je hebt dit bericht verwijderd|bu mesaj silindi|bu mesajı sildiniz|tato zpráva byla odstraněna|\
    tuto zprávu jste odstranil/a|данное сообщение удалено|вы удалили данное сообщение|تم حذف هذه الرسالة|\
    لقد حذَفت هذه الرسالة";

/// Parts of the word "edited", as in `<This message was edited>`.
const EDITED: &str = "edit bearbeitet modifi bewerkt düzenlendi edytow upraven redig muokat измен змін редакт تعديل נערכה \
    एडिट 編集 编辑 編輯 수정";

/// What Android writes after the name of an attached file.
const ATTACHED: &str = "file attached|Datei angehängt|archivo adjunto|fichier joint|file allegato|arquivo anexado|\
    bestand bijgevoegd|dosya ekli|file terlampir";

pub enum Body {
    /// The app's own line, with the name that it stands under on iOS.
    Notice(String),
    Message(Message),
}

#[derive(Default)]
pub struct Message {
    pub sender: String,
    /// What the sender wrote, which an export without media has too.
    pub words: String,
    /// The name of an attached document. Those that the app makes up for photos and the like are left out.
    pub document: String,
    pub is_edited: bool,
}

/// Where a body stands.
#[derive(Clone, Copy)]
pub struct Context {
    pub is_from_ios: bool,
    /// A direction mark stands before the stamp, as iOS writes it for a message with a file.
    pub is_marked: bool,
    pub is_first: bool,
}

/// The sender and the text, unless it is one of Android's notices.
pub fn split_sender(body: &str) -> Option<(&str, &str)> {
    let first_line = body.lines().next()?;
    let mut colons = first_line.match_indices(':').map(|(index, _)| index);
    let colon = colons.find(|index| body[index + 1..].chars().next().is_none_or(char::is_whitespace))?;
    // A notice may quote a group's name that has a colon.
    let is_in_quotes = body[..colon].matches(['"', '“', '”', '„', '«', '»']).count() % 2 == 1;
    Some((&body[..colon], body[colon + 1..].trim())).filter(|_| !is_in_quotes)
}

pub fn parse(body: &str, context: Context) -> Body {
    let Some((sender, text)) = split_sender(body) else { return Body::Notice(String::new()) };
    // A tilde marks a name that is not in the phone's contacts.
    let sender = autorag_export::tidy(plain(sender).trim_start_matches('~'));
    let (text, is_edited) = without_edit_note(text);
    if is_notice(text, context) {
        return Body::Notice(sender);
    }
    let (words, file) = if context.is_from_ios { ios_media(text, context) } else { android_media(text) };
    let words = plain(&without_votes(words));
    let document = Some(document_name(file)).filter(|name| !words.contains(name)).unwrap_or_default();
    Body::Message(Message { sender, words, document, is_edited })
}

fn is_notice(text: &str, context: Context) -> bool {
    let mut characters = text.chars();
    let is_by_app = match characters.next() {
        Some(LEFT_TO_RIGHT) => true,
        // People who write from right to left start messages with this mark too.
        Some(RIGHT_TO_LEFT) => context.is_first || characters.next().is_some_and(is_mark),
        _ => false,
    };
    // A place or a poll starts with the app's words too, and has more.
    let has_content = text.contains('\n') || text.contains("://") || text.ends_with('>');
    let phrase = plain(text).to_lowercase();
    context.is_from_ios && !context.is_marked && is_by_app && !has_content
        || REMOVED.split('|').any(|removed| removed == phrase.trim_end_matches('.'))
}

fn without_edit_note(text: &str) -> (&str, bool) {
    let Some((before, note)) = final_note(text).filter(|(before, note)| !plain(before).is_empty() && is_phrase(note))
    else {
        return (text, false);
    };
    let has_mark = before.ends_with(is_mark) || note.starts_with(is_mark);
    let is_edited = has_mark || EDITED.split(' ').any(|part| note.contains(part));
    (if is_edited { before.trim_end_matches(is_mark).trim_end() } else { text }, is_edited)
}

/// `words <attached: 00000012-a.pdf>` or `words document omitted`, as the words and the file.
fn ios_media(text: &str, context: Context) -> (&str, &str) {
    if let Some((before, note)) = final_note(text)
        && let Some((_, file)) = note.split_once(':')
        && is_numbered_by_app(&plain(file))
    {
        return (before, file);
    }
    let is_placeholder = |tail: &str| context.is_marked && !tail.contains(['\n', ':']) && tail.split(' ').count() <= 6;
    match text.rsplit_once([LEFT_TO_RIGHT, RIGHT_TO_LEFT]) {
        Some((before, tail)) if is_placeholder(tail) => (before, ""),
        _ => (text, ""),
    }
}

/// A first line `<Media omitted>` or `a.pdf (file attached)`, and the caption below it, as the words and the file.
fn android_media(text: &str) -> (&str, &str) {
    let (first_line, caption) = text.split_once('\n').unwrap_or((text, ""));
    let first_line = first_line.trim_end();
    if final_note(first_line).is_some_and(|(before, note)| plain(before).is_empty() && is_phrase(note)) {
        return (caption, "");
    }
    let Some((file, label)) = first_line.strip_suffix(')').and_then(|line| line.rsplit_once(" (")) else {
        return (text, "");
    };
    let is_attached = ATTACHED.split('|').any(|attached| attached == label)
        || is_numbered_by_app(file)
        || file.starts_with(LEFT_TO_RIGHT) && file.contains('.');
    if is_attached { (caption, file) } else { (text, "") }
}

/// A poll's counts change from one export to the next.
fn without_votes(text: &str) -> String {
    let heading = text.lines().next().unwrap_or_default();
    let is_poll = heading.ends_with(':') && !heading.contains(char::is_lowercase);
    let without_count = |line| match str::rsplit_once(line, " (") {
        Some((option, count)) if is_poll && option.contains(": ") && plain(count).starts_with(char::is_numeric) => {
            option
        }
        _ => line,
    };
    text.lines().map(without_count).collect::<Vec<_>>().join("\n")
}

/// The text before a final `<note>`, and the note.
fn final_note(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix('>')?.rsplit_once('<')
}

/// Whether a note reads as the app's do, unlike `<br>`, `<your name>` or an address.
fn is_phrase(note: &str) -> bool {
    let note = plain(note);
    let words = note.trim_end_matches('.');
    (words.contains(' ') || !words.is_ascii())
        && !words.starts_with(|first: char| first.is_ascii_lowercase())
        && words.chars().all(|character| !character.is_ascii() || character.is_ascii_alphabetic() || character == ' ')
}

/// Whether a file is named as `00000012-a.pdf` on iOS, or as `IMG-20220323-WA0002.jpg` on Android.
pub fn is_numbered_by_app(name: &str) -> bool {
    let is_number = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
    match name.trim_start_matches(is_mark).splitn(3, '-').collect::<Vec<_>>()[..] {
        [kind, date, rest] if kind.len() == 3 => is_number(date) && rest.starts_with("WA"),
        [number, _, ..] => is_number(number) && number.starts_with('0'),
        _ => false,
    }
}

/// The date in a name such as `IMG-20220323-WA0002.jpg` or `00000035-PHOTO-2022-03-27-21-41-55.jpg`.
pub fn media_date(text: &str) -> Option<Date> {
    let name = text.split([' ', '<']).find(|word| word.contains('-') && is_numbered_by_app(word))?;
    let parts: Vec<&str> = name.split('-').collect();
    parts[1].parse().ok().or_else(|| parts.get(2..5)?.concat().parse().ok())
}

fn document_name(file: &str) -> String {
    let name = plain(file);
    match name.split_once('-') {
        Some((_, own_name)) if is_numbered_by_app(&name) && media_date(&name).is_none() => own_name.to_owned(),
        _ if is_numbered_by_app(&name) => String::new(),
        _ => name,
    }
}

/// Without direction marks, and without space at its ends.
pub fn plain(text: &str) -> String {
    text.replace(is_mark, "").trim().to_owned()
}
