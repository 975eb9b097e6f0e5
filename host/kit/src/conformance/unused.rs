//! The check that the connector has asked for what the fixtures hold.

use std::collections::HashSet;

use autorag_engine::model::text::counted;
use serde_json::Value;

use super::{Verdict, compare::some, flaw};
use crate::{State, cassette::Exchange, harness::Library};

pub(super) fn exchanges(library: &Library) -> Verdict {
    let (mut seen, mut unused) = (HashSet::new(), Vec::new());
    for state in [State::Before, State::After] {
        let (asked, unasked) = library.exchanges_by_use(state);
        seen.extend(asked.iter().flat_map(values));
        unused.extend(unasked.into_iter().map(|exchange| (state, exchange)));
    }
    let name = |(state, exchange): &(State, Exchange)| format!("{}: {}", state.name(), exchange.describe());
    let has_news = |(_, exchange): &&(State, Exchange)| values(exchange).iter().any(|value| !seen.contains(value));
    match Vec::from_iter(unused.iter().filter(has_news).map(name)) {
        _ if unused.is_empty() => Ok(Ok("every exchange was asked for".to_owned())),
        missed if missed.is_empty() => Ok(Ok(format!(
            "never asked for, and with nothing new: {} ({})",
            counted(unused.len() as u64, "exchange"),
            some(unused.iter().map(name))
        ))),
        missed => flaw(
            format!("it never asks for {}, whose answer has what no other has", some(missed)),
            "ask for it, as for a further page or an item's details; if the connector has no use for it, delete the exchange",
        ),
    }
}

/// The strings and numbers of a successful answer, or all of one that is not JSON.
fn values(exchange: &Exchange) -> Vec<String> {
    let response = exchange.response();
    if !(200..300).contains(&response.status) {
        return Vec::new();
    }
    let whole =
        serde_json::from_slice(&response.body).unwrap_or_else(|_| String::from_utf8_lossy(&response.body).into());
    let (mut pending, mut found) = (vec![whole], Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.into_values()),
            Value::String(text) if !text.is_empty() => found.push(text),
            Value::Number(number) => found.push(number.to_string()),
            _ => {}
        }
    }
    found
}
