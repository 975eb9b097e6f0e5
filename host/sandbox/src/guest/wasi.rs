//! The WASI that a guest gets: clocks and randomness, and no files, sockets, arguments or environment.

use std::{sync::Arc, time::Duration};

use autorag_model::time::Timestamp;
use wasmtime_wasi::{HostWallClock, WasiCtxBuilder};

use super::output::Output;
use crate::Sink;

pub(super) fn context(output: &Output) -> WasiCtxBuilder {
    let mut wasi = WasiCtxBuilder::new();
    wasi.stdout(output.clone()).stderr(output.clone()).allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    wasi
}

/// Lets a socket get as far as naming its address, so that the refusal can be reported.
pub(super) fn watched(mut wasi: WasiCtxBuilder, sink: Arc<dyn Sink>, clock: Option<Timestamp>) -> WasiCtxBuilder {
    wasi.allow_tcp(true).allow_udp(true).socket_addr_check(move |address, _| {
        sink.refused(&format!("a raw socket to {address}; requests go through the http interface"));
        Box::pin(async { false })
    });
    if let Some(now) = clock {
        wasi.wall_clock(Stopped(Duration::from_millis(now.millis().max(0) as u64)));
    }
    wasi
}

struct Stopped(Duration);

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}
