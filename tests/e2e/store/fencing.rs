//! Leases. A proxy that stops passing requests on is a paused host, as the cluster sees it.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use autorag_store::StoreError;

use super::*;
use crate::support::{Answer, eventually};

fn through(cluster: &Cluster, url: String) -> Store {
    let mut settings = cluster.settings();
    (settings["url"], settings["leaseSeconds"]) = (url.into(), 1.into());
    connect(settings).store("s/i".into(), "/s/i".into())
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_host_that_wakes_without_its_lease_changes_nothing() {
    let (backend, pause) = (Backend::cluster(), Arc::new(Mutex::new(())));
    let (cluster, store) = (backend.cluster.as_ref().unwrap(), backend.store("i"));
    fill(&store, [document("edited", "p", "first"), document("kept", "p", "first")]);
    let (gate, is_pausing) = (Arc::clone(&pause), Arc::new(AtomicBool::new(false)));
    let has_paused = Arc::clone(&is_pausing);
    let proxy = Cluster::proxy(move |request| {
        if request.target.contains("_bulk") {
            has_paused.store(true, SeqCst);
            drop(gate.lock());
        }
        None
    });
    let paused = pause.lock().unwrap();
    let sleeper = through(cluster, proxy.url(""));
    let sleeping = std::thread::spawn(move || {
        let mut writer = sleeper.writer(100).unwrap();
        let mut draft = writer.begin("p", terms(1));
        ["edited", "ghost"].into_iter().for_each(|id| writer.put(&draft, incoming(id, "p", "stale")).unwrap());
        writer.replace(&draft, &["kept".into()], None).unwrap();
        draft.cursor = Some("stale".into());
        writer.checkpoint(&mut draft).unwrap();
        [writer.commit(), writer.write_status(&"stale")]
    });
    eventually("the write to be held up", || is_pausing.load(SeqCst).then_some(()));

    let mut writer = eventually("the lease to lapse", || store.writer(100).ok());
    let mut draft = writer.begin("p", terms(1));
    writer.put(&draft, incoming("edited", "p", "second")).unwrap();
    draft.cursor = Some("second".into());
    writer.checkpoint(&mut draft).unwrap();
    writer.close().unwrap();
    drop((writer, paused));
    assert!(matches!(sleeping.join().unwrap(), [Err(StoreError::LeaseLost), Err(StoreError::LeaseLost)]));

    cluster.call("POST", &format!("/{}-*/_refresh", cluster.prefix), Value::Null);
    let stale = json!({"query": {"term": {"key": autorag_store::DocumentKey::of("ghost")}}});
    let ghosts =
        || cluster.call("POST", &format!("/{}/_count", cluster.indices("s_i")[0]), stale.clone())["count"].take();
    assert_eq!(ghosts(), 1, "the late write did arrive");
    let texts: Vec<String> = contents(&store).into_values().map(|(_, text)| text).collect();
    assert_eq!((texts, store.status::<String>().unwrap()), (vec!["second".into(), "first".into()], None));
    assert_eq!(store.writer(100).unwrap().begin("p", terms(1)).cursor.unwrap(), "second");
    let later = fill(&store, [document("later", "p", "third")]);
    assert_eq!((ghosts(), search(&later, &everything(), "stale", 9)), (json!(0), vec![]));
    assert_eq!(store.writer(100).unwrap().verify().unwrap(), (3, 3));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn every_request_may_arrive_twice() {
    let (backend, mut is_repeat) = (Backend::cluster(), std::collections::HashSet::new());
    // Each write is carried out, and its first answer lost.
    let proxy = Cluster::proxy(move |request| {
        let is_read = request.method == "GET" || ["_mget", "_msearch"].iter().any(|read| request.target.contains(read));
        let is_first = !is_read && is_repeat.insert((request.target.clone(), request.body.clone()));
        is_first.then(|| Cluster::forward(request)).map(|_| Answer::new(502, ""))
    });
    let store = through(backend.cluster.as_ref().unwrap(), proxy.url(""));
    fill(&store, [document("a", "p", "first"), document("b", "p", "first")]);
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "p", &["a", "c"]);
    writer.sweep("p", Tolerance::Some).and_then(|_| writer.close()).unwrap();
    assert_eq!((ids(&store), writer.verify().unwrap()), (vec!["a".into(), "c".into()], (2, 2)));
}
