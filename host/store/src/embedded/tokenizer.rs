//! Hands our analysis to tantivy.
//!
//! tantivy counts every term of a field as its length, so a chunk's [spellings](is_spelling) have a field of their own.
//! To analyse the chunk only once, they wait here until tantivy comes to that field. It indexes a chunk on one thread,
//! in the order of the schema's fields.

use std::cell::RefCell;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::analysis::{analyse_indexed, is_spelling};

thread_local! {
    /// Each term is followed by a line break.
    static WAITING: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Which terms a field has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Share {
    All,
    Words,
    /// Those that `Words` has left, whatever the field's own text is.
    Spellings,
}

impl Share {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::All => "autorag",
            Self::Words => "autorag-words",
            Self::Spellings => "autorag-spellings",
        }
    }
}

pub(super) fn register(index: &tantivy::Index) {
    for share in [Share::All, Share::Words, Share::Spellings] {
        index.tokenizers().register(share.name(), Analyser { share, token: Token::default() });
    }
}

#[derive(Clone)]
struct Analyser {
    share: Share,
    token: Token,
}

struct Terms<'a> {
    text: &'a str,
    share: Share,
    token: &'a mut Token,
    collected: Option<std::vec::IntoIter<Token>>,
}

impl Tokenizer for Analyser {
    type TokenStream<'a> = Terms<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        Terms { text, share: self.share, token: &mut self.token, collected: None }
    }
}

impl TokenStream for Terms<'_> {
    /// Indexing calls only this, which allocates nothing for a plain word.
    fn process(&mut self, sink: &mut dyn FnMut(&Token)) {
        let mut give = |text: &str, position: usize| {
            self.token.text.clear();
            self.token.text.push_str(text);
            self.token.position = position;
            sink(self.token);
        };
        WAITING.with_borrow_mut(|waiting| {
            if self.share == Share::Spellings {
                waiting.split_terminator('\n').for_each(|term| give(term, 0));
                return waiting.clear();
            }
            analyse_indexed(self.text, |term| {
                if self.share == Share::Words && is_spelling(term.text) {
                    waiting.push_str(term.text);
                    waiting.push('\n');
                } else {
                    give(term.text, term.position);
                }
            });
        });
    }

    fn advance(&mut self) -> bool {
        if self.collected.is_none() {
            let mut tokens = Vec::new();
            self.process(&mut |token| tokens.push(token.clone()));
            self.collected = Some(tokens.into_iter());
        }
        self.collected.as_mut().and_then(Iterator::next).map(|next| *self.token = next).is_some()
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
