//! Writes a page or an export, whole or not at all, and never over a file of another kind.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Result, anyhow, bail, ensure};
use tempfile::NamedTempFile;

use crate::{output, signals::Deferral};

/// Enough for a first line that holds a long command.
const START_BYTES: u64 = 1 << 20;

/// A kind of output.
pub struct Kind<'a> {
    pub name: &'a str,
    /// Whether a file with this start is of the kind.
    pub recognises: &'a dyn Fn(&[u8]) -> bool,
}

pub const REPORT: Kind = Kind { name: "report", recognises: &frametare_report::is_report };

/// A path that may be written.
pub struct OutputFile<'a>(&'a Path);

impl<'a> OutputFile<'a> {
    /// An existing file must be empty, or an earlier output of the same kind.
    pub fn check(path: &'a Path, inputs: &[PathBuf], kind: Kind) -> Result<Self> {
        let Some(target) = fs::canonicalize(path).ok().filter(|target| target.is_file()) else {
            return Ok(Self(path));
        };
        let shown = path.display();
        let is_input =
            inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target));
        ensure!(
            !is_input && !frametare_store::is_database(path),
            "{shown} holds recorded data, which is never overwritten; choose another name"
        );
        let mut start = Vec::new();
        if let Err(error) =
            File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start))
        {
            bail!(
                "{shown} exists and cannot be read ({error}), so it is not overwritten; choose another name"
            );
        }
        ensure!(
            start.is_empty() || (kind.recognises)(&start),
            "{shown} exists and is no {} of frametare's, so it is never overwritten; choose another name, or delete it",
            kind.name
        );
        Ok(Self(path))
    }

    /// [`OutputFile::check`], for a flag that can be left out.
    pub fn check_optional(
        path: &'a Option<PathBuf>,
        inputs: &[PathBuf],
        kind: Kind,
    ) -> Result<Option<Self>> {
        path.as_deref().map(|path| Self::check(path, inputs, kind)).transpose()
    }

    /// Also says that it was written.
    pub fn write_text(self, text: &str) -> Result<()> {
        let path = self.0;
        self.write(|out| out.write_all(text.as_bytes()))?;
        output::say(&format!("wrote {}", path.display()));
        Ok(())
    }

    pub fn write(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let path = self.0;
        let write_to = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            write(&mut out).and_then(|()| out.flush())
        };
        let written = if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            // A pipe or a device is written to, not replaced.
            File::create(path).and_then(|mut file| write_to(&mut file))
        } else {
            replace(&fs::canonicalize(path).unwrap_or_else(|_| path.into()), write_to)
        };
        written.map_err(|error| {
            // The error's own message would name the draft.
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "there is no such folder".into(),
                kind => kind.to_string(),
            };
            anyhow!(
                "cannot write {}: {cause}; check the folder and the disk's free space",
                path.display()
            )
        })
    }
}

/// A folder for several outputs. One that has anything in it is refused, so that no earlier result is lost or mixed in.
pub fn create_empty_folder(path: &Path) -> Result<()> {
    let shown = path.display();
    let entries = fs::create_dir_all(path).and_then(|()| fs::read_dir(path));
    let mut entries = entries
        .map_err(|error| anyhow!("cannot make the folder {shown}: {error}; choose another name"))?;
    ensure!(
        entries.next().is_none(),
        "{shown} is not empty, and nothing in it is overwritten; choose a new folder"
    );
    Ok(())
}

fn replace(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Declared first, so that the draft is removed before a signal takes effect.
    let deferral = Deferral::start()?;
    let draft = draft_for(target, |draft| File::create_new(draft))?;
    write(&mut UntilSignal { file: draft.as_file(), deferral: &deferral })?;
    Ok(draft.persist(target).map(drop)?)
}

/// A new name beside `target`. It is not hidden, since `kill -9` can leave it behind.
pub fn draft_for<T>(
    target: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let folder = target.parent().unwrap_or(Path::new(""));
    tempfile::Builder::new().prefix("frametare-").suffix(".partial").make_in(folder, create)
}

struct UntilSignal<'a> {
    file: &'a File,
    deferral: &'a Deferral,
}

impl Write for UntilSignal<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.deferral.check()?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.deferral.check()
    }
}

/// A name for a recording that no file in `folder` has, with the date and the time.
pub fn new_recording_in(folder: &Path) -> PathBuf {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
    let numbered = (2..).map(|number| format!("frametare-{now}-{number}.tare"));
    let names = [format!("frametare-{now}.tare")].into_iter().chain(numbered);
    names.map(|name| folder.join(name)).find(|path| !path.exists()).unwrap_or_default()
}
