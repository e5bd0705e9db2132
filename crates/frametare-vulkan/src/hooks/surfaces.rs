//! Which window of X11's or of Wayland's each surface is, for `--latency` and the overlay's keys.

use ash::vk;
use frametare_link::hooks::{NativeWindow, WaylandSurface, wants_input};

use super::{
    NO_CHAIN,
    instance::{INSTANCES, Instance},
};
use crate::{guarded, lock};

type Create<Info> = unsafe extern "system" fn(
    vk::Instance,
    *const Info,
    *const vk::AllocationCallbacks,
    *mut vk::SurfaceKHR,
) -> vk::Result;

pub fn hook_named(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        _ if !wants_input() => return None,
        b"vkCreateWaylandSurfaceKHR" => create::<vk::WaylandSurfaceCreateInfoKHR> as _,
        b"vkCreateXcbSurfaceKHR" => create::<vk::XcbSurfaceCreateInfoKHR> as _,
        b"vkCreateXlibSurfaceKHR" => create::<vk::XlibSurfaceCreateInfoKHR> as _,
        _ => return None,
    })
}

trait SurfaceInfo: Sized {
    fn next(instance: &Instance) -> vk::PFN_vkVoidFunction;

    /// # Safety
    /// A surface has been made from it.
    unsafe fn window(&self) -> NativeWindow;
}

impl SurfaceInfo for vk::WaylandSurfaceCreateInfoKHR<'_> {
    fn next(instance: &Instance) -> vk::PFN_vkVoidFunction {
        instance.create_wayland_surface
    }

    unsafe fn window(&self) -> NativeWindow {
        // SAFETY: both must outlive the Vulkan surface.
        NativeWindow::Wayland(unsafe { WaylandSurface::new(self.display as _, self.surface as _) })
    }
}

impl SurfaceInfo for vk::XcbSurfaceCreateInfoKHR<'_> {
    fn next(instance: &Instance) -> vk::PFN_vkVoidFunction {
        instance.create_xcb_surface
    }

    unsafe fn window(&self) -> NativeWindow {
        NativeWindow::X11(self.window)
    }
}

impl SurfaceInfo for vk::XlibSurfaceCreateInfoKHR<'_> {
    fn next(instance: &Instance) -> vk::PFN_vkVoidFunction {
        instance.create_xlib_surface
    }

    unsafe fn window(&self) -> NativeWindow {
        NativeWindow::X11(self.window as _)
    }
}

unsafe extern "system" fn create<Info: SurfaceInfo>(
    instance: vk::Instance,
    info: *const Info,
    allocator: *const vk::AllocationCallbacks,
    surface: *mut vk::SurfaceKHR,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and on success `surface` has been written.
    unsafe {
        let Some(state) = INSTANCES.find(instance) else { return NO_CHAIN };
        let next = super::typed::<Create<Info>>(Info::next(state));
        let result = next.map_or(NO_CHAIN, |next| next(instance, info, allocator, surface));
        if result == vk::Result::SUCCESS && state.sends_frames {
            guarded(|| {
                let window = (*info).window();
                lock(&state.streams).set_window(*surface, window);
            });
        }
        result
    }
}
