//! Why a recording has no frames.

use frametare_core::{
    Origin, Outline,
    no_frames::{CAUSE_KEY, NoFramesCause, PROGRAM_KEY, REASON_KEY},
};

const ATTACHED: &str = "--pid cannot hook a process that is already running. \
    Launch the app with `frametare record -- COMMAND`, or have it send its frames over the link.";
const UNHOOKED: &str = "This was recorded without frame hooks, and the app sent no frames itself. \
    Record it again without --no-hooks, and see what `frametare doctor` says of the hooks.";
/// Only Linux lets the recorder look at the processes.
const CAUSES: &str = "\
- The app may draw without a GPU API. Turn its GPU rendering on, or have it send its frames over the link.
- It may be 32-bit, static or sandboxed (Flatpak, Snap). Use a 64-bit build, outside the sandbox.
- Its launcher may have handed over to an instance that was already running. Close that one first.";

/// `None` if it has frames, or is of a phone whose source gives no reason.
pub(crate) fn explanation(outline: &Outline) -> Option<String> {
    let details = &outline.info.details;
    if !outline.streams.is_empty() {
        return None;
    } else if outline.info.origin != Origin::Desktop {
        return Some(format!("This recording has no frames: {}.", details.get(REASON_KEY)?));
    }
    let cause = details.get(CAUSE_KEY).and_then(|name| NoFramesCause::from_name(name));
    let reasons = match (details.get("hooks"), cause) {
        _ if details.contains_key("process") => ATTACHED.into(),
        (Some(_), Some(cause)) => {
            format!(
                "{} {}",
                details.get(PROGRAM_KEY).map_or("The app", String::as_str),
                words(cause)
            )
        }
        (Some(apis), None) => format!("The hooks for {apis} saw none.\n{CAUSES}"),
        (None, _) => UNHOOKED.into(),
    };
    Some(format!("This recording has no frames. {reasons}"))
}

/// They follow the program's name.
fn words(cause: NoFramesCause) -> &'static str {
    match cause {
        NoFramesCause::Flatpak => {
            "runs in a Flatpak, which keeps the hooks out. Record a build from outside the Flatpak."
        }
        NoFramesCause::Snap => {
            "runs in a Snap, which keeps the hooks out. Record a build from outside the Snap."
        }
        NoFramesCause::OtherUser => {
            "runs as another user, or with privileges of its own. Run frametare as that user."
        }
        NoFramesCause::ThirtyTwoBit => {
            "is a 32-bit program, and the hooks are 64-bit. Record a 64-bit build."
        }
        NoFramesCause::ClearedEnvironment => {
            "was started without the variables that load the hooks. Have its launcher pass the environment on, \
            or launch the program itself."
        }
        NoFramesCause::HiddenHooks => {
            "runs in a sandbox that hides the hooks. Let it read `frametare` in your cache folder, such as ~/.cache."
        }
        NoFramesCause::HiddenMemory => {
            "runs in a sandbox that hides the recorder's shared memory. Let it write to /dev/shm, \
            or leave it in the same IPC namespace."
        }
        NoFramesCause::NotGlibc => {
            "is static or is not linked to glibc, so the hooks cannot enter it. Record a build that is linked to glibc."
        }
        NoFramesCause::LayersDisabled => {
            "has Vulkan's layers switched off. Launch it without VK_LOADER_LAYERS_DISABLE."
        }
        NoFramesCause::OtherRecorder => {
            "was launched by another frametare, whose recording has its frames."
        }
        NoFramesCause::Crashed => {
            "crashed before its first frame. See its own output for the cause."
        }
        NoFramesCause::NeverPresented => {
            "set up OpenGL or Vulkan, and never presented to a window. If it draws off screen, have it send its frames over the link."
        }
        NoFramesCause::NoGpuApi => {
            "did not use OpenGL or Vulkan. If it draws without a GPU API, turn its GPU rendering on, \
            or have it send its frames over the link."
        }
        NoFramesCause::ExitedAtOnce => {
            "exited at once. If it handed over to an instance that was already running, close that one first."
        }
    }
}
