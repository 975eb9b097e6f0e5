//! Words that a hyphen breaks at a line end.
//!
//! `land-lord` and `frost-resistant` look alike there. A word is joined if something shows that the hyphen is not its
//! own. Any other stays as it is on the page, and the index finds it both ways.

use rustc_hash::FxHashMap;

/// Syllables that are no words.
const BEGINNINGS: &str = "com con dif dis ent exam gen imple infor inter par per pre pro sub trans ver";
const ENDINGS: &str = "al ally ance ated ation ble cal cally ed ence ent er ers es ful ing ings ity ive ly ment ments \
    ness ous ple sion sions ted ter ters tic ties tion tions tive tor ture ty ung";

pub fn join_broken_words(pages: &mut [String]) {
    let mut is_written_whole: FxHashMap<String, bool> =
        pages.iter().flat_map(|page| breaks(page)).map(|(_, start, end)| (whole(start, end), false)).collect();
    if is_written_whole.is_empty() {
        return;
    }
    for page in pages.iter() {
        for word in page.to_lowercase().split(|character: char| !character.is_alphabetic()) {
            if let Some(is_whole) = is_written_whole.get_mut(word) {
                *is_whole = true;
            }
        }
    }
    for page in pages {
        let (mut joined, mut copied) = (String::with_capacity(page.len()), 0);
        for (at, start, end) in breaks(page) {
            let is_among = |list: &str, piece: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(piece));
            let is_syllable = start.chars().count() < 3 || is_among(BEGINNINGS, start) || is_among(ENDINGS, end);
            if is_syllable || is_written_whole[&whole(start, end)] {
                joined.push_str(&page[copied..at]);
                copied = at + "-\n".len();
            }
        }
        *page = joined + &page[copied..];
    }
}

/// The offset of each hyphen that ends a line inside a word, and the letters on both sides.
fn breaks(page: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    let is_other = |character: char| !character.is_alphabetic();
    page.match_indices("-\n").filter_map(move |(at, hyphen)| {
        let (start, end) = (page[..at].rsplit(is_other).next()?, page[at + hyphen.len()..].split(is_other).next()?);
        (!start.is_empty() && end.starts_with(char::is_lowercase)).then_some((at, start, end))
    })
}

fn whole(start: &str, end: &str) -> String {
    [start, end].concat().to_lowercase()
}
