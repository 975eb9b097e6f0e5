//! The list of a store's purged documents, which is a record of its own in the control index.

use reqwest::Method;
use serde_json::json;

use super::{
    ClusterErrorKind,
    client::{Client, list},
    lease,
};
use crate::{DocumentKey, Result, StoreError, backend::Name};

fn record_id(name: &Name) -> String {
    format!("{}/purged", name.path)
}

pub(super) fn read(client: &Client, name: &Name) -> Result<Vec<DocumentKey>> {
    let found = match client.get(&client.control_index(), &[&record_id(name)]) {
        Err(error) if error.kind == ClusterErrorKind::Missing => return Ok(Vec::new()),
        found => found?.remove(0).unwrap_or_default(),
    };
    let keys = list(&found["_source"]["keys"]).iter().map(|key| key.as_str()?.parse().ok());
    keys.collect::<Option<_>>().ok_or(StoreError::PurgedListDamaged)
}

/// With its stamp as the version, a host that has lost its lease cannot undo a successor's purge.
pub(super) fn write(client: &Client, name: &Name, stamp: u64, keys: &[DocumentKey]) -> Result<()> {
    let path = format!("{}&version={stamp}&version_type=external_gte", lease::address(client, &record_id(name)));
    Ok(client.write(Method::PUT, &path, &json!({"keys": keys})).map(drop)?)
}
