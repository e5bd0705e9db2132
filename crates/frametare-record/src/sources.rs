//! The sources that come with frametare.

pub mod android;
mod desktop;
mod hooks;
mod injected;
pub mod ios;
mod phone;
mod presentmon;
mod vulkan;

use std::sync::Arc;

pub(crate) use self::desktop::{Launched, Lifetime, command_details};
pub use self::{desktop::Desktop, phone::PhoneInfo, presentmon::PresentMon};
use crate::source::Source;

/// Every built-in source, in the order in which `--help` and `doctor` show them.
pub fn built_in() -> Vec<Arc<dyn Source>> {
    vec![
        Arc::new(Desktop),
        Arc::new(hooks::Hooks),
        Arc::new(vulkan::Vulkan),
        Arc::new(PresentMon::default()),
        Arc::new(ios::Ios),
        Arc::new(android::Android),
    ]
}
