//! Why a recording of a desktop app has no frames.

use frametare_core::{Origin, Outline};

const ATTACHED: &str = "--pid cannot hook a process that is already running. \
    Launch the app with `frametare record -- COMMAND`, or have it send its frames over the link.";
const UNHOOKED: &str = "This was recorded without frame hooks, and the app sent no frames itself. \
    Record it again without --no-hooks, and see what `frametare doctor` says of the hooks.";
const CAUSES: &str = "\
- The app may draw without a GPU API. Turn its GPU rendering on, or have it send its frames over the link.
- It may be 32-bit, static or sandboxed (Flatpak, Snap). Use a 64-bit build, outside the sandbox.
- Its launcher may have handed over to an instance that was already running. Close that one first.";

/// `None` if it has frames, or is not of a desktop app.
pub(crate) fn explanation(outline: &Outline) -> Option<String> {
    if outline.info.origin != Origin::Desktop || !outline.streams.is_empty() {
        return None;
    }
    let details = &outline.info.details;
    let reasons = match details.get("hooks") {
        _ if details.contains_key("process") => ATTACHED.into(),
        Some(apis) => format!("The hooks for {apis} saw none.\n{CAUSES}"),
        None => UNHOOKED.into(),
    };
    Some(format!("This recording has no frames. {reasons}"))
}
