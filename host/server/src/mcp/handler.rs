//! Lists and calls the engine's tools for whoever is asking.

use std::sync::{Arc, OnceLock};

use autorag_engine::{
    Caller, Channel, Error, ErrorKind, Live, Reader, Role,
    ask::{Progress, Watch},
    tools::{READING, Tool, instructions},
};
use axum::http::request::Parts;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult, Implementation,
        InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
        ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::forms::Form;
use crate::{http::shares::Turn, workers};

#[derive(Clone)]
pub(super) struct Handler {
    live: Arc<Live>,
    /// The profile of the client on standard streams. Over HTTP there is none, and each request brings its [`Caller`].
    /// It is set for good: a client never gains the wider `datasourceAccess` because `agent` was removed or renamed.
    stdio_profile: Option<Arc<OnceLock<String>>>,
}

impl Handler {
    pub(super) fn for_http(live: Arc<Live>) -> Self {
        Self { live, stdio_profile: None }
    }

    pub(super) fn for_stdio(live: Arc<Live>, profile: Option<String>) -> Self {
        let handler = Self { live, stdio_profile: Some(Arc::new(profile.map_or_else(OnceLock::new, OnceLock::from))) };
        let _ = handler.stdio_caller();
        handler
    }

    fn stdio_caller(&self) -> Result<Caller, Error> {
        let profile = self.stdio_profile.as_ref();
        let profile = profile.ok_or_else(|| ErrorKind::Forbidden.because("the request has no bearer token"))?;
        // The config's own message would name other profiles.
        let gone =
            |_| ErrorKind::UnknownProfile.because("this caller's profile is no longer in the config; ask its operator");
        if profile.get().is_none()
            && let Some(agent) = self.live.engine().config().agent_profile().map_err(gone)?
        {
            profile.get_or_init(|| agent.to_owned());
        }
        Ok(Caller { role: profile.get().cloned().map_or(Role::DefaultAgent, Role::Profile), channel: Channel::Stdio })
    }

    /// Runs `work` on the caller's reader, off the runtime, since making one may wait for a cluster.
    async fn with_reader<T: Send + 'static>(
        &self,
        context: &RequestContext<RoleServer>,
        work: impl FnOnce(Result<Reader, Error>) -> T + Send + 'static,
    ) -> Result<T, ErrorData> {
        let request = context.extensions.get::<Parts>();
        let bearer = request.and_then(|parts| parts.extensions.get::<Caller>()).cloned();
        let turn = request.and_then(|parts| parts.extensions.get::<Turn>()).cloned();
        let (handler, cancellation) = (self.clone(), context.ct.clone());
        let read = move || {
            let _turn = turn;
            let caller = bearer.map_or_else(|| handler.stdio_caller(), Ok);
            let reader = caller.and_then(|caller| handler.live.reader(caller));
            work(reader.map(|reader| reader.cancelled_when(move || cancellation.is_cancelled()).into()))
        };
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(ErrorData::internal_error("the call was cancelled", None)),
            outcome = workers::run(read) => outcome.map_err(|_| ErrorData::internal_error("the tool failed", None)),
        }
    }

    /// A caller whose profile is gone is offered what everyone is, and learns of it at the first call.
    async fn offered_to(&self, context: &RequestContext<RoleServer>) -> Result<Vec<model::Tool>, ErrorData> {
        let form = Form::of_client(context);
        let offered = move |reader: Result<Reader, Error>| {
            let is_offered = |tool: &Tool| match &reader {
                Ok(reader) => tool.is_offered(reader),
                Err(_) => READING.iter().any(|reading| reading.name == tool.name),
            };
            Tool::all().filter(|tool| is_offered(tool)).map(|tool| form.describe(tool)).collect()
        };
        self.with_reader(context, offered).await
    }

    async fn instructions_for(&self, context: &RequestContext<RoleServer>) -> Option<String> {
        self.with_reader(context, |reader| instructions(reader.as_ref().ok())).await.ok()
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("autorag-host", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut info = self.negotiate_initialize(&request)?;
        info.instructions = self.instructions_for(&context).await;
        Ok(info)
    }

    async fn discover(&self, context: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions_for(&context).await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offered_to(&context).await?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = Tool::named(&request.name) else {
            let names: Vec<_> = self.offered_to(&context).await?.into_iter().map(|tool| tool.name).collect();
            return Err(ErrorData::invalid_params(
                format!("there is no such tool; use one of {}", names.join(", ")),
                None,
            ));
        };
        let arguments = request.arguments.unwrap_or_default();
        let (on_progress, cancellation) = (progress_reporter(&context), context.ct.clone());
        let call = move |reader: Result<Reader, Error>| {
            let watch = Watch { on_progress: &on_progress, is_cancelled: &|| cancellation.is_cancelled() };
            tool.call_watched(&reader?, arguments, watch)
        };
        let result = match self.with_reader(&context, call).await? {
            Ok(reply) => Form::of_client(&context).result(reply),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.message)]),
        };
        Ok(result.into())
    }
}

/// Tells a client that has asked for it of each step, which also keeps it from timing out.
fn progress_reporter(context: &RequestContext<RoleServer>) -> impl Fn(Progress<'_>) + Send + Sync + use<> {
    let (token, peer, steps) = (context.meta.get_progress_token(), context.peer.clone(), Mutex::new(0.0));
    move |progress| {
        let Some(token) = token.clone() else { return };
        // Held while sending, since the numbers must rise and explorers run side by side.
        let mut steps = steps.lock();
        *steps += 1.0;
        let notification = ProgressNotificationParam::new(token, *steps).with_message(progress.to_string());
        let _ = autorag_net::runtime().block_on(peer.notify_progress(notification));
    }
}
