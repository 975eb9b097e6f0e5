//! Characters that JSON and XML write as codes. All else stays as it is, since the host knows credential files by
//! their syntax.

/// The text with `\n`, `\uXXXX` and their like as what they stand for. Quotation marks and backslashes stay escaped.
pub fn without_backslashes(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let (character, length) = match after.as_bytes().first() {
            Some(b'n') => (Some('\n'), 1),
            Some(b't' | b'r' | b'f' | b'b') => (Some(' '), 1),
            Some(b'/') => (Some('/'), 1),
            Some(b'u') => unicode_escape(after).map_or((None, 0), |(character, length)| (Some(character), length)),
            Some(b'\\') => (None, 1),
            _ => (None, 0),
        };
        match character {
            Some(character) => plain.push(character),
            None => plain.extend(["\\", &after[..length]]),
        }
        rest = &after[length..];
    }
    plain + rest
}

/// The character of `uXXXX` or of a pair of such escapes, and how long that is.
fn unicode_escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 4)?, 16).ok();
    let second = unit(7).filter(|_| text.get(5..7) == Some("\\u"));
    let character = char::decode_utf16([unit(1)?].into_iter().chain(second)).next()?.ok()?;
    let length = 6 * character.len_utf16() - 1;
    (!matches!(character, '"' | '\\')).then_some((if character.is_control() { ' ' } else { character }, length))
}

/// The text with `&#xE9;` and `&#233;` as what they stand for, unless that is markup.
pub fn without_references(text: &str) -> String {
    let mut pieces = text.split("&#");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let decoded = piece.split_once(';').and_then(|(code, rest)| {
            let code = code.strip_prefix('x').map_or(code.parse(), |hex| u32::from_str_radix(hex, 16));
            Some((char::from_u32(code.ok()?).filter(|it| !matches!(it, '<' | '>' | '&' | '"' | '\0'))?, rest))
        });
        match decoded {
            Some((character, rest)) => plain.extend([character.encode_utf8(&mut [0; 4]), rest]),
            None => plain.extend(["&#", piece]),
        }
    }
    plain
}

/// Whether it opens as an object, or as a list of objects or strings.
pub fn is_json(text: &str) -> bool {
    let mut marks = text.chars().filter(|character| !character.is_whitespace());
    matches!(
        [marks.next(), marks.next(), marks.next()],
        [Some('{' | '['), Some('"'), _] | [Some('['), Some('{'), Some('"')]
    )
}
