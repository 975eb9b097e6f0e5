//! Turns tags and text into lines. A separator is written only once a word follows it, so empty elements leave nothing.

use crate::text::is_raised_mark;

/// Elements whose content is not shown, and the readings above a word, which would cut it up. `head` is not among
/// them: all that belongs in it is hidden on its own account, and anything else ends it.
const HIDDEN: [&[u8]; 9] = [b"title", b"template", b"xml", b"iframe", b"noembed", b"datalist", b"desc", b"rp", b"rt"];

/// Confluence's code block.
const CODE_BLOCK: &[u8] = b"ac:plain-text-body";

/// What separates the last word from the next. The widest that was asked for wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Cell,
    Line,
    Block,
}

/// Where and how the next word is written.
#[derive(Clone, Copy, Default)]
struct WriteState {
    gap: Gap,
    /// The bullet or heading marks that go before the next word.
    marker: &'static str,
    /// A zero-width joiner or non-joiner, which is spelling inside a Persian word or an emoji, and padding elsewhere.
    joiner: Option<char>,
    in_heading: bool,
    open_lists: usize,
    open_pres: usize,
    raised: Raised,
}

/// Where the writing is with regard to a `sup` element.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Raised {
    #[default]
    No,
    Opened,
    InMark,
    AfterMark,
}

/// An open element of [`HIDDEN`]. Its end tag takes back what was written since, so one left open swallows nothing.
struct Hidden {
    tag: &'static [u8],
    text_length: usize,
    state: WriteState,
}

#[derive(Default)]
pub(super) struct Layout {
    text: String,
    state: WriteState,
    hidden: Vec<Hidden>,
}

impl Layout {
    pub(super) fn open(&mut self, tag: &[u8]) {
        if matches!(tag, b"rb" | b"rp" | b"rt") {
            self.end_reading();
        }
        self.widen(self.gap_around(tag));
        match tag {
            b"sup" => self.state.raised = Raised::Opened,
            [b'h', level @ b'1'..=b'6'] => {
                self.state.marker = &"###### "[usize::from(b'6' - level)..];
                self.state.in_heading = true;
            }
            b"li" => self.state.marker = "- ",
            b"ul" | b"ol" => self.state.open_lists += 1,
            b"pre" | CODE_BLOCK => self.state.open_pres += 1,
            b"br" => self.break_line(),
            _ => {
                if let Some(tag) = HIDDEN.into_iter().find(|hidden| *hidden == tag) {
                    self.hidden.push(Hidden { tag, text_length: self.text.len(), state: self.state });
                }
            }
        }
    }

    pub(super) fn close(&mut self, tag: &[u8]) {
        match tag {
            [b'h', b'1'..=b'6'] | b"li" => (self.state.marker, self.state.in_heading) = ("", false),
            b"ul" | b"ol" => (self.state.marker, self.state.open_lists) = ("", self.state.open_lists.saturating_sub(1)),
            b"pre" | CODE_BLOCK => self.state.open_pres = self.state.open_pres.saturating_sub(1),
            b"br" => self.widen(Gap::Line),
            b"sup" if self.state.raised == Raised::InMark => self.state.raised = Raised::AfterMark,
            b"sup" => self.state.raised = Raised::No,
            b"ruby" => self.end_reading(),
            _ => {
                if let Some(hidden) = self.hidden.pop_if(|hidden| hidden.tag == tag) {
                    self.text.truncate(hidden.text_length);
                    self.state = hidden.state;
                }
            }
        }
        self.widen(self.gap_around(tag));
    }

    /// A reading's end tag may be left out.
    fn end_reading(&mut self) {
        if let Some(tag @ (b"rp" | b"rt")) = self.hidden.last().map(|hidden| hidden.tag) {
            self.close(tag);
        }
    }

    pub(super) fn image(&mut self, alt: &str) {
        if !alt.is_empty() {
            self.widen(Gap::Space);
            self.write(alt);
            self.widen(Gap::Space);
        }
    }

    pub(super) fn write(&mut self, text: &str) {
        let mut run_start = 0;
        let mut after_word = false;
        for (at, character) in text.char_indices() {
            if is_visible(character) {
                after_word = true;
                continue;
            }
            // One space between words stays in the run, so that ordinary prose is copied a line at a time.
            let is_plain_space =
                character == ' ' && after_word && text.as_bytes().get(at + 1).is_some_and(u8::is_ascii_graphic);
            after_word = false;
            if !is_plain_space {
                self.put(&text[run_start..at]);
                self.put_invisible(character);
                run_start = at + character.len_utf8();
            }
        }
        self.put(&text[run_start..]);
    }

    pub(super) fn finish(mut self) -> String {
        self.text.truncate(self.text.trim_end().len());
        self.text
    }

    fn gap_around(&self, tag: &[u8]) -> Gap {
        match tag {
            b"td" | b"th" => Gap::Cell,
            b"li" | b"tr" | b"dt" | b"dd" | b"option" | b"caption" | b"legend" => Gap::Line,
            b"ul" | b"ol" if self.state.open_lists > 0 => Gap::Line,
            b"p" | b"div" | b"table" | b"ul" | b"ol" | b"dl" | b"pre" | b"blockquote" | b"hr" | b"body" => Gap::Block,
            b"article" | b"aside" | b"section" | b"header" | b"footer" | b"main" | b"nav" | b"address" => Gap::Block,
            b"figure" | b"figcaption" | b"details" | b"summary" | b"form" | b"fieldset" | b"center" => Gap::Block,
            [b'h', b'1'..=b'6'] | b"menu" | b"dialog" | CODE_BLOCK => Gap::Block,
            b"button" | b"input" | b"select" | b"textarea" | b"iframe" | b"svg" | b"text" | b"video" => Gap::Space,
            _ => Gap::None,
        }
    }

    fn widen(&mut self, gap: Gap) {
        // A bullet takes the gap of its item, not that of a paragraph which the item opens with.
        if self.state.marker != "- " {
            self.state.gap = self.state.gap.max(gap);
        }
    }

    fn break_line(&mut self) {
        self.widen(match self.state.gap {
            _ if self.state.in_heading => Gap::Space,
            Gap::Line => Gap::Block,
            _ => Gap::Line,
        });
    }

    fn put_invisible(&mut self, character: char) {
        match character {
            '\n' if self.state.open_pres > 0 => self.break_line(),
            '\t' if self.state.open_pres > 0 => self.put("\t"),
            ' ' | '\u{A0}' if self.state.open_pres > 0 => self.put(" "),
            '\u{200C}' | '\u{200D}' => self.state.joiner = Some(character),
            _ if is_blank(character) => self.widen(Gap::Space),
            _ => {}
        }
    }

    fn put(&mut self, words: &str) {
        if words.is_empty() {
            return;
        }
        let is_at_a_mark = match self.state.raised {
            Raised::Opened if is_raised_mark(&self.text, words) => {
                self.state.raised = Raised::InMark;
                true
            }
            Raised::InMark => false,
            _ => std::mem::take(&mut self.state.raised) == Raised::AfterMark,
        };
        if is_at_a_mark && self.text.ends_with(char::is_alphanumeric) && words.starts_with(char::is_alphanumeric) {
            self.widen(Gap::Space);
        }
        let is_not_ascii = |character: char| !character.is_ascii();
        match (std::mem::take(&mut self.state.gap), self.state.joiner.take()) {
            _ if self.text.is_empty() => {}
            (Gap::None, Some(joiner)) if self.text.ends_with(is_not_ascii) && words.starts_with(is_not_ascii) => {
                self.text.push(joiner);
            }
            (Gap::None, _) => {}
            (Gap::Space, _) => self.text.push(' '),
            (Gap::Cell, _) => self.text.push_str(" | "),
            (Gap::Line, _) => self.text.push('\n'),
            (Gap::Block, _) => {
                self.text.push_str("\n\n");
                // A heading whose end tag is missing ends with its block.
                self.state.in_heading &= !self.state.marker.is_empty();
            }
        }
        self.text.push_str(std::mem::take(&mut self.state.marker));
        self.text.push_str(words);
    }
}

fn is_visible(character: char) -> bool {
    match character {
        '!'..='~' => true,
        '\0'..='\u{A0}' | '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{FEFF}' => false,
        '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' => false,
        _ => !is_blank(character),
    }
}

/// White space, and the empty Braille and Hangul characters that newsletters pad with.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{2800}' | '\u{3164}')
}
