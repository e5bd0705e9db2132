//! What GPUI does not tell us about the display.

use std::{sync::OnceLock, time::Duration};

use gpui::App;

static X11_REFRESH: OnceLock<Duration> = OnceLock::new();

pub(crate) fn is_x11(cx: &App) -> bool {
    cx.compositor_name() == "X11"
}

/// The display's refresh interval: GPUI's if it reports one, or else RandR's once that has come.
pub(crate) fn refresh_interval(reported: Option<Duration>) -> Option<Duration> {
    reported.or_else(|| X11_REFRESH.get().copied())
}

/// On X11, asks RandR for the refresh rate. The server may be slow, so another thread waits for it.
pub(crate) fn request_refresh_interval(cx: &App) {
    #[cfg(target_os = "linux")]
    if is_x11(cx) {
        _ = std::thread::Builder::new()
            .name("frametare-randr".into())
            .spawn(|| randr_refresh_interval().map(|interval| X11_REFRESH.set(interval)));
    }
    #[cfg(not(target_os = "linux"))]
    let _ = cx;
}

/// GPUI paces every X11 window by the first display that is on, wherever the window is.
#[cfg(target_os = "linux")]
fn randr_refresh_interval() -> Option<Duration> {
    use x11rb::{connection::Connection, protocol::randr::ConnectionExt};

    let (server, screen) = x11rb::connect(None).ok()?;
    let root = server.setup().roots.get(screen)?.root;
    let resources = server.randr_get_screen_resources_current(root).ok()?.reply().ok()?;
    let mode = resources.crtcs.iter().find_map(|crtc| {
        let crtc = server.randr_get_crtc_info(*crtc, x11rb::CURRENT_TIME).ok()?.reply().ok()?;
        resources.modes.iter().find(|mode| mode.id == crtc.mode)
    })?;
    // A virtual server leaves the timings at 0.
    let pixels = u64::from(mode.htotal) * u64::from(mode.vtotal);
    let nanos = (pixels * 1_000_000_000).checked_div(mode.dot_clock.into())?;
    (nanos > 0).then(|| Duration::from_nanos(nanos))
}
