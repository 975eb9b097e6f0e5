//! Several `serve` processes on one cluster.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use super::*;
use crate::support::{Answer, Server, Serving, eventually};

const INSTANCES: usize = 12;

/// Each version has other texts, and items that the other lacks.
fn feed(name: &str, version: usize) -> Answer {
    let item = |number| {
        let date = "<pubDate>Mon, 02 Mar 2026 09:00:00 +0000</pubDate>";
        format!(
            "<item><guid>{number}</guid><title>{name} {number}</title>{date}<description>version{version}</description></item>"
        )
    };
    let items: String = (0..20).chain([100 + version]).map(item).collect();
    Answer::new(200, format!("<rss version=\"2.0\"><channel><title>{name}</title>{items}</channel></rss>"))
}

fn host(feeds: &Server) -> Workspace {
    let instance =
        |number| (format!("i{number}"), json!({"connector": {"feeds": [{"url": feeds.url(&format!("/{number}"))}]}}));
    let instances = serde_json::Map::from_iter((0..INSTANCES).map(instance));
    let workspace = Workspace::with(json!({"rss": {"schedule": "@yearly", "instances": instances}}));
    workspace.edit_config(|config| config["maxConcurrentRefreshes"] = 2.into());
    workspace
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn three_hosts_share_twelve_instances_while_one_dies_and_one_sleeps() {
    let (cluster, is_current) = (Cluster::new(), Arc::new(AtomicBool::new(false)));
    let version = Arc::clone(&is_current);
    let feeds = Server::start(move |request| feed(&request.target, usize::from(version.load(SeqCst))));
    let join = |url: String| {
        let workspace = host(&feeds);
        cluster.adopt(&workspace);
        workspace
            .edit_config(|config| (config["store"]["url"], config["store"]["leaseSeconds"]) = (url.into(), 8.into()));
        workspace.edit_config(|config| config["store"]["timeoutSeconds"] = 600.into());
        let serving = Serving::start(&workspace);
        (workspace, serving)
    };
    // A host behind this gets as far as sending documents, which reach the cluster only when it is told to go on.
    let may_go_on = Arc::new(AtomicBool::new(false));
    let stalled = || {
        let (may_go_on, is_in_mid_sync) = (Arc::clone(&may_go_on), Arc::new(AtomicBool::new(false)));
        let has_sent = Arc::clone(&is_in_mid_sync);
        let proxy = Cluster::proxy(move |request| {
            if request.target.contains("_bulk") {
                has_sent.store(true, SeqCst);
                while !may_go_on.load(SeqCst) {
                    std::thread::sleep(std::time::Duration::from_millis(50));
                }
            }
            None
        });
        let joined = join(proxy.url(""));
        eventually("a host to send documents", || is_in_mid_sync.load(SeqCst).then_some(()));
        (joined, proxy)
    };
    let ((_dying, killed), _first_proxy) = stalled();
    killed.signal("KILL");
    let ((sleeping, paused), _second_proxy) = stalled();
    paused.signal("STOP");

    is_current.store(true, SeqCst);
    let (surviving, survivor) = join(Cluster::url().to_owned());
    let is_done = |instance: &Value| instance["complete"] == true;
    eventually("the survivor to take over", || {
        surviving.json(&["status"])["datasources"].as_array()?.iter().all(is_done).then_some(())
    });
    feeds.take_requests();
    may_go_on.store(true, SeqCst);
    paused.signal("CONT");
    eventually("the sleeper to notice", || paused.output().contains("another took the instance over").then_some(()));
    let token = sleeping.token("operator", None);
    paused.settle(&token);
    let answer =
        paused.call("POST", "/v1/search", &token, json!({"query": "version0 version1", "topK": 100})).expect(200);
    assert!(answer["results"].as_array().unwrap().len() == 100 && !answer.to_string().contains("version0"));
    assert!(feeds.take_requests().len() <= 2, "it did again what the survivor had done");
    for mut serving in [paused, survivor] {
        assert_eq!(serving.terminate(), Some(0));
    }

    let clean = host(&feeds);
    clean.refresh();
    let stored = surviving.stored();
    assert_eq!((stored.len(), &stored), (INSTANCES * 21, &clean.stored()));
    surviving.json(&["store", "verify"]);
    surviving.assert_up_to_date();
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn each_due_instance_is_refreshed_by_one_host_and_all_take_a_share() {
    let (cluster, is_open) = (Cluster::new(), Arc::new(AtomicBool::new(false)));
    let has_opened = Arc::clone(&is_open);
    let feeds = Server::start(move |request| {
        eventually("all hosts to be at work", || has_opened.load(SeqCst).then_some(()));
        feed(&request.target, 1)
    });
    let workspaces = [(); 3].map(|()| host(&feeds));
    for workspace in &workspaces {
        cluster.adopt(workspace);
        workspace.edit_config(|config| config["datasources"]["rss"]["connector"] = json!({"timeoutMs": 200_000}));
    }
    let hosts = workspaces.each_ref().map(|workspace| (workspace.token("operator", None), Serving::start(workspace)));
    eventually("six leases", || {
        (workspaces[0].json(&["status"]).to_string().matches("a refresh is running").count() == 6).then_some(())
    });
    is_open.store(true, SeqCst);
    hosts.iter().for_each(|(token, serving)| drop(serving.settle(token)));
    let runs = workspaces.each_ref().map(|workspace| workspace.read(".autorag/logs/runs.jsonl").lines().count());
    assert!(runs.iter().all(|runs| *runs >= 2) && runs.iter().sum::<usize>() == INSTANCES, "{runs:?}");
    assert_eq!(feeds.take_requests().len(), INSTANCES);
}
