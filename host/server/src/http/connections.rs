//! Accepting connections. `axum::serve` would take any number, and wait for ever on a client that does nothing.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, http::Request, serve::Listener};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_io_timeout::TimeoutWriter;

use super::connection_table::{Connection, ConnectionTable};

/// How long a connection may idle, or take over a request's head. Proxies give up theirs after a minute.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// How long a client may take none of its answer.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

const MAX_HEAD_BYTES: usize = 64 << 10;

/// How long the requests in flight get to end, once the server is told to stop.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) async fn serve(mut listener: TcpListener, router: Router, capacity: usize, stop: impl Future<Output = ()>) {
    let (stopping, _) = watch::channel(());
    let accept = async {
        let mut table = ConnectionTable::new(capacity);
        loop {
            // This `accept` rides out a lack of file descriptors.
            let (stream, peer) = Listener::accept(&mut listener).await;
            let (connection, place) = table.enter().await;
            let client = Client { stream, peer, connection, write_timeout: WRITE_TIMEOUT };
            let served = client.serve(router.clone(), stopping.subscribe());
            tokio::spawn(async move {
                served.await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    stopping.send_replace(());
    let _ = tokio::time::timeout(GRACE, stopping.closed()).await;
}

struct Client {
    stream: TcpStream,
    peer: SocketAddr,
    connection: Arc<Connection>,
    write_timeout: Duration,
}

impl Client {
    async fn serve(self, router: Router, mut stopping: watch::Receiver<()>) {
        let Self { mut stream, peer, connection, write_timeout } = self;
        let _ = stream.set_nodelay(true);
        let router = TowerToHyperService::new(router);
        let service = service_fn(|mut request: Request<_>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            request.extensions_mut().insert(Arc::clone(&connection));
            router.call(request)
        });
        let is_cut_off = {
            let mut socket = TimeoutWriter::new(&mut stream);
            socket.set_timeout(Some(write_timeout));
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
            // Otherwise hyper may copy an answer, which then no longer counts against its caller.
            builder.writev(true);
            let mut http = pin!(builder.serve_connection(TokioIo::new(Box::pin(socket)), service));
            // A connection's failure is its client's concern.
            loop {
                tokio::select! {
                    _ = &mut http => break,
                    () = connection.until_closed() => break,
                    Ok(()) = stopping.changed() => http.as_mut().graceful_shutdown(),
                }
            }
            connection.is_busy()
        };
        // A reset frees what the system has buffered too, and tells the client that the answer is not whole.
        if is_cut_off {
            let _ = stream.set_zero_linger();
        }
    }
}

#[test]
fn a_client_that_takes_nothing_is_hung_up_on() {
    use std::io::Write;
    autorag_net::runtime().block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut caller = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        caller.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        let (stream, peer) = listener.accept().await.unwrap();
        let (connection, _place) = ConnectionTable::new(4).enter().await;
        let client = Client { stream, peer, connection, write_timeout: Duration::from_millis(20) };
        let (_running, stopping) = watch::channel(());
        let served = client.serve(Router::new().fallback(async || vec![0_u8; 64 << 20]), stopping);
        tokio::time::timeout(IDLE_TIMEOUT / 2, served).await.unwrap();
    });
}
