//! Cuts a text into chunks at headings and paragraphs.
//!
//! The chunks tile the text with no gap and no overlap, so storing them stores the whole text exactly once.

use std::ops::Range;

use autorag_model::document::Description;

/// The byte ranges of a document's chunks. None crosses from one page or attachment into the next.
pub(crate) fn chunk_document(description: &Description, text: &str, max_chars: usize) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    let mut start = 0;
    for end in description.breaks().filter(|end| *end < text.len() && text.is_char_boundary(*end)).chain([text.len()]) {
        if end > start || text.is_empty() {
            chunks.extend(chunk(&text[start..end], max_chars).into_iter().map(|it| start + it.start..start + it.end));
            start = end;
        }
    }
    chunks
}

/// The byte ranges of the chunks, none longer than `max_chars`. An empty text has one empty chunk.
fn chunk(text: &str, max_chars: usize) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    let mut start = 0;
    // A heading ends a chunk early only once the chunk can stand alone: tiny ones rank badly and say little.
    let least_section = max_chars / 4;
    let mut headings = headings(text).into_iter().peekable();
    loop {
        let rest = &text[start..];
        let limit = offset_of_char(rest, max_chars);
        while headings.next_if(|heading| *heading < start + least_section).is_some() {}
        let heading = headings.peek().map(|heading| heading - start);
        let length = match heading.filter(|heading| *heading <= limit && rest.len() - heading >= least_section / 2) {
            Some(heading) => heading,
            None if limit == rest.len() => limit,
            None => best_break(rest, limit),
        };
        chunks.push(start..start + length);
        start += length;
        if start == text.len() {
            return chunks;
        }
    }
}

fn offset_of_char(text: &str, chars: usize) -> usize {
    match text.as_bytes().get(..chars) {
        None => text.len(),
        Some(bytes) if bytes.is_ascii() => chars,
        Some(_) => text.char_indices().nth(chars).map_or(text.len(), |(offset, _)| offset),
    }
}

/// Where the Markdown headings start. A `#` in a fenced code block is a comment.
fn headings(text: &str) -> Vec<usize> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut fence = None;
    for start in std::iter::once(0).chain(memchr::memchr_iter(b'\n', bytes).map(|newline| newline + 1)) {
        match (&bytes[start..], fence) {
            ([b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..], None) => fence = Some(bytes[start]),
            (line, Some(mark)) if line.starts_with(&[mark; 3]) => fence = None,
            (line @ [b'#', ..], None) if line.iter().take(7).find(|byte| **byte != b'#') == Some(&b' ') => {
                found.push(start)
            }
            _ => {}
        }
    }
    found
}

/// The end of the first chunk of a text that is longer than `limit` bytes.
fn best_break(text: &str, limit: usize) -> usize {
    // Two halves rank better than a full chunk and a scrap.
    let limit =
        if text.len() < limit + limit / 3 { text.ceil_char_boundary(text.len() * 2 / 3).min(limit) } else { limit };
    let earliest = text.ceil_char_boundary(limit / 3);
    let window = &text[earliest..limit];
    let breaks: [&[&str]; 4] =
        [&["\n\n", "\n\r\n"], &[". ", ".\n", ".\r\n", "? ", "! ", "。", "！", "？"], &["\n"], &[" ", "\t", "，", "、"]];
    let end_of_last = |mark: &&str| memchr::memmem::rfind(window.as_bytes(), mark.as_bytes()).map(|at| at + mark.len());
    breaks.iter().find_map(|marks| marks.iter().filter_map(end_of_last).max()).map_or(limit, |end| earliest + end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pieces(text: &str, max_chars: usize) -> Vec<&str> {
        chunk(text, max_chars).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn a_heading_starts_a_chunk_unless_it_is_code_or_the_section_is_tiny() {
        let first = "# One\n## Two\nsome words to fill a section\n```sh\n# a comment\n```\n";
        let second = "## Three\n#tag and more words here\n# End\n";
        assert_eq!(pieces(&format!("{first}{second}"), 100), [first, second]);
    }

    #[test]
    fn long_text_breaks_at_paragraphs_then_sentences() {
        let paragraph = "One sentence here. Another one follows it. And a third one.\n\n";
        assert_eq!(pieces(&paragraph.repeat(3), 100), [paragraph; 3]);
        let sentence = "이 문장은 서른 글자쯤 되는 한국어 문장으로 적었다. ";
        assert!(pieces(&sentence.repeat(20), 100).iter().all(|piece| piece.ends_with("다. ")));
    }

    proptest! {
        #[test]
        fn chunks_tile_the_text_within_the_limit(text in "(# |```|\r?\n|\n\n|[a-c]{1,150}|가{1,60}|[ .。🦉]){0,60}", max in 100..300_usize) {
            let pieces = pieces(&text, max);
            prop_assert_eq!(pieces.concat(), text.as_str());
            prop_assert!(pieces.iter().all(|piece| piece.chars().count() <= max && (text.is_empty() || !piece.is_empty())));
        }
    }
}
