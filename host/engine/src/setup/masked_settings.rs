//! Settings as they may be printed.

use serde_json::{Map, Value};
use url::Url;

const MASK: &str = "***";

/// The settings without the logins in their addresses, and without the values of a program's variables.
pub fn shown_settings(settings: &Map<String, Value>) -> Map<String, Value> {
    let mut shown = settings.clone();
    shown.values_mut().for_each(mask_logins);
    let variables = shown.get_mut("env").and_then(Value::as_object_mut);
    variables.into_iter().flatten().for_each(|(_, value)| *value = MASK.into());
    shown
}

fn mask_logins(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask_logins),
        Value::Object(entries) => entries.values_mut().for_each(mask_logins),
        Value::String(text) => {
            if let Some(mut url) = Url::parse(text).ok().filter(|url| url.authority().contains('@')) {
                let _ = (url.set_username(MASK), url.set_password(None));
                *text = url.into();
            }
        }
        _ => {}
    }
}

#[test]
fn only_logins_and_variables_are_masked() {
    let settings = |feed: &str, variable: &str| serde_json::json!({"feeds": [{"url": feed}, "https://b.test/@me"], "env": {"KEY": variable}, "user": "a@b.test"});
    let shown = shown_settings(settings("https://me:pass@a.test/feed", "secret").as_object().unwrap());
    assert_eq!(Value::Object(shown), settings("https://***@a.test/feed", "***"));
}
