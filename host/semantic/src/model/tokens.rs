//! `tokenizer.json`.

use std::{fs, path::Path};

use tokenizers::{
    Encoding, Model, Normalizer, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer, Tokenizer,
};

use super::{InferenceError, Result, TOKENIZER, unigram::Unigram};
use crate::model::unigram::Members;

pub(super) struct Token {
    pub id: u32,
    /// Which text of a pair it belongs to.
    pub segment: u32,
}

pub(super) struct Tokens {
    pipeline: Tokenizer,
    /// Stands in for the pipeline's model.
    unigram: Option<Unigram>,
}

impl Tokens {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let json = fs::read_to_string(folder.join(TOKENIZER));
        Self::parse(&json.map_err(|error| InferenceError::unreadable(TOKENIZER, &error))?)
            .map_err(|error| InferenceError::of(TOKENIZER, format_args!("is not understood: {error}")))
    }

    fn parse(json: &str) -> tokenizers::Result<Self> {
        let mut members: Members<'_> = serde_json::from_str(json)?;
        // Without the added tokens, `[SEP]` in a document is text like any other.
        members.retain(|name, _| !matches!(*name, "added_tokens" | "padding" | "truncation"));
        let unigram = members.get("model").and_then(|model| Unigram::parse(model.get()));
        if unigram.is_some() {
            members.insert("model", serde_json::from_str(r#"{"type": "Unigram", "unk_id": 0, "vocab": [["?", 0]]}"#)?);
        }
        Ok(Self { pipeline: serde_json::to_string(&members)?.parse()?, unigram })
    }

    /// The ids of a text's tokens, however many.
    pub(super) fn split(&self, text: &str) -> Result<Vec<u32>> {
        let mut words = PreTokenizedString::from(text);
        if let Some(normalizer) = self.pipeline.get_normalizer() {
            words.normalize(|text| normalizer.normalize(text)).map_err(InferenceError::failed)?;
        }
        if let Some(splitter) = self.pipeline.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut words).map_err(InferenceError::failed)?;
        }
        let mut ids = Vec::new();
        for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match &self.unigram {
                Some(unigram) => unigram.split(word, &mut ids),
                None => {
                    let tokens = self.pipeline.get_model().tokenize(word).map_err(InferenceError::failed)?;
                    ids.extend(tokens.iter().map(|token| token.id));
                }
            }
        }
        Ok(ids)
    }

    /// One text or a pair, between the model's special tokens.
    pub(super) fn frame(&self, first: &[u32], second: Option<&[u32]>) -> Result<Vec<Token>> {
        let encoding = |ids: &[u32], segment| {
            let tokens = ids.iter().map(|id| tokenizers::Token::new(*id, String::new(), (0, 0)));
            Encoding::from_tokens(tokens.collect(), segment)
        };
        let framed = self.pipeline.post_process(encoding(first, 0), second.map(|ids| encoding(ids, 1)), true);
        let framed = framed.map_err(InferenceError::failed)?;
        Ok(framed.get_ids().iter().zip(framed.get_type_ids()).map(|(&id, &segment)| Token { id, segment }).collect())
    }
}

#[test]
fn unigram_splits_as_the_library_does() {
    let json = r#"{"pre_tokenizer": {"type": "Metaspace", "replacement": "▁"}, "model": {"type": "Unigram", "unk_id": 0,
        "vocab": [["<unk>", 0], ["▁", -2.1], ["a", -3.2], ["ab", -3.9], ["▁a", -4.4], ["b회", -1.3], ["회", -5.7],
                  ["\"", -6.1], ["▁ab회", -7.3], ["aa", -6.4]]}}"#;
    let (ours, library) = (Tokens::parse(json).unwrap(), json.parse::<Tokenizer>().unwrap());
    assert!(ours.unigram.is_some());
    let alphabet = ['a', 'b', '회', ' ', '"', '🦉'];
    for number in 0..6_usize.pow(5) {
        let text: String = (0..5).map(|place| alphabet[number / 6_usize.pow(place) % 6]).collect();
        assert_eq!(ours.split(&text).unwrap(), library.encode(text.as_str(), false).unwrap().get_ids(), "{text}");
    }
}
