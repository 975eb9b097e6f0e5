use std::{
    io::{self, IsTerminal},
    sync::Arc,
};

use autorag_server::mcp::serve_stdio;

use crate::{
    args::Global,
    output::{self, Failure, Outcome},
};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let live = Arc::new(global.live()?);
        let profile = match &global.profile {
            Some(named) => Some(named.clone()),
            None => live.engine().config().agent_profile()?.map(str::to_owned),
        };
        output::note(format_args!("Serving MCP with the grant of {}.", super::access::grant_name(profile.as_deref())));
        output::diagnostics(live.reader(profile.as_deref())?.diagnostics());
        if io::stdin().is_terminal() {
            output::note("An agent starts this command itself, and talks to it on stdin and stdout. Ctrl-D ends it.");
        }
        serve_stdio(live, profile).map_err(|error| Failure::Failed(format!("the MCP connection failed: {error}")))?;
        Ok(true)
    }
}
