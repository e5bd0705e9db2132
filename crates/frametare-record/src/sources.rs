//! The sources that come with frametare.

mod desktop;
mod hooks;
mod injected;
mod presentmon;
mod vulkan;

use std::sync::Arc;

pub use frametare_android::Android;
pub use frametare_ios::Ios;
use frametare_source::Source;

pub(crate) use self::desktop::{Launched, Lifetime, quoted};
pub use self::{desktop::Desktop, hooks::Hooks, presentmon::PresentMon, vulkan::Vulkan};

/// Every built-in source, in the order in which `--help` and `doctor` show them.
pub fn built_in() -> Vec<Arc<dyn Source>> {
    vec![
        Arc::new(Desktop),
        Arc::new(Hooks),
        Arc::new(Vulkan),
        Arc::new(PresentMon::default()),
        Arc::new(Ios),
        Arc::new(Android),
    ]
}
