//! Getting deleted documents off the cluster's disks.
//!
//! A shard keeps them for its replicas to catch up from, until its retention leases have moved on, which they do twice
//! a minute. Only then does a merge drop them.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::Value;

use super::{
    ClusterError, ClusterErrorKind,
    client::{Client, list},
};
use crate::Result;

const LONGEST_WAIT: Duration = Duration::from_secs(150);

/// Rewrites the segments that have any, of an index and of the indices of vectors beside it.
pub(super) fn deleted_documents(client: &Client, index: &str) -> Result<()> {
    let post = |step: &str| client.write(Method::POST, &format!("{index}*/{step}"), &Value::Null);
    let deadline = Instant::now() + LONGEST_WAIT;
    // The transaction log has the documents too.
    post("_flush?force=true")?;
    loop {
        let statistics = client.read(Method::GET, &format!("{index}*/_stats?level=shards"), &Value::Null)?;
        let copies = members(&statistics["indices"]).flat_map(|index| members(&index["shards"])).flat_map(list);
        let unclean: Vec<&Value> = copies.filter(|copy| copy["docs"]["deleted"] != 0).collect();
        if unclean.is_empty() {
            return Ok(());
        }
        if Instant::now() > deadline {
            return Err(ClusterError::new(ClusterErrorKind::Retaining, "deleted documents are still retained").into());
        }
        if unclean.into_iter().all(has_let_go) {
            for step in ["_flush?force=true", "_forcemerge?only_expunge_deletes=true", "_refresh", "_flush?force=true"]
            {
                post(step)?;
            }
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

fn has_let_go(copy: &Value) -> bool {
    let last = copy["seq_no"]["max_seq_no"].as_i64();
    list(&copy["retention_leases"]["leases"]).iter().all(|lease| lease["retaining_seq_no"].as_i64() > last)
}

fn members(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().into_iter().flat_map(|members| members.values())
}
