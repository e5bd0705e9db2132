//! The stream that each swapchain's presents belong to, and an estimate of its images.

use std::sync::Mutex;

use ash::vk::{self, Format};
use frametare_core::{Unit, catalogue::VULKAN_SWAPCHAIN_ESTIMATE};
use frametare_link::hooks::{self, NativeWindow, Present, PresentCall};

use crate::{IS_REQUESTED, lock};

/// Streams are keyed by surface, so that a resize continues the stream whether or not the app
/// passes `oldSwapchain`.
#[derive(Default)]
pub struct Streams {
    by_surface: Vec<(vk::SurfaceKHR, u32)>,
    windows: Vec<(vk::SurfaceKHR, NativeWindow)>,
}

pub struct Swapchain {
    pub handle: vk::SwapchainKHR,
    pub number: u32,
    pub stream: String,
    /// It is known only with `--latency` or the overlay.
    pub window: Option<NativeWindow>,
    present_count: u64,
    image_bytes: Option<u64>,
    estimate: Estimate,
}

/// One swapchain's bytes in [`ESTIMATES`]. `None` until its image count is known, or for a format
/// of unknown size.
struct Estimate(Option<u64>);

/// The sum over all swapchains.
struct Estimates {
    bytes: u64,
    /// How many swapchains have no estimate.
    unknown_count: usize,
}

static ESTIMATES: Mutex<Estimates> = Mutex::new(Estimates { bytes: 0, unknown_count: 0 });

impl Streams {
    pub fn swapchain(
        &mut self,
        handle: vk::SwapchainKHR,
        info: &vk::SwapchainCreateInfoKHR,
    ) -> Swapchain {
        static STREAMS: Mutex<u32> = Mutex::new(0);
        let known = self.by_surface.iter().find(|(surface, _)| *surface == info.surface);
        let number = known.map(|(_, number)| *number).unwrap_or_else(|| {
            let mut streams = lock(&STREAMS);
            *streams += 1;
            self.by_surface.push((info.surface, *streams));
            *streams
        });
        let vk::Extent2D { width, height } = info.image_extent;
        let factors = [
            Some(width),
            Some(height),
            Some(info.image_array_layers),
            pixel_bytes(info.image_format),
        ];
        let image_bytes =
            factors.into_iter().try_fold(1_u64, |bytes, factor| bytes.checked_mul(factor?.into()));
        Swapchain {
            handle,
            number,
            stream: stream_name(number),
            window: self
                .windows
                .iter()
                .find(|(surface, _)| *surface == info.surface)
                .map(|(_, window)| *window),
            present_count: 0,
            image_bytes,
            estimate: Estimate::new(None),
        }
    }

    pub fn set_window(&mut self, surface: vk::SurfaceKHR, window: NativeWindow) {
        self.windows.push((surface, window));
    }

    pub fn forget(&mut self, surface: vk::SurfaceKHR) {
        self.windows.retain(|(other, _)| *other != surface);
        for (_, number) in self.by_surface.extract_if(.., |(other, _)| *other == surface) {
            hooks::closed(&stream_name(number));
        }
    }
}

fn stream_name(number: u32) -> String {
    format!("swapchain {number}")
}

impl Swapchain {
    pub fn set_image_count(&mut self, count: u32) {
        self.estimate =
            Estimate::new(self.image_bytes.and_then(|bytes| bytes.checked_mul(count.into())));
    }

    pub fn presented(
        &mut self,
        present: &Present,
        call: Option<PresentCall>,
        renderer: Option<&Renderer>,
    ) {
        self.present_count += 1;
        if self.present_count == 1 {
            renderer.inspect(|renderer| hooks::renderer(&renderer.name, renderer.is_software));
        }
        call.inspect(|call| call.send(present, self.window, self.present_count as u32));
        present.send(&self.stream);
    }
}

/// The physical device that draws.
pub struct Renderer {
    name: String,
    is_software: bool,
}

impl Renderer {
    pub fn new(properties: &vk::PhysicalDeviceProperties) -> Self {
        let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy();
        Self {
            name: name.into(),
            is_software: properties.device_type == vk::PhysicalDeviceType::CPU,
        }
    }
}

impl Estimate {
    fn new(bytes: Option<u64>) -> Self {
        let mut all = lock(&ESTIMATES);
        all.bytes = all.bytes.wrapping_add(bytes.unwrap_or(0));
        all.unknown_count += usize::from(bytes.is_none());
        all.publish();
        Self(bytes)
    }
}

impl Drop for Estimate {
    fn drop(&mut self) {
        let mut all = lock(&ESTIMATES);
        all.bytes = all.bytes.wrapping_sub(self.0.unwrap_or(0));
        all.unknown_count -= usize::from(self.0.is_none());
        all.publish();
    }
}

impl Estimates {
    fn publish(&self) {
        if *IS_REQUESTED {
            let bytes = if self.unknown_count == 0 { self.bytes as f64 } else { f64::NAN };
            hooks::set_level(VULKAN_SWAPCHAIN_ESTIMATE, Unit::Bytes, bytes);
        }
    }
}

/// Covers the formats that surfaces offer. The specification numbers formats of one size
/// consecutively.
fn pixel_bytes(format: Format) -> Option<u32> {
    let runs = [
        (Format::R4G4B4A4_UNORM_PACK16..=Format::A1R5G5B5_UNORM_PACK16, 2),
        (Format::R8G8B8A8_UNORM..=Format::A2B10G10R10_SINT_PACK32, 4),
        (Format::R16G16B16A16_UNORM..=Format::R16G16B16A16_SFLOAT, 8),
        (Format::B10G11R11_UFLOAT_PACK32..=Format::E5B9G9R9_UFLOAT_PACK32, 4),
    ];
    runs.into_iter().find(|(formats, _)| formats.contains(&format)).map(|(_, bytes)| bytes)
}
