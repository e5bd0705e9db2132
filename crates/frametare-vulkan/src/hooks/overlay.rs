//! Copies the overlay's picture into a swapchain's image, between the app's work and the present.

mod copier;
mod regions;

use std::sync::{Arc, Mutex};

use ash::vk::{self, ColorSpaceKHR, Format};
use frametare_link::hooks::{
    ColorSpace, Obstacle, OverlayWindow, PixelFormat, PixelLayout, Placement,
};

use self::copier::Copier;
use super::{
    NO_CHAIN, chained,
    device::{DEVICES, Device},
    instance::Instance,
    items,
    own_objects::{Queue, listed, queues_of},
};
use crate::{guarded, lock};

pub struct Overlay {
    pub device: ash::Device,
    physical: vk::PhysicalDevice,
    memory: vk::PhysicalDeviceMemoryProperties,
    surface_capabilities: Option<vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR>,
    /// Those that can copy to any part of an image.
    queues: Vec<Queue>,
    has_imageless_framebuffers: bool,
    swapchains: Mutex<Vec<Arc<Swapchain>>>,
}

struct Swapchain {
    handle: vk::SwapchainKHR,
    images: Vec<vk::Image>,
    app_usage: vk::ImageUsageFlags,
    stream: String,
    size: [u32; 2],
    /// Vulkan lets only one thread present a swapchain at a time, so nothing waits for it.
    state: Mutex<State>,
}

struct State {
    window: OverlayWindow,
    format: Result<PixelFormat, Obstacle>,
    copier: Option<Copier>,
    /// Where the last frame had the panel.
    drawn: Option<Placement>,
}

/// How a present must change.
pub struct Drawn {
    /// To wait for, in the place of the app's.
    semaphore: Option<vk::Semaphore>,
    /// Whether the images have the panel where it no longer belongs.
    is_stale: bool,
}

impl Overlay {
    /// # Safety
    /// `device` has just been made from these. Below, the arguments are those of the app's call on it.
    pub unsafe fn new(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        device: ash::Device,
        memory: vk::PhysicalDeviceMemoryProperties,
    ) -> Self {
        use vk::{
            PhysicalDeviceImagelessFramebufferFeatures as Own,
            PhysicalDeviceVulkan12Features as Of12,
        };
        let can_copy = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        // SAFETY: see above.
        unsafe {
            let mut queues = queues_of(instance, physical, info, &device);
            queues.retain(|queue| queue.properties.queue_flags.intersects(can_copy));
            let mut imageless = (chained::<Own>(info.p_next)
                .map(|own| (*own).imageless_framebuffer))
            .chain(chained::<Of12>(info.p_next).map(|all| (*all).imageless_framebuffer));
            Self {
                device,
                physical,
                memory,
                surface_capabilities: instance.surface_capabilities,
                queues,
                has_imageless_framebuffers: imageless.any(|is_on| is_on != vk::FALSE),
                swapchains: Mutex::default(),
            }
        }
    }

    /// The pixels that such a swapchain takes, once it has `TRANSFER_DST`.
    pub unsafe fn format_of(
        &self,
        info: &vk::SwapchainCreateInfoKHR,
    ) -> Result<PixelFormat, Obstacle> {
        let mut offered = vk::SurfaceCapabilitiesKHR::default();
        if let Some(get) = self.surface_capabilities {
            // SAFETY: see above.
            _ = unsafe { get(self.physical, info.surface, &mut offered) };
        }
        let is_shared = matches!(
            info.present_mode,
            vk::PresentModeKHR::SHARED_DEMAND_REFRESH
                | vk::PresentModeKHR::SHARED_CONTINUOUS_REFRESH
        );
        if is_shared
            || info.flags.contains(vk::SwapchainCreateFlagsKHR::PROTECTED)
            || !offered.supported_usage_flags.contains(vk::ImageUsageFlags::TRANSFER_DST)
        {
            return Err(Obstacle::Usage);
        }
        pixel_format(info.image_format, info.image_color_space).ok_or(Obstacle::Format)
    }

    pub unsafe fn add(
        &self,
        device: &Device,
        info: &vk::SwapchainCreateInfoKHR,
        handle: vk::SwapchainKHR,
        format: Result<PixelFormat, Obstacle>,
    ) -> Option<()> {
        let list_images = device.next.swapchain_images?;
        // SAFETY: the swapchain has just been made.
        let images = unsafe {
            listed(|count, all| _ = list_images(self.device.handle(), handle, count, all))
        };
        let known = lock(&device.swapchains);
        let known = known.iter().rfind(|known| known.handle == handle)?;
        let state =
            State { window: OverlayWindow::new(known.number), format, copier: None, drawn: None };
        lock(&self.swapchains).push(Arc::new(Swapchain {
            handle,
            images,
            app_usage: info.image_usage,
            stream: known.stream.clone(),
            size: [info.image_extent.width, info.image_extent.height],
            state: state.into(),
        }));
        Some(())
    }

    /// Returns its objects, once the GPU has finished with them.
    pub unsafe fn remove(&self, handle: vk::SwapchainKHR) -> Option<Copier> {
        let swapchain =
            lock(&self.swapchains).extract_if(.., |known| known.handle == handle).next()?;
        let copier = lock(&swapchain.state).copier.take()?;
        // SAFETY: see above.
        unsafe { copier.finish(&self.device) }.then_some(copier)
    }

    /// The app is destroying the device.
    pub unsafe fn destroy(&self) {
        let handles = Vec::from_iter(lock(&self.swapchains).iter().map(|known| known.handle));
        for handle in handles {
            // SAFETY: all the device's work is done.
            unsafe { self.remove(handle).map(|copier| copier.destroy(&self.device)) };
        }
    }

    /// `None` if the present stays as it is.
    pub unsafe fn draw(&self, queue: vk::Queue, info: &vk::PresentInfoKHR) -> Option<Drawn> {
        let mut drawn = Drawn { semaphore: None, is_stale: false };
        // SAFETY: both lists have that many items.
        let presented = unsafe {
            let count = info.swapchain_count;
            items(info.p_swapchains, count).iter().zip(items(info.p_image_indices, count))
        };
        for (handle, index) in presented {
            let known =
                lock(&self.swapchains).iter().rfind(|known| known.handle == *handle).cloned();
            let Some(swapchain) = known else { continue };
            let state = &mut *lock(&swapchain.state);
            state.window.report(&swapchain.stream, swapchain.size, state.format);
            let before = state.drawn.take();
            // The app's semaphores can be waited for only once.
            if drawn.semaphore.is_none() {
                // SAFETY: passed on.
                match unsafe { self.draw_in(&swapchain, state, *index as usize, queue, info) } {
                    Ok(semaphore) => drawn.semaphore = semaphore,
                    Err(obstacle) => state.format = Err(obstacle),
                }
            }
            drawn.is_stale |= before.is_some() && before != state.drawn;
        }
        (drawn.semaphore.is_some() || drawn.is_stale).then_some(drawn)
    }

    unsafe fn draw_in(
        &self,
        swapchain: &Swapchain,
        state: &mut State,
        index: usize,
        queue: vk::Queue,
        info: &vk::PresentInfoKHR,
    ) -> Result<Option<vk::Semaphore>, Obstacle> {
        let Some(picture) = state.window.picture(state.format?.layout) else { return Ok(None) };
        let target = swapchain.images.get(index).zip(picture.placement.origin_in(swapchain.size));
        let Some((&image, origin)) = target else { return Ok(None) };
        let queue =
            self.queues.iter().find(|known| known.handle == queue).ok_or(Obstacle::Queue)?;
        let copier = state.copier.get_or_insert_with(|| Copier::new(queue.family));
        if copier.family != queue.family {
            return Err(Obstacle::Queue);
        }
        // SAFETY: the app is presenting this image on this queue, after those semaphores.
        let semaphore = unsafe {
            let waits = items(info.p_wait_semaphores, info.wait_semaphore_count);
            copier.prepare(&self.device, self.memory.memory_types_as_slice(), &picture).and_then(
                |()| {
                    copier.submit(
                        &self.device,
                        queue.handle,
                        waits,
                        (index, image),
                        origin,
                        picture.placement,
                    )
                },
            )
        };
        let semaphore = semaphore.or(Err(Obstacle::DriverError))?;
        state.drawn = semaphore.map(|_| picture.placement);
        Ok(semaphore)
    }
}

impl Drawn {
    /// # Safety
    /// `info` is the app's.
    pub unsafe fn present(
        self,
        info: &vk::PresentInfoKHR,
        call_next: impl FnOnce(&vk::PresentInfoKHR) -> vk::Result,
    ) -> vk::Result {
        let mut changed = *info;
        if let Some(semaphore) = &self.semaphore {
            changed = changed.wait_semaphores(std::slice::from_ref(semaphore));
        }
        let mut room = regions::Room::default();
        // SAFETY: see above. `room` outlives the call.
        let without_regions = unsafe { regions::remove(info.p_next, &mut room) };
        changed.p_next = without_regions.unwrap_or(info.p_next);
        match call_next(&changed) {
            // An app that names its changes repaints only those, until it makes a new swapchain.
            vk::Result::SUCCESS if self.is_stale && without_regions.is_some() => {
                vk::Result::SUBOPTIMAL_KHR
            }
            result => result,
        }
    }
}

/// A framebuffer with no images must name the usage of its views exactly, so those keep the app's own.
pub unsafe extern "system" fn create_image_view(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    view: *mut vk::ImageView,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, with at most one more structure in front of their chain.
    unsafe {
        let Some(state) = DEVICES.find(device) else { return NO_CHAIN };
        let has_own = chained::<vk::ImageViewUsageCreateInfo>((*info).p_next).next().is_some();
        let overlay =
            state.overlay.as_ref().filter(|overlay| overlay.has_imageless_framebuffers && !has_own);
        let app_usage = guarded(|| {
            let swapchains = lock(&overlay?.swapchains);
            Some(swapchains.iter().rfind(|known| known.images.contains(&(*info).image))?.app_usage)
        });
        let usage = app_usage.flatten().map(|usage| vk::ImageViewUsageCreateInfo {
            usage,
            p_next: (*info).p_next,
            ..Default::default()
        });
        let p_next =
            usage.as_ref().map_or((*info).p_next, |usage| std::ptr::from_ref(usage).cast());
        let info = vk::ImageViewCreateInfo { p_next, ..*info };
        state.next.create_image_view.map_or(NO_CHAIN, |next| next(device, &info, allocator, view))
    }
}

/// A copy converts nothing, so a format's own `SRGB` or `UNORM` makes no difference.
fn pixel_format(format: Format, color_space: ColorSpaceKHR) -> Option<PixelFormat> {
    let layout = match format {
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => PixelLayout::Rgba8,
        Format::A8B8G8R8_UNORM_PACK32 | Format::A8B8G8R8_SRGB_PACK32 => PixelLayout::Rgba8,
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => PixelLayout::Bgra8,
        Format::A2B10G10R10_UNORM_PACK32 => PixelLayout::Rgb10A2,
        Format::A2R10G10B10_UNORM_PACK32 => PixelLayout::Bgr10A2,
        Format::R16G16B16A16_SFLOAT => PixelLayout::Rgba16Float,
        _ => return None,
    };
    let color_space = match color_space {
        ColorSpaceKHR::EXTENDED_SRGB_LINEAR_EXT | ColorSpaceKHR::BT709_LINEAR_EXT => {
            ColorSpace::Linear
        }
        ColorSpaceKHR::DISPLAY_P3_LINEAR_EXT | ColorSpaceKHR::BT2020_LINEAR_EXT => {
            ColorSpace::Linear
        }
        ColorSpaceKHR::HDR10_ST2084_EXT => ColorSpace::Hdr10,
        _ => ColorSpace::Srgb,
    };
    Some(PixelFormat { layout, color_space })
}
