//! `frametare man` and `frametare completions`.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use clap::CommandFactory;

use crate::{
    args::Cli,
    output,
    output_file::{Kind, OutputFile},
};

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "frametare", &mut script);
    output::print(|out| out.write_all(&script))
}

pub fn man(folder: &Path) -> Result<()> {
    ensure!(folder.is_dir(), "cannot write in {}; give a folder that exists", folder.display());
    let drafts = tempfile::tempdir()?;
    clap_mangen::generate_to(Cli::command(), &drafts)?;
    let names =
        fs::read_dir(&drafts)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    let paths = Vec::from_iter(names.iter().map(|name| folder.join(name)));
    let recognises = &|start: &[u8]| {
        String::from_utf8_lossy(start).lines().take(5).any(|line| line.starts_with(".TH frametare"))
    };
    // One that is refused leaves all as they were.
    let files = paths
        .iter()
        .map(|path| OutputFile::check(path, &[], Kind { name: "man page", recognises }));
    for (file, name) in files.collect::<Result<Vec<_>>>()?.into_iter().zip(&names) {
        let page = fs::read(drafts.path().join(name))?;
        file.write(|out| out.write_all(&page))?;
    }
    Ok(())
}
