//! Hands our analysis to tantivy.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::analysis::analyse_indexed;

pub(super) const NAME: &str = "autorag";

#[derive(Clone, Default)]
pub(super) struct Analyser {
    token: Token,
}

pub(super) struct Terms<'a> {
    text: &'a str,
    token: &'a mut Token,
    collected: Option<std::vec::IntoIter<Token>>,
}

impl Tokenizer for Analyser {
    type TokenStream<'a> = Terms<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        Terms { text, token: &mut self.token, collected: None }
    }
}

impl TokenStream for Terms<'_> {
    /// Indexing calls only this, which allocates nothing for a term.
    fn process(&mut self, sink: &mut dyn FnMut(&Token)) {
        analyse_indexed(self.text, |term| {
            self.token.text.clear();
            self.token.text.push_str(term.text);
            (self.token.offset_from, self.token.offset_to) = (term.span.start, term.span.end);
            self.token.position = term.position;
            sink(self.token);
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
