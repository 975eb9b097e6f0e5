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

/// Whether a word only makes a sentence of a query. It takes the word as typed, since "does" has the stem of "Doe", and
/// "WHO" and the "He" of "Dr He" are names.
pub(crate) fn is_filler(word: &str, is_first: bool) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| OF_QUESTIONS.split(' ').collect());
    let is_name = word != "I" && word.bytes().skip(usize::from(is_first)).any(|byte| byte.is_ascii_uppercase());
    !is_name && WORDS.contains(word.to_ascii_lowercase().as_str())
}
