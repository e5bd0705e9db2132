//! `frametare verify`.

use anyhow::{Context, anyhow};
use frametare_gate::{Verification, verify_recording};

use crate::{
    accept,
    args::VerifyArgs,
    failure::{Failure, Outcome},
    input, output,
};

pub fn run(args: &VerifyArgs) -> Outcome {
    let path = &args.path;
    if path.is_dir() {
        return verify_attempt(args);
    } else if args.json || args.device || args.seal.is_some() {
        return Err(anyhow!("--json, --device and --seal are for an attempt's directory; for a recording, use `frametare check`").into());
    }
    let Verification { faults, sha256, published, .. } =
        verify_recording(path).with_context(|| input::cannot_read(path))?;
    if !faults.is_empty() {
        return Err(Failure::Verdict(anyhow!(
            "{} does not verify: {}",
            path.display(),
            faults.join("; ")
        )));
    }
    let hash = sha256.unwrap_or_default();
    Ok(output::print(|out| {
        writeln!(
            out,
            "ok: the seal holds, and {published} published values follow from the raw samples\nsha256 {hash}"
        )
    })?)
}

fn verify_attempt(args: &VerifyArgs) -> Outcome {
    let verdict = frametare_gate::accept::verify(&args.path, args.seal.as_deref())?;
    accept::conclude(&verdict, args.json)?;
    if args.device && !verdict.device_pass {
        return Err(Failure::Verdict(anyhow!(
            "it {}, and --device asks for a real device",
            verdict.verdict
        )));
    }
    Ok(())
}
