//! Where the parsers of both formats put their messages.

use autorag_export::{
    SkipCounts,
    transcript::{TranscriptMessage, fingerprint},
};
use jiff::civil::DateTime;

use super::notice;

/// The placeholders for media, in English and in Korean.
const PLACEHOLDERS: [(&str, &str); 4] =
    [("Photo", "사진"), ("Video", "동영상"), ("Emoticon", "이모티콘"), ("Emoticons", "이모티콘")];

/// Messages that are parsed and not yet returned.
#[derive(Default)]
pub struct MessageBuffer {
    pub messages: Vec<TranscriptMessage>,
    pub tally: SkipCounts,
}

impl MessageBuffer {
    pub fn push_message(&mut self, time: DateTime, sender: &str, text: &str) {
        let (sender, text) = (sender.trim(), text.trim());
        if notice::is_deletion(text) || (sender.is_empty() && text.lines().all(notice::is_unsigned_notice)) {
            self.tally.notices += text.lines().count() as u64;
        } else if !text.is_empty() {
            let words = PLACEHOLDERS.iter().find(|(english, _)| *english == text).map_or(text, |(_, korean)| korean);
            let fingerprint = fingerprint(words);
            self.messages.push(TranscriptMessage {
                time,
                sender: sender.into(),
                text: text.into(),
                fingerprint,
                is_edited: false,
            });
        }
    }
}
