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
mod context;
mod groups;
mod growth;
mod handle;
mod ledger;
mod lock;
mod natives;
#[cfg_attr(target_family = "wasm", path = "recording_web.rs")]
mod recording;
mod settings;
mod slots;
mod tally;
mod violation;
#[cfg(feature = "wgpu")]
pub mod wgpu;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;

pub use account::Account;
pub use context::Context;
pub use growth::{Group, Growth, Snapshot};
pub use handle::{Handle, Object};
pub use ledger::Ledger;
pub use settings::Builder;
pub use tally::{Kind, KindTotals, OverBudget, Totals};
pub use violation::{OnViolation, Violation};
