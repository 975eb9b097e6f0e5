//! What a manifest asks for, in plain words. `connector update` compares these lines, so each holds all of its need.

use autorag_engine::model::{
    manifest::{HttpNeed, Manifest, When},
    text::one_line,
};
use serde_json::Value;

/// One line for each thing that the connector may do, to follow "It may".
pub fn describe(manifest: &Manifest) -> Vec<String> {
    let needs = &manifest.needs;
    let mut lines = Vec::new();
    for need in &needs.files {
        lines.push(format!("read the files or folders that you name in `{}`{}", need.config.as_str(), condition(&need.when)));
    }
    lines.extend(needs.http.iter().map(requests));
    for (name, credential) in &needs.credentials {
        let default = credential.env.as_ref().map(|variable| format!(", or else the one in ${variable}")).unwrap_or_default();
        lines.push(format!("have the host use, without showing it, the secret `{name}` that `{name}Env` or `{name}File` names{default}"));
    }
    let reaches_its_own_choice = needs.http.iter().any(|need| need.public || need.url.is_some());
    if reaches_its_own_choice && (!needs.files.is_empty() || needs.http.len() > 1) {
        lines.push("pass on what it reads from one of these, inside its requests to another".to_owned());
    }
    lines.iter().map(|line| one_line(line)).collect()
}

fn requests(need: &HttpNeed) -> String {
    let named = need.config.as_ref().map(|key| format!("the address that you name in `{}`", key.as_str()));
    let place = match (named, &need.url) {
        (Some(named), Some(url)) => format!("{}, or {named}", address(url)),
        (Some(named), None) => named,
        (None, Some(url)) => address(url),
        (None, None) => return format!("send GET requests to any public address, without credentials{}", condition(&need.when)),
    };
    let routes: Vec<String> = need.allow.iter().cloned().map(String::from).collect();
    let extent = if need.whole_origin { "anywhere at the host of" } else { "below" };
    let secret = need.credential.as_ref().map(|name| format!(", with the secret `{name}`")).unwrap_or_default();
    let writes = need.allow.iter().any(|route| !matches!(route.method.as_str(), "GET" | "HEAD"));
    let effect = match (writes, need.read_only_post && need.allow.iter().all(|route| matches!(route.method.as_str(), "GET" | "HEAD" | "POST"))) {
        (false, _) => "",
        (true, true) => " (its author says that those POSTs only read)",
        (true, false) => " (THESE CAN CHANGE DATA THERE)",
    };
    format!("send {} {extent} {place}{secret}{}{effect}", routes.join(", "), condition(&need.when))
}

/// The address as it would be dialled, so that `https://bank.example@other.example` and look-alike letters show.
fn address(written: &str) -> String {
    let dialled = |url: url::Url| format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    url::Url::parse(written).map_or_else(|_| written.to_owned(), dialled)
}

pub(crate) fn condition(when: &Option<When>) -> String {
    let Some(when) = when else { return String::new() };
    let list = |values: &[Value]| {
        let words: Vec<String> = values.iter().map(|value| if value.is_null() { "unset".to_owned() } else { value.to_string() }).collect();
        words.join(" or ")
    };
    let tests = [when.one_of.as_deref().map(list), (!when.not_in.is_empty()).then(|| format!("not {}", list(&when.not_in)))];
    format!(", when `{}` is {}", when.config.as_str(), tests.into_iter().flatten().collect::<Vec<_>>().join(" and "))
}
