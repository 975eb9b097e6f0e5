//! The state of the feed connector, and the links into which format 1 let the secret of a feed's address.

use serde_json::{Value, json};

use super::conversion::{Conversion, OldState};
use crate::{ledger::Position, writer::upgrade::links::content_id};

pub(super) fn convert(states: &[OldState<'_>]) -> Conversion {
    let mut conversion = Conversion::default();
    for state in states {
        let Some(position) = state.position else { continue };
        conversion.feed_addresses.insert(state.get("configured").unwrap_or_else(|| position.id.clone()));
        let last_poll = state.get::<Value>("polls").unwrap_or_default()["polls"].clone();
        let mut headlines = Vec::new();
        for key in state.keys("i/") {
            let Some(Value::Object(mut record)) = state.get(key) else { continue };
            // An item's categories are its own words, so they go where a purge reaches them.
            if let Some(labels) = record.remove("labels").filter(|labels| *labels != json!([])) {
                conversion.set_content(state.number, &key["i/".len()..], &labels);
            }
            let record = Value::from(record);
            if record["poll"] == last_poll {
                headlines.extend(record["print"]["title"].as_str().map(str::to_owned));
            }
            conversion.set(state.number, key, &record);
        }
        if let Some(title) = state.get::<Value>("place").unwrap_or_default()["pinned_title"].as_str() {
            conversion.set(
                state.number,
                "headlines",
                &json!({"title": content_id(&[title])[..16], "items": headlines}),
            );
        }
        // Without its validators the feed is read again, which mends the items that it still has.
        conversion.set_position(state.number, Position { cursor: None, ..position.clone() });
    }
    conversion
}
