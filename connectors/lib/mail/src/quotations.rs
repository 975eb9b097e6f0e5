//! Which lines of a mail's body are not its sender's own words.
//!
//! Where it is in doubt, text counts as the sender's. So does a forwarded message, which may be nowhere else.

use std::ops::Range;

use autorag_sdk::{Part, PartKind};

/// A longer text after `--` is no signature: it is the rest of a digest, or the dashes were a rule.
const MAX_SIGNATURE_LINES: usize = 15;

/// How mail programs end the line that introduces a quotation.
const ATTRIBUTION_ENDS: [&str; 16] = [
    "wrote:",
    "writes:",
    "said:",
    "wrote :",
    "schrieb:",
    "a écrit :",
    "a écrit\u{A0}:",
    "escribió:",
    "ha scritto:",
    "escreveu:",
    "schreef:",
    "skrev:",
    "작성:",
    "写道：",
    "написал:",
    "написал(а):",
];

/// What stands between dashes above the message that is answered.
const ORIGINAL_MARKS: [&str; 9] = [
    "original message",
    "ursprüngliche nachricht",
    "message d'origine",
    "mensaje original",
    "messaggio originale",
    "원본 메일",
    "원본 메시지",
    "原始邮件",
    "元のメッセージ",
];

/// The first two lines of the header that Outlook puts above it.
const OUTLOOK_HEADERS: [[&str; 2]; 7] = [
    ["From:", "Sent:"],
    ["From:", "Date:"],
    ["Von:", "Gesendet:"],
    ["De", "Envoyé"],
    ["De:", "Enviado"],
    ["보낸 사람:", "보낸 날짜:"],
    ["发件人", "发送时间"],
];

/// The quotations and signatures of `text[start..]`. Only a reply has quotations that are not marked line by line.
pub(crate) fn parts(text: &str, start: usize, is_reply: bool) -> Vec<Part> {
    let lines: Vec<&str> = text[start..].split_inclusive('\n').collect();
    let mut kinds: Vec<Option<PartKind>> =
        lines.iter().map(|line| is_quoted(line, is_reply).then_some(PartKind::Quotation)).collect();
    let is_own = |at: usize, kinds: &[Option<PartKind>]| kinds[at].is_none() && !lines[at].trim().is_empty();
    let mut has_own_words = false;
    for at in 0..lines.len() {
        if !is_own(at, &kinds) {
            continue;
        }
        let line = lines[at].trim();
        let next = (at + 1..lines.len()).find(|next| !lines[*next].trim().is_empty());
        let is_above_quotation = next.is_some_and(|next| kinds[next].is_some());
        let is_attribution = is_attribution(line, is_above_quotation);
        // A long attribution is wrapped.
        let is_wrapped = is_attribution && at > 0 && lines[at - 1].starts_with("On ") && !line.starts_with("On ");
        let first = at - usize::from(is_wrapped);
        if is_above_quotation && (is_attribution || is_original_mark(line)) {
            kinds[first..=at].fill(Some(PartKind::Quotation));
        } else if is_reply && has_own_words && (is_attribution || opens_original(line, next.map(|next| lines[next]))) {
            kinds[first..].fill(Some(PartKind::Quotation));
            break;
        } else if let Some(end) = signature_end(&lines, &kinds, at).filter(|_| has_own_words) {
            kinds[at..end].fill(Some(PartKind::Signature));
        } else {
            has_own_words = true;
        }
    }

    let (mut parts, mut offset, mut follows_part) = (Vec::<Part>::new(), start, false);
    for (line, kind) in lines.iter().zip(kinds) {
        let bytes: Range<usize> = offset..offset + line.len();
        offset = bytes.end;
        match (kind, parts.last_mut()) {
            (Some(kind), Some((last, range))) if follows_part && *last == kind => range.end = bytes.end,
            (Some(kind), _) => parts.push((kind, bytes)),
            (None, _) => {}
        }
        follows_part = kind.is_some() || follows_part && line.trim().is_empty();
    }
    parts
}

/// `> text`, and in a reply `Mira> text` or a `| text` that is no table's row. An mbox writes the sender's `From ` as `>From `.
fn is_quoted(line: &str, is_reply: bool) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    let after_name = line.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    line.starts_with('>') && !line.starts_with(">From ")
        || is_reply && after_name.starts_with("> ") && line.starts_with(|it: char| it.is_ascii_uppercase())
        || is_reply && line.strip_prefix('|').is_some_and(|rest| !rest.trim_end().ends_with('|'))
}

/// Only above marked lines is a sentence without a date or an address taken for one.
fn is_attribution(line: &str, is_above_quotation: bool) -> bool {
    let is_dated = || line.contains('@') || line.bytes().filter(u8::is_ascii_digit).count() >= 4;
    let has_verb =
        ATTRIBUTION_ENDS.iter().any(|end| line.ends_with(end)) || line.ends_with(':') && line.contains(" schrieb ");
    line.len() <= 250 && has_verb && (is_above_quotation || is_dated())
}

fn is_original_mark(line: &str) -> bool {
    line.starts_with("--") && ORIGINAL_MARKS.contains(&line.trim_matches(['-', ' ']).to_lowercase().as_str())
}

fn opens_original(line: &str, next: Option<&str>) -> bool {
    let is_header =
        |[first, second]: &[&str; 2]| line.starts_with(first) && next.is_some_and(|it| it.starts_with(second));
    is_original_mark(line) || OUTLOOK_HEADERS.iter().any(is_header)
}

/// Where the signature ends that starts in this line: at a quotation, at the next one, or with the text. A list's
/// footer counts as one.
fn signature_end(lines: &[&str], kinds: &[Option<PartKind>], at: usize) -> Option<usize> {
    let is_rule =
        |line: &str| line.len() >= 20 && (line.bytes().all(|it| it == b'_') || line.bytes().all(|it| it == b'-'));
    let line = lines[at].trim_end();
    if line != "--" && !is_rule(line) {
        return None;
    }
    let reach = lines.len().min(at + 1 + MAX_SIGNATURE_LINES);
    let ends_it = |next: &usize| {
        kinds[*next].is_some() || is_rule(lines[*next].trim_end()) || is_original_mark(lines[*next].trim())
    };
    let end = (at + 1..reach).find(ends_it).or((reach == lines.len()).then_some(reach))?;
    let is_footer =
        |line: &&str| ["mailing list", "unsubscribe", "sponsored by"].iter().any(|it| line.to_lowercase().contains(it));
    (line == "--" || lines[at + 1..end].iter().any(is_footer)).then_some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(text: &str, is_reply: bool) -> String {
        let mut own = text.to_owned();
        parts(text, 0, is_reply).into_iter().rev().for_each(|(_, bytes)| own.replace_range(bytes, ""));
        own.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_reply_keeps_only_what_its_sender_wrote() {
        for text in [
            "On Monday, Mira wrote:\n\n> Is it\n>\n> done?\nYes.\n  MO> And paid?\n\nSoon.\n-- \nAva\n",
            "Yes. Soon.\n\nOn Mon, 2 Mar 2026 at 10:00, Mira Okafor <\nmira@example.org> wrote:\n> Is it done?",
            "Yes. Soon.\n\nOn 2 Mar 2026, mira@example.org wrote:\n\nIs it done?\n",
            "Yes. Soon.\n\n-----Original Message-----\nFrom: Mira\n\nIs it done?",
            "  | Is it\n  |\n  | done?\nYes. Soon.",
            "Yes. Soon.\n\nFrom: Mira\nSent: Monday\n\nIs it done?",
            "Yes. Soon.\n\n2026년 3월 2일 (월) 오전 10:00, 미라 <mira@example.org>님이 작성:\n\n> 끝났나요?",
            "----- Original Message -----\n> Is it done?\nYes. Soon.\n\n________________________\nRoof mailing list\n",
        ] {
            assert_eq!(own(text, true), "Yes. Soon.", "{text}");
        }
    }

    #[test]
    fn what_is_in_doubt_is_the_senders() {
        let digest = format!("One.\n--\n{}", "Another message.\n".repeat(30));
        for (text, is_reply) in [
            ("See below.\n\n-----Original Message-----\nFrom: Mira\n\nThe offer.", false),
            ("-----Original Message-----\nFrom: Mira\nIs it done?\nYes, in between.", true),
            ("As the roofer said:\nno tiles.\n>From here on it is ours.\nx -> y", true),
            ("Totals\n--------------------------\n| 12 | tiles |", true),
            (&digest, true),
        ] {
            assert_eq!(parts(text, 0, is_reply), [], "{text}");
        }
    }
}
