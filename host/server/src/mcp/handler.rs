//! Lists and calls the engine's tools for whoever is asking.

use std::sync::{Arc, LazyLock, OnceLock};

use autorag_engine::{
    Engine, Live, Reader,
    model::config::ConfigError,
    tools::{Context, READING, Reply, Tool, instructions},
};
use axum::http::request::Parts;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult, Implementation,
        InitializeRequestParams, InitializeResult, JsonObject, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::RequestContext,
};

use crate::Caller;

/// Made once for all callers, so it can name no datasource.
static LISTED: LazyLock<Vec<model::Tool>> = LazyLock::new(|| {
    let describe = |tool: &Tool| {
        let hints = ToolAnnotations::new().read_only(tool.read_only).destructive(false).open_world(false);
        model::Tool::new(tool.name, tool.description, tool.input_schema())
            .with_raw_output_schema(Arc::new(tool.output_schema()))
            .with_annotations(hints)
    };
    Tool::all().map(describe).collect()
});

#[derive(Clone)]
pub(super) struct Handler {
    live: Arc<Live>,
    /// Without it, each request must bring its [`Caller`].
    local: Option<Arc<Local>>,
}

/// The client on the standard streams.
pub(super) struct Local {
    /// Set for good: a client never gains the wider `datasourceAccess` because `agent` was removed or renamed.
    profile: OnceLock<String>,
    warn: Box<dyn Fn(&str) + Send + Sync>,
    warned_of: Mutex<Option<ConfigError>>,
}

impl Local {
    pub(super) fn new(live: &Live, profile: Option<String>, warn: Box<dyn Fn(&str) + Send + Sync>) -> Self {
        let profile = profile.map_or_else(OnceLock::new, OnceLock::from);
        let local = Self { profile, warn, warned_of: Mutex::default() };
        let _ = local.profile(live);
        local
    }

    fn profile(&self, live: &Live) -> Result<Option<&str>, ConfigError> {
        if self.profile.get().is_none()
            && let Some(agent) = live.engine().config().agent_profile()?
        {
            self.profile.get_or_init(|| agent.to_owned());
        }
        Ok(self.profile.get().map(String::as_str))
    }

    fn warn_of_broken_config(&self, live: &Live) {
        let (error, mut warned_of) = (live.config_error(), self.warned_of.lock());
        if let Some(error) = error.as_ref().filter(|_| error != *warned_of) {
            (self.warn)(&format!("the previous config stays in effect: {error}"));
        }
        *warned_of = error;
    }
}

impl Handler {
    pub(super) fn new(live: Arc<Live>, local: Option<Local>) -> Self {
        Self { live, local: local.map(Arc::new) }
    }

    /// The error is for the model to read.
    fn view(&self, caller: Option<&Caller>) -> Result<(Arc<Engine>, Arc<Reader>), String> {
        // The engine's own message would suggest the names of other profiles.
        let gone = |_| "this caller's profile is no longer in the config; ask its operator";
        let profile = match (&self.local, caller) {
            (Some(local), _) => {
                local.warn_of_broken_config(&self.live);
                local.profile(&self.live).map_err(gone)?
            }
            (None, Some(caller)) => caller.profile(),
            (None, None) => return Err("the request has no bearer token".to_owned()),
        };
        let reader = self.live.reader(profile).map_err(gone)?;
        Ok((self.live.engine(), reader))
    }

    /// Making a reader may wait for a cluster.
    async fn offered_to(&self, context: &RequestContext<RoleServer>) -> Vec<model::Tool> {
        let (handler, caller) = (self.clone(), caller_of(context).cloned());
        tokio::task::spawn_blocking(move || handler.offered(caller.as_ref())).await.unwrap_or_default()
    }

    async fn instructions_for(&self, context: &RequestContext<RoleServer>) -> Option<String> {
        let (handler, caller) = (self.clone(), caller_of(context).cloned());
        let view = tokio::task::spawn_blocking(move || handler.view(caller.as_ref()).ok()).await.ok().flatten();
        Some(instructions(view.as_ref().map(|(_, reader)| &**reader)))
    }

    /// A caller whose profile is gone is offered what everyone is, and learns of it at the first call.
    fn offered(&self, caller: Option<&Caller>) -> Vec<model::Tool> {
        let view = self.view(caller).ok();
        let is_offered = |tool: &Tool| match &view {
            Some((engine, reader)) => tool.is_offered(&Context::new(engine, reader)),
            None => READING.iter().any(|reading| reading.name == tool.name),
        };
        Tool::all().zip(&*LISTED).filter(|(tool, _)| is_offered(tool)).map(|(_, listed)| listed.clone()).collect()
    }

    fn call(&self, tool: &Tool, arguments: JsonObject, caller: Option<&Caller>) -> Result<Reply, String> {
        let (engine, reader) = self.view(caller)?;
        let unrecorded = |_| "the audit log cannot be written, so nothing is served; ask the operator";
        let record = |sources: &[String]| caller.map_or(Ok(()), |it| it.record(tool.name, sources).map_err(unrecorded));
        if !tool.read_only {
            record(&[])?;
        }
        let reply = tool.call(&Context::new(&engine, &reader), arguments);
        let sources = reply.as_ref().map_or(&[][..], |reply| &reply.sources);
        if tool.read_only || !sources.is_empty() {
            record(sources)?;
        }
        reply.map_err(|error| error.to_string())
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
        Ok(ListToolsResult::with_all_items(self.offered_to(&context).await))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = Tool::named(&request.name) else {
            let names: Vec<_> = self.offered_to(&context).await.into_iter().map(|tool| tool.name).collect();
            return Err(ErrorData::invalid_params(
                format!("there is no such tool; use one of {}", names.join(", ")),
                None,
            ));
        };
        let caller = caller_of(&context).cloned();
        let (handler, arguments) = (self.clone(), request.arguments.unwrap_or_default());
        let outcome = tokio::task::spawn_blocking(move || handler.call(tool, arguments, caller.as_ref())).await;
        let result = match outcome.map_err(|_| ErrorData::internal_error("the tool failed", None))? {
            Ok(Reply { text, json, is_unfinished, .. }) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(json);
                result.is_error = Some(is_unfinished);
                result
            }
            Err(message) => CallToolResult::error(vec![ContentBlock::text(message)]),
        };
        Ok(result.into())
    }
}

fn caller_of(context: &RequestContext<RoleServer>) -> Option<&Caller> {
    context.extensions.get::<Parts>()?.extensions.get()
}
