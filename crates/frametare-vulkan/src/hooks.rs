//! The boundary with the loader: how it finds our hooks, and how they find their instance or device.
//!
//! Every `unsafe` block below this module rests on Vulkan's rules for valid usage, as the driver does.
#![allow(unsafe_code)]

mod budget;
mod device;
mod gpu_timer;
mod instance;
mod objects;
mod overlay;
mod own_objects;
mod presents;
mod registry;
mod stamps;
mod surfaces;
mod timed;

use std::{
    ffi::{CStr, c_char},
    mem,
};

use ash::vk;
use ash_layer::NegotiateLayerInterface;

use self::{device::DEVICES, instance::INSTANCES};

/// What a hook returns if the next layer has no function to call. Only a broken layer chain causes
/// this.
const NO_CHAIN: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;

/// `frametare-preload` calls this before an end that runs no exit handlers, and before a seccomp filter is set.
#[unsafe(no_mangle)]
extern "C" fn frametare_announce(event: i32) {
    frametare_link::hooks::announce(event);
}

/// `frametare-preload` calls this around a thread's waits for events.
#[unsafe(no_mangle)]
extern "C" fn frametare_wait(step: i32, number: isize) -> i32 {
    frametare_link::hooks::note_wait(step, number)
}

/// The loader's way in. On Linux it comes through `frametare-preload`.
///
/// # Safety
/// `interface` is the loader's, and writable.
#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
unsafe extern "system" fn negotiate(interface: *mut NegotiateLayerInterface) -> vk::Result {
    // SAFETY: see above.
    let Some(interface) =
        unsafe { interface.as_mut() }.filter(|offered| offered.loader_layer_interface_version >= 2)
    else {
        return NO_CHAIN;
    };
    if !frametare_link::hooks::pin_this_library() {
        return NO_CHAIN;
    }
    interface.loader_layer_interface_version = 2;
    interface.pfn_get_instance_proc_addr = Some(get_instance_proc_addr);
    interface.pfn_get_device_proc_addr = Some(get_device_proc_addr);
    interface.pfn_get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

fn to_void_function(hook: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: `hook` is a function, and Vulkan's caller casts it back to the type that its name has.
    Some(unsafe { mem::transmute::<*const (), unsafe extern "system" fn()>(hook) })
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is a C string, and `instance` is null or live.
    unsafe {
        let text = CStr::from_ptr(name).to_bytes();
        let hook = match text {
            b"vkGetInstanceProcAddr" => return to_void_function(get_instance_proc_addr as _),
            b"vkCreateInstance" => return to_void_function(instance::create as _),
            b"vkCreateDevice" => return to_void_function(device::create as _),
            b"vkDestroyInstance" => Some(instance::destroy as _),
            b"vkDestroySurfaceKHR" => Some(instance::destroy_surface as _),
            _ => surfaces::hook_named(text).or_else(|| device::hook_named(text)),
        };
        let next = (INSTANCES.find(instance)?.get_proc_addr)(instance, name)?;
        hook.map_or(Some(next), to_void_function)
    }
}

/// Returns null for a function that the next layer lacks, even if we have a hook for it.
unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is a C string, and `device` is live.
    unsafe {
        let next = (DEVICES.find(device)?.get_proc_addr)(device, name)?;
        device::hook_named(CStr::from_ptr(name).to_bytes()).map_or(Some(next), to_void_function)
    }
}

/// The structures of type `T` in a `pNext` chain.
///
/// # Safety
/// `next` is null or a valid chain, which outlives the iterator.
unsafe fn chained<T: vk::TaggedStructure>(
    next: *const std::ffi::c_void,
) -> impl Iterator<Item = *mut T> {
    let live = |link: *mut vk::BaseOutStructure<'static>| Some(link).filter(|link| !link.is_null());
    // SAFETY: each link starts with a type and the next link.
    unsafe {
        std::iter::successors(live(next.cast_mut().cast()), move |link| live((**link).p_next))
            .filter(|link| (**link).s_type == T::STRUCTURE_TYPE)
            .map(|link| link.cast())
    }
}

/// # Safety
/// `first` points to `count` items, unless either is zero.
unsafe fn items<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: see above.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
/// `F` is the function's real type.
unsafe fn typed<F>(function: vk::PFN_vkVoidFunction) -> Option<F> {
    // SAFETY: see above.
    function.map(|function| unsafe { mem::transmute_copy(&function) })
}
