//! The date and time that start a message, which the phone writes as its region does.
//!
//! ```text
//! 18/03/2022, 14:56 - Ava: …          Android
//! [3/18/22, 2:56:01 PM] Ava: …        iOS
//! 18.03.14 14:56:01: Ava: …           iOS until 2017
//! ```

use jiff::civil::Time;

/// No stamp has more characters, without its direction marks.
const MAX_CHARACTERS: usize = 64;

/// The zero of each set of digits that a phone may use.
const ZEROS: &str = "0٠۰०০੦૦୦௦౦೦൦๐໐၀០０";

/// Words that say nothing of the time, such as "at", "year" and "o'clock".
const FILLERS: &str = "at in the u um à às kl klo г ч р s น 日 일";

/// The names of the parts of a day, without dots and spaces, by the first of the twelve hours that each may mean.
const DAY_PERIODS: [(i8, &str); 4] = [
    (
        0,
        "am morning vm vorm morgens pd dop ap fm de rn pg to sa öö πμ дп претпл priekšp priešpiet damanhã damadrugada \
         delamañana delamadrugada ص قظ قبلازظهر לפנהצ 上午 凌晨 清晨 早上 午前 오전 पूर्वाह्न सुबह सकाळी সকাল ভোর காலை முற்பகல் \
         ఉదయం સવારે ಪೂರ್ವಾಹ್ನ രാവിലെ ก่อนเที่ยง ກ່ອນທ່ຽງ ጥዋት နံနက် sf fh тң үө wd පෙව àárọ̀",
    ),
    (11, "noon mittags meiodia delmediodía 中午"),
    (
        12,
        "pm afternoon evening nm nachm abends md odp pop ip em du ptg tk ch ös μμ пп попл pēcp popiet datarde delatarde \
         م بظ بعدازظهر אחהצ 下午 傍晚 午後 오후 अपराह्न दोपहर शाम दुपारी দুপুর বিকাল সন্ধ্যা மாலை பிற்பகல் మధ్యాహ్నం సాయంత్రం બપોરે સાંજે \
         ಅಪರಾಹ್ನ വൈകുന്നേരം หลังเที่ยง ຫຼັງທ່ຽງ ከሰዓት ညနေ ym eh тк үх wb පව ọ̀sán",
    ),
    (18, "night nachts danoite delanoche 晚上 午夜 रात रात्री রাত্রি இரவு రాత్రి રાત્રે രാത്രി"),
];

/// The names of eras, by what to add to their years. The size of a Buddhist, Islamic or Persian year tells its calendar.
const ERAS: [(i16, &str); 4] = [
    (0, "AH AP BE هـ ه\u{200D}.ق. ه\u{200D}.ش ฮ.ศ. 佛曆 佛历 伊斯蘭曆 伊斯兰历 불기"),
    (1911, "Minguo ROC 民國 民国"),
    (1988, "H 平成"),
    (2018, "R 令和"),
];

#[derive(Clone, Copy)]
pub struct Stamp {
    /// The numbers of the date, as they stand.
    pub date: [i16; 3],
    /// It is `None` for a time that no clock shows, or an unknown word for the part of the day.
    pub time: Option<Time>,
    pub layout: Layout,
}

/// What all stamps of one file have in common, and a date that somebody typed or pasted seldom does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    /// What ends it: `]`, `-` or `:`.
    pub closer: char,
    /// What stands between the numbers of the date.
    pub separator: char,
    /// The date is written as in Korea: `24. 3. 18.`.
    pub is_korean: bool,
    has_comma: bool,
    has_day_period: bool,
}

impl Stamp {
    /// The stamp that starts a line, and the rest of the line.
    pub fn parse(line: &str) -> Option<(Self, &str)> {
        let (head, closer, rest) = split_head(line)?;
        let (mut numbers, mut gaps) = tokens(&head)?;
        if !(5..=6).contains(&numbers.len()) || closer == ':' && numbers.len() == 5 {
            return None;
        }
        let is_time_first = gaps[1] == ":";
        let (date_at, time_at) = if is_time_first { (numbers.len() - 3, 0) } else { (0, 3) };
        take_era(&mut numbers[date_at..date_at + 3], &mut gaps[date_at..=date_at + 3]);
        let separator = match [gaps[date_at + 1].trim(), gaps[date_at + 2].trim()] {
            ["/", "/"] | ["年", "月"] | ["년", "월"] => '/',
            [".", "."] => '.',
            ["-", "-"] => '-',
            _ => return None,
        };
        let clock = &numbers[time_at..time_at + numbers.len() - 3];
        if !gaps[time_at + 1..time_at + clock.len()].iter().all(|gap| [":", ".", "h", "min"].contains(&gap.trim())) {
            return None;
        }
        let middle = &gaps[date_at.max(time_at)];
        let period = words(&[gaps[0].as_str(), middle, &gaps[numbers.len()]].join(" "));
        let first_hour = DAY_PERIODS.iter().find(|(_, names)| names.split(' ').any(|name| name == period));
        // Only the part of the day may come first.
        if !gaps[0].is_empty() && first_hour.is_none() {
            return None;
        }
        let layout = Layout {
            closer,
            separator,
            is_korean: gaps[date_at + 1] == ". " && gaps[date_at + 3].starts_with('.'),
            has_comma: middle.contains([',', '،']),
            has_day_period: !period.is_empty(),
        };
        let time = match first_hour {
            Some((first_hour, _)) if clock[0] <= 12 => {
                let first_hour = i16::from(*first_hour);
                time((first_hour + (clock[0] - first_hour).rem_euclid(12)) % 24, clock)
            }
            None if layout.has_day_period => None,
            _ => time(clock[0], clock),
        };
        Some((Self { date: [0, 1, 2].map(|index| numbers[date_at + index]), time, layout }, rest))
    }
}

/// Whether a character only steers the direction of text, or is a byte-order mark.
pub fn is_mark(character: char) -> bool {
    matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

/// What may be a stamp, with plain digits and spaces, the character that ends it, and what follows.
fn split_head(line: &str) -> Option<(String, char, &str)> {
    let line = line.trim_start_matches(|character: char| is_mark(character) || character.is_whitespace());
    let inside = line.strip_prefix('[');
    let (line, mut head) = (inside.unwrap_or(line), String::new());
    for (index, character) in line.char_indices().filter(|(_, character)| !is_mark(*character)).take(MAX_CHARACTERS) {
        let rest = &line[index + character.len_utf8()..];
        let ends_word = rest.chars().find(|next| !is_mark(*next)).is_none_or(char::is_whitespace);
        match (inside, character) {
            (Some(_), ']') => return Some((head, ']', rest)),
            (None, '-' | '–') if ends_word && head.ends_with(' ') => return Some((head, '-', rest)),
            (None, ':') if ends_word => return Some((head, ':', rest)),
            _ if character.is_whitespace() => head.push(' '),
            _ => head.push(plain_digit(character).unwrap_or(character)),
        }
    }
    None
}

fn plain_digit(character: char) -> Option<char> {
    if character.is_ascii() {
        return None;
    }
    ZEROS.chars().find_map(|zero| char::from_digit(u32::from(character).checked_sub(zero.into())?, 10))
}

/// The numbers, and what stands before, between and after them.
fn tokens(head: &str) -> Option<(Vec<i16>, Vec<String>)> {
    let (mut numbers, mut gaps, mut rest) = (Vec::new(), Vec::new(), head);
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        let digits = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        gaps.push(rest[..start].to_owned());
        numbers.push(rest[start..start + digits].parse().ok().filter(|_| digits <= 4)?);
        rest = &rest[start + digits..];
    }
    gaps.push(rest.to_owned());
    Some((numbers, gaps))
}

/// Takes the name of an era out of the gaps around a date's numbers, and adds its years to the number beside it.
fn take_era(date: &mut [i16], gaps: &mut [String]) {
    if gaps.iter().all(|gap| !gap.contains(char::is_alphabetic)) {
        return;
    }
    for (years, name) in ERAS.iter().flat_map(|(years, names)| names.split(' ').map(move |name| (years, name))) {
        let after = gaps[3].trim_start().strip_prefix(name).filter(|rest| !rest.starts_with(char::is_alphabetic));
        let before = (0..3).find_map(|index| Some((index, gaps[index].trim_end().strip_suffix(name)?)));
        let before = before.filter(|(_, rest)| !rest.ends_with(char::is_alphabetic));
        if let Some((index, rest)) = before.or(after.map(|rest| (3, rest))) {
            gaps[index] = rest.to_owned();
            date[index.min(2)] += years;
            return;
        }
    }
}

/// The words that are no fillers, as one in lower case.
fn words(text: &str) -> String {
    let text = text.to_lowercase().replace([',', '،', '(', ')'], " ").replace("i.n.", "pm");
    let words = text.split(' ').map(|word| word.replace(['.', '-', '"', '״'], ""));
    words.filter(|word| !FILLERS.split(' ').any(|filler| filler == word)).collect()
}

fn time(hour: i16, clock: &[i16]) -> Option<Time> {
    let second = clock.get(2).copied().unwrap_or(0);
    Time::new(hour.try_into().ok()?, clock[1].try_into().ok()?, second.try_into().ok()?, 0).ok()
}
