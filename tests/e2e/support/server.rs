//! An HTTP server on loopback that answers from a closure and remembers what it was asked.

use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// A parameter of the query, not decoded.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.target.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(body: &serde_json::Value) -> Self {
        Self::new(200, body.to_string()).header("content-type", "application/json")
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }
}

pub struct Server {
    inner: Arc<tiny_http::Server>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    pub fn start(mut answer: impl FnMut(&Received) -> Answer + Send + 'static) -> Self {
        let inner = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let (server, log) = (Arc::clone(&inner), Arc::clone(&received));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let mut body = Vec::new();
                let _ = request.as_reader().read_to_end(&mut body);
                let headers = request
                    .headers()
                    .iter()
                    .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()));
                let seen = Received {
                    method: request.method().to_string(),
                    target: request.url().to_owned(),
                    headers: headers.collect(),
                    body,
                };
                log.lock().unwrap().push(seen.clone());
                let Answer { status, headers, body } = answer(&seen);
                let mut response = tiny_http::Response::from_data(body).with_status_code(status);
                for (name, value) in headers {
                    response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
                }
                let _ = request.respond(response);
            }
        });
        Self { inner, received }
    }

    pub fn port(&self) -> u16 {
        self.inner.server_addr().to_ip().unwrap().port()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port())
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Received> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.inner.unblock();
    }
}
