//! The `autorag-host` command: arguments in, text or JSON out.

mod args;
mod commands;
mod input;
mod log;
mod output;
mod progress;
mod signal;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let args::Cli { global, command } = args::parse();
    log::start(&global);
    output::exit_code(command.run(&global), global.json)
}
