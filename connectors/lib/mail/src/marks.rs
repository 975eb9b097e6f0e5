//! Labels and flags, which belong to one copy of a message and not to its content.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{headers::Headers, words};

/// What Gmail, Outlook, Apple Mail and Thunderbird call these folders, in lower case. Takeout has no other mark.
const SPAM_NAMES: &str = "spam|junk|junk e-mail|junk email|junk mail|junk-e-mail|bulk mail|spamverdacht|indésirables|\
    courrier indésirable|pourriel|correo no deseado|posta indesiderata|lixo eletrônico|ongewenste e-mail|skräppost|\
    søppelpost|roskaposti|спам|нежелательная почта|스팸|스팸함|스팸편지함|스팸메일함|정크 메일|迷惑メール|垃圾邮件|垃圾郵件|\
    thư rác|สแปม|จดหมายขยะ|ספאם|ανεπιθύμητα|الرسائل غير المرغوب فيها";
const TRASH_NAMES: &str = "trash|bin|deleted items|deleted messages|papierkorb|gelöschte elemente|corbeille|\
    éléments supprimés|papelera|elementos eliminados|cestino|posta eliminata|lixeira|lixo|itens excluídos|prullenbak|\
    verwijderde items|papperskorgen|papperskorg|papirkurv|roskakori|kosz|koš|kôš|kuka|çöp kutusu|coș de gunoi|корзина|\
    удаленные|кошик|휴지통|지운 편지함|지운편지함|ゴミ箱|ごみ箱|削除済みアイテム|已删除邮件|已删除|垃圾桶|废纸篓|thùng rác|sampah|\
    ถังขยะ|אשפה|κάδος απορριμμάτων|المهملات";

const MOZILLA_EXPUNGED: u32 = 0x8;
const MOZILLA_IMAP_DELETED: u32 = 0x20_0000;
const EVOLUTION_DELETED: u32 = 0x2;

/// Mail that its owner has thrown away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Junk {
    /// In a spam folder, or labelled so.
    Spam,
    /// In the trash, or labelled so.
    Trash,
    /// Marked as deleted, and not yet expunged.
    Deleted,
    /// The stand-in message in which an IMAP server keeps a folder's counters.
    Bookkeeping,
}

impl Junk {
    /// What a folder or label of this name holds, if it is a well-known name for spam or trash.
    pub fn of_name(name: &str) -> Option<Self> {
        // macOS may decompose the accents and the Hangul of a file name.
        let name = name.nfc().collect::<String>().to_lowercase();
        let among = |names: &str| names.split('|').any(|known| known == name);
        [(SPAM_NAMES, Self::Spam), (TRASH_NAMES, Self::Trash)].into_iter().find(|it| among(it.0)).map(|it| it.1)
    }
}

/// What a mail program has noted in a message's headers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// Gmail's labels, in which `/` nests.
    pub labels: Vec<String>,
    /// Every way in which the message is marked as junk.
    pub junk: Vec<Junk>,
}

impl Marks {
    pub(crate) fn read(headers: &Headers) -> Self {
        // Labels become scopes. Headers below a `Received` header come from the sender, who must not be able to choose
        // scopes.
        let mut local = headers.fields().iter().take_while(|field| !field.name.eq_ignore_ascii_case(b"received"));
        let list = local.find(|field| field.name.eq_ignore_ascii_case(b"x-gmail-labels"));
        let labels = list.map(|list| split_labels(&words::decode(list.value, None))).unwrap_or_default();
        let mut junk: Vec<Junk> = labels.iter().filter_map(|label| Junk::of_name(label)).collect();
        if is_deleted(headers) {
            junk.push(Junk::Deleted);
        }
        if headers.get("x-imap").is_some() && headers.token("subject").is_some_and(|it| it.contains("INTERNAL DATA")) {
            junk.push(Junk::Bookkeeping);
        }
        Self { labels, junk }
    }
}

fn is_deleted(headers: &Headers) -> bool {
    let has_bit = |hex: Option<&str>, bit: u32| {
        hex.and_then(|hex| u32::from_str_radix(hex, 16).ok()).is_some_and(|flags| flags & bit != 0)
    };
    let is_flag_list = |flags: &&str| flags.bytes().all(|flag| b"ADFT$ ".contains(&flag));
    let evolution_flags = headers.token("x-evolution").and_then(|value| value.split(['-', ' ']).nth(1));
    has_bit(headers.token("x-mozilla-status"), MOZILLA_EXPUNGED)
        || has_bit(headers.token("x-mozilla-status2"), MOZILLA_IMAP_DELETED)
        || has_bit(evolution_flags, EVOLUTION_DELETED)
        || headers.token("x-status").filter(is_flag_list).is_some_and(|flags| flags.contains('D'))
}

/// Splits at commas, but not inside a quoted label.
fn split_labels(list: &str) -> Vec<String> {
    let mut labels = Vec::new();
    let mut rest = list.trim();
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('"').and_then(|it| it.split_once("\",").or(it.strip_suffix('"').zip(Some(""))));
        let (label, after) = quoted.or_else(|| rest.split_once(',')).unwrap_or((rest, ""));
        if !label.trim().is_empty() {
            labels.push(label.trim().to_owned());
        }
        rest = after.trim_start();
    }
    labels
}
