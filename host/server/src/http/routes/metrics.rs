//! Prometheus metrics. Those of datasources are made for each scrape, from the caller's own status.

use std::time::Duration;

use autorag_engine::{RunState, model::time::Timestamp};
use axum::http::StatusCode;
use prometheus::{GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, TextEncoder};

use super::status::{DatasourceStatus, visible_status};
use crate::http::{
    api::Call,
    problem::{Problem, ProblemCode},
};

const BUCKETS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

type Reading = fn(&DatasourceStatus) -> Option<f64>;

const GAUGES: [(&str, &str, Reading); 11] = [
    ("documents", "Documents that the caller may see.", |it| Some(it.stored.documents as f64)),
    ("chunks", "Chunks that the caller may see.", |it| Some(it.stored.chunks as f64)),
    ("refreshing", "1 while a refresh runs.", |it| Some((it.state == RunState::Running).into())),
    ("stale", "1 if it has not been refreshed well for too long.", |it| Some(it.stored.stale.into())),
    ("last_refresh_ok", "1 if the last refresh was ok.", |it| it.stored.last_refresh_at.map(|_| it.stored.ok.into())),
    ("last_refresh_complete", "1 if the last refresh left nothing unread, and no other has begun.", |it| {
        it.stored.last_refresh_at.map(|_| it.stored.complete.into())
    }),
    ("last_refresh_duration_seconds", "How long the last refresh took.", |it| {
        Some(it.runs.as_ref()?.first()?.receipt.took_ms as f64 / 1000.0)
    }),
    ("last_refresh_timestamp_seconds", "When the last refresh ended.", |it| it.stored.last_refresh_at.map(seconds)),
    ("last_success_timestamp_seconds", "When the last refresh that was ok ended.", |it| {
        it.stored.last_success_at.map(seconds)
    }),
    ("permissions_confirmed_timestamp_seconds", "When its members were last confirmed.", |it| {
        it.stored.permissions_confirmed_at.map(seconds)
    }),
    ("next_refresh_timestamp_seconds", "When the next refresh is due.", |it| it.stored.next_refresh_at.map(seconds)),
];

/// The requests so far, by the pattern of their route. No label holds anything that a caller sent.
pub(in crate::http) struct Traffic {
    requests: IntCounterVec,
    durations: HistogramVec,
}

impl Traffic {
    pub(in crate::http) fn new() -> Self {
        let requests = Opts::new("http_requests_total", "Requests that were answered.");
        let durations = HistogramOpts::new("http_request_duration_seconds", "How long answers took.");
        Self {
            requests: IntCounterVec::new(requests, &["route", "status"]).expect("the names are valid"),
            durations: HistogramVec::new(durations.buckets(BUCKETS.into()), &["route"]).expect("the names are valid"),
        }
    }

    pub(in crate::http) fn count(&self, route: &str, status: StatusCode, took: Duration) {
        self.requests.with_label_values(&[route, status.as_str()]).inc();
        self.durations.with_label_values(&[route]).observe(took.as_secs_f64());
    }
}

pub(super) fn metrics(call: &Call, (): ()) -> Result<String, Problem> {
    let datasources = visible_status(call, false)?.datasources;
    encode(&call.app.traffic, &datasources).map_err(|error| ProblemCode::Unavailable.because(error.to_string()))
}

fn encode(traffic: &Traffic, datasources: &[DatasourceStatus]) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("autorag".to_owned()), None)?;
    registry.register(Box::new(traffic.requests.clone()))?;
    registry.register(Box::new(traffic.durations.clone()))?;
    for (name, help, read) in GAUGES {
        // Prometheus keeps the label `instance` for the target.
        let gauge = GaugeVec::new(Opts::new(name, help).subsystem("datasource"), &["skill", "instance_id"])?;
        for (key, value) in datasources.iter().filter_map(|it| Some((&it.stored.key, read(it)?))) {
            gauge.with_label_values(&[&key.skill, &key.instance_id]).set(value);
        }
        registry.register(Box::new(gauge))?;
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

fn seconds(time: Timestamp) -> f64 {
    time.millis() as f64 / 1000.0
}
