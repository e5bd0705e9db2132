//! `frametare verify`.

use anyhow::{Context, Result, bail, ensure};
use frametare_gate::{Verification, verify_recording};

use crate::{accept, args::VerifyArgs, failure::Failure, input, output};

pub fn run(args: &VerifyArgs) -> Result<()> {
    let path = &args.path;
    if path.is_dir() {
        return verify_attempt(args);
    } else if args.json || args.device || args.seal.is_some() {
        bail!(
            "--json, --device and --seal are for an attempt's directory; for a recording, use `frametare check`"
        );
    }
    let Verification { faults, sha256, published } =
        verify_recording(path).with_context(|| input::cannot_read(path))?;
    let problem = format!("{} does not verify: {}", path.display(), faults.join("; "));
    ensure!(faults.is_empty(), Failure::Verdict(problem));
    let hash = sha256.unwrap_or_default();
    output::print(|out| {
        writeln!(
            out,
            "ok: the seal holds, and {published} published values follow from the raw samples\nsha256 {hash}"
        )
    })
}

fn verify_attempt(args: &VerifyArgs) -> Result<()> {
    let verdict = accept::verify(&args.path, args.seal.as_deref())?;
    accept::conclude(&verdict, args.json)?;
    let problem = format!("it {}, and --device asks for a real device", verdict.verdict);
    ensure!(verdict.device_pass || !args.device, Failure::Verdict(problem));
    Ok(())
}
