//! One process that keeps every datasource fresh and answers over HTTP.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    sync::Arc,
};

use autorag_engine::{Live, Scheduler, model::diagnostic::Diagnostic, sha256};

use crate::{http, tokens::new_secret};

/// The HTTP API, the web page and `/mcp`, on a socket that is already open.
pub struct Server {
    live: Arc<Live>,
    listener: TcpListener,
    address: SocketAddr,
    /// The hash of the sign-in link's token.
    sign_in: Option<String>,
}

impl Server {
    /// Opens the socket. Port 0 picks a free one.
    pub fn bind(live: Arc<Live>, address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        Ok(Self { live, address: listener.local_addr()?, listener, sign_in: None })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where a browser on this machine finds the page.
    pub fn url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        format!("http://{address}/")
    }

    /// A link that signs the operator in. It replaces any earlier one, and ends with the server.
    pub fn sign_in_link(&mut self) -> io::Result<String> {
        let secret = new_secret()?;
        self.sign_in = Some(sha256(secret.as_bytes()));
        Ok(format!("{}#token={secret}", self.url()))
    }

    /// What is wrong with the tokens that profiles take from the environment.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        http::identify::token_warnings(self.live.engine().config())
    }

    /// Answers requests until `stop` returns, and then those that are in flight. `stop` gets a thread of its own.
    pub fn run(self, scheduler: Arc<Scheduler>, stop: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let (stopping, stopped) = tokio::sync::oneshot::channel();
        std::thread::Builder::new().spawn(move || {
            stop();
            let _ = stopping.send(());
        })?;
        let live = Arc::downgrade(&self.live);
        std::thread::Builder::new().spawn(move || crate::oidc::keep_confirming(&live))?;
        autorag_net::runtime().block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let capacity = http::connection_table::capacity_for(autorag_platform::raise_descriptor_limit());
            let router = http::router(self.live, scheduler, self.sign_in, capacity);
            http::connections::serve(listener, router, capacity, async { _ = stopped.await }).await;
            Ok(())
        })
    }
}
