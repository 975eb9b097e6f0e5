//! The words of one paragraph or cell, with its raised marks set apart, and where its links lead.

use autorag_sdk::text::is_raised_mark;

/// The rest of a field's instruction is not looked at.
pub const MAX_INSTRUCTION_BYTES: usize = 8 << 10;

/// A longer paragraph is not searched for the addresses that it spells out.
const MAX_SEARCHED_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Inline {
    pub text: String,
    links: Vec<String>,
    is_raised: bool,
    /// Whether the last raised text was a mark, and not a word's ending.
    is_mark: bool,
}

impl Inline {
    pub fn write(&mut self, text: &str, is_raised: bool) {
        if is_raised != self.is_raised && !text.is_empty() {
            self.is_raised = is_raised;
            if is_raised {
                self.is_mark = is_raised_mark(&self.text, text);
            }
            if self.is_mark && self.text.ends_with(char::is_alphanumeric) && text.starts_with(char::is_alphanumeric) {
                self.text.push(' ');
            }
        }
        self.text.push_str(text);
    }

    /// Notes a link, unless it leads to a place in the document or on its author's disk.
    pub fn link(&mut self, target: &str) {
        let scheme = target.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
        if matches!(scheme.as_deref(), Some("http" | "https" | "ftp" | "mailto" | "tel"))
            && self.links.last().is_none_or(|last| last != target)
        {
            self.links.push(target.to_owned());
        }
    }

    /// Takes from the instruction of one of Word's fields a link's address, or the word under a reading.
    pub fn field(&mut self, instruction: &str) {
        match instruction.trim().split_once(' ') {
            Some(("HYPERLINK", rest)) => {
                self.link(rest.split(['"', ' ']).find(|it| it.contains(':')).unwrap_or_default())
            }
            // As in `EQ \o\ad(\s\up 9(reading),word)`.
            Some(("EQ", rest)) if rest.contains("\\up") => {
                let word = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(')')?.1.strip_prefix([',', ';']));
                self.write(word.unwrap_or_default(), false);
            }
            _ => {}
        }
    }

    /// The text, and the addresses that it does not spell out. They come after it, so that its sentences stay whole.
    pub fn finish(mut self) -> (String, String) {
        self.links.retain(|link| {
            let address = link.split_once(':').map_or("", |(_, address)| address.trim_matches('/'));
            self.text.len() > MAX_SEARCHED_BYTES || !self.text.contains(address)
        });
        (self.text, self.links.join(" "))
    }
}
