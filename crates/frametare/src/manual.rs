//! `frametare man` and `frametare completions`.

use std::path::Path;

use anyhow::{Result, anyhow};
use clap::CommandFactory;

use crate::{args::Cli, output};

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "frametare", &mut script);
    output::print(|out| out.write_all(&script))
}

pub fn man(folder: &Path) -> Result<()> {
    clap_mangen::generate_to(Cli::command(), folder).map_err(|error| {
        anyhow!("cannot write in {}: {error}; give a folder that exists", folder.display())
    })
}
