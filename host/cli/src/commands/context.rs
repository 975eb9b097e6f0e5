use std::io::Write;

use autorag_engine::{
    ContextRequest,
    model::config::{Citations, Policy},
};

use crate::{
    args::Global,
    output::{self, Failure, Outcome},
};

#[derive(clap::Args)]
pub struct Args {
    /// The user's message, or - to read it from stdin
    #[arg(required = true)]
    query: Vec<String>,
    /// The most tokens in the block [default: 4000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// How many documents to draw on [default: 5]
    #[arg(long, value_name = "N")]
    top_k: Option<usize>,
    /// Only the scopes that match this pattern
    #[arg(long, value_name = "GLOB")]
    scope: Option<String>,
    /// Number the passages and list their sources, only number them, or neither [default: append]
    #[arg(long, value_name = "append|hidden|none", value_parser = by_name::<Citations>)]
    citations: Option<Citations>,
    /// When to retrieve; auto does if the message asks for something [default: auto]
    #[arg(long, value_name = "auto|always|never", value_parser = by_name::<Policy>)]
    policy: Option<Policy>,
    /// Retrieve whatever the policy says
    #[arg(long, conflicts_with = "skip")]
    force: bool,
    /// Retrieve nothing whatever the policy says
    #[arg(long)]
    skip: bool,
}

fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.into())
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let mut request = ContextRequest::new(self.query.join(" "));
        if request.query == "-" {
            request.query =
                crate::input::read_message().map_err(|error| Failure::Usage(format!("cannot read stdin: {error}")))?;
        }
        (request.max_tokens, request.top_k, request.scope) = (self.max_tokens, self.top_k, self.scope);
        (request.citations, request.policy, request.force, request.skip) =
            (self.citations, self.policy, self.force, self.skip);
        let engine = global.engine()?;
        let block = engine.reader(global.caller())?.context(&request, &engine.config().context)?;
        if global.json {
            output::json(&block)?;
        } else {
            output::stdout().write_all(block.context.as_bytes())?;
            output::diagnostics(&block.diagnostics);
            if !block.retrieved {
                output::note(format_args!(
                    "Nothing was retrieved ({}); --force does.",
                    serde_json::json!(block.reason)
                ));
            }
        }
        Ok(output::has_no_error(&block.diagnostics))
    }
}
