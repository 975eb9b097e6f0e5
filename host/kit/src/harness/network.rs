//! HTTP in the harness.

use std::{sync::Arc, time::Duration};

use autorag_engine::{
    model::sync::SourceError,
    sandbox::http::{Hop, Pending, Response, Transport},
};
use serde_json::Value;

use super::replayer::Replayer;
use crate::cassette::{Exchange, describe};

pub(super) struct Network {
    pub real: Arc<dyn Transport>,
    pub replayer: Replayer,
}

impl Network {
    async fn answer(&self, hop: Hop<'_>, request: &str) -> Result<Response, SourceError> {
        let replayer = &self.replayer;
        let Some(library) = &replayer.library else { return self.real.send(hop).await };
        if let Some(fault) = replayer.fault_at(request) {
            return fault.answer();
        }
        if let Some(key) = replayer.look_up(request, |state| library.find(state, hop.request)) {
            return Ok(with_other_titles(library.answer(key), &replayer.take.titles_to_change));
        }
        if replayer.is_replay() {
            return Err(replayer.unanswered(request));
        }
        let response = self.real.send(hop).await?;
        // The host will ask again, and that answer is the one to keep.
        if response.status == 429 || response.status >= 500 {
            return Ok(response);
        }
        Ok(library.answer(library.keep(replayer.state(), Exchange::record(hop.request, &response))))
    }
}

/// The answer as it would be if someone had renamed the items with these titles.
fn with_other_titles(mut response: Response, titles: &[String]) -> Response {
    if !titles.is_empty()
        && let Ok(mut json) = serde_json::from_slice(&response.body)
    {
        rename(&mut json, titles);
        response.body = json.to_string().into_bytes();
    }
    response
}

fn rename(json: &mut Value, titles: &[String]) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, titles)),
        Value::Object(fields) => {
            // Without an id, the name may be all that the source knows an item by.
            let has_id = ["id", "key", "number", "uuid", "gid"].iter().any(|key| fields.contains_key(*key));
            for (key, value) in fields {
                let is_title = has_id && ["title", "name", "subject", "summary"].contains(&key.as_str());
                match value {
                    Value::String(name) if is_title && titles.iter().any(|title| title.contains(&**name)) => {
                        name.insert_str(0, "Renamed ");
                    }
                    _ => rename(value, titles),
                }
            }
        }
        _ => {}
    }
}

impl Transport for Network {
    fn send<'a>(&'a self, hop: Hop<'a>) -> Pending<'a, Result<Response, SourceError>> {
        Box::pin(async move {
            let request = describe(hop.request);
            let outcome = self.answer(hop, &request).await;
            if let (Some(_), Ok(response)) = (&self.replayer.library, &outcome) {
                self.replayer.observations.lock().answers.push((hop.request.clone(), response.clone()));
            }
            self.replayer.list(request, &outcome, |response| response.status.to_string());
            outcome
        })
    }

    fn sleep(&self, duration: Duration) -> Pending<'_, ()> {
        if self.replayer.must_wait() { self.real.sleep(duration) } else { Box::pin(async {}) }
    }
}
