//! Splits a JSON Feed into feeds of one item, with the types that feed-rs insists on.

use std::fmt;

use autorag_sdk::Result;
use serde::{
    Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value, json};
use url::Url;

use super::{Feed, RawItem, not_a_feed, one_line};

const TEXT_KEYS: [&str; 8] =
    ["url", "external_url", "title", "content_html", "content_text", "summary", "date_published", "date_modified"];

pub fn split(text: &str, base: Option<&Url>) -> Result<Feed> {
    let (mut header, mut items) = (Map::new(), None);
    // Raw line breaks in strings are a common fault, and between tokens a space means the same.
    let text = text.replace(|letter: char| letter < ' ', " ");
    let outcome =
        serde_json::Deserializer::from_str(&text).deserialize_map(Top { header: &mut header, items: &mut items });
    let header = Value::Object(header);
    let is_feed = header["version"].is_string();
    match &outcome {
        // Keys come in any order, so a document may break off before its version.
        Err(_) if is_feed || items.as_ref().is_some_and(|items: &Vec<Value>| !items.is_empty()) => {}
        Err(error) => return Err(not_a_feed(format!("it is not valid JSON: {error}"))),
        Ok(()) if is_feed && items.is_some() => {}
        Ok(()) => return Err(not_a_feed("it is JSON without the version and items of a JSON Feed")),
    }
    Ok(Feed {
        title: one_line(header["title"].as_str().unwrap_or_default()),
        items: items.iter().flatten().map(|item| rewrite(item, &header, base)).collect(),
        withdrawn: Vec::new(),
        cut_off: outcome.is_err(),
    })
}

fn rewrite(item: &Value, header: &Value, base: Option<&Url>) -> RawItem {
    let as_text = |value: &Value| match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let mut tidy = item.clone();
    if item.is_object() {
        tidy = ["id"].into_iter().chain(TEXT_KEYS).map(|key| (key, as_text(&item[key]))).collect();
        tidy["tags"] = item["tags"].as_array().into_iter().flatten().filter_map(as_text).collect();
    }
    RawItem {
        document: json!({"version": "https://jsonfeed.org/version/1.1", "title": "", "items": [tidy]}).to_string(),
        base: base.cloned(),
        authors: [item, header].into_iter().map(authors).find(|names| !names.is_empty()).unwrap_or_default(),
        enclosure: item["attachments"][0]["url"].as_str().map(Into::into),
    }
}

fn authors(credited: &Value) -> Vec<String> {
    let authors = credited["authors"].as_array().map_or(std::slice::from_ref(&credited["author"]), Vec::as_slice);
    let names = authors.iter().filter_map(|author| author["name"].as_str().or(author.as_str()));
    names.map(one_line).filter(|name| !name.is_empty()).collect()
}

/// Reads into borrowed places, so that what came before a syntax error survives it.
struct Top<'a> {
    header: &'a mut Map<String, Value>,
    items: &'a mut Option<Vec<Value>>,
}

impl<'de> Visitor<'de> for Top<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON Feed")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                map.next_value_seed(Items(self.items.get_or_insert_default()))?;
            } else {
                self.header.insert(key, map.next_value()?);
            }
        }
        Ok(())
    }
}

struct Items<'a>(&'a mut Vec<Value>);

impl<'de> DeserializeSeed<'de> for Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of items")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        // As raw text first, so that half a surrogate pair in one item does not end the list.
        while let Some(item) = list.next_element::<&serde_json::value::RawValue>()? {
            self.0.push(serde_json::from_str(item.get()).unwrap_or_default());
        }
        Ok(())
    }
}
