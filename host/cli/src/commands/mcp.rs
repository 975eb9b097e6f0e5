use std::{
    io::{self, IsTerminal},
    sync::Arc,
};

use autorag_server::mcp::{AGENT_PROFILE, serve_stdio};

use crate::{
    args::Global,
    output::{self, DOUBTFUL, Failure, Outcome, printable},
};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let live = Arc::new(global.live()?);
        let has_agent = live.engine().config().profiles.contains_key(AGENT_PROFILE);
        let profile = global.profile.clone().or_else(|| has_agent.then(|| AGENT_PROFILE.to_owned()));
        output::note(format_args!("Serving MCP with the grant of {}.", super::access::grant_name(profile.as_deref())));
        output::diagnostics(live.reader(profile.as_deref())?.diagnostics());
        if io::stdin().is_terminal() {
            output::note("An agent starts this command itself, and talks to it on stdin and stdout. Ctrl-D ends it.");
        }
        let warn = |message: &str| output::note(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {}", printable(message)));
        serve_stdio(live, profile, warn)
            .map_err(|error| Failure::Failed(format!("the MCP connection failed: {error}")))?;
        Ok(true)
    }
}
