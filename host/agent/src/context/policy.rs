//! Whether a message asks for anything that documents could answer.

use autorag_model::{config::ContextConfig, text::nfc};
use schemars::JsonSchema;
use serde::Serialize;

/// A question stands at the start or the end of a long paste, so only so many bytes of each are read.
const END_BYTES: usize = 1024;

const QUESTION_WORDS: &str = "what,what's,when,where,where's,who,who's,whom,whose,why,how,which,is there,are there,\
    do we,did we,do i,did i,have we,have i,무엇,뭐,뭔,무슨,언제,어디,누구,누가,왜,어떻,어떤,어느,얼마,몇,인가요,나요,까요,니까,는지";
const REQUEST_WORDS: &str = "find,search,look up,look for,show,tell me,list,explain,describe,summarize,summarise,\
    summary,compare,recall,remind me,give me,check,찾아,검색,알려,보여,설명,요약,정리,비교,확인,말해,궁금";
const SMALL_TALK: &str = "how are you doing,how are you,how is it going,how's it going,what's up,who are you,\
    are you there,good morning,good evening,thank you,thanks,hello,hey,hi,there,today,ok,okay,\
    안녕하세요,안녕하십니까,안녕,감사합니다,고마워요,고마워,잘 지내셨어요,잘 지내세요,잘 지내,뭐 해,뭐해";

/// Why a message did or did not lead to a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The caller forced it.
    Forced,
    /// The caller asked to skip it.
    Skipped,
    /// The policy is `always`.
    Always,
    /// The policy is `never`.
    Never,
    /// The message is shorter than `minLength`.
    TooShort,
    /// It is only a greeting or thanks.
    SmallTalk,
    /// It has a question mark.
    QuestionMark,
    /// It has a question word.
    QuestionWord,
    /// It has a request word.
    RequestWord,
    /// It neither asks nor requests.
    NoQuestion,
}

impl Reason {
    pub(super) fn retrieves(self) -> bool {
        matches!(self, Self::Forced | Self::Always | Self::QuestionMark | Self::QuestionWord | Self::RequestWord)
    }
}

/// The start and the end of a text that is longer than twice `bytes`.
pub(super) fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= 2 * bytes {
        return text.to_owned();
    }
    format!("{} {}", &text[..text.floor_char_boundary(bytes)], &text[text.ceil_char_boundary(text.len() - bytes)..])
}

pub(super) fn decide(message: &str, config: &ContextConfig) -> Reason {
    let message = nfc(&ends(message.trim(), END_BYTES)).into_owned();
    if message.chars().map(|character| 1 + usize::from(is_dense(character))).sum::<usize>() < config.min_length {
        return Reason::TooShort;
    }
    let mut words = spaced(&message);
    for phrase in list(config.small_talk.as_ref(), SMALL_TALK) {
        // Twice, since two in a row share the space between them.
        let rest = words.replace(&phrase, " ").replace(&phrase, " ");
        words = if rest.trim().is_empty() { return Reason::SmallTalk } else { rest };
    }
    // A `?` inside a link asks nothing.
    let asks = |word: &str| !word.contains("://") && word.contains(|mark| config.question_marks.contains(mark));
    let words = spaced(&message);
    // Korean attaches endings, and Chinese and Japanese write no spaces.
    let has = |entry: String| words.contains(if entry.contains(is_dense) { entry.trim() } else { &entry });
    if message.split_whitespace().any(asks) {
        Reason::QuestionMark
    } else if list(config.question_words.as_ref(), QUESTION_WORDS).into_iter().any(has) {
        Reason::QuestionWord
    } else if list(config.request_words.as_ref(), REQUEST_WORDS).into_iter().any(has) {
        Reason::RequestWord
    } else {
        Reason::NoQuestion
    }
}

fn is_dense(character: char) -> bool {
    character.is_alphabetic() && character >= '\u{2E80}'
}

/// The words in lower case, each with one space before and after.
fn spaced(text: &str) -> String {
    let text = text.to_lowercase().replace('’', "'");
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '\'');
    words.filter(|word| !word.is_empty()).fold(" ".to_owned(), |all, word| all + word + " ")
}

fn list(configured: Option<&Vec<String>>, built_in: &str) -> Vec<String> {
    let mut entries: Vec<String> = match configured {
        Some(entries) => entries.iter().map(|entry| spaced(&nfc(entry))).collect(),
        None => built_in.split(',').map(spaced).collect(),
    };
    entries.retain(|entry| entry != " ");
    entries
}

#[cfg(test)]
mod tests {
    use super::{Reason::*, *};

    #[test]
    fn only_what_asks_for_something_retrieves() {
        let paste = format!("{}\nwhy does this fail", "ERROR 가 line\n".repeat(100_000));
        for (message, expected) in [
            ("hi", TooShort),
            ("  thanks!  ", TooShort),
            ("Hi there, how are you today?", SmallTalk),
            ("안녕하십니까? 감사합니다", SmallTalk),
            ("That is somewhat helpful, showing it now", NoQuestion),
            ("See https://example.org/?a=1 later", NoQuestion),
            ("Thanks! Is the roof fixed?", QuestionMark),
            ("屋根の修理費は？", QuestionMark),
            ("What’s the excess", QuestionWord),
            ("예산 얼마야", QuestionWord),
            ("Summarise the quote", RequestWord),
            ("회의록 찾아줘", RequestWord),
            ("오늘 날씨가 좋네요", NoQuestion),
            (&paste, QuestionWord),
        ] {
            assert_eq!(decide(message, &ContextConfig::default()), expected, "{message:.40}");
        }
    }

    #[test]
    fn each_list_can_be_replaced() {
        let config =
            serde_json::json!({"minLength": 3, "questionMarks": "", "questionWords": ["Wo", ""], "requestWords": []});
        let config = serde_json::from_value(config).unwrap();
        let decided = ["wo ist es", "find what?", "wo"].map(|message| decide(message, &config));
        assert_eq!(decided, [QuestionWord, NoQuestion, TooShort]);
    }
}
