//! Shell completions and man pages, both made from the definition of the command line.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{
    commands::Cli,
    output::{Failure, Outcome},
};

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell that is to load it
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self) -> Outcome {
        // clap_complete panics if it cannot write, as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
        // For bash it spells the hyphen of our name in two ways, so that nothing after a command would be completed.
        let script = String::from_utf8_lossy(&script).replace("autorag__subcmd__host", "autorag__host");
        io::stdout().write_all(script.as_bytes())?;
        Ok(true)
    }
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl ManArgs {
    pub fn run(self) -> Outcome {
        let folder = &self.folder;
        fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
            .map_err(|error| Failure::Failed(format!("cannot write the man pages to {}: {error}", folder.display())))?;
        Ok(true)
    }
}
