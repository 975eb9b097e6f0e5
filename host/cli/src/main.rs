//! The `autorag-host` command: arguments in, text or JSON out.

mod args;
mod commands;
mod input;
mod log;
mod output;
mod progress;
mod prompt;
mod signal;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;

use crate::commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Cli { global, command } = parse();
    log::start(&global);
    autorag_platform::raise_descriptor_limit();
    let json = global.json;
    output::exit_code(global.with_profile_of_person().map_err(Into::into).and_then(|global| command.run(&global)), json)
}

fn parse() -> Cli {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.len() == 1 {
        arguments.push("--help".into());
    }
    // In `search roof -gutter`, the last word is part of the query. A space in front keeps clap from taking it for flags.
    for argument in
        arguments.iter_mut().skip_while(|argument| !["search", "context", "ask"].iter().any(|it| **argument == **it))
    {
        if let Some(word) = argument.to_str().filter(|text| is_query_word(text)) {
            *argument = format!(" {word}").into();
        }
    }
    Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        if error.use_stderr() && arguments.iter().any(|argument| argument == "--json") {
            output::json_error(error.to_string().trim());
            std::process::exit(error.exit_code());
        }
        error.exit()
    })
}

fn is_query_word(argument: &str) -> bool {
    match argument.strip_prefix("--") {
        Some(flag) => flag.split('=').next().is_some_and(|name| name.contains(' ')),
        None => argument.starts_with('-') && !matches!(argument, "-" | "-h"),
    }
}
