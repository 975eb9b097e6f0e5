//! Which IMAP commands only read.
//!
//! Without `SELECT` no mailbox is ever open for writing. The check of `FETCH` is for servers that set `\Seen` even so.

const MAX_COMMAND_BYTES: usize = 1 << 20;

const READING: [&str; 12] = [
    "CAPABILITY",
    "NOOP",
    "LOGOUT",
    "NAMESPACE",
    "ENABLE",
    "LIST",
    "LSUB",
    "STATUS",
    "EXAMINE",
    "UNSELECT",
    "SEARCH",
    "FETCH",
];

/// Checks one command, given without CRLF. The error completes "which …".
pub(super) fn check(command: &[u8]) -> Result<(), &'static str> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err("is over 1 MiB");
    }
    if command.iter().any(u8::is_ascii_control) {
        return Err("is not one line");
    }
    let command = String::from_utf8_lossy(command).to_ascii_uppercase();
    check_strings(&command)?;
    let (tag, rest) = first_word(&command);
    if tag.is_empty() || !tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        return Err("does not start with a tag");
    }
    let (verb, arguments) = match first_word(rest) {
        ("UID", rest) if matches!(first_word(rest).0, "SEARCH" | "FETCH") => first_word(rest),
        other => other,
    };
    if !READING.contains(&verb) {
        return Err("is not among those that only read");
    }
    if verb == "FETCH" && marks_as_read(arguments) {
        return Err("would mark mail as read; ask for BODY.PEEK[…]");
    }
    Ok(())
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// After a literal or an open quote, the server would take the next line for part of this command.
fn check_strings(command: &str) -> Result<(), &'static str> {
    let (mut bytes, mut is_quoted) = (command.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => drop(bytes.next()),
            b'{' if !is_quoted => return Err("holds a literal"),
            _ => {}
        }
    }
    // A server that skips a bad line looks for a literal at its end alone.
    if is_quoted || command.trim_end().ends_with('}') { Err("leaves a string open") } else { Ok(()) }
}

fn marks_as_read(arguments: &str) -> bool {
    let mut words = arguments.split([' ', '(', ')', '"']);
    words.any(|word| match word.split_once('[') {
        Some((item, section)) => !matches!(item, "BODY.PEEK" | "BINARY.PEEK" | "BINARY.SIZE") || section.contains('['),
        None => word.contains("RFC822") && !matches!(word, "RFC822.SIZE" | "RFC822.HEADER"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_commands_pass() {
        for command in [
            r#"a1 LIST "" "*" RETURN (SPECIAL-USE)"#,
            r#"a.2 EXAMINE "[Gmail]/All \"Mail\" {5}" (CONDSTORE)"#,
            r#"3 examine "&vBvHQNO4ycDVaA-""#,
            "a STATUS INBOX (MESSAGES UIDNEXT UIDVALIDITY HIGHESTMODSEQ)",
            "a ENABLE QRESYNC",
            r"a UID SEARCH X-GM-LABELS \Inbox SINCE 1-Jan-2026",
            "a UID FETCH 1:* (UID FLAGS RFC822.SIZE BODYSTRUCTURE BODY X-GM-LABELS) (CHANGEDSINCE 5 VANISHED)",
            "a uid fetch 1,3 (body.peek[]<0.100> BODY.PEEK[HEADER.FIELDS (From To)] RFC822.HEADER BINARY.PEEK[1])",
            "a LOGOUT",
        ] {
            assert_eq!(check(command.as_bytes()), Ok(()), "{command}");
        }
    }

    #[test]
    fn nothing_that_writes_or_hides_a_second_command_passes() {
        let writing = "SELECT,STORE,UID STORE,COPY,UID COPY,MOVE,UID MOVE,EXPUNGE,UID EXPUNGE,CLOSE,APPEND,CREATE,\
                       DELETE,RENAME,SUBSCRIBE,SETACL,LOGIN,AUTHENTICATE,STARTTLS,COMPRESS,IDLE,UID LIST,UID, SELECT";
        let items =
            "BODY[],body[1],(FLAGS BODY[TEXT]),BINARY[1],RFC822,(rfc822.text),BODY.PEEK[]BODY[],BODY [],\"RFC822\"";
        let others = [
            "",
            "NOOP",
            "* NOOP",
            "a  NOOP",
            "a NOOP\r\nb DELETE INBOX",
            "a NOOP\nb DELETE INBOX",
            "a NOOP\0",
            "a\tDELETE NOOP",
            "a EXAMINE {5}",
            "a EXAMINE {5+}",
            "a EXAMINE ~{5}",
            "a EXAMINE \"INBOX",
            "a EXAMINE x\" {5}",
            r#"a EXAMINE "INBOX\""#,
        ];
        let writing = writing.split(',').map(|verb| format!("a {verb} 1"));
        let fetches = items.split(',').flat_map(|item| ["", "UID "].map(|uid| format!("a {uid}FETCH 1 {item}")));
        for command in writing.chain(fetches).chain(others.map(String::from)) {
            assert!(check(command.as_bytes()).is_err(), "{command:?}");
        }
    }
}
