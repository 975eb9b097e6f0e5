//! The questions about a source, from its connector's schema and manifest. The terminal and the page ask the same ones.

use autorag_model::{
    config::secret_variable,
    manifest::{Manifest, Scheme, SetupMethod, When},
};
use autorag_sandbox::Connector;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The settings of one source, with those first that a person is asked for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Form {
    /// The ways to connect, as lines of a menu. Most connectors have one or none.
    pub methods: Vec<String>,
    /// The one that was chosen, or that the settings imply.
    pub method: Option<usize>,
    /// What to prepare for it.
    pub help: String,
    /// The settings.
    pub fields: Vec<Field>,
}

/// One setting.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Field {
    /// Its key in the `connector` object. `oauth.clientId` is a key of `oauth`.
    pub key: String,
    /// What it takes.
    pub kind: FieldKind,
    /// What it means.
    pub help: String,
    /// The values to choose from, if it takes only some.
    pub options: Vec<String>,
    /// Whether a person is asked for it. The others have defaults.
    pub is_asked: bool,
    /// Whether the source cannot do without it.
    pub is_required: bool,
    /// Whether it has a value, which for a secret may lie in a file or a variable.
    pub is_set: bool,
}

/// What a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    /// A string.
    Text,
    /// A string that is stored in a private file, and never shown.
    Secret,
    /// A number.
    Number,
    /// True or false.
    Switch,
    /// Several strings.
    List,
}

impl Form {
    /// The form for a source that has these settings so far.
    pub(super) fn new(connector: &Connector, settings: &Map<String, Value>, chosen: Option<usize>) -> Self {
        let (manifest, schema) = (connector.manifest(), connector.config_schema());
        let method = chosen.filter(|index| *index < manifest.setup.len()).or_else(|| implied(manifest, settings));
        let setup = method.map(|index| &manifest.setup[index]);
        let mut given = Value::Object(settings.clone());

        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut asked: Vec<(&str, bool)> = required.map(|key| (key, true)).collect();
        if let Some(SetupMethod { set, ask, .. }) = setup {
            asked.extend(ask.iter().map(|key| (key.as_str(), true)));
            set.iter().for_each(|(key, value)| given[key] = value.clone());
        }
        // Which secrets are needed depends on answers that are still to come, such as the path of an export.
        let mut expected = given.clone();
        asked.iter().filter(|(key, _)| given[key].is_null()).for_each(|(key, _)| expected[key] = "".into());
        let (accounts, secrets) = credentials(manifest, &mut expected);
        asked.extend(accounts.into_iter().map(|key| (key, true)));
        let first_optional = asked.len();
        asked.extend(setup.iter().flat_map(|setup| &setup.optional).map(|key| (key.as_str(), false)));

        let mut fields: Vec<Field> = Vec::new();
        let properties = schema["properties"].as_object().into_iter().flatten();
        for (key, property) in properties.filter(|(key, _)| !setup.is_some_and(|it| it.set.contains_key(*key))) {
            let Some((kind, options)) = kind_of(schema, property) else { continue };
            let is_required = asked.iter().find(|(asked, _)| asked == key).map(|(_, is_required)| *is_required);
            fields.push(Field {
                key: key.clone(),
                kind,
                help: property["description"].as_str().unwrap_or_default().replace('\n', " "),
                options,
                is_asked: is_required.is_some(),
                is_required: is_required == Some(true),
                is_set: !given[key].is_null(),
            });
        }
        let place = |field: &Field| asked.iter().position(|(key, _)| *key == field.key).unwrap_or(usize::MAX);
        fields.sort_by_key(place);
        let required = fields.iter().take_while(|field| place(field) < first_optional).count();
        fields.splice(required..required, secrets);
        Self {
            methods: manifest.setup.iter().map(|method| method.label.clone()).collect(),
            method,
            help: setup.map(|setup| setup.help.clone()).unwrap_or_default(),
            fields,
        }
    }

    /// The first setting that the source cannot do without, and lacks.
    pub fn missing(&self) -> Option<&Field> {
        self.fields.iter().find(|field| field.is_required && !field.is_set)
    }
}

/// The method that these settings choose.
fn implied(manifest: &Manifest, settings: &Map<String, Value>) -> Option<usize> {
    let is_chosen = |method: &SetupMethod| match method.set.is_empty() {
        true => !method.ask.is_empty() && method.ask.iter().all(|key| settings.contains_key(key)),
        false => method.set.iter().all(|(key, value)| settings.get(key) == Some(value)),
    };
    let is_plain = |method: &SetupMethod| method.set.is_empty() && method.ask.is_empty();
    match manifest.setup.len() {
        1 => Some(0),
        _ if settings.is_empty() => None,
        _ => manifest.setup.iter().rposition(is_chosen).or_else(|| manifest.setup.iter().position(is_plain)),
    }
}

/// The keys that name the account, and the fields of the secrets, for the needs that hold under these settings.
fn credentials<'a>(manifest: &'a Manifest, settings: &mut Value) -> (Vec<&'a str>, Vec<Field>) {
    let needs = &manifest.needs;
    let holds = |when: &Option<When>, settings: &mut Value| when.as_ref().is_none_or(|when| when.holds(settings));
    let (mut accounts, mut fields) = (Vec::new(), Vec::new());
    for (name, credential) in &needs.credentials {
        if !needs.http.iter().any(|need| need.credential.as_ref() == Some(name) && holds(&need.when, settings)) {
            continue;
        }
        // With another scheme, a user is optional.
        let user = credential.user_config.iter().filter(|_| credential.scheme == Scheme::Basic);
        accounts.extend(user.map(|user| user.first_key()));
        let mut field = secret(name, "It is stored in a file that only you can read.", settings);
        field.is_set |= credential.env.as_deref().and_then(secret_variable).is_some();
        field.is_required = !credential.optional;
        match credential.scheme {
            Scheme::OAuth if !field.is_set || !settings["oauth"].is_null() => fields.extend(oauth_client(settings)),
            _ => fields.push(field),
        }
    }
    if let Some(mail) = needs.mail.as_ref().filter(|need| holds(&need.when, settings)) {
        let provider = mail.provider(settings);
        accounts.push("user");
        if provider.is_none() {
            accounts.push("host");
        }
        let password = secret("password", "Most providers take only an app password here.", settings);
        let token = mail.credential.as_ref().map(|name| secret(name, "", settings)).filter(|token| token.is_set);
        let uses_oauth = !settings["oauth"].is_null() || provider.is_some_and(|provider| provider.oauth.is_some());
        match token {
            _ if password.is_set => fields.push(password),
            _ if uses_oauth => fields.extend(oauth_client(settings)),
            token => fields.push(token.unwrap_or(password)),
        }
    }
    (accounts, fields)
}

pub(super) fn has_secret(key: &str, settings: &Value) -> bool {
    ["", "Env", "File"].iter().any(|end| settings.pointer(&pointer(&format!("{key}{end}"))).is_some())
}

fn secret(key: &str, help: &str, settings: &Value) -> Field {
    let is_set = has_secret(key, settings);
    let (key, help) = (key.to_owned(), help.to_owned());
    Field { key, kind: FieldKind::Secret, help, options: Vec::new(), is_asked: true, is_required: true, is_set }
}

fn oauth_client(settings: &Value) -> Vec<Field> {
    if !settings["oauth"]["keyFile"].is_null() {
        return Vec::new();
    }
    let id = secret("oauth.clientId", "The id of your own OAuth client.", settings);
    let secret = secret("oauth.clientSecret", "That client's secret, if it has one.", settings);
    vec![Field { kind: FieldKind::Text, ..id }, Field { is_required: false, ..secret }]
}

/// The JSON pointer of a [`Field::key`].
pub(super) fn pointer(key: &str) -> String {
    format!("/{}", key.replace('.', "/"))
}

/// What a setting takes, unless that is an object, which no form asks for.
fn kind_of(root: &Value, property: &Value) -> Option<(FieldKind, Vec<String>)> {
    // A stranger's schema may refer to itself.
    const MAX_ALTERNATIVES: usize = 256;
    let (mut pending, mut types, mut options) = (vec![property], Vec::new(), Vec::new());
    for _ in 0..MAX_ALTERNATIVES {
        let Some(schema) = pending.pop() else { break };
        pending.extend(schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)));
        pending.extend(["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten().rev());
        let strings = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        types.extend(strings(&schema["type"]));
        let values = [strings(&schema["enum"]), strings(&schema["const"])].concat();
        options.extend(values.iter().filter_map(Value::as_str).map(str::to_owned));
    }
    let kinds = [
        ("array", FieldKind::List),
        ("string", FieldKind::Text),
        ("boolean", FieldKind::Switch),
        ("integer", FieldKind::Number),
        ("number", FieldKind::Number),
    ];
    let kind = kinds.into_iter().find(|(name, _)| types.contains(&json!(name))).map(|(_, kind)| kind);
    Some((kind.or((!options.is_empty()).then_some(FieldKind::Text))?, options))
}

/// The value of a setting as a person types it. So an id of digits stays a string, and `a, b` is a list.
pub(super) fn typed_value(connector: &Connector, key: &str, text: &str) -> Value {
    let (manifest, schema) = (connector.manifest(), connector.config_schema());
    let as_json = serde_json::from_str::<Value>(text).ok();
    let is_name = key.contains('.') && !key.ends_with("scopes") || autorag_model::manifest::is_secret_name(key);
    let kind = kind_of(schema, &schema["properties"][key]).map(|(kind, _)| kind);
    match (kind.or(is_name.then_some(FieldKind::Text)), as_json) {
        (Some(FieldKind::List), Some(list @ Value::Array(_))) => list,
        // A path or an address may hold a comma.
        (Some(FieldKind::List), _) if manifest.is_source_key(key) => json!([text]),
        (Some(FieldKind::List), _) => text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
        (Some(FieldKind::Text), Some(quoted @ Value::String(_))) => quoted,
        (Some(FieldKind::Switch), _) if ["y", "yes", "n", "no"].contains(&text) => text.starts_with('y').into(),
        (Some(FieldKind::Text), _) | (_, None) => text.into(),
        (_, Some(value)) => value,
    }
}
