//! Makes a route and its OpenAPI description from one function, so that the two cannot differ.

use std::sync::Arc;

use autorag_engine::{
    Caller, Engine, Error, Reader,
    model::{config::json, file::Blob},
};
use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::{Path, Query, State, rejection::PathRejection},
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::{
    App,
    openapi::{Description, Operation},
    problem::{Problem, ProblemCode},
    shares::Turn,
};
use crate::workers;

const FILE_TYPE: &str = "application/octet-stream";

/// One request of one caller.
pub(super) struct Call {
    pub app: Arc<App>,
    pub caller: Caller,
    /// The config as it stood when the call began.
    pub engine: Arc<Engine>,
    /// Its other end goes with the connection, or with the token.
    connection: Arc<oneshot::Sender<()>>,
}

impl Call {
    /// Whether the caller has hung up, or its token has gone.
    pub(super) fn is_abandoned(&self) -> bool {
        self.connection.is_closed()
    }

    /// All that the caller may read.
    pub(super) fn reader(&self) -> Result<Reader, Error> {
        let connection = Arc::clone(&self.connection);
        Ok(self.app.live.reader(self.caller.clone())?.cancelled_when(move || connection.is_closed()).into())
    }

    /// Notes in the audit log what the caller is about to be given.
    pub(super) fn audit<'a>(&self, action: &str, sources: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
        self.caller.audit(self.engine.config(), action, sources)
    }
}

/// What the guard adds to a request.
type Admitted = (Extension<Caller>, Extension<Turn>);

/// What answers a route. It may block.
type Handler<I, O> = fn(&Call, I) -> Result<O, Problem>;

/// The routes that need a token.
#[derive(Default)]
pub(super) struct Api {
    pub router: Router<Arc<App>>,
    pub description: Description,
}

impl Api {
    /// A route whose input is its path's `{parameters}`, or if it has none its query string.
    pub(super) fn get<I, O>(&mut self, operation: Operation, handler: Handler<I, O>)
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        self.description.get::<I, O>(&operation);
        let status = operation.status;
        let route = if operation.path.contains('{') {
            get(move |app, caller, uri: Uri, input: Result<Path<I>, PathRejection>| {
                let input = input.map(|input| input.0).map_err(|error| error.body_text());
                answer(app, caller, no_query(&uri).and(input), status, handler)
            })
        } else {
            let schema = Arc::new(json::schema_of::<I>());
            get(move |app, caller, uri: Uri| answer(app, caller, parse_query(&uri, &schema), status, handler))
        };
        self.add(operation.path, route);
    }

    /// A route whose input is a JSON object, whatever its `Content-Type` says. An empty body is an empty object.
    pub(super) fn post<I, O>(&mut self, operation: Operation, handler: Handler<I, O>)
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        self.description.post::<I, O>(&operation);
        let status = operation.status;
        self.add(
            operation.path,
            post(move |app, caller, uri: Uri, body: Bytes| {
                answer(app, caller, no_query(&uri).and_then(|()| parse_body(&body)), status, handler)
            }),
        );
    }

    /// A route without input that answers with text.
    pub(super) fn text(&mut self, operation: Operation, media_type: &'static str, handler: Handler<(), String>) {
        self.description.text(&operation, media_type);
        let respond = move |call: &Call, uri: Uri| {
            no_query(&uri).map_err(|why| ProblemCode::BadRequest.because(&*why))?;
            Ok(([("content-type", media_type)], handler(call, ())?).into_response())
        };
        self.add(
            operation.path,
            get(move |app, caller, uri| off_the_reactor(app, caller, move |call| respond(call, uri))),
        );
    }

    /// A route whose input is its query string, and that answers with a file.
    ///
    /// Anyone may have written the file. So it is a download without a type, which no browser runs as our page.
    pub(super) fn file<I>(&mut self, operation: Operation, handler: Handler<I, Blob>)
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
    {
        self.description.file::<I>(&operation, FILE_TYPE);
        let schema = Arc::new(json::schema_of::<I>());
        let respond = move |call: &Call, input: Result<I, String>| {
            let file = handler(call, input.map_err(|why| ProblemCode::BadRequest.because(why))?)?;
            let name: String = file.safe_name().bytes().map(|byte| format!("%{byte:02X}")).collect();
            let disposition = format!("attachment; filename*=UTF-8''{name}");
            Ok(([("content-type", FILE_TYPE), ("content-disposition", &disposition)], file.bytes).into_response())
        };
        let route = get(move |app, caller, uri: Uri| {
            let input = parse_query(&uri, &schema);
            off_the_reactor(app, caller, move |call| respond(call, input))
        });
        self.add(operation.path, route);
    }

    fn add(&mut self, path: &str, route: MethodRouter<Arc<App>>) {
        self.router = std::mem::take(&mut self.router).route(path, route);
    }
}

fn parse_query<I: DeserializeOwned>(uri: &Uri, schema: &Value) -> Result<I, String> {
    // A misspelt filter must not pass for no filter.
    let Query(given) = Query::<Map<String, Value>>::try_from_uri(uri).map_err(|error| error.body_text())?;
    match json::unknown_keys(schema, &given.into(), "").first() {
        Some(mistake) => Err(mistake.to_string()),
        None => Query::try_from_uri(uri).map(|input| input.0).map_err(|error| error.body_text()),
    }
}

fn no_query(uri: &Uri) -> Result<(), String> {
    match uri.query() {
        None | Some("") => Ok(()),
        Some(_) => Err("this route takes no query string; the input of a POST goes in its JSON body".to_owned()),
    }
}

fn parse_body<I: DeserializeOwned>(body: &[u8]) -> Result<I, String> {
    let body = match body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body).trim_ascii() {
        [] => b"{}",
        object @ [b'{', ..] => object,
        // serde would take an array's elements for the fields, in order.
        _ => return Err("the body must be a JSON object".to_owned()),
    };
    Json::from_bytes(body).map(|input| input.0).map_err(|error| error.body_text())
}

async fn answer<I: Send + 'static, O: Serialize + 'static>(
    app: State<Arc<App>>,
    caller: Admitted,
    input: Result<I, String>,
    status: StatusCode,
    handler: Handler<I, O>,
) -> Result<Response, Problem> {
    // axum opens each message with "Failed to …: ", which says nothing that the status does not.
    let input = input.map_err(|why| {
        ProblemCode::BadRequest.because(
            why.strip_prefix("Failed to").and_then(|rest| rest.split_once(": ")).map_or(&*why, |(_, rest)| rest),
        )
    })?;
    off_the_reactor(app, caller, move |call| Ok((status, Json(handler(call, input)?)).into_response())).await
}

async fn off_the_reactor(
    State(app): State<Arc<App>>,
    (Extension(caller), Extension(turn)): Admitted,
    respond: impl FnOnce(&Call) -> Result<Response, Problem> + Send + 'static,
) -> Result<Response, Problem> {
    let (connection, _waiting) = oneshot::channel();
    let work = move || {
        let _turn = turn;
        respond(&Call { engine: app.live.engine(), app, caller, connection: Arc::new(connection) })
    };
    let outcome = workers::run(work).await;
    outcome.unwrap_or_else(|_| Err(ProblemCode::Unavailable.because("the request was cut off; try it again")))
}
