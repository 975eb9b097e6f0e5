//! The few lines of a chunk that show why it matched.

use std::{borrow::Cow, collections::BTreeSet, ops::Range};

use autorag_model::{
    details::{Part, PartKind, own_words, split_by_parts},
    text::one_line,
};

use super::KeywordQuery;
use crate::analysis::{Languages, analyse_fully};

/// About two lines of a terminal.
const PASSAGE_BYTES: usize = 260;

/// How much text comes before the first match.
const LEAD_BYTES: usize = 50;

/// A piece of text on one line, with the matches in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passage {
    /// The text, with `…` where it was cut.
    pub text: String,
    /// The byte ranges of the matches, in order.
    pub highlights: Vec<Range<usize>>,
}

impl KeywordQuery {
    /// The passage of a chunk that starts at `start` in a text with these parts, and whether the author wrote a match
    /// in it. It has the author's own words, unless only a quotation or a signature matches or there is nothing else.
    pub fn own_passage(&self, parts: &[Part], chunk: &str, start: usize) -> (Passage, bool) {
        let own =
            self.passage(&if parts.is_empty() { Cow::Borrowed(chunk) } else { own_words(parts, chunk, start).into() });
        if parts.is_empty() || !own.highlights.is_empty() {
            let has_match = !own.highlights.is_empty();
            return (own, has_match);
        }
        let pieces = split_by_parts(parts, chunk, start).into_iter();
        let body: String = pieces.filter(|(kind, _)| *kind != Some(PartKind::Header)).map(|(_, text)| text).collect();
        let other = self.passage(if body.trim().is_empty() { chunk } else { &body });
        (if own.text.is_empty() || !other.highlights.is_empty() { other } else { own }, false)
    }

    /// Whether a text has any of the query's words.
    pub fn occurs_in(&self, text: &str) -> bool {
        !self.matches(text, Languages::of(text)).is_empty()
    }

    /// The part of `text` that holds the most of the query's different terms.
    pub fn passage(&self, text: &str) -> Passage {
        let languages = Languages::of(text);
        let matches = self.matches(text, languages);
        let variety = |first: usize| {
            let reach = matches[first].0.start + PASSAGE_BYTES - LEAD_BYTES;
            let near = matches[first..].iter().take_while(|(span, _)| span.end <= reach);
            let terms: BTreeSet<_> = near.map(|(_, term)| term).collect();
            // A whole word says more than one of its parts.
            (terms.len(), terms.iter().map(|term| term.len()).sum::<usize>())
        };
        let anchor =
            (0..matches.len()).rev().max_by_key(|first| variety(*first)).map_or(0, |first| matches[first].0.start);
        let Range { start, end } = window(text, anchor);
        let ellipsis = |cut: &str| if cut.trim().is_empty() { "" } else { "…" };
        self.marked(&[ellipsis(&text[..start]), text[start..end].trim(), ellipsis(&text[end..])].concat(), languages)
    }

    /// All of `text` on one line, with its matches.
    pub fn highlight(&self, text: &str) -> Passage {
        self.marked(text, Languages::of(text))
    }

    fn marked(&self, text: &str, languages: Languages) -> Passage {
        let text = one_line(text);
        let mut highlights: Vec<Range<usize>> = Vec::new();
        for (span, _) in self.matches(&text, languages) {
            match highlights.last_mut() {
                Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
                _ => highlights.push(span),
            }
        }
        Passage { text, highlights }
    }

    fn matches(&self, text: &str, languages: Languages) -> Vec<(Range<usize>, &str)> {
        let mut matches = Vec::new();
        analyse_fully(text, languages, |term| {
            let start =
                || self.starts.iter().flat_map(|(starts, _)| starts).find(|start| term.text.starts_with(*start));
            matches.extend(self.highlighted.get(term.text).or_else(start).map(|known| (term.span, known.as_str())));
        });
        // A word's further terms come after its own, and count no more.
        matches.sort_by_key(|(span, _)| span.start);
        matches.dedup_by(|later, earlier| later.0 == earlier.0);
        matches
    }
}

/// The stretch to show around a match, from the start of its line or of a word to the end of a word.
fn window(text: &str, anchor: usize) -> Range<usize> {
    let earliest = text.floor_char_boundary(anchor.saturating_sub(LEAD_BYTES));
    let lead = &text[earliest..anchor];
    let start = earliest + lead.rfind('\n').or(lead.find(' ').filter(|_| earliest > 0)).map_or(0, |space| space + 1);
    let latest = text.floor_char_boundary(start + PASSAGE_BYTES);
    let last_space = text[anchor..latest].rfind([' ', '\n']).map(|space| anchor + space);
    start..last_space.filter(|space| latest < text.len() && latest - space < LEAD_BYTES).unwrap_or(latest)
}

#[cfg(test)]
mod tests {
    use autorag_model::query::Query;

    use super::*;

    fn marked(query: &str, text: &str) -> String {
        let Passage { mut text, highlights } = KeywordQuery::new(&Query::parse(query)).passage(text);
        for span in highlights.into_iter().rev() {
            text.insert(span.end, ']');
            text.insert(span.start, '[');
        }
        text
    }

    #[test]
    fn the_passage_is_where_the_most_different_words_meet() {
        let filler = "and so on ".repeat(40);
        let passage =
            marked("the roof gutters", &format!("Roof, roof, roof. {filler}\nThe gutter of the roofs. {filler}"));
        assert!(passage.starts_with("…The [gutter] of the [roofs]. and so on") && passage.ends_with('…'), "{passage}");
    }

    #[test]
    fn another_spelling_is_marked_where_it_stands() {
        assert_eq!(
            marked("thumbnail 015155501742", "refreshThumbnails: 0151 555 01 742."),
            "refresh[Thumbnails]: [0151 555 01 742]."
        );
        assert_eq!(marked("Rechnung Jaeger", "Die Rechnungen von Jäger"), "Die [Rechnungen] von [Jäger]");
    }

    #[test]
    fn pairs_join_into_one_highlight_and_escapes_are_dropped() {
        assert_eq!(marked("회의실에서", "3층 회의실\u{1b}[2J\n공사"), "3층 [회의실] [2J 공사");
        assert_eq!(marked("absent", "Short text.\n"), "Short text.");
    }
}
