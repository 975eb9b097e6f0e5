//! The stores. What both back ends owe is written once, and run on each.

/// Runs each of these functions of a [`Backend`] as two tests.
macro_rules! on_both_back_ends {
    ($($name:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $name() { super::$name(&crate::store::Backend::embedded()) })*
        }
        mod opensearch {
            $(#[test] #[ignore = "needs AUTORAG_TOOLS"] fn $name() { super::$name(&crate::store::Backend::cluster()) })*
        }
    };
}

/// The store's own tests run these on the embedded back end.
macro_rules! contract_tests {
    ($($name:ident),* $(,)?) => {
        mod opensearch {
            $(#[test] #[ignore = "needs AUTORAG_TOOLS"] fn $name() { super::$name(&crate::store::Backend::cluster()) })*
        }
    };
}

mod backup;
mod commands;
mod damage;
mod failing_cluster;
mod fencing;
#[path = "../../../host/store/tests/contract/helpers.rs"]
mod helpers;
#[path = "../../../host/store/tests/contract/history.rs"]
mod history;
mod hosts;
mod purge;
#[path = "../../../host/store/tests/contract/reading.rs"]
mod reading;
mod small_reads;
#[path = "../../../host/store/tests/contract/spellings.rs"]
mod spellings;
#[path = "../../../host/store/tests/contract/twins.rs"]
mod twins;
mod vectors;
#[path = "../../../host/store/tests/contract/writing.rs"]
mod writing;

use serde_json::{Value, json};

use self::helpers::*;
use crate::support::{Cluster, Workspace, repository};

pub struct Backend {
    stores: Stores,
    cluster: Option<Cluster>,
    _folder: Option<tempfile::TempDir>,
}

impl Backend {
    fn embedded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            stores: Stores::embedded(folder.path().to_owned(), &StoreConfig::default()),
            cluster: None,
            _folder: Some(folder),
        }
    }

    fn cluster() -> Self {
        let cluster = Cluster::new();
        Self { stores: connect(cluster.settings()), cluster: Some(cluster), _folder: None }
    }

    /// The store of the instance `s/<id>`.
    fn store(&self, id: &str) -> Store {
        self.stores.store(format!("s/{id}"), format!("/s/{id}"))
    }

    fn is_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    /// Makes the cluster show all that it has been sent.
    fn flush(&self) {
        let cluster = self.cluster.as_ref().unwrap();
        cluster.call("POST", &format!("/{}-*/_refresh", cluster.prefix), Value::Null);
    }

    /// Whether the store `s/i` has an index in the cluster.
    fn has_index(&self) -> bool {
        !self.cluster.as_ref().unwrap().indices("s_i").is_empty()
    }

    /// The size of the journals of the store `s/i` in the cluster.
    fn journal_bytes(&self) -> usize {
        let cluster = self.cluster.as_ref().unwrap();
        let frames = json!({"query": {"exists": {"field": "offset"}}, "size": 100});
        cluster.call("POST", &format!("/{}/_search", cluster.indices("s_i")[0]), frames).to_string().len() * 3 / 4
    }

    /// Has the workspace keep its stores in this kind of back end.
    fn adopt(&self, workspace: Workspace) -> Workspace {
        self.cluster.iter().for_each(|cluster| cluster.adopt(&workspace));
        workspace
    }
}

fn connect(settings: Value) -> Stores {
    Stores::opensearch(&serde_json::from_value(settings).unwrap()).unwrap()
}

/// Two vaults, `home` and `work`, and the quick start's mail.
fn notes_and_mail() -> Workspace {
    let vault = |name: &str| json!({"connector": {"vaultPath": name}});
    let workspace = Workspace::with(json!({
        "obsidian": {"instances": {"home": vault("home"), "work": vault("work")}},
        "mail-export": {"connector": {"paths": ["archive.mbox"]}},
    }));
    let samples = crate::support::files_below(&repository("examples/quickstart"));
    let mbox = samples.iter().find(|file| file.extension().is_some_and(|end| end == "mbox")).unwrap();
    workspace.write("archive.mbox", std::fs::read(mbox).unwrap());
    for (path, text) in [
        ("home/Garden.md", "The hedge needs cutting."),
        ("home/Health/Visit.md", "The diagnosis was zqxsecret."),
        ("home/Health/Pills.md", "Take zqxsecret twice a day."),
        ("work/Plan.md", "Cut the budget. 회의실 공사 일정"),
    ] {
        workspace.write(path, text);
    }
    workspace
}

impl Workspace {
    /// Every stored document as a backup has it, without what counts the syncs, by instance and id.
    pub fn stored(&self) -> BTreeMap<String, Value> {
        let (mut all, mut instance) = (BTreeMap::new(), String::new());
        for line in self.run(&["export", "-"]).expect_code(0).stdout.lines() {
            let mut line: Value = serde_json::from_str(line).unwrap();
            if line["format"].is_number() {
                instance = format!("{}/{}", line["skill"].as_str().unwrap(), line["instanceId"].as_str().unwrap());
            } else if let Some(document) = line.get_mut("document") {
                document.as_object_mut().unwrap().remove("generation");
                for hold in document["holds"].as_array_mut().unwrap() {
                    hold.as_object_mut().unwrap().retain(|key, _| ["placement", "version"].contains(&key.as_str()));
                }
                all.insert(format!("{instance} {}", document["description"]["id"].as_str().unwrap()), document.take());
            }
        }
        all
    }

    /// Asserts that a refresh finds nothing to do.
    #[track_caller]
    pub fn assert_up_to_date(&self) {
        for receipt in self.json(&["refresh"])["datasources"].as_array().unwrap() {
            assert_eq!(
                (&crate::support::counts(receipt)[..3], &receipt["complete"]),
                (&[0; 3][..], &json!(true)),
                "{receipt}"
            );
        }
    }
}
