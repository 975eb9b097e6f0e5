//! What a recipe may reach follows from the requests that it spells out.

use std::collections::{BTreeMap, BTreeSet};

use autorag_recipe_format::{Files, Recipe};
use serde_json::{Map, Value, json};

/// The interpreter's own reasons. A recipe may give them better hints.
const REASONS: [(&str, &str); 7] = [
    ("anonymous", "the service did not accept the token; check tokenEnv or tokenFile, and baseUrl"),
    ("misfit", "an answer does not fit the recipe; check baseUrl, and run with --verbose to see the recipe's line"),
    ("service-error", "the service answered with an error; run with --verbose to see it"),
    ("rate-limit", "the service's rate limit is used up, and the next refresh goes on from here"),
    ("left-out", "the settings or the recipe leave these items out"),
    ("attachment", "an attachment could not be downloaded, and is tried again; run with --verbose to see why"),
    ("members", "the members of these audiences could not be listed, so nobody reads by them; --verbose says why"),
];

pub(crate) fn of(recipe: &Recipe) -> Value {
    let files: Vec<&Files> =
        recipe.documents.iter().flat_map(|block| block.attachments.iter().chain(&block.file)).collect();
    let requests = recipe.requests.values().flat_map(|request| [("GET", &request.get), ("POST", &request.post)]);
    let paths = requests.filter_map(|(method, path)| Some((method, path.as_ref()?)));
    let paths = paths.chain(files.iter().map(|files| ("GET", &files.get)));
    let routes: BTreeSet<String> =
        paths.filter_map(|(method, path)| route(method, path)).chain(recipe.http.allow.iter().cloned()).collect();
    let service = json!({
        "config": "baseUrl",
        "url": recipe.http.base,
        "allow": routes,
        "readOnlyPost": routes.iter().any(|route| route.starts_with("POST")),
        "credential": recipe.auth.as_ref().map(|_| "token"),
        "requestsPerSecond": recipe.http.requests_per_second,
    });
    let mut reasons = BTreeMap::from(REASONS);
    reasons.extend(recipe.reasons.iter().map(|(key, hint)| (key.as_str(), hint.as_str())));
    let mut manifest = json!({
        "name": recipe.name,
        "version": recipe.version.as_deref().unwrap_or("0.1.0"),
        "description": recipe.description.trim(),
        "dataVersion": recipe.data_version,
        "tags": recipe.tags.as_deref().unwrap_or(std::slice::from_ref(&recipe.name)),
        "schedule": recipe.schedule,
        "reconcileHours": recipe.reconcile_hours,
        "parallelism": recipe.parallelism,
        "configSchema": config_schema(recipe),
        "content": {"cleanState": true},
        "reasons": reasons,
        "setup": recipe.setup,
        "permissions": (!recipe.audiences.is_empty()).then(|| json!({"concealedScopes": recipe.concealed_scopes})),
        "needs": {
            "http": Vec::from_iter([&service].into_iter().chain(&recipe.http.others)),
            "credentials": BTreeMap::from_iter(recipe.auth.iter().map(|auth| ("token", auth))),
            "extraction": (!files.is_empty()).then(Map::new),
        },
    });
    if let Some(manifest) = manifest.as_object_mut() {
        manifest.retain(|_, value| !value.is_null());
    }
    manifest
}

/// The place in a recipe from which a key of its manifest comes.
pub(crate) fn source_of(key: &str) -> String {
    let other = || key.strip_prefix("needs.http[")?.split(']').next()?.parse::<usize>().ok()?.checked_sub(1);
    match key {
        _ if let Some(index) = other() => format!("http.others[{index}]"),
        _ if key.starts_with("needs.http") => "http".to_owned(),
        _ if key.starts_with("configSchema") => "settings".to_owned(),
        _ => key.replace("needs.credentials.token", "auth"),
    }
}

/// A whole address, which comes from an answer, earns no route.
fn route(method: &str, path: &str) -> Option<String> {
    let mut parts = path.starts_with('/').then(|| path.split("{{"))?;
    let mut glob = literal(parts.next()?);
    for part in parts {
        let (expression, rest) = part.split_once("}}")?;
        let is_unencoded = expression.rsplit_once('|').is_some_and(|(_, filter)| filter.trim() == "safe");
        glob += if is_unencoded { "**" } else { "*" };
        glob += &literal(rest);
    }
    Some(format!("{method} {}", glob.split('?').next()?))
}

fn literal(text: &str) -> String {
    text.chars()
        .map(|character| if "*[]{}".contains(character) { format!("[{character}]") } else { character.into() })
        .collect()
}

fn config_schema(recipe: &Recipe) -> Value {
    let mut base = Map::new();
    base.insert("type".to_owned(), "string".into());
    base.insert("description".to_owned(), "The address of the service's API.".into());
    match &recipe.http.base {
        Some(address) => base.insert("default".to_owned(), address.as_str().into()),
        None => base.insert("required".to_owned(), true.into()),
    };
    base.extend(recipe.settings.get("baseUrl").cloned().unwrap_or_default());
    let others = recipe.settings.iter().filter(|(name, _)| *name != "baseUrl");
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, mut schema) in [("baseUrl", base)].into_iter().chain(others.map(|(name, it)| (&**name, it.clone()))) {
        if schema.get("required").is_some_and(Value::is_boolean) && schema.remove("required") == Some(true.into()) {
            required.push(name);
        }
        properties.insert(name.to_owned(), schema.into());
    }
    json!({"type": "object", "properties": properties, "required": required})
}
