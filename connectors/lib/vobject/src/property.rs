//! One line: its name, parameters and value.

use autorag_sdk::text;
use percent_encoding::percent_decode_str;

/// The lines that were folded, each as one.
pub fn unfold(bytes: &[u8]) -> Vec<u8> {
    let mut unfolded = Vec::with_capacity(bytes.len());
    let mut is_quoted_printable = false;
    for line in bytes.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.is_empty()) {
        if is_quoted_printable && unfolded.pop_if(|last| *last == b'=').is_some() && !line.starts_with(b"END:") {
            unfolded.extend(line);
        } else if let [b' ' | b'\t', rest @ ..] = line {
            unfolded.extend(rest);
        } else {
            let head = line.split(|byte| *byte == b':').next().unwrap_or_default();
            is_quoted_printable = head.windows(16).any(|word| word.eq_ignore_ascii_case(b"QUOTED-PRINTABLE"));
            unfolded.push(b'\n');
            unfolded.extend(line);
        }
    }
    unfolded
}

/// One line of a calendar or a card.
pub struct Property<'a> {
    /// In capitals, and without a group such as `item1.`.
    pub name: String,
    parameters: Vec<&'a str>,
    value: &'a str,
}

impl<'a> Property<'a> {
    /// Reads a line that is not folded. `None` if it has no value.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (head, value) = line.split_once(unquoted(':'))?;
        let mut parameters = head.split(unquoted(';'));
        let name = parameters.next()?.rsplit('.').next()?.trim().to_ascii_uppercase();
        Some(Self { name, parameters: parameters.collect(), value })
    }

    /// A parameter's value, without quotation marks.
    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        let mut pairs = self.parameters.iter().filter_map(|parameter| parameter.split_once('='));
        pairs.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_matches('"'))
    }

    /// The value, without escapes.
    pub fn value(&self) -> String {
        self.unescaped(';', ';')
    }

    /// The parts of a value such as an address, but for the empty ones.
    pub fn fields(&self) -> Vec<String> {
        self.split(';')
    }

    /// The items of a list such as categories or dates, but for the empty ones.
    pub fn items(&self) -> Vec<String> {
        self.split(',')
    }

    fn split(&self, separator: char) -> Vec<String> {
        let marked = self.unescaped(separator, '\0');
        marked.split('\0').map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
    }

    /// The value, with `mark` for each `separator` that is not escaped.
    fn unescaped(&self, separator: char, mark: char) -> String {
        let is_encoded = self.parameters.iter().any(|it| it.to_ascii_uppercase().ends_with("QUOTED-PRINTABLE"));
        // Once its lines are joined, quoted-printable differs from an address's escapes only in its sign.
        let escaped = is_encoded.then(|| self.value.replace('%', "%25").replace('=', "%"));
        let bytes = escaped.map(|escaped| percent_decode_str(&escaped).collect::<Vec<u8>>());
        let decoded = bytes.map(|bytes| text::normalize_lines(text::decode(&bytes, self.parameter("CHARSET"))));
        let mut characters = decoded.as_deref().unwrap_or(self.value).chars();
        let mut plain = String::new();
        while let Some(character) = characters.next() {
            match character {
                _ if character == separator => plain.push(mark),
                '\\' => match characters.next() {
                    Some('n' | 'N') => plain.push('\n'),
                    Some(escaped @ (',' | ';' | ':' | '"' | '\\')) => plain.push(escaped),
                    other => plain.extend(['\\'].into_iter().chain(other)),
                },
                _ => plain.push(character),
            }
        }
        plain
    }
}

/// Matches a character outside quotation marks, in one pass from the left.
fn unquoted(wanted: char) -> impl FnMut(char) -> bool {
    let mut is_quoted = false;
    move |character| {
        is_quoted ^= character == '"';
        character == wanted && !is_quoted
    }
}
