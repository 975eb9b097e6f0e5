//! All that a program can rely on, as lines that a later release may add to and not take from.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    librarian::scripted::{self, APIS},
    support::{Serving, Workspace},
};

/// In an order in which each can work. `$SOURCE` and `$SESSION` are those of a search.
const COMMANDS: &str = "refresh; health; status --scopes; search tyres line --explain; get $SOURCE; context --force tyres line; \
    ask tyres; feedback $SESSION --useful=1; memory inspect; memory reset --yes; eval --queries=queries --qrels=qrels; \
    watch --once; access show; access explain $SOURCE; config check; auth status; token create guest --operator; \
    token list; token revoke guest; connector list; connector inspect notes; connector run plain.wasm; \
    connector add plain.wasm --name=added --yes; connector update added --yes; connector remove added --yes; \
    store verify; export backup.jsonl; index rebuild; purge plain --yes; index reset --yes; import backup.jsonl; \
    init --force vault";

pub fn list(workspace: &Workspace) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    flags(workspace, &[], &mut lines);
    let config = workspace.json(&["config", "schema"]);
    keys("config", &config, &config, 0, &mut lines);

    workspace.json(&["refresh"]);
    let search = workspace.json(&["search", "tyres"]);
    let (source, session) =
        (search["results"][0]["source"].as_str().unwrap().to_owned(), search["sessionId"].as_str().unwrap());
    let quoted = source.clone();
    let _model = scripted::serve(workspace, APIS[0], move |prompt| match (prompt.is_explorer, prompt.results) {
        (true, _) => scripted::report(&quoted, "needs tyres"),
        (_, 0) => scripted::assign(&["tyres"]),
        _ => scripted::emit("Tyres [1].", &[(&quoted, "needs tyres")]),
    });
    served(workspace, &mut lines);

    [("queries", "1\ttyres"), ("qrels", "1 0 Garage 1"), ("vault/Note.md", "note")]
        .into_iter()
        .for_each(|(file, text)| workspace.write(file, text));
    for command in COMMANDS.split("; ") {
        let filled = command.replace("$SOURCE", &source).replace("$SESSION", session);
        let output = workspace.run(&[vec!["--json"], filled.split(' ').collect()].concat());
        // The scripted model fails the probe, which shows that answer's fields all the same.
        let output = output.expect_code(i32::from(command == "health"));
        for line in serde_json::Deserializer::from_str(&output.stdout).into_iter() {
            shape(&format!("json `{command}` "), &line.unwrap(), &mut lines);
        }
    }
    lines
}

fn flags(workspace: &Workspace, command: &[&str], lines: &mut BTreeSet<String>) {
    let help = workspace.run(&[command, &["-h"]].concat()).expect_code(0).stdout;
    let section = |title: &str| {
        help.lines().skip_while(|line| *line != title).skip(1).take_while(|line| !line.is_empty()).collect::<Vec<_>>()
    };
    let options = if command.is_empty() { section("Global options:") } else { section("Options:") };
    let names =
        options.iter().filter_map(|line| line.trim_start().split(' ').next().filter(|word| word.starts_with("--")));
    lines.extend(names.chain([""]).map(|flag| format!("flag {} {flag}", command.join(" ")).trim_end().to_owned()));
    for name in
        section("Commands:").iter().filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help")
    {
        flags(workspace, &[command, &[name]].concat(), lines);
    }
}

fn served(workspace: &Workspace, lines: &mut BTreeSet<String>) {
    let (token, serving) = (workspace.token("lister", None), Serving::start(workspace));
    let api = serving.get("/openapi.json", &token).expect(200);
    for (path, methods) in members(&api["paths"]) {
        for (method, operation) in members(methods) {
            let route = format!("route {method} {path}");
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            lines.extend(parameters.map(|parameter| format!("{route} ?{}", parameter["name"].as_str().unwrap())));
            keys(
                &format!("{route} in"),
                &operation["requestBody"]["content"]["application/json"]["schema"],
                &api,
                0,
                lines,
            );
            for (status, answer) in members(&operation["responses"]).filter(|(status, _)| status.starts_with('2')) {
                keys(&format!("{route} {status}"), &answer["content"]["application/json"]["schema"], &api, 0, lines);
            }
            lines.insert(route);
        }
    }
    let tools =
        serving.call("POST", "/mcp", &token, json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).expect(200);
    for tool in tools["result"]["tools"].as_array().unwrap() {
        let name = format!("tool {}", tool["name"].as_str().unwrap());
        for (side, schema) in [("in", &tool["inputSchema"]), ("out", &tool["outputSchema"])] {
            keys(&format!("{name} {side}"), schema, schema, 0, lines);
        }
        lines.insert(name);
    }
    serving.settle(&token);
}

/// The path of each property that a JSON Schema has.
fn keys(path: &str, schema: &Value, root: &Value, depth: usize, lines: &mut BTreeSet<String>) {
    if depth > 16 || !schema.is_object() {
        return;
    }
    for (name, property) in members(&schema["properties"]) {
        lines.insert(format!("{path}.{name}"));
        // Diagnostics have one shape everywhere, and an instance has the keys of its skill.
        if !["diagnostics", "instances"].contains(&name.as_str()) {
            keys(&format!("{path}.{name}"), property, root, depth + 1, lines);
        }
    }
    let referred = schema["$ref"].as_str().and_then(|pointer| root.pointer(pointer.trim_start_matches('#')));
    let alternatives = ["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    for inner in alternatives.chain(referred).chain([&schema["items"]]) {
        keys(path, inner, root, depth + 1, lines);
    }
    keys(&format!("{path}.*"), &schema["additionalProperties"], root, depth + 1, lines);
}

/// The path and the type of each field that an answer has.
fn shape(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(fields) if !path.ends_with("Schema") => {
            return fields.iter().for_each(|(name, field)| shape(&format!("{path}.{name}"), field, lines));
        }
        Value::Array(items) => {
            items.iter().for_each(|item| shape(&format!("{path}[]"), item, lines));
            " list"
        }
        Value::Bool(_) => " boolean",
        Value::Number(_) => " number",
        Value::String(_) => " string",
        Value::Null | Value::Object(_) => "",
    };
    lines.insert(format!("{path}{kind}"));
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
