//! Records, as documents of the control index. They are read from the primary, so no host sees a revoked one.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::json;

use super::{
    ClusterError, ClusterErrorKind,
    client::{Shared, hits},
    lease, mapping,
};
use crate::{Result, records::Table};

const PAGE: usize = 1000;

pub(super) struct ClusterTable {
    pub client: Shared,
    /// What its documents' ids start with. No store's path has a `:`.
    pub prefix: String,
}

impl Table for ClusterTable {
    fn read(&self, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        let whole: Vec<String> = ids.iter().map(|id| format!("{}{id}", self.prefix)).collect();
        let found =
            match self.client.get(&self.client.control_index(), &Vec::from_iter(whole.iter().map(String::as_str))) {
                Err(error) if error.kind == ClusterErrorKind::Missing => vec![None; ids.len()],
                found => found?,
            };
        let unpack = |document: serde_json::Value| {
            let packed = BASE64_STANDARD.decode(document["_source"]["value"].as_str()?).ok()?;
            zstd::decode_all(&packed[..]).ok()
        };
        Ok(found.into_iter().map(|document| Some(unpack(document?).unwrap_or_default())).collect())
    }

    fn ids(&self) -> Result<Vec<String>> {
        let index = self.client.control_index();
        let mut body =
            json!({"query": {"prefix": {"id": self.prefix}}, "sort": ["id"], "size": PAGE, "_source": false});
        let mut ids = Vec::new();
        match self.client.read(Method::GET, &format!("{index}/_refresh"), &serde_json::Value::Null) {
            Err(error) if error.kind == ClusterErrorKind::Missing => return Ok(ids),
            // A replica that is down cannot be refreshed, and is not searched either.
            Err(error) if error.kind != ClusterErrorKind::Shards => return Err(error.into()),
            _ => {}
        }
        loop {
            let answer = self.client.search(&[&index], &body)?;
            ids.extend(
                hits(&answer)
                    .iter()
                    .filter_map(|hit| Some(hit["_id"].as_str()?.strip_prefix(&self.prefix)?.to_owned())),
            );
            match hits(&answer).get(PAGE - 1) {
                Some(last) => body["search_after"] = last["sort"].clone(),
                None => return Ok(ids),
            }
        }
    }

    fn write(&self, id: &str, bytes: &[u8]) -> Result<()> {
        let id = format!("{}{id}", self.prefix);
        // The members of a large Drive would not fit into one request otherwise.
        let body = json!({"id": id, "value": BASE64_STANDARD.encode(zstd::encode_all(bytes, 3)?)});
        let put = || self.client.write(Method::PUT, &lease::address(&self.client, &id), &body);
        match put() {
            Err(error) if error.kind == ClusterErrorKind::Missing => {
                self.client.create_index(&self.client.control_index(), mapping::control(&self.client))?;
                Ok(put().map(drop)?)
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }

    fn delete(&self, id: &str) -> Result<bool> {
        // A bulk request tells an absent document from a failure.
        let action = json!({"delete": {"_index": self.client.control_index(), "_id": format!("{}{id}", self.prefix)}});
        let attempt = || {
            let answer = self.client.start(Method::POST, "_bulk", format!("{action}\n")).wait()?;
            let item = &answer["items"][0]["delete"];
            match item["result"].as_str() {
                Some(result) => Ok(result == "deleted"),
                None => Err(ClusterError::answered(item["status"].as_u64().unwrap_or(0), &item["error"])),
            }
        };
        match self.client.backoff(true).retry(attempt) {
            Err(error) if error.kind == ClusterErrorKind::Missing => Ok(false),
            outcome => Ok(outcome?),
        }
    }
}
