//! The words that say too little to be searched for beside others.

use std::sync::LazyLock;

use foldhash::HashSet;

const COMMONEST: &str = "a an and are as at be but by for if in into is it of on or such that the their then there these they this to was will with";

/// Many of these are rare in documents and common in questions, so BM25 would take them for telling words. Those that
/// are also names or nouns, such as "may" and "mine", are left out, and so are negations.
const OF_QUESTIONS: &str = "what when where which who whom whose why how \
    am been being were do does did has have had having can could shall should would might must \
    i me my we our you your he him his she her them its those about from than so also very any some \
    무엇 무엇인가 무엇인가요 무엇을 무엇이 무엇일까 누구 누구인가 누구인가요 누가 언제 언제인가 \
    어디 어디인가 어디에 어디에서 어떤 어느 어떻게 왜 몇 얼마 얼마인가 얼마나";

/// Whether an English term is too common to search for beside others.
pub fn is_stop_word(term: &str) -> bool {
    COMMONEST.split(' ').any(|stop_word| stop_word == term)
}

/// Whether a word of a query only makes a sentence of it. It takes the words as typed, since "does" has the stem of "Doe",
/// and "WHO", "Dr He", "He Wei" and "Phase I" are names.
pub(crate) fn is_filler(word: &str, query: &[String]) -> bool {
    let bare = word.trim_matches(|character: char| !character.is_alphanumeric());
    let bare = bare.strip_suffix("'s").or(bare.strip_suffix("’s")).unwrap_or(bare);
    let is_capital = |word: &str| word.starts_with(char::is_uppercase);
    let is_name = || match query {
        _ if bare == "I" => {
            query.array_windows().any(|[before, it]| it == word && is_capital(before) && !is_small(before))
        }
        [first, second] if first == word && is_capital(second) && !is_small(second) => is_capital(bare),
        _ => bare.chars().skip(usize::from(query.first().is_some_and(|first| first == word))).any(char::is_uppercase),
    };
    is_small(bare) && !is_name()
}

fn is_small(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| OF_QUESTIONS.split(' ').collect());
    WORDS.contains(word.to_ascii_lowercase().as_str())
}

#[test]
fn a_capital_makes_a_name_of_a_small_word_unless_it_starts_a_sentence() {
    for (query, fillers) in [
        ("Can I park", "Can I"),
        ("Phase I trial", ""),
        ("Can Yilmaz", ""),
        ("ask Dr He", ""),
        ("Did Mira call", "Did"),
    ] {
        let words: Vec<String> = query.split(' ').map(str::to_owned).collect();
        assert_eq!(Vec::from_iter(query.split(' ').filter(|word| is_filler(word, &words))).join(" "), fillers);
    }
}
