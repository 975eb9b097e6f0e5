//! Two hosts on a cluster of two real nodes, of which one dies.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use super::*;
use crate::support::{Cluster, eventually, free_port, send};

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn hosts_share_people_tokens_and_members_while_the_node_with_the_primaries_is_killed() {
    let ports = [free_port(), free_port()];
    let join = |name: &str, port: u16, roles: &str| {
        let seed =
            format!("discovery.seed_hosts: ['127.0.0.1:{}']\ncluster.initial_cluster_manager_nodes: [stays]", ports[0]);
        Cluster::start_node(&format!("node.name: {name}\nnode.roles: [{roles}]\ntransport.port: {port}\n{seed}"))
    };
    let ((url, _stays), (_, mut dies)) =
        (join("stays", ports[0], "cluster_manager, data"), join("dies", ports[1], "data"));
    let wait_until_green = || eventually("both nodes", || Cluster::is_green(&url, 2).then_some(()));
    let keep_off = |node: &str| {
        let body = json!({"persistent": {"cluster.routing.allocation.exclude._name": node}}).to_string();
        send(&url, "PUT", "/_cluster/settings", &[("Content-Type", "application/json")], body.as_bytes()).expect(200);
    };
    wait_until_green();
    keep_off("stays");
    let [writer, reader] = [office(), office()];
    for workspace in [&writer, &reader] {
        workspace.edit_config(|config| config["store"] = json!({"backend": "opensearch", "url": url, "replicas": 1}));
    }
    writer.refresh();
    let [ava, bob] = [AVA, BOB].map(|person| token_as(&writer, person));
    keep_off("");
    wait_until_green();
    let shards = send(&url, "GET", "/_cat/shards?h=prirep,node", &[], b"").body;
    assert!(shards.contains("p dies") && !shards.contains("p stays"), "{shards}");

    let hosts = [&writer, &reader].map(Serving::start);
    let (is_over, answered) = (AtomicBool::new(false), [AtomicU32::new(0), AtomicU32::new(0)]);
    let all_answer_again = || {
        let before = answered.each_ref().map(|count| count.load(SeqCst));
        eventually("answers", || {
            answered.iter().zip(before).all(|(now, before)| now.load(SeqCst) > before + 10).then_some(())
        });
    };
    std::thread::scope(|scope| {
        for ((host, count), (token, expected)) in
            hosts.iter().zip(&answered).zip([(&ava, "all ava"), (&bob, "all board")])
        {
            let is_over = &is_over;
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    // An answer is right, or says that it has failed. It never has more.
                    let reply = host.call("POST", "/v1/search", token, json!({"query": "roof"}));
                    if reply.status != 503
                        && (titles(&reply.expect(200)) == expected || !reply.body.contains(r#""severity":"error""#))
                    {
                        assert_eq!(titles(&reply.expect(200)), expected);
                        count.fetch_add(1, SeqCst);
                    }
                }
            });
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            all_answer_again();
            drop(dies.stdin.take());
            dies.wait().unwrap();
            all_answer_again();
        }));
        is_over.store(true, SeqCst);
        outcome.unwrap();
    });

    set_members(&writer, json!({"ava": []}));
    writer.refresh();
    assert_eq!(hosts.each_ref().map(|host| served(host, &ava)), ["all", "all"]);
    reader.json(&["token", "revoke", BOB]);
    assert_eq!(hosts.each_ref().map(|host| host.get("/v1/status", &bob).status), [401, 401]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_persons_token_ends_with_the_move_to_a_cluster_and_a_profiles_does_not() {
    let (workspace, cluster) = (office(), Cluster::new());
    let tokens = [token_as(&workspace, AVA), workspace.token("bot", Some("team"))];
    cluster.adopt(&workspace);
    let serving = Serving::start(&workspace);
    assert_eq!(tokens.map(|token| serving.get("/v1/status", &token).status), [401, 200]);
}
