//! Accounts for a renderer's GPU memory, and names what leaked.
//!
//! ```
//! use frametare_ledger::{Kind, Ledger};
//!
//! let ledger = Ledger::new();
//! let context = ledger.create_context(); // on the render thread
//!
//! let atlas = ledger.track(Kind::Texture, "glyph atlas", 1 << 20); // keep it beside the texture
//! atlas.resize(3 << 19);
//! ledger.frame_completed();
//! assert!(ledger.dump().starts_with("Texture is using 1.50MiB, count = 1\n"));
//!
//! drop(atlas);
//! context.destroy(); // whatever is still alive is reported as leaked
//! ```
//!
//! Under `frametare record`, totals and the largest groups go into the recording. With the `wgpu`
//! feature, `wgpu::TrackedDevice` tracks textures and buffers as it makes them.
#![cfg_attr(
    target_family = "wasm",
    allow(dead_code, reason = "the web has no link to record through")
)]

mod account;
#[cfg(target_os = "android")]
mod atrace;
mod book;
mod builder;
mod context;
mod counters;
mod groups;
mod growth;
mod handle;
mod hook_ledger;
mod ledger;
mod lock;
mod natives;
mod object;
#[cfg_attr(target_family = "wasm", path = "recording_web.rs")]
mod recording;
mod render_thread;
mod shared;
mod shelf;
mod slots;
mod snapshot;
mod tally;
mod violation;
#[cfg(feature = "wgpu")]
pub mod wgpu;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;

pub use account::Account;
pub use builder::Builder;
pub use context::Context;
pub use growth::{Group, Growth};
pub use handle::Handle;
pub use hook_ledger::HookLedger;
pub use ledger::Ledger;
pub use object::Object;
pub use snapshot::Snapshot;
pub use tally::{Kind, KindTotals, OverBudget, Totals};
pub use violation::{OnViolation, Violation};
