//! The monitor that each window gets from [`fps_monitor`].

use std::collections::BTreeMap;

use gpui::{App, AppContext, Entity, Global, Window, WindowId};

use crate::{FpsMonitor, FpsOverlay};

#[derive(Default)]
struct Monitors(BTreeMap<WindowId, Entity<FpsMonitor>>);

impl Global for Monitors {}

/// The HUD of this window, as a child for a `relative()` element.
///
/// Call it in `render`. The monitor behind it is made on first use and freed when the window
/// closes. To hide the HUD, leave it out of the frame: it then asks for no frame and samples nothing.
pub fn fps_monitor(window: &mut Window, cx: &mut App) -> FpsOverlay {
    let window_id = window.window_handle().window_id();
    match cx.try_global::<Monitors>().map(|monitors| monitors.0.get(&window_id)) {
        Some(Some(monitor)) => return FpsOverlay::new(monitor),
        Some(None) => {}
        None => cx
            .on_window_closed(|cx, closed| _ = cx.default_global::<Monitors>().0.remove(&closed))
            .detach(),
    }
    let monitor = cx.new(|cx| FpsMonitor::new(window, cx));
    cx.default_global::<Monitors>().0.insert(window_id, monitor.clone());
    FpsOverlay::new(&monitor)
}
