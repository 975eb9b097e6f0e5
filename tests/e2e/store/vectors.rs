//! Search by meaning in a cluster.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::*;
use crate::{
    semantic::{NOTES, embeddings, sent, served, titles},
    support::{Answer, Received, Server, codes},
};

fn vectors_in(cluster: &Cluster) -> Value {
    cluster.call("GET", &format!("/{}-*-v*/_count", cluster.prefix), Value::Null)["count"].take()
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn without_the_plugin_stored_vectors_order_what_keywords_find() {
    let (cluster, server) = (Cluster::new(), Server::start(embeddings));
    let notes = [
        ("Garage", "Monday: the automobile needs tyres and much else besides."),
        ("Clinic", "Monday physician"),
        ("Sky", "storm"),
    ];
    let [workspace, other_host] = [(); 2].map(|()| served(&server, &notes));
    [&workspace, &other_host].into_iter().for_each(|workspace| cluster.adopt(workspace));
    workspace.refresh();
    assert_eq!(other_host.json(&["refresh", "--method=semantic"])["semantic"]["embedded"], 0);
    assert_eq!((sent(&server).len(), vectors_in(&cluster)), (3, json!(3)));
    let status = other_host.json(&["status"])["datasources"][0].take();
    assert_eq!((&status["semanticSearch"], &status["embeddedChunks"]), (&json!("rescore"), &json!(3)));
    assert!(other_host.run(&["status"]).stdout.contains("no k-NN plugin"));

    let search = |method: &str| other_host.json(&["search", "monday car", "--method", method]);
    assert_eq!(titles(&search("bm25")), ["Clinic", "Garage"]);
    let by_meaning = search("semantic");
    assert_eq!((titles(&by_meaning), codes(&by_meaning)), (vec!["Garage", "Clinic"], vec!["semantic-incomplete"]));
    let hybrid = search("hybrid");
    assert!(codes(&hybrid).is_empty() && titles(&hybrid).len() == 2, "{hybrid}");

    // A vector of a text that has changed counts for nothing, and one of a text that has not is not made again.
    workspace.write("vault/Garage.md", "Monday bread");
    workspace.write("vault/Clinic.md", "---\ntags: [new]\n---\nMonday physician");
    std::fs::remove_file(workspace.path("vault/Sky.md")).unwrap();
    workspace.json(&["refresh", "--method=bm25"]);
    assert_eq!((titles(&search("semantic")), vectors_in(&cluster)), (vec!["Clinic"], json!(2)));
    sent(&server);
    workspace.refresh();
    assert_eq!(sent(&server), ["Garage\nMonday bread"]);

    workspace.edit_config(|config| config["minSync"]["embedder"]["id"] = "another".into());
    assert_eq!(workspace.json(&["refresh"])["semantic"]["embedded"], 2);
    workspace.json(&["purge", workspace.hit("bread")["source"].as_str().unwrap(), "--yes"]);
    assert_eq!((cluster.indices("-v").len(), vectors_in(&cluster)), (1, json!(1)));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_text_that_the_model_refused_is_pending_and_tried_again() {
    let (cluster, sound) = (Cluster::new(), Server::start(embeddings));
    let picky = Server::start(|request| match String::from_utf8_lossy(&request.body).contains("physician") {
        true => Answer::new(400, ""),
        false => embeddings(request),
    });
    let [workspace, other_host] = [&picky, &sound].map(|server| served(server, NOTES));
    [&workspace, &other_host].into_iter().for_each(|workspace| cluster.adopt(workspace));
    let embedded = || workspace.json(&["status"])["datasources"][0]["embeddedChunks"].take();
    workspace.run(&["refresh"]);
    assert_eq!(embedded(), 2);
    other_host.json(&["refresh", "--method=semantic"]);
    assert_eq!((sent(&sound).len(), embedded()), (1, json!(3)));
}

/// A stand-in for the plugin, which the node lacks. The node still runs the filter, so this shows that we ask for the
/// right things and use the answer, and not that the plugin takes our requests.
fn knn_plugin(request: &Received) -> Option<Answer> {
    let forward = |body: String| Cluster::forward(&Received { body: body.into_bytes(), ..request.clone() });
    let body = String::from_utf8_lossy(&request.body);
    if request.target.starts_with("/_nodes/plugins") {
        return Some(Answer::json(&json!({"nodes": {"n": {"plugins": [{"name": "opensearch-knn"}]}}})));
    }
    if body.contains("knn_vector") {
        let mut index: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(index["mappings"]["properties"]["vector"]["dimension"], 5);
        index["settings"].as_object_mut().unwrap().remove("knn").unwrap();
        index["mappings"]["properties"]["vector"] = json!({"type": "byte"});
        return Some(forward(index.to_string()));
    }
    let (header, query) = body.split_once('\n').filter(|_| body.contains("\"knn\""))?;
    let knn = serde_json::from_str::<Value>(query).unwrap()["query"]["knn"]["vector"].take();
    let filtered = forward(format!("{header}\n{}\n", json!({"query": knn["filter"], "size": 1000})));
    let mut answer: Value = serde_json::from_slice(&filtered.body).unwrap();
    let product = |hit: &Value| -> i64 {
        let code = BASE64_STANDARD.decode(hit["_source"]["code"].as_str().unwrap()).unwrap();
        code.iter()
            .zip(knn["vector"].as_array().unwrap())
            .map(|(byte, number)| i64::from(byte.cast_signed()) * number.as_i64().unwrap())
            .sum()
    };
    let hits = answer["responses"][0]["hits"]["hits"].as_array_mut().unwrap();
    hits.sort_by_key(|hit| -product(hit));
    hits.truncate(knn["k"].as_u64().unwrap() as usize);
    Some(Answer::json(&answer))
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn with_the_plugin_meaning_alone_finds_what_the_caller_may_see() {
    let (cluster, server, proxy) = (Cluster::new(), Server::start(embeddings), Cluster::proxy(knn_plugin));
    let workspace = served(&server, NOTES);
    cluster.adopt(&workspace);
    workspace.edit_config(|config| {
        config["store"]["url"] = proxy.url("").into();
        config["datasourceAccess"]["deniedScopes"] = json!(["/obsidian/default/folders/Private"]);
    });
    (0..400).for_each(|number| workspace.write(&format!("vault/Private/{number}.md"), "doctor doctor"));
    workspace.refresh();
    assert_eq!(workspace.json(&["status"])["datasources"][0]["semanticSearch"], "knn");
    let answer = workspace.json(&["search", "doctor", "--top-k=1"]);
    assert_eq!((titles(&answer), codes(&answer)), (vec!["Clinic"], vec![]));
    assert!(!titles(&workspace.json(&["search", "doctor -monday"])).contains(&"Clinic"));

    workspace.write("vault/New.md", "Not embedded yet.");
    workspace.json(&["refresh", "--method=bm25"]);
    assert_eq!(codes(&workspace.json(&["search", "doctor"])), ["semantic-incomplete"]);
}
