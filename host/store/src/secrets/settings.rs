//! Passwords and tokens as settings files assign them: `password = …`, `"token": "…"`, `<password>…`.

use std::{ops::Range, sync::LazyLock};

use regex::{Match, Regex};

use super::{is_placeholder, is_random, regex, tokens};

/// A shorter value may well be a word or a number.
const MIN_RANDOM_BYTES: usize = 12;

/// Whether it sets a secret to anything but a placeholder.
pub(super) fn has_secret(text: &str) -> bool {
    assigned(text).next().is_some() || !tokens::find(text).is_empty()
}

/// The secrets that it sets to values which look generated.
pub(super) fn random_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_generated = |value: &str| {
        value.len() >= MIN_RANDOM_BYTES
            && value.contains(|character: char| character.is_ascii_digit())
            && value.contains(|character: char| character.is_ascii_alphabetic())
            && is_random(value)
    };
    assigned(text).filter(move |value| is_generated(value.as_str())).map(|value| value.range())
}

fn assigned(text: &str) -> impl Iterator<Item = Match<'_>> {
    const PATTERN: &str = r#"(?xi)
        (?: (?<cursor>page|next|sync|continuation)[-_]?token
            | (?-u:password|passwd|passphrase|[._-]pass|[._-]pwd|\bpass|secret|token|\bauth|_auth|key-data|secret_key_base)
            | (?-u:(?:api|access|account|app|encryption|license|master|private|secret|signing)[-_]?key) )
        (?: ["']?[\ \t]*[:=][\ \t]*["']? | > | "\ value=" | ',\ *' ) (?<value>[^\s"',<\\]+)
        | ://[^\s:/@"']*:(?<in_url>[^\s@/"']+)@"#;
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(PATTERN));
    let values = ASSIGNMENT.captures_iter(text).filter(|found| found.name("cursor").is_none());
    values.filter_map(|found| found.name("value").or(found.name("in_url"))).filter(|value| {
        let is_keyword = ["true", "false", "null", "none", "password", "secret", "token", "|", ">", "~"]
            .iter()
            .any(|keyword| value.as_str().eq_ignore_ascii_case(keyword));
        !is_keyword && !is_placeholder(value.as_str())
    })
}

/// Whether it only sets environment variables.
pub(super) fn is_environment(text: &str) -> bool {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"^(export )?[A-Z][A-Z0-9_]*="));
    has_only(&VARIABLE, text)
}

pub(super) fn is_ini_or_yaml(text: &str) -> bool {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| regex(r"^([\s\[-]|[^\s:=]+ *[:=])"));
    has_only(&SETTING, text)
}

fn has_only(pattern: &Regex, text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', ';'])).peekable();
    lines.peek().is_some() && lines.all(|line| pattern.is_match(line))
}
