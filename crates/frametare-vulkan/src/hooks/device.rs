//! Device creation and destruction, and the list of device hooks.

use std::{
    ffi::CStr,
    ptr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use ash::vk;
use ash_layer::{LayerDeviceCreateInfo, LayerFunction};
use frametare_link::hooks::{wants_gpu_time, wants_overlay};

use super::{
    NO_CHAIN,
    budget::Budget,
    chained,
    gpu_timer::{self, GpuTimer},
    instance::{INSTANCES, Instance},
    objects,
    overlay::{self, Overlay},
    presents,
    registry::Registry,
    timed, typed,
};
use crate::{
    IS_REQUESTED, guarded, lock,
    memory::Memory,
    swapchains::{Renderer, Swapchain},
};

pub static DEVICES: Registry<Device> = Registry::new();

pub struct Device {
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub next: Next,
    pub timed: timed::Next,
    pub instance: Arc<Instance>,
    pub renderer: Option<Renderer>,
    pub memory_properties: vk::PhysicalDeviceMemoryProperties,
    pub swapchains: Mutex<Vec<Swapchain>>,
    /// Until the device has had a swapchain, each submit counts as a frame.
    pub has_had_swapchain: AtomicBool,
    /// Never locked across a call to the next layer. `None` if only frames are seen, and once the device is destroyed.
    memory: Mutex<Option<Memory>>,
    has_changed: AtomicBool,
    budget: Option<Budget>,
    pub gpu_timer: Option<GpuTimer>,
    pub overlay: Option<Overlay>,
}

/// Each function's field in [`Next`], its type, its names, and our hook if it has one.
macro_rules! functions {
    ($($field:ident: $type:ident = $($name:literal)|+ $(=> $hook:path)?;)*) => {
        /// The next layer's functions.
        pub struct Next { $(pub $field: Option<vk::$type>),* }

        impl Next {
            unsafe fn load(load: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Self {
                // SAFETY: the list gives each name its type.
                unsafe { Self { $($field: typed([$($name),+].into_iter().find_map(&load))),* } }
            }
        }

        pub fn hook_named(name: &[u8]) -> Option<*const ()> {
            if let Some(hook) = timed::hook_named(name) {
                return Some(hook);
            }
            if name == b"vkCreateImageView" && wants_overlay() {
                return Some(overlay::create_image_view as vk::PFN_vkCreateImageView as _);
            }
            if !*IS_REQUESTED && !is_needed_for_frames(name) {
                return None;
            }
            $(if [$($name),+].iter().any(|known| known.to_bytes() == name) {
                return None$(.or(Some($hook as vk::$type as *const ())))?;
            })*
            (name == b"vkGetDeviceProcAddr").then_some(super::get_device_proc_addr as _)
        }
    };
}

functions! {
    destroy: PFN_vkDestroyDevice = c"vkDestroyDevice" => destroy;
    present: PFN_vkQueuePresentKHR = c"vkQueuePresentKHR" => presents::present;
    submit: PFN_vkQueueSubmit = c"vkQueueSubmit" => presents::submit;
    submit2: PFN_vkQueueSubmit2 = c"vkQueueSubmit2" | c"vkQueueSubmit2KHR" => presents::submit2;
    create_swapchain: PFN_vkCreateSwapchainKHR = c"vkCreateSwapchainKHR" => presents::create_swapchain;
    create_swapchains: PFN_vkCreateSharedSwapchainsKHR = c"vkCreateSharedSwapchainsKHR" => presents::create_swapchains;
    destroy_swapchain: PFN_vkDestroySwapchainKHR = c"vkDestroySwapchainKHR" => presents::destroy_swapchain;
    swapchain_images: PFN_vkGetSwapchainImagesKHR = c"vkGetSwapchainImagesKHR" => presents::swapchain_images;
    allocate: PFN_vkAllocateMemory = c"vkAllocateMemory" => objects::allocate;
    free: PFN_vkFreeMemory = c"vkFreeMemory" => objects::free;
    create_buffer: PFN_vkCreateBuffer = c"vkCreateBuffer" => objects::create_buffer;
    destroy_buffer: PFN_vkDestroyBuffer = c"vkDestroyBuffer" => objects::destroy_buffer;
    create_image: PFN_vkCreateImage = c"vkCreateImage" => objects::create_image;
    destroy_image: PFN_vkDestroyImage = c"vkDestroyImage" => objects::destroy_image;
    bind_buffer: PFN_vkBindBufferMemory = c"vkBindBufferMemory" => objects::bind_buffer;
    bind_buffers: PFN_vkBindBufferMemory2 = c"vkBindBufferMemory2" | c"vkBindBufferMemory2KHR" => objects::bind_buffers;
    bind_image: PFN_vkBindImageMemory = c"vkBindImageMemory" => objects::bind_image;
    bind_images: PFN_vkBindImageMemory2 = c"vkBindImageMemory2" | c"vkBindImageMemory2KHR" => objects::bind_images;
    set_name: PFN_vkSetDebugUtilsObjectNameEXT = c"vkSetDebugUtilsObjectNameEXT" => objects::set_name;
    create_image_view: PFN_vkCreateImageView = c"vkCreateImageView";
    buffer_requirements: PFN_vkGetBufferMemoryRequirements = c"vkGetBufferMemoryRequirements";
    image_requirements: PFN_vkGetImageMemoryRequirements = c"vkGetImageMemoryRequirements";
    plane_requirements: PFN_vkGetImageMemoryRequirements2 = c"vkGetImageMemoryRequirements2KHR" | c"vkGetImageMemoryRequirements2";
}

fn is_needed_for_frames(name: &[u8]) -> bool {
    matches!(
        name,
        b"vkGetDeviceProcAddr"
            | b"vkDestroyDevice"
            | b"vkQueuePresentKHR"
            | b"vkCreateSwapchainKHR"
            | b"vkCreateSharedSwapchainsKHR"
            | b"vkDestroySwapchainKHR"
    ) || (wants_gpu_time() && name.starts_with(b"vkQueueSubmit"))
}

impl Device {
    pub fn update_memory(&self, change: impl FnOnce(&mut Memory)) {
        guarded(|| Memory::change(|| _ = lock(&self.memory).as_mut().map(change)));
        self.has_changed.store(true, Relaxed);
    }

    /// Ends a ledger frame only if memory changed. Otherwise the recorder keeps sampling the totals.
    pub fn end_frame(&self, now: Instant) {
        // Another thread may be in the middle of a change, and a frame does not wait for it.
        if self.has_changed.load(Relaxed)
            && let Ok(mut memory) = self.memory.try_lock()
        {
            self.has_changed.store(false, Relaxed);
            memory.iter_mut().for_each(Memory::frame_completed);
        }
        if *IS_REQUESTED {
            Memory::send_censuses_if_due();
        }
        self.budget.iter().for_each(|budget| budget.send_if_due(now));
    }
}

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: as for an instance. A physical device has its instance's dispatch table.
    unsafe {
        let mut links = chained::<LayerDeviceCreateInfo>((*info).p_next);
        let Some(links) = links.find(|info| (**info).function == LayerFunction::LAYER_LINK_INFO)
        else {
            return NO_CHAIN;
        };
        let Some(link) = (*links).u.p_layer_info.as_ref().copied() else { return NO_CHAIN };
        (*links).u.p_layer_info = link.p_next;
        let (Some(get_instance_proc_addr), Some(get_proc_addr), Some(instance)) = (
            link.pfn_next_get_instance_proc_addr,
            link.pfn_next_get_device_proc_addr,
            INSTANCES.share(physical),
        ) else {
            return NO_CHAIN;
        };
        let next = typed::<vk::PFN_vkCreateDevice>(get_instance_proc_addr(
            instance.handle,
            c"vkCreateDevice".as_ptr(),
        ));
        let is_timed = wants_gpu_time() && instance.sends_frames;
        let extensions = is_timed
            .then(|| {
                guarded(|| gpu_timer::extensions_with_calibration(&instance, physical, &*info))?
            })
            .flatten();
        let info =
            &extensions.as_ref().map_or(*info, |names| (*info).enabled_extension_names(names));
        let result = next.map_or(NO_CHAIN, |next| next(physical, info, allocator, device));
        if result != vk::Result::SUCCESS {
            return result;
        }

        crate::attach();
        let mut next = Next::load(|name| get_proc_addr(*device, name.as_ptr()));
        // This is a device function from an instance extension, and loaders differ in which table
        // has it.
        next.set_name = next.set_name.or(instance.set_name);
        let mut memory_properties = Default::default();
        instance.memory_properties.inspect(|get| get(physical, &mut memory_properties));
        let renderer = instance.properties.map(|get| {
            let mut properties = Default::default();
            get(physical, &mut properties);
            Renderer::new(&properties)
        });
        let functions = || {
            let load = |name: &CStr| {
                get_proc_addr(*device, name.as_ptr()).map_or(ptr::null(), |function| function as _)
            };
            ash::Device::load_with(load, *device)
        };
        let has_overlay = wants_overlay() && instance.sends_frames;
        let new_overlay =
            || Overlay::new(&instance, physical, info, functions(), memory_properties);
        let new_timer = || {
            let read_clock = extensions.as_ref().and_then(|_| {
                typed(get_proc_addr(*device, c"vkGetCalibratedTimestampsEXT".as_ptr()))
            });
            GpuTimer::new(&instance, physical, info, functions(), read_clock)
        };
        let state = Device {
            gpu_timer: is_timed.then(|| guarded(new_timer)?).flatten(),
            overlay: has_overlay.then(|| guarded(new_overlay)).flatten(),
            get_proc_addr,
            next,
            timed: timed::Next::load(|name| get_proc_addr(*device, name.as_ptr())),
            renderer,
            memory_properties,
            swapchains: Mutex::default(),
            has_had_swapchain: false.into(),
            memory: IS_REQUESTED.then(|| guarded(|| Memory::change(Memory::new))).flatten().into(),
            has_changed: true.into(),
            budget: guarded(|| IS_REQUESTED.then(|| Budget::new(&instance, physical))?).flatten(),
            instance,
        };
        DEVICES.add(*device, state);
        result
    }
}

unsafe extern "system" fn destroy(device: vk::Device, allocator: *const vk::AllocationCallbacks) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        let Some(state) = DEVICES.remove(device) else { return };
        if *IS_REQUESTED {
            guarded(|| Memory::change(|| drop(lock(&state.memory).take())));
        }
        guarded(|| state.gpu_timer.as_ref().map(|timer| timer.destroy()));
        guarded(|| state.overlay.as_ref().map(|overlay| overlay.destroy()));
        state.next.destroy.inspect(|next| next(device, allocator));
    }
}
