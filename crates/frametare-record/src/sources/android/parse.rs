//! Parses the output of commands on a device. Unknown lines are skipped, and missing values are
//! `None`.

mod caches;
mod conditions;
mod framestats;
mod layer_name;
mod memory;
mod surfaces;
mod system;
mod text;

pub use caches::{Caches, leak_line};
pub use conditions::{battery, cpu_frequency, thermal};
pub use framestats::{FrameRow, Framestats, RowKind, Window};
pub(super) use layer_name::{LayerName, names_package};
pub use memory::{Meminfo, driver_memory, gpu_active_ns, gpu_busy_percent};
pub use surfaces::{Latency, layers};
pub use system::{AppUser, Process, fastest_mode_hz, processes, property};
pub(super) use system::{HARDWARE, MODEL, PROPERTIES, RELEASE, SDK, is_named_for, uid};
pub(super) use text::lines;
