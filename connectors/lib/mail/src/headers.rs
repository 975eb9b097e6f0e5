//! The header block of a message or part, cut into fields and not yet decoded.

use memchr::{memchr, memchr_iter};

/// One header field.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// What stands before the colon.
    pub name: &'a [u8],
    /// What follows it, with any folding and the final line break.
    pub value: &'a [u8],
}

/// The fields of one header block, in order.
pub struct Headers<'a>(Vec<Field<'a>>);

impl<'a> Headers<'a> {
    /// Cuts a message into its headers and its body. Text that does not start with a field is all body.
    pub fn split(raw: &'a [u8]) -> (Self, &'a [u8]) {
        let mut fields: Vec<Field<'a>> = Vec::with_capacity(16);
        let (mut position, mut value_start) = (0, 0);
        while position < raw.len() {
            let end = memchr(b'\n', &raw[position..]).map_or(raw.len(), |at| position + at + 1);
            let line = &raw[position..end];
            if is_blank(line) {
                return (Self(fields), &raw[end..]);
            }
            if let Some(name) = field_name(line) {
                value_start = position + memchr(b':', line).map_or(line.len(), |colon| colon + 1);
                fields.push(Field { name, value: &raw[value_start..end] });
            } else {
                match fields.last_mut() {
                    Some(last) if matches!(line[0], b' ' | b'\t') || fields_resume(&raw[end..], line) => {
                        last.value = &raw[value_start..end];
                    }
                    _ => break,
                }
            }
            position = end;
        }
        (Self(fields), &raw[position..])
    }

    /// The fields in order.
    pub fn fields(&self) -> &[Field<'a>] {
        &self.0
    }

    /// The values of the fields of this name, in any case.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().filter(move |field| field.name.eq_ignore_ascii_case(name.as_bytes())).map(|field| field.value)
    }

    /// The first value of this name.
    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        self.all(name).next()
    }

    /// The first value of this name, trimmed, if it is UTF-8.
    pub fn token(&self, name: &str) -> Option<&'a str> {
        str::from_utf8(self.get(name)?.trim_ascii()).ok()
    }
}

/// The name of the field that starts this line, if one does.
pub fn field_name(line: &[u8]) -> Option<&[u8]> {
    let length = line.iter().position(|&byte| byte == b':' || !byte.is_ascii_graphic())?;
    let after_name = line[length..].iter().find(|&&byte| byte != b' ' && byte != b'\t');
    (length > 0 && line[0].is_ascii_alphanumeric() && after_name == Some(&b':')).then(|| &line[..length])
}

/// Lines with their line breaks.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]);
    ends.map(move |end| &bytes[std::mem::replace(&mut start, end)..end]).filter(|line| !line.is_empty())
}

fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|&byte| byte == b'\r' || byte == b'\n')
}

/// Distinguishes a header that was folded without indentation from a body that has no blank line before it.
fn fields_resume(rest: &[u8], stray_line: &[u8]) -> bool {
    let mut following = lines(rest).take(8).take_while(|line| !is_blank(line));
    !stray_line.starts_with(b"--") && following.any(|line| field_name(line).is_some())
}
