//! Instance creation and destruction.

use std::{env, ffi::CStr, sync::Mutex};

use ash::vk;
use ash_layer::{LayerFunction, LayerInstanceCreateInfo};
use frametare_link::hooks::OPENGL_VARIABLE;

use super::{NO_CHAIN, chained, items, registry::Registry, typed};
use crate::{IS_REQUESTED, guarded, lock, swapchains::Streams};

pub static INSTANCES: Registry<Instance> = Registry::new();

/// The next layer's functions are fetched at creation: later, the loader returns those of the top
/// of the chain.
pub struct Instance {
    pub handle: vk::Instance,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub properties: Option<vk::PFN_vkGetPhysicalDeviceProperties>,
    pub memory_properties: Option<vk::PFN_vkGetPhysicalDeviceMemoryProperties>,
    /// `None` unless the app enabled Vulkan 1.1 or `VK_KHR_get_physical_device_properties2`.
    pub memory_properties2: Option<vk::PFN_vkGetPhysicalDeviceMemoryProperties2>,
    pub device_extensions: Option<vk::PFN_vkEnumerateDeviceExtensionProperties>,
    pub set_name: Option<vk::PFN_vkSetDebugUtilsObjectNameEXT>,
    pub queue_families: Option<vk::PFN_vkGetPhysicalDeviceQueueFamilyProperties>,
    pub time_domains: Option<vk::PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR>,
    pub surface_capabilities: Option<vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR>,
    pub create_wayland_surface: vk::PFN_vkVoidFunction,
    pub create_xcb_surface: vk::PFN_vkVoidFunction,
    pub create_xlib_surface: vk::PFN_vkVoidFunction,
    destroy: Option<vk::PFN_vkDestroyInstance>,
    destroy_surface: Option<vk::PFN_vkDestroySurfaceKHR>,
    pub streams: Mutex<Streams>,
    pub sends_frames: bool,
}

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    instance: *mut vk::Instance,
) -> vk::Result {
    let is_requested = *IS_REQUESTED;
    // SAFETY: the loader has put its link into the chain for us to advance, and each name has the type that it is given.
    unsafe {
        let mut links = chained::<LayerInstanceCreateInfo>((*info).p_next);
        let Some(links) = links.find(|info| (**info).function == LayerFunction::LAYER_LINK_INFO)
        else {
            return NO_CHAIN;
        };
        let Some(link) = (*links).u.p_layer_info.as_ref().copied() else { return NO_CHAIN };
        (*links).u.p_layer_info = link.p_next;
        let Some(get_proc_addr) = link.pfn_next_get_instance_proc_addr else { return NO_CHAIN };
        let next = typed::<vk::PFN_vkCreateInstance>(get_proc_addr(
            vk::Instance::null(),
            c"vkCreateInstance".as_ptr(),
        ));
        let result = next.map_or(NO_CHAIN, |next| next(info, allocator, instance));
        if result != vk::Result::SUCCESS {
            return result;
        }

        let info = &*info;
        let handle = *instance;
        let load = |name: &CStr| get_proc_addr(handle, name.as_ptr());
        let mut extensions =
            items(info.pp_enabled_extension_names, info.enabled_extension_count).iter();
        let memory_properties2 = if extensions
            .any(|name| CStr::from_ptr(*name) == ash::khr::get_physical_device_properties2::NAME)
        {
            load(c"vkGetPhysicalDeviceMemoryProperties2KHR")
        } else {
            let has_1_1 = info
                .p_application_info
                .as_ref()
                .is_some_and(|app| app.api_version >= vk::API_VERSION_1_1);
            load(c"vkGetPhysicalDeviceMemoryProperties2").filter(|_| has_1_1)
        };
        // Zink is an OpenGL on top of Vulkan, and the OpenGL hooks have its frames already.
        let engine = info.p_application_info.as_ref().and_then(|app| app.engine_name_as_c_str());
        let is_seen_as_opengl =
            engine == Some(c"mesa zink") && env::var_os(OPENGL_VARIABLE).is_some();
        let state = Instance {
            sends_frames: is_requested || !is_seen_as_opengl,
            handle,
            get_proc_addr,
            properties: typed(load(c"vkGetPhysicalDeviceProperties")),
            memory_properties: typed(load(c"vkGetPhysicalDeviceMemoryProperties")),
            memory_properties2: typed(memory_properties2),
            device_extensions: typed(load(c"vkEnumerateDeviceExtensionProperties")),
            set_name: typed(load(c"vkSetDebugUtilsObjectNameEXT")),
            queue_families: typed(load(c"vkGetPhysicalDeviceQueueFamilyProperties")),
            time_domains: typed(load(c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT")),
            surface_capabilities: typed(load(c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR")),
            create_wayland_surface: load(c"vkCreateWaylandSurfaceKHR"),
            create_xcb_surface: load(c"vkCreateXcbSurfaceKHR"),
            create_xlib_surface: load(c"vkCreateXlibSurfaceKHR"),
            destroy: typed(load(c"vkDestroyInstance")),
            destroy_surface: typed(load(c"vkDestroySurfaceKHR")),
            streams: Mutex::default(),
        };
        INSTANCES.add(handle, state);
        result
    }
}

pub unsafe extern "system" fn destroy(
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        if let Some(next) = INSTANCES.remove(instance).and_then(|state| state.destroy) {
            next(instance, allocator);
        }
    }
}

pub unsafe extern "system" fn destroy_surface(
    instance: vk::Instance,
    surface: vk::SurfaceKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        let Some(state) = INSTANCES.find(instance) else { return };
        guarded(|| lock(&state.streams).forget(surface));
        state.destroy_surface.inspect(|next| next(instance, surface, allocator));
    }
}
