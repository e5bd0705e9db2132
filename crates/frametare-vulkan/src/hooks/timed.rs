//! The calls that wait for the GPU or the display, and those that compile shaders. Their hooks only time them.

use std::ffi::{CStr, c_void};

use ash::vk::{self, AllocationCallbacks as Allocator, Device, Pipeline, PipelineCache};
use frametare_link::hooks::{compile, wait};

use super::{NO_CHAIN, device::DEVICES, typed};

/// It is newer than `ash`.
type WaitForPresent2 =
    unsafe extern "system" fn(Device, vk::SwapchainKHR, *const c_void) -> vk::Result;

/// Each function's hook, how its time counts, its names and its type, and its arguments.
macro_rules! functions {
    ($($hook:ident: $timer:ident, $($name:literal)|+ as $type:path => ($handle:ident: $handle_type:ty $(, $argument:ident: $argument_type:ty)*);)*) => {
        /// The next layer's functions.
        pub struct Next { $($hook: Option<$type>),* }

        impl Next {
            pub unsafe fn load(load: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Self {
                // SAFETY: the list gives each name its type.
                unsafe { Self { $($hook: typed([$($name),+].into_iter().find_map(&load))),* } }
            }
        }

        pub fn hook_named(name: &[u8]) -> Option<*const ()> {
            $(if [$($name),+].iter().any(|known| known.to_bytes() == name) {
                return Some($hook as $type as *const ());
            })*
            None
        }

        $(unsafe extern "system" fn $hook($handle: $handle_type $(, $argument: $argument_type)*) -> vk::Result {
            // SAFETY: the first argument is a device or one of its queues, and the app's own arguments go down.
            unsafe {
                let next = DEVICES.find($handle).and_then(|device| device.timed.$hook);
                next.map_or(NO_CHAIN, |next| $timer(|| next($handle $(, $argument)*)))
            }
        })*
    };
}

functions! {
    acquire: wait, c"vkAcquireNextImageKHR" as vk::PFN_vkAcquireNextImageKHR => (
        device: Device, swapchain: vk::SwapchainKHR, timeout_ns: u64, semaphore: vk::Semaphore, fence: vk::Fence, index: *mut u32);
    acquire2: wait, c"vkAcquireNextImage2KHR" as vk::PFN_vkAcquireNextImage2KHR => (
        device: Device, info: *const vk::AcquireNextImageInfoKHR, index: *mut u32);
    wait_for_fences: wait, c"vkWaitForFences" as vk::PFN_vkWaitForFences => (
        device: Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout_ns: u64);
    wait_for_semaphores: wait, c"vkWaitSemaphoresKHR" | c"vkWaitSemaphores" as vk::PFN_vkWaitSemaphores => (
        device: Device, info: *const vk::SemaphoreWaitInfo, timeout_ns: u64);
    wait_for_present: wait, c"vkWaitForPresentKHR" as vk::PFN_vkWaitForPresentKHR => (
        device: Device, swapchain: vk::SwapchainKHR, id: u64, timeout_ns: u64);
    wait_for_present2: wait, c"vkWaitForPresent2KHR" as WaitForPresent2 => (
        device: Device, swapchain: vk::SwapchainKHR, info: *const c_void);
    wait_for_queue: wait, c"vkQueueWaitIdle" as vk::PFN_vkQueueWaitIdle => (queue: vk::Queue);
    wait_for_device: wait, c"vkDeviceWaitIdle" as vk::PFN_vkDeviceWaitIdle => (device: Device);
    query_results: wait, c"vkGetQueryPoolResults" as vk::PFN_vkGetQueryPoolResults => (
        device: Device, pool: vk::QueryPool, first: u32, count: u32, bytes: usize, data: *mut c_void, stride: u64,
        flags: vk::QueryResultFlags);
    create_module: compile, c"vkCreateShaderModule" as vk::PFN_vkCreateShaderModule => (
        device: Device, info: *const vk::ShaderModuleCreateInfo, allocator: *const Allocator, made: *mut vk::ShaderModule);
    create_shaders: compile, c"vkCreateShadersEXT" as vk::PFN_vkCreateShadersEXT => (
        device: Device, count: u32, infos: *const vk::ShaderCreateInfoEXT, allocator: *const Allocator, made: *mut vk::ShaderEXT);
    create_graphics: compile, c"vkCreateGraphicsPipelines" as vk::PFN_vkCreateGraphicsPipelines => (
        device: Device, cache: PipelineCache, count: u32, infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: *const Allocator, made: *mut Pipeline);
    create_compute: compile, c"vkCreateComputePipelines" as vk::PFN_vkCreateComputePipelines => (
        device: Device, cache: PipelineCache, count: u32, infos: *const vk::ComputePipelineCreateInfo,
        allocator: *const Allocator, made: *mut Pipeline);
    create_ray_tracing: compile, c"vkCreateRayTracingPipelinesKHR" as vk::PFN_vkCreateRayTracingPipelinesKHR => (
        device: Device, operation: vk::DeferredOperationKHR, cache: PipelineCache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR, allocator: *const Allocator, made: *mut Pipeline);
}
