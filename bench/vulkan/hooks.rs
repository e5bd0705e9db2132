//! Times the present hook of the real layer, over a driver that does nothing.
#![allow(unsafe_code)]

use std::{
    env,
    ffi::{CStr, c_char},
    hint::black_box,
    mem::transmute,
    ptr, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use ash::vk::{self, Handle};
use ash_layer::*;

/// What dispatchable handles point to. The layer tells them apart by their first word.
static OBJECTS: [usize; 2] = [1, 2];
const CALLS: u32 = 500;

extern "system" fn create_instance(_: usize, _: usize, made: &mut &usize) -> vk::Result {
    *made = &OBJECTS[0];
    vk::Result::SUCCESS
}

extern "system" fn create_device(_: usize, _: usize, _: usize, made: &mut &usize) -> vk::Result {
    *made = &OBJECTS[1];
    vk::Result::SUCCESS
}

extern "system" fn succeed() -> vk::Result {
    vk::Result::SUCCESS
}

unsafe extern "system" fn driver<H>(_: H, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is a C string, and in the C convention a function may ignore its arguments.
    unsafe {
        transmute(match CStr::from_ptr(name).to_bytes() {
            b"vkCreateInstance" => create_instance as *const (),
            b"vkCreateDevice" => create_device as _,
            b"vkCreateSwapchainKHR" | b"vkQueuePresentKHR" | b"vkQueueWaitIdle" => succeed as _,
            _ => ptr::null(),
        })
    }
}

/// Runs under `record --vulkan`, and prints the nanoseconds of one present and of one waiting call.
pub fn run() -> Result<()> {
    let folder = env::split_paths(&env::var_os("XDG_DATA_DIRS").context("no layer")?)
        .last()
        .context("no layer")?;
    // SAFETY: this does what the loader does, and each name has the type that it is given.
    unsafe {
        let layer = libloading::Library::new(folder.join("libframetare_vulkan.so"))?;
        let mut interface =
            NegotiateLayerInterface { loader_layer_interface_version: 2, ..std::mem::zeroed() };
        layer.get::<PFN_vkNegotiateLoaderLayerInterfaceVersion>(
            b"vkNegotiateLoaderLayerInterfaceVersion",
        )?(&mut interface)
        .result()?;
        let get = interface.pfn_get_instance_proc_addr.context("no entry point")?;
        let load = |instance, name: &CStr| {
            get(instance, name.as_ptr())
                .map_or(ptr::null(), |function| function as *const std::ffi::c_void)
        };

        let mut link = LayerInstanceLink {
            pfn_next_get_instance_proc_addr: Some(driver),
            ..std::mem::zeroed()
        };
        let mut links = LayerInstanceCreateInfo {
            u: LayerInstanceCreateInfoUnion { p_layer_info: &mut link },
            ..Default::default()
        };
        let (mut instance, mut device) = Default::default();
        let info = vk::InstanceCreateInfo { p_next: (&raw mut links).cast(), ..Default::default() };
        (ash::EntryFnV1_0::load(|name| load(vk::Instance::null(), name)).create_instance)(
            &info,
            ptr::null(),
            &mut instance,
        )
        .result()?;

        let mut link = LayerDeviceLink {
            p_next: ptr::null_mut(),
            pfn_next_get_instance_proc_addr: Some(driver),
            pfn_next_get_device_proc_addr: Some(driver),
        };
        let mut links = LayerDeviceCreateInfo {
            u: LayerDeviceCreateInfoUnion { p_layer_info: &mut link },
            ..Default::default()
        };
        let info = vk::DeviceCreateInfo { p_next: (&raw mut links).cast(), ..Default::default() };
        let physical = vk::PhysicalDevice::from_raw(instance.as_raw());
        (ash::InstanceFnV1_0::load(|name| load(instance, name)).create_device)(
            physical,
            &info,
            ptr::null(),
            &mut device,
        )
        .result()?;

        let (functions, mut swapchains) = (
            ash::khr::swapchain::DeviceFn::load(|name| load(instance, name)),
            [vk::SwapchainKHR::from_raw(1)],
        );
        (functions.create_swapchain_khr)(
            device,
            &Default::default(),
            ptr::null(),
            &mut swapchains[0],
        )
        .result()?;
        let (queue, info) = (
            vk::Queue::from_raw(device.as_raw()),
            vk::PresentInfoKHR::default().swapchains(&swapchains),
        );
        let wait_idle = ash::DeviceFnV1_0::load(|name| load(instance, name)).queue_wait_idle;
        let present_ns = time_ns(|| (functions.queue_present_khr)(queue, &info));
        println!("{present_ns} {}", time_ns(|| wait_idle(queue)));
    }
    Ok(())
}

fn time_ns(call: impl Fn() -> vk::Result) -> f64 {
    crate::median((0..101).map(|_| {
        // The recorder empties the ring meanwhile, so that no present is dropped.
        thread::sleep(Duration::from_millis(20));
        let start = Instant::now();
        (0..CALLS).for_each(|_| _ = black_box(call()));
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    }))
}
