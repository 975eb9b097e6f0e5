//! Words and digits that are one thing, however they are grouped: `e-mail`, `O'Brien`, `0151 555 01 742`, `1,234.50`.
//!
//! Each function looks at the start of a text, and returns how many bytes belong together and how they read as one.
//! What could be two different numbers with the same digits, such as a version or a short date, is not joined.

use super::script::{self, Script};

const MAX_COMPOUND_WORDS: usize = 5;
const MAX_COMPOUND_BYTES: usize = 40;
/// From a short phone number to a card's. A longer row of numbers is a table.
const NUMBER_DIGITS: std::ops::RangeInclusive<usize> = 7..=20;
const IBAN_LENGTH: std::ops::RangeInclusive<usize> = 15..=34;

pub(super) type Joined = (usize, Option<String>);

/// Words with only a hyphen, an underscore or an apostrophe between them, or letters with dots.
pub(super) fn compound(text: &str) -> Joined {
    let mut words = vec![first_word(text)];
    let mut length = words[0].len();
    while let Some(mark) = text[length..].chars().next() {
        let (last, next) = (words[words.len() - 1], first_word(&text[length + mark.len_utf8()..]));
        let is_letter = |word: &str| word.chars().count() == 1 && word.starts_with(char::is_alphabetic);
        let joins = match plain(mark) {
            '-' | '_' => true,
            '\'' => !next.eq_ignore_ascii_case("s"),
            '.' | '&' => is_letter(last) && is_letter(next),
            _ => false,
        };
        if !joins || next.is_empty() {
            break;
        }
        length += mark.len_utf8() + next.len();
        words.push(next);
    }
    if !(2..=MAX_COMPOUND_WORDS).contains(&words.len()) || length > MAX_COMPOUND_BYTES {
        return (length, None);
    }
    let words: Vec<String> = words.into_iter().map(script::folded).collect();
    let is_digit = |character: char| character.is_ascii_digit();
    let joins_digits = words.windows(2).any(|pair| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit));
    let lengths: Vec<usize> = words.iter().map(|it| it.matches(is_digit).count()).filter(|count| *count > 0).collect();
    (length, (!joins_digits || is_one_number(&lengths)).then(|| words.concat()))
}

/// Groups of digits, as in a phone number. One that is international may be a single group.
pub(super) fn number(text: &str, is_international: bool) -> Joined {
    let (mut digits, mut lengths, mut has_dots) = (String::new(), Vec::new(), false);
    let (mut length, mut gap) = (0, "");
    loop {
        let word = first_word(&text[length + gap.len()..]);
        if word.is_empty() || !word.chars().all(|character| script::digit(character).is_some()) {
            break;
        }
        // `+49 (0)151` shows the zero that only callers at home dial.
        if !(is_international && word == "0" && gap.ends_with('(')) {
            digits.extend(word.chars().filter_map(script::digit));
            lengths.push(word.chars().count());
        }
        has_dots |= gap == ".";
        length += gap.len() + word.len();
        let rest = &text[length..];
        let marks = rest.chars().take(3).take_while(|mark| " -/()".contains(plain(*mark)));
        gap = &rest[..if rest.starts_with('.') { 1 } else { marks.map(char::len_utf8).sum() }];
    }
    let looks_like_address = lengths.len() <= 4 && lengths.iter().all(|length| *length <= 3);
    let is_ambiguous = has_dots && (lengths.len() < 3 || lengths.contains(&1) || looks_like_address);
    let is_number = match is_international {
        true => NUMBER_DIGITS.contains(&digits.len()) && digits.len() > 8 && !(has_dots && lengths.len() < 3),
        false => lengths.len() > 1 && is_one_number(&lengths) && !is_ambiguous,
    };
    (length, is_number.then_some(digits))
}

/// An international number without its country's code. No such code is the start of another.
pub(super) fn national(digits: &str) -> &str {
    let code_length = match digits.get(..2).and_then(|start| start.parse().ok()).unwrap_or(0) {
        10..=19 | 70..=79 => 1,
        20 | 27 | 30..=34 | 36 | 39..=41 | 43..=49 | 51..=58 | 60..=66 | 81 | 82 | 84 | 86 | 90..=95 | 98 => 2,
        _ => 3,
    };
    digits.get(code_length..).unwrap_or_default()
}

/// An IBAN in groups of four, of which the bank's may be all letters.
pub(super) fn iban(text: &str) -> Joined {
    let (mut joined, mut length, mut found) = (String::new(), 0, (0, None));
    while joined.len() < *IBAN_LENGTH.end() {
        let group = first_word(&text[length..]);
        let has_digit = group.bytes().any(|byte| byte.is_ascii_digit());
        if !(1..=4).contains(&group.len()) || !group.is_ascii() || !has_digit && joined.len() > 8 {
            break;
        }
        joined += &group.to_ascii_lowercase();
        length += group.len();
        if IBAN_LENGTH.contains(&joined.len()) {
            found = (length, Some(joined.clone()));
        }
        match text[length..].chars().next() {
            Some(space) if plain(space) == ' ' && group.len() == 4 => length += space.len_utf8(),
            _ => break,
        }
    }
    found
}

/// An amount of a thousand or more, as `1234.5`. `1,234` and `1.234` depend on whether the decimal mark is a comma.
pub(super) fn amount(text: &str, has_decimal_comma: bool) -> Joined {
    let (mut groups, mut marks, mut length) = (vec![String::new()], Vec::new(), 0);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let (mark, last) = (plain(character), groups.len() - 1);
        let digits_after = || characters.clone().take(4).map_while(script::digit).count();
        match script::digit(character) {
            Some(digit) => groups[last].push(digit),
            // After the decimals, a space starts another number.
            None if mark == ' ' && (digits_after() != 3 || marks.last().is_some_and(|last| *last != ' ')) => break,
            None if ",.' ".contains(mark) && digits_after() > 0 => {
                marks.push(mark);
                groups.push(String::new());
            }
            None => break,
        }
        length += character.len_utf8();
    }
    let has_decimals = match marks[..] {
        [] => return (length, None),
        [only @ (',' | '.')] => groups[0].len() > 3 || groups[1].len() != 3 || (only == ',') == has_decimal_comma,
        [first, .., last] => first != last && matches!(last, ',' | '.'),
        [_] => false,
    };
    let decimals = groups.pop_if(|_| has_decimals).unwrap_or_default();
    marks.truncate(groups.len() - 1);
    // India has groups of two before the last, and an IP address has four groups with dots.
    let is_grouped = |middle: usize| match &groups[..] {
        [first, rest @ .., last] => first.len() <= 3 && rest.iter().all(|it| it.len() == middle) && last.len() == 3,
        _ => true,
    };
    let is_address = marks == ['.'; 3] && !has_decimals;
    let whole = groups.concat();
    let is_amount = (is_grouped(3) || is_grouped(2) && marks[0] == ',') && marks.iter().all(|mark| *mark == marks[0]);
    let amount = format!("{whole}.{}", decimals.trim_end_matches('0'));
    let is_wanted = is_amount && !is_address && whole.len() > 3 && !whole.starts_with('0') && amount.len() < 30;
    (length, is_wanted.then(|| amount.trim_end_matches('.').to_owned()))
}

/// Whether digits in groups of these lengths are long enough, and no date such as `2026-1-12`.
fn is_one_number(lengths: &[usize]) -> bool {
    let digits = lengths.iter().sum();
    NUMBER_DIGITS.contains(&digits) && (digits > 8 || !lengths.contains(&1))
}

fn first_word(text: &str) -> &str {
    let is_inside = |character: char| matches!(Script::of(character), Script::Spaced | Script::Joiner);
    &text[..text.find(|character| !is_inside(character)).unwrap_or(text.len())]
}

/// The ASCII mark that a typographic one stands for.
fn plain(mark: char) -> char {
    match mark {
        '\u{2010}'..='\u{2013}' | '\u{2212}' | '－' | '־' => '-',
        '’' | '‘' | '`' | '´' | '׳' | '״' | '٬' => '\'',
        '\u{A0}' | '\u{2007}' | '\u{2009}' | '\u{202F}' => ' ',
        '，' => ',',
        '．' | '٫' => '.',
        '（' => '(',
        '）' => ')',
        mark => mark,
    }
}
