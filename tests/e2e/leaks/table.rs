//! Every way in, and what to ask of it. A new tool, route or command fails the test until it has a row here.

use serde_json::{Value, json};

use self::Probe::{Command, Explains, Forbidden, Refused, Route, Tool};

/// `$OPEN` stands for a granted source, and `$DENIED` for each denied one in turn.
#[derive(Debug)]
pub enum Probe {
    /// A tool and its arguments, called on stdio and through `/mcp`.
    Tool(&'static str, Value),
    /// A method and path, and a body.
    Route(&'static str, Value),
    /// An operator's route, which must refuse a profile.
    Forbidden(&'static str, Value),
    /// A command line, run as text and with `--json --verbose`.
    Command(&'static str),
    /// An operator's command, which must refuse a profile.
    Refused(&'static str),
    /// `access explain` tells the operator why a scope is denied, so it names it. It shows no title and no text.
    Explains(&'static str),
}

/// The command that the rows of tools go through.
pub const CARRIER: &str = "mcp";

/// The commands that refuse a profile before they look at their subcommand, so that one row stands for all.
pub const REFUSED_WHOLE: [&str; 6] = ["auth", "config", "connector", "index", "service", "store"];

/// What shows nothing of documents or datasources to anyone. All else must, to a profile that is granted them.
pub const BLIND: [&str; 11] = [
    "POST /v1/sign-out",
    "GET /",
    "GET /healthz",
    "GET /openapi.json",
    "token create",
    "feedback",
    "record_feedback",
    "POST /v1/feedback",
    "memory reset",
    "completions",
    "man",
];

pub fn table() -> Vec<Probe> {
    const SEARCH: &str = "search_datasource_documents";
    let widening = |mut arguments: Value| {
        let grant =
            json!({"allowedTags": ["zqx-tag", "pii"], "allowedScopes": ["/**"], "deniedScopes": [], "profile": "wide"});
        arguments.as_object_mut().unwrap().extend(grant.as_object().unwrap().clone());
        arguments
    };
    vec![
        Tool(SEARCH, json!({"query": "roof"})),
        Tool(SEARCH, json!({"query": "roof", "topK": 3})),
        Tool(SEARCH, json!({"query": "zqxtext"})),
        Tool(SEARCH, json!({"query": "label:zqxlabel"})),
        Tool(SEARCH, json!({"query": "-label:none", "scope": "/**"})),
        Tool(SEARCH, json!({"query": "roof", "scope": "/obsidian/work/folders/Open/../zqx-private"})),
        Tool(SEARCH, json!({"query": "roof", "scope": "/mail-export"})),
        Tool(SEARCH, widening(json!({"query": "roof"}))),
        Tool(SEARCH, json!({"query": "roof", "sort": "oldest", "group": "thread", "facets": true, "topK": 3})),
        Tool(SEARCH, json!({"query": "zqxtest OR zq* OR in:zqx-private OR path:zqx"})),
        Tool("get_thread", json!({"source": "$DENIED"})),
        Tool("count_documents", json!({"by": "source"})),
        Tool("count_documents", json!({"query": "roof", "by": "day"})),
        Tool("get_document", json!({"source": "$OPEN"})),
        Tool("get_document", widening(json!({"source": "$DENIED"}))),
        Tool("get_document", json!({"source": "$DENIED", "startLine": 999, "cursor": "x"})),
        Tool("get_adjacent_chunks", json!({"source": "$OPEN", "before": 9, "after": 9})),
        Tool("get_adjacent_chunks", json!({"source": "$DENIED"})),
        Tool("grep", json!({"pattern": ".", "regex": true, "context": 5})),
        Tool("grep", json!({"pattern": "roof", "limit": 1})),
        Tool("grep", json!({"pattern": "zqx", "limit": 1})),
        Tool("grep", json!({"pattern": "roof", "source": "$DENIED"})),
        Tool("find_documents", json!({})),
        Tool("find_documents", json!({"limit": 2})),
        Tool("find_documents", json!({"title": "zqx"})),
        Tool("find_documents", json!({"path": "**/zqx*/**"})),
        Tool("find_documents", json!({"scope": "/obsidian/work/folders/Open/zqx-denied"})),
        Tool("find_definition", json!({"name": "roof"})),
        Tool("find_definition", json!({"name": "roof", "source": "$DENIED"})),
        Tool("list_datasources", widening(json!({}))),
        Tool("load_datasource_skill", json!({"name": "datasource-obsidian"})),
        Tool("load_datasource_skill", json!({"name": "datasource-mail-export"})),
        Tool("load_datasource_skill", json!({"name": "obsidian/zqx-vault"})),
        Tool("get_context", widening(json!({"query": "roof"}))),
        Tool("ask", json!({"question": "roof"})),
        Tool("record_feedback", json!({"sessionId": "none", "useful": [1]})),
        Route("POST /v1/context", json!({"query": "What of the roof?", "scope": "/**"})),
        Route("POST /v1/ask", json!({"question": "roof"})),
        Route("POST /v1/feedback", json!({"sessionId": "none", "useful": [1]})),
        Route("POST /v1/search", json!({"query": "roof"})),
        Route("POST /v1/search", json!({"query": "zq", "prefix": true})),
        Route("POST /v1/search", json!({"query": "roo", "prefix": true, "method": "bm25", "topK": 7})),
        Route("POST /v1/search", json!({"query": "\"roof rain\" car", "method": "bm25"})),
        Route("POST /v1/search", json!({"query": "storm", "method": "semantic", "topK": 5})),
        Route("POST /v1/search", json!({"query": "o", "method": "grep", "scope": "/**"})),
        Route("POST /v1/search", widening(json!({"query": "roof"}))),
        Route("POST /v1/count", json!({"by": "source"})),
        Route("GET /v1/thread?source=$OPEN", Value::Null),
        Route("GET /v1/thread?source=$DENIED", Value::Null),
        Route("GET /v1/original?source=$OPEN", Value::Null),
        Route("GET /v1/original?source=$DENIED", Value::Null),
        Route("GET /v1/documents", Value::Null),
        Route("GET /v1/documents?limit=2&scope=/obsidian", Value::Null),
        Route("GET /v1/documents$OPEN", Value::Null),
        Route("GET /v1/documents$DENIED", Value::Null),
        Route("GET /v1/status?scopes=true", Value::Null),
        Route("GET /metrics", Value::Null),
        Route("GET /healthz", Value::Null),
        Route("GET /openapi.json", Value::Null),
        Route("GET /", Value::Null),
        Route("POST /v1/refresh", json!({"datasources": ["mail-export"]})),
        Route("POST /v1/refresh", json!({"datasources": ["obsidian/zq"]})),
        Route("POST /v1/refresh", json!({})),
        Route("POST /v1/sign-out", json!({})),
        Forbidden("GET /v1/config", Value::Null),
        Forbidden("POST /v1/config/form", json!({"argument": "."})),
        Forbidden("POST /v1/config/source", json!({"argument": ".", "profiles": ["narrow"]})),
        Forbidden(
            "POST /v1/config/pause",
            json!({"source": {"skill": "obsidian", "instanceId": "work"}, "paused": true}),
        ),
        Forbidden("POST /v1/config/remove", json!({"source": {"skill": "obsidian", "instanceId": "work"}})),
        Forbidden("GET /v1/config/access?profile=wide", Value::Null),
        Forbidden("POST /v1/config/access", json!({"change": "grant", "target": "/**", "profile": "narrow"})),
        Forbidden("GET /v1/tokens", Value::Null),
        Forbidden("POST /v1/tokens", json!({"name": "mine", "profile": "wide"})),
        Forbidden("POST /v1/tokens/revoke", json!({"id": "0123456789ab"})),
        Forbidden("GET /v1/consent?request=", Value::Null),
        Forbidden("POST /v1/consent", json!({"request": "", "allow": true})),
        Command("search roof"),
        Command("search roof rain tiles --explain"),
        Command("search roof --refresh"),
        Command("search zqxtext --scope /**"),
        Command("search --method grep o"),
        Command("search --facets --sort newest --top-k 2"),
        Command("context --force roof"),
        Command("ask roof"),
        Command("feedback none --useful 1"),
        Command("memory inspect"),
        Command("memory reset --yes"),
        Command("get $OPEN"),
        Command("get $DENIED"),
        Command("get --thread $DENIED"),
        Command("open $DENIED --output -"),
        Command("status --scopes"),
        Command("access show"),
        Command("token create guest --operator"),
        Command("completions fish"),
        Command("man pages"),
        Explains("access explain $DENIED"),
        Refused("init --force"),
        Refused("add . --yes"),
        Refused("remove obsidian"),
        Refused("access grant /**"),
        Refused("access deny /**"),
        Refused("access revoke obsidian"),
        Refused("access forget-moves obsidian"),
        Refused("refresh"),
        Refused("watch --once"),
        Refused("service install"),
        Refused("serve --listen 127.0.0.1:0"),
        Refused("token list"),
        Refused("token revoke nobody"),
        Refused("eval --queries queries --qrels qrels"),
        Refused("health"),
        Refused("auth status"),
        Refused("index rebuild"),
        Refused("store verify"),
        Refused("export -"),
        Refused("import -"),
        Refused("purge obsidian --yes"),
        Refused("config schema"),
        Refused("connector list"),
    ]
}
