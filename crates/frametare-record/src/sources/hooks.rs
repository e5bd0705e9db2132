//! Hooks a launched command's OpenGL and Vulkan. The hooks write their records to the desktop source's rings.

use frametare_core::catalogue::{GPU_TIME_KEY, LATENCY_KEY, OPENGL_OBJECTS};
use frametare_link::hooks::{FRAMES, GPU_TIME_VARIABLE, LATENCY_VARIABLE, MEMORY};

use super::{
    injected::{AttachmentCheck, Environment, Required, cache, layer, preload},
    vulkan,
};
use crate::source::{
    Context, Description, Diagnosis, Notice, Opened, OptionSpec, Request, Role, Source, SourceError,
};

const OPENGL: OptionSpec = OptionSpec::switch(
    "opengl",
    "Record the command's OpenGL memory too, and fail if it makes no OpenGL context",
)
.excluding("pid");
const NO_HOOKS: OptionSpec =
    OptionSpec::switch("no-hooks", "Do not hook the command's OpenGL and Vulkan for its frames");
const GPU_TIME: OptionSpec = OptionSpec::switch(
    "gpu-time",
    "Time the GPU's work on each frame, which adds timestamps to the command's own GPU commands",
)
.excluding("pid");
const LATENCY: OptionSpec = OptionSpec::switch("latency", "Record the times from each key press or click to its frame, and from each frame to the display").excluding("pid");
/// Each with the variable that tells the hooks, and its key among the details.
const TIMINGS: [(OptionSpec, &str, &str); 2] =
    [(GPU_TIME, GPU_TIME_VARIABLE, GPU_TIME_KEY), (LATENCY, LATENCY_VARIABLE, LATENCY_KEY)];

const REQUIRED: Required = Required {
    ledger: &OPENGL_OBJECTS,
    title: "the OpenGL hooks",
    advice: "The app may draw with Vulkan or have made no OpenGL context; it may be 32-bit, static or sandboxed; \
        or its launcher may clear the environment",
};

/// Records the frames of any launched command, unless there is `--no-hooks`. With `--opengl` it
/// records OpenGL's memory too.
pub struct Hooks;

impl Source for Hooks {
    fn description(&self) -> Description {
        Description::new(
            "hooks",
            "the frame hooks",
            Role::Companion,
            &[OPENGL, GPU_TIME, LATENCY, NO_HOOKS],
        )
    }

    fn is_wanted(&self, request: &Request) -> bool {
        !request.command.is_empty()
    }

    fn check(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        let has = |option: &OptionSpec| request.options.has(option.name);
        let problem = match [GPU_TIME, LATENCY].iter().find(|option| has(option)) {
            Some(option) if has(&NO_HOOKS) => {
                format!("--{} needs the hooks; leave --no-hooks out", option.name)
            }
            _ if has(&LATENCY) && !cfg!(target_os = "linux") => {
                "--latency works only on Linux; on Windows, --presentmon gives the same figures"
                    .into()
            }
            _ => return Ok(Vec::new()),
        };
        Err(SourceError::Usage(problem))
    }

    fn open(&self, request: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let has = |name| request.options.has(name);
        let required = has(OPENGL.name).then_some(REQUIRED);
        let mut opened = Opened::new(AttachmentCheck::new(required, context.sink.clone()));
        let mut problem = None;
        let mut by_default = |set_up: fn(&str) -> Result<Environment, String>| {
            let tried = (!has(NO_HOOKS.name)).then(|| set_up(FRAMES))?;
            tried.map_err(|error| problem = Some(error)).ok()
        };
        let for_opengl = match has(OPENGL.name) {
            true => Some(set_up_opengl(MEMORY).map_err(SourceError::Failed)?),
            false => cfg!(target_os = "linux").then(|| by_default(set_up_opengl)).flatten(),
        };
        // The other source sets a requested layer up.
        let for_vulkan =
            if has(vulkan::NAME) { Some(Vec::new()) } else { by_default(set_up_vulkan) };

        let apis = [("OpenGL", &for_opengl), ("Vulkan", &for_vulkan)];
        let apis = Vec::from_iter(
            apis.iter().filter(|(_, variables)| variables.is_some()).map(|(name, _)| *name),
        );
        if !apis.is_empty() {
            opened.details.insert("hooks".into(), apis.join(" and "));
        }
        opened.environment = [for_opengl, for_vulkan].into_iter().flatten().flatten().collect();
        for (_, variable, key) in TIMINGS.into_iter().filter(|(option, ..)| has(option.name)) {
            opened.environment.push((variable, "1".into()));
            opened.details.insert(key.into(), "on".into());
        }
        if let Some(problem) = problem {
            (context.notify)(Notice::Warning(format!(
                "the app's frames may be missing: {problem}"
            )));
        }
        Ok(opened)
    }

    fn diagnose(&self) -> Vec<Diagnosis> {
        let opengl = cfg!(target_os = "linux").then(|| {
            let tried = set_up_opengl(FRAMES);
            let ready = "frames through GLX and EGL, and with --opengl GPU memory";
            Diagnosis::new("opengl", tried.map(|_| ready.into()))
        });
        let ready = "loaded into a launched command, unless you give --no-hooks";
        let hooks = Diagnosis::new("hooks", set_up_vulkan(FRAMES).map(|_| ready.into()));
        [hooks].into_iter().chain(opengl).collect()
    }
}

fn set_up_opengl(mode: &str) -> Result<Environment, String> {
    preload::environment(&cache::install()?, mode)
}

fn set_up_vulkan(mode: &str) -> Result<Environment, String> {
    Ok(layer::environment(&cache::install()?, mode))
}
