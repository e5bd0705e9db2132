//! Why the hooks saw no frames, from a look at the app's processes.

use crate::named::named_enum;

/// The detail that has the name of a [`NoFramesCause`].
pub const CAUSE_KEY: &str = "no_frames_cause";
/// The detail that has the name of the program that it was found in.
pub const PROGRAM_KEY: &str = "no_frames_program";
/// The detail in which a phone's source says why it has no frames, in words for people.
pub const REASON_KEY: &str = "no_frames_reason";

named_enum! {
    /// Why a process gave no frames.
    NoFramesCause {
        /// It is in a Flatpak.
        Flatpak = "flatpak",
        /// It is in a Snap.
        Snap = "snap",
        /// It runs as another user, or with privileges that make the loader ignore the hooks.
        OtherUser = "other_user",
        /// It is a 32-bit program.
        ThirtyTwoBit = "32_bit",
        /// Its environment lacks the variables that load the hooks.
        ClearedEnvironment = "cleared_environment",
        /// Its sandbox hides the hooks' files.
        HiddenHooks = "hidden_hooks",
        /// Its sandbox hides the recorder's shared memory.
        HiddenMemory = "hidden_memory",
        /// It is static, or is not linked to glibc.
        NotGlibc = "not_glibc",
        /// It has switched Vulkan's implicit layers off.
        LayersDisabled = "layers_disabled",
        /// Another frametare has launched it, and gets its frames.
        OtherRecorder = "other_recorder",
        /// It crashed before its first frame.
        Crashed = "crashed",
        /// It made a context or a device, and presented nothing.
        NeverPresented = "never_presented",
        /// It used neither OpenGL nor Vulkan.
        NoGpuApi = "no_gpu_api",
        /// The command exited before it could be looked at.
        ExitedAtOnce = "exited_at_once",
    }
}
