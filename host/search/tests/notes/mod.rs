//! Two instances of notes whose stores are filled directly, with no connector. The server's tests use them too.

use autorag_model::{
    builtins::{Builtin, Builtins},
    config::{Config, Paths},
    document::{Description, Document, Placement},
    manifest::ContentTraits,
    scope::Hierarchy,
    time::Timestamp,
};
use autorag_store::{Incoming, SyncTerms};
use autorag_workspace::Workspace;
use serde_json::{Value, json};

const MANIFEST: &str = r#"{"name": "notes", "version": "1.0.0", "description": "Notes.", "tags": ["notes"]}"#;
static CONNECTORS: [Builtin; 1] = [Builtin::new("notes", MANIFEST, &[])];
pub static BUILTINS: Builtins = Builtins { connectors: &CONNECTORS, extractors: &[], interpreter: &[] };

/// Instance, folder, title and text.
const NOTES: [[&str; 4]; 6] = [
    ["home", "house", "Inspection", "The roof inspection is on Monday. The roof leaks."],
    ["home", "house", "Garden", "Cut the hedge, water the beans, rake the leaves, and look up at the roof on the way."],
    ["home", "house", "Minutes", "We agreed to paint the fence."],
    ["home", "private", "Diary", "The roof worries me, and so does the mortgage."],
    ["work", "office", "Minutes", "We agreed to paint the fence."],
    ["work", "office", "Budget", "The budget has no money for a roof this year."],
];

/// The operator sees everything. The profile `guest` sees `home` without its folder `private`.
pub fn config() -> Value {
    json!({
        "semantic": false,
        "server": {"maxTopK": 5},
        "datasources": {"notes": {"pollingIntervalMs": 0, "instances": {"home": {}, "work": {}}}},
        "datasourceAccess": {"allowedTags": ["notes"], "allowedScopes": ["/**"]},
        "profiles": {"guest": {
            "allowedTags": ["notes"], "allowedScopes": ["/notes/home"], "deniedScopes": ["/notes/home/private"],
        }},
    })
}

/// Writes the stores of [`config`] below a folder.
pub fn fill(folder: &std::path::Path) -> Workspace {
    let config = Config::parse(&config().to_string(), Paths::starting_at(folder)).unwrap();
    let workspace = Workspace::new(config, &BUILTINS).unwrap();
    for instance in workspace.supported() {
        let mut writer = instance.store.writer(2000).unwrap();
        writer.set_traits(ContentTraits { stable_scopes: true, ..ContentTraits::default() });
        let now = Timestamp::now();
        let terms =
            SyncTerms { fingerprint: 1, force: false, reconcile_interval_ms: u64::MAX, reads_files: false, now };
        let draft = writer.begin("all", terms);
        for [_, folder, title, text] in NOTES.into_iter().filter(|note| note[0] == instance.key().instance_id) {
            let description = Description { id: title.into(), title: title.into(), ..Description::default() };
            let placement = Placement::new(vec![Hierarchy::new([folder])], vec![], vec![]);
            let document = Document { description, placement, text: text.into() };
            writer.put(&draft, Incoming::new(document, "1".into())).unwrap();
        }
        writer.close().unwrap();
    }
    workspace
}
