//! Gives addresses their functions, files and lines, from files on this machine.

use std::{
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{Receiver, Sender},
    },
};

use blazesym::symbolize::{
    CodeInfo, Input, Sym, Symbolizer,
    source::{Elf, Source},
};
use frametare_core::{Event, MAX_STACK_DEPTH, StackFrame, StackSample, ThreadSample};

use super::{
    code::RawStack,
    module::Module,
    own::{is_own_function, is_own_module},
    perf_map::PerfMap,
    python,
    unwind::CodeAddress,
};
use crate::link::{CallStack, Hub};

/// Reading debug information can take seconds, in which the app must get the cores first.
const NICENESS: i32 = 10;
const UNKNOWN_CODE: &str = "[unknown code]";
/// What compilers add to the names of a function's copies and parts. It differs from build to build.
const COPY_SUFFIXES: [&str; 7] =
    [" [clone ", ".constprop.", ".isra.", ".part.", ".cold", ".llvm.", ".lto_priv."];

pub enum Job {
    /// Samples, each with the stack that it is to get.
    Overdue(Vec<(StackSample, RawStack)>),
    Profile(Vec<(ThreadSample, RawStack)>),
    /// Asks for the app's own function in a call stack.
    Caller(CallStack, Sender<Option<String>>),
    /// Asks for an answer once the jobs before it are done.
    Flush(Sender<()>),
    Stop,
}

pub fn run(jobs: &Receiver<Job>, hub: &Hub) {
    _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), NICENESS);
    let mut names = Names {
        symbolizer: Symbolizer::builder().enable_auto_reload(false).build(),
        known: HashMap::new(),
        modules_of_callers: HashMap::new(),
        perf_maps: HashMap::new(),
    };
    for job in jobs {
        match job {
            Job::Overdue(samples) => {
                let named = samples
                    .into_iter()
                    .map(|(sample, raw)| StackSample { stack: names.stack_of(raw), ..sample });
                hub.send(named.map(|sample| Event::Stack(sample.into())).collect());
            }
            Job::Profile(samples) => {
                let named = samples
                    .into_iter()
                    .map(|(sample, raw)| ThreadSample { stack: names.stack_of(raw), ..sample });
                hub.send(named.map(Event::Profile).collect());
            }
            Job::Caller(stack, answer) => _ = answer.send(names.caller_in(&stack)),
            Job::Flush(answer) => _ = answer.send(()),
            Job::Stop => return,
        }
    }
}

struct Names {
    symbolizer: Symbolizer,
    /// By the module's place in memory, the address, and whether the module is the app's. The entry keeps the module there.
    known: HashMap<(*const Module, u64, bool), Named>,
    modules_of_callers: HashMap<PathBuf, Arc<Module>>,
    /// By their processes.
    perf_maps: HashMap<u32, PerfMap>,
}

struct Named {
    _module: Arc<Module>,
    frames: Vec<Arc<StackFrame>>,
}

impl Names {
    /// The innermost first, and never empty.
    fn stack_of(&mut self, raw: RawStack) -> Vec<Arc<StackFrame>> {
        if raw.places.iter().any(|place| place.module.is_generated) {
            self.perf_maps.entry(raw.pid).or_insert_with(|| PerfMap::new(raw.pid)).update();
        }
        let (mut stack, mut script_depth) = (Vec::new(), None);
        for place in &raw.places {
            let map = self.perf_maps.get(&raw.pid).filter(|_| place.module.is_generated);
            match map.and_then(|map| map.function_at(place.address)) {
                Some(frame) => {
                    script_depth = script_depth.or(frame.is_own.then_some(stack.len()));
                    stack.push(frame);
                }
                None => {
                    let frames = self.frames_at(place);
                    let skipped = if reads_clock(&stack) { inlined_helpers(frames) } else { 0 };
                    stack.extend_from_slice(&frames[skipped..]);
                }
            }
        }
        stack.retain(|frame| !frame.module.starts_with("libframetare_"));
        if !raw.script.is_empty() {
            let is_loop = |frame: &Arc<StackFrame>| frame.function.contains("PyEval_EvalFrame");
            stack.truncate(stack.iter().position(is_loop).unwrap_or(stack.len()));
            stack.retain(|frame| frame.has_name() || !python::is_interpreter(&frame.module));
            script_depth = Some(stack.len());
            stack.extend(raw.script.into_iter().map(Arc::new));
        }
        // To a script, the program that runs it is a library.
        let program = raw.program.file_name().unwrap_or_default();
        for frame in stack.iter_mut().take(script_depth.unwrap_or(0)) {
            if frame.is_own && (*frame.module == *program || python::is_interpreter(&frame.module))
            {
                Arc::make_mut(frame).is_own = false;
            }
        }
        if stack.is_empty() {
            let (function, module) = (UNKNOWN_CODE.into(), UNKNOWN_CODE.into());
            stack.push(StackFrame { function, module, ..StackFrame::default() }.into());
        }
        stack.truncate(MAX_STACK_DEPTH);
        stack
    }

    fn caller_in(&mut self, stack: &CallStack) -> Option<String> {
        let mut own_modules =
            stack.frames.iter().filter(|(path, _)| is_own_module(path, &stack.program));
        let frame = own_modules.find_map(|(path, address)| {
            let open = || {
                Module::from_file(path, path.is_file().then(|| File::open(path).ok()).flatten())
                    .into()
            };
            let module = self.modules_of_callers.entry(path.clone()).or_insert_with(open).clone();
            let place = CodeAddress { module, address: address.saturating_sub(1), is_own: true };
            self.frames_at(&place).iter().find(|frame| frame.is_own).cloned()
        })?;
        // Without the line, so that a function's objects are one group.
        let file = frame
            .location
            .as_ref()
            .and_then(|location| Path::new(location.rsplit_once(':')?.0).file_name());
        Some(file.map_or(frame.function.clone(), |file| {
            format!("{} ({})", frame.function, file.display())
        }))
    }

    /// The innermost first. There are several where functions were inlined.
    fn frames_at(
        &mut self,
        &CodeAddress { ref module, address, is_own }: &CodeAddress,
    ) -> &[Arc<StackFrame>] {
        let place = if module.is_generated { 0 } else { address };
        let named = self.known.entry((Arc::as_ptr(module), place, is_own)).or_insert_with(|| {
            let functions = symbol_at(&self.symbolizer, module, address).map_or_else(
                || vec![(nameless(module, address), None)],
                |symbol| functions_of(&symbol),
            );
            let frames = functions.into_iter().map(|(function, location)| {
                let is_own = is_own && is_own_function(&function, location.as_deref());
                Arc::new(StackFrame { function, module: module.name(), location, is_own })
            });
            Named { _module: module.clone(), frames: frames.collect() }
        });
        &named.frames
    }
}

fn reads_clock(callees: &[Arc<StackFrame>]) -> bool {
    let is_clock = |frame: &Arc<StackFrame>| {
        ["clock_gettime", "gettimeofday"].iter().any(|name| frame.function.ends_with(name))
    };
    callees.iter().any(is_clock) && callees.iter().all(|frame| !frame.is_own)
}

/// How many of one place's frames were inlined into a function of the app's own. A loop that spins on the clock is that function's.
fn inlined_helpers(frames: &[Arc<StackFrame>]) -> usize {
    let is_of_app = frames
        .last()
        .is_some_and(|outer| outer.is_own && outer.function.rsplit("::").next() != Some("main"));
    if is_of_app { frames.len() - 1 } else { 0 }
}

fn symbol_at<'a>(symbolizer: &'a Symbolizer, module: &Module, address: u64) -> Option<Sym<'a>> {
    [debug_file(module), module.readable_path()].into_iter().flatten().find_map(|path| {
        let look_up = |debug_syms| {
            let source = Source::Elf(Elf { debug_syms, ..Elf::new(&path) });
            symbolizer.symbolize_single(&source, Input::VirtOffset(address)).ok()?.into_sym()
        };
        let mut symbol = look_up(true)?;
        // With only line tables, a Rust function lacks its path there, and the symbol table has that.
        let has_path = |symbol: &Sym| {
            symbol.name.split('<').next().is_some_and(|name| name.is_empty() || name.contains("::"))
        };
        if !has_path(&symbol)
            && let Some(plain) =
                look_up(false).filter(|plain| has_path(plain) && plain.addr == symbol.addr)
        {
            symbol.name = plain.name;
        }
        // A symbol with no size is only the nearest one, and in a stripped file that is some other function.
        (!symbol.name.is_empty() && (symbol.size.is_some() || symbol.code_info.is_some()))
            .then_some(symbol)
    })
}

/// Where distributions put a module's debug information, and where debuggers keep what they have fetched.
fn debug_file(module: &Module) -> Option<PathBuf> {
    let id = String::from_iter(module.build_id.as_ref()?.iter().map(|byte| format!("{byte:02x}")));
    let (folder, rest) = id.split_at_checked(2)?;
    let installed = PathBuf::from(format!("/usr/lib/debug/.build-id/{folder}/{rest}.debug"));
    let fetched =
        dirs::cache_dir().map(|cache| cache.join(format!("debuginfod_client/{id}/debuginfo")));
    [Some(installed), fetched].into_iter().flatten().find(|path| path.is_file())
}

/// Each function with its `file:line`, the innermost first.
fn functions_of(symbol: &Sym) -> Vec<(String, Option<String>)> {
    let location = |info: &CodeInfo| Some(format!("{}:{}", info.to_path().display(), info.line?));
    let outermost = (without_suffix(&symbol.name), symbol.code_info.as_deref().and_then(location));
    let inlined = symbol.inlined.iter().map(|function| {
        (function.name.to_string(), function.code_info.as_ref().and_then(location))
    });
    inlined.rev().chain([outermost]).collect()
}

fn without_suffix(name: &str) -> String {
    COPY_SUFFIXES.iter().fold(name, |name, suffix| name.split(suffix).next().unwrap_or(name)).into()
}

fn nameless(module: &Module, address: u64) -> String {
    match module.readable_path() {
        Some(_) => {
            format!("{}+{:#x}", module.name(), module.function_start(address).unwrap_or(address))
        }
        None => module.name(),
    }
}
