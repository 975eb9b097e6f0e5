use std::{
    io::{self, IsTerminal},
    net::SocketAddr,
    sync::Arc,
};

use autorag_engine::model::{config::parse_address, diagnostic::Diagnostic};
use autorag_server::Server;

use crate::{
    args::Global,
    output::{self, BOLD, Failure, Outcome},
    signal,
};

#[derive(clap::Args)]
pub struct Args {
    /// A port, or an IP address and a port; port 0 picks a free one [default: server.listen, else 127.0.0.1:7870]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let live = Arc::new(global.live()?);
        let address = self.listen.map_or_else(|| live.engine().config().server.address(), Ok)?;
        let mut server = Server::bind(Arc::clone(&live), address).map_err(|error| {
            Failure::Failed(format!("cannot listen on {address} ({error}); give another address with --listen"))
        })?;
        live.engine().check()?.iter().chain(&server.warnings()).for_each(Diagnostic::log);
        signal::listen();
        let failed = |error| Failure::Failed(format!("cannot serve: {error}"));
        announce(&mut server, global).map_err(failed)?;

        let scheduler = Arc::new(super::watch::schedule(live, global));
        let outcome = server.run(Arc::clone(&scheduler), signal::wait);
        scheduler.stop();
        outcome.map(|()| true).map_err(failed)
    }
}

fn announce(server: &mut Server, global: &Global) -> io::Result<()> {
    if global.json {
        output::json(&serde_json::json!({"url": server.url(), "address": server.address()}))?;
    }
    tracing::info!("listening on {}, with MCP at /mcp; Ctrl-C stops at a checkpoint", server.url());
    if !server.address().ip().is_loopback() {
        let address = server.address();
        tracing::warn!(
            "{address} is open to other machines, and tokens and text travel unencrypted; put a TLS proxy in front"
        );
    }
    // Anything but a terminal may be a log, which others read.
    if io::stderr().is_terminal() {
        let link = server.sign_in_link()?;
        output::note(format_args!("\n  Sign in: {BOLD}{link}{BOLD:#}\n"));
    }
    Ok(())
}
