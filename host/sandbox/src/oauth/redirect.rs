//! The loopback port to which the browser comes back.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, TcpListener, TcpStream},
};

use url::{Host, Url};

const MAX_REQUEST_BYTES: usize = 64 << 10;
const MAX_VISITORS: usize = 32;

pub(super) struct Listener {
    /// The `redirect_uri`.
    pub uri: String,
    socket: TcpListener,
    /// Browsers open connections that they never use, so none is waited for.
    visitors: Vec<(TcpStream, Vec<u8>)>,
}

impl Listener {
    /// Listens where `registered` says. Without it, or without a port in it, any free port serves.
    pub(super) fn bind(registered: Option<&str>) -> io::Result<Self> {
        let mut url = Url::parse(registered.unwrap_or("http://127.0.0.1")).map_err(io::Error::other)?;
        let address: IpAddr = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => Ipv4Addr::LOCALHOST.into(),
        };
        let socket = TcpListener::bind((address, url.port().unwrap_or(0)))?;
        socket.set_nonblocking(true)?;
        let exact = registered.filter(|_| url.port().is_some_and(|port| port > 0));
        let _ = url.set_port(Some(socket.local_addr()?.port()));
        Ok(Self { uri: exact.unwrap_or(url.as_str()).to_owned(), socket, visitors: Vec::new() })
    }

    /// Answers the requests that have arrived, and gives the first outcome that `read` finds in a request's target.
    pub(super) fn poll<T, E>(&mut self, read: impl Fn(&str) -> Option<Result<T, E>>) -> Option<Result<T, E>> {
        let arrivals = self.socket.incoming().map_while(Result::ok).take(MAX_VISITORS);
        self.visitors.extend(arrivals.filter(|new| new.set_nonblocking(true).is_ok()).map(|new| (new, Vec::new())));
        let mut found = None;
        self.visitors.retain_mut(|(stream, request)| {
            let memory_budget = MAX_REQUEST_BYTES.saturating_sub(request.len()) as u64;
            let ending = (&*stream).take(memory_budget).read_to_end(request);
            if memchr::memmem::find(request, b"\r\n\r\n").is_none() {
                return ending.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
            }
            let outcome = String::from_utf8_lossy(request).split(' ').nth(1).and_then(&read);
            let (status, page) = match outcome {
                Some(Ok(_)) => {
                    ("200 OK", "autorag-host has your consent. Close this page and go back to the terminal.")
                }
                Some(Err(_)) => ("200 OK", "Access was not granted. Close this page and go back to the terminal."),
                None => ("404 Not Found", "This is not the login that autorag-host is waiting for."),
            };
            let headers = "Content-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\nConnection: close";
            let answer = format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{page}", page.len());
            let _ = stream.write_all(answer.as_bytes());
            found = found.take().or(outcome);
            false
        });
        self.visitors.drain(..self.visitors.len().saturating_sub(MAX_VISITORS));
        found
    }
}
