//! The names that a runtime gives to the code that it makes, in `/tmp/perf-PID.map`.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    os::unix::fs::OpenOptionsExt,
    sync::Arc,
};

use frametare_core::StackFrame;

use super::own::is_own_script;

/// Later lines are not read.
const MAX_BYTES: u64 = 256 << 20;
const MAX_NAME_BYTES: usize = 1024;
/// V8's names for the code of a script's function. Its other kinds are the engine's own.
const V8_SCRIPT_KINDS: [&str; 5] =
    ["JS:", "Function:", "LazyCompile:", "InterpretedFunction:", "Script:"];
const RUNTIME_PREFIXES: [&str; 10] = [
    "Builtin:",
    "BytecodeHandler:",
    "Stub:",
    "Handler:",
    "RegExp:",
    "Eval:",
    "(wrapper ",
    "stub<",
    "System.",
    "Microsoft.",
];

pub struct PerfMap {
    pid: u32,
    file: Option<BufReader<std::io::Take<File>>>,
    /// The start of a line whose end had not been written.
    line: Vec<u8>,
    /// By their starts, each with its end.
    functions: BTreeMap<u64, (u64, Arc<StackFrame>)>,
}

impl PerfMap {
    pub fn new(pid: u32) -> Self {
        Self { pid, file: None, line: Vec::new(), functions: BTreeMap::new() }
    }

    pub fn function_at(&self, address: u64) -> Option<Arc<StackFrame>> {
        let (_, (end, frame)) = self.functions.range(..=address).next_back()?;
        (address < *end).then(|| frame.clone())
    }

    /// Reads the lines that the runtime has added. A later one replaces what was at its place.
    pub fn update(&mut self) {
        if self.file.is_none() {
            self.file = open(self.pid).map(|file| BufReader::new(file.take(MAX_BYTES)));
        }
        while let Some(file) = &mut self.file
            && file.read_until(b'\n', &mut self.line).is_ok()
            && self.line.ends_with(b"\n")
        {
            let line = std::mem::take(&mut self.line);
            if let Some((start, end, frame)) = parse(String::from_utf8_lossy(&line).trim_end()) {
                self.functions.extract_if(start..end, |_, _| true).for_each(drop);
                self.functions.insert(start, (end, frame.into()));
            }
        }
    }
}

/// The process may have its own `/tmp`, and its own id. Or it may have ended.
fn open(pid: u32) -> Option<File> {
    let status = procfs::process::Process::new(pid as i32).and_then(|process| process.status());
    let own_pid = status.ok().and_then(|status| status.nspid?.pop()).map_or(pid, |pid| pid as u32);
    let paths =
        [format!("/proc/{pid}/root/tmp/perf-{own_pid}.map"), format!("/tmp/perf-{pid}.map")];
    let open = |path| File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok();
    paths.iter().find_map(open).filter(|file| file.metadata().is_ok_and(|about| about.is_file()))
}

/// A line is `START SIZE NAME`, with the numbers in hexadecimal.
fn parse(line: &str) -> Option<(u64, u64, StackFrame)> {
    let hex = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    let mut words = line.splitn(3, ' ');
    let (start, size, name) = (hex(words.next()?)?, hex(words.next()?)?, words.next()?);
    Some((
        start,
        start.checked_add(size)?,
        frame_of(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]),
    ))
}

fn frame_of(name: &str) -> StackFrame {
    // Such as `JS:*find_path /game/ai.js:12:20`, in which the sign says how far it is optimised.
    let of_v8 = V8_SCRIPT_KINDS.iter().find_map(|kind| name.strip_prefix(kind)).and_then(|rest| {
        let rest = rest.trim_start_matches(['~', '^', '+', '*', '\'']);
        let file_start = [" /", " file:", " node:"].iter().find_map(|start| rest.find(start));
        let (function, place) = rest.split_at(file_start.or_else(|| rest.rfind(' '))?);
        let (location, _column) =
            place.trim_start().trim_start_matches("file://").rsplit_once(':')?;
        Some((if function.is_empty() { "(anonymous)" } else { function }, location))
    });
    // Such as `py::find_path:/game/ai.py`.
    let of_python = || name.strip_prefix("py::")?.split_once(':');
    let Some((function, location)) = of_v8.or_else(of_python) else {
        let is_own = !RUNTIME_PREFIXES.iter().any(|start| name.starts_with(start))
            && !name.contains("[System.");
        return StackFrame {
            function: name.into(),
            module: "[generated code]".into(),
            location: None,
            is_own,
        };
    };
    let file = location.rsplit('/').next().unwrap_or_default();
    StackFrame {
        function: function.into(),
        module: file.trim_end_matches(char::is_numeric).trim_end_matches(':').into(),
        location: Some(location.into()),
        is_own: is_own_script(location),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_has_its_own_form_of_name() {
        for (name, function, location, is_own) in [
            ("JS:*find_path /my game/ai.js:12:20", "find_path", Some("/my game/ai.js:12"), true),
            ("LazyCompile:~get size file:///a.mjs:3:1", "get size", Some("/a.mjs:3"), true),
            ("JS:~ node:internal/main:1:1", "(anonymous)", Some("node:internal/main:1"), false),
            ("JS:^step /a/node_modules/b.js:5:1", "step", Some("/a/node_modules/b.js:5"), false),
            ("Builtin:ArraySort", "Builtin:ArraySort", None, false),
            ("py::autosave:/game/save.py", "autosave", Some("/game/save.py"), true),
            ("Game.Enemy:Think ()", "Game.Enemy:Think ()", None, true),
            ("System.String:Concat (string)", "System.String:Concat (string)", None, false),
        ] {
            let (start, end, frame) = parse(&format!("0x7f00 2a {name}")).unwrap();
            assert_eq!((start, end), (0x7f00, 0x7f2a));
            assert_eq!(
                (&*frame.function, frame.location.as_deref(), frame.is_own),
                (function, location, is_own)
            );
        }
        for bad in ["", "7f00", "7f00 2a", "zz 1 name", "ffffffffffffffff 2 name"] {
            assert!(parse(bad).is_none(), "{bad}");
        }
    }
}
