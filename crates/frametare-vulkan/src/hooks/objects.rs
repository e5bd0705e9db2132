//! Device memory, buffers and images.
//!
//! An object is tracked after the next layer creates it, and released before the next layer
//! destroys it, since another thread may be given the same handle at once.

use std::ffi::CStr;

use ash::vk::{self, AllocationCallbacks, Handle};

use super::{
    NO_CHAIN, chained,
    device::{DEVICES, Device, Next},
    items,
};
use crate::memory::{Description, Key};

fn key<H: Handle>(handle: H) -> Key {
    Key { object_type: H::TYPE, handle: handle.as_raw() }
}

/// Calls the next layer, and then `on_success` if that succeeds.
pub unsafe fn call_next_then(
    device: vk::Device,
    call_next: impl FnOnce(&Next) -> Option<vk::Result>,
    on_success: impl FnOnce(&Device),
) -> vk::Result {
    // SAFETY: `device` is live.
    let Some(device) = (unsafe { DEVICES.find(device) }) else { return NO_CHAIN };
    let result = call_next(&device.next).unwrap_or(NO_CHAIN);
    if result == vk::Result::SUCCESS {
        on_success(device);
    }
    result
}

unsafe fn destroy(device: vk::Device, key: Key, call_next: impl FnOnce(&Next) -> Option<()>) {
    // SAFETY: `device` is live.
    if let Some(device) = unsafe { DEVICES.find(device) } {
        device.update_memory(|memory| memory.destroyed(key));
        call_next(&device.next);
    }
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    allocator: *const AllocationCallbacks,
    created: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and on success `created` has been written.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.allocate?(device, info, allocator, created)),
            |state| {
                state.update_memory(|memory| {
                    let description = Description::for_memory(
                        (*info).memory_type_index,
                        &state.memory_properties,
                    );
                    memory.created(key(*created), description, (*info).allocation_size);
                });
            },
        )
    }
}

pub unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const vk::BufferCreateInfo,
    allocator: *const AllocationCallbacks,
    created: *mut vk::Buffer,
) -> vk::Result {
    // SAFETY: as above.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.create_buffer?(device, info, allocator, created)),
            |state| {
                state.update_memory(|memory| {
                    memory.created(key(*created), Description::for_buffer(&*info), 0)
                });
            },
        )
    }
}

pub unsafe extern "system" fn create_image(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    allocator: *const AllocationCallbacks,
    created: *mut vk::Image,
) -> vk::Result {
    // SAFETY: as above.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.create_image?(device, info, allocator, created)),
            |state| {
                state.update_memory(|memory| {
                    memory.created(key(*created), Description::for_image(&*info), 0)
                });
            },
        )
    }
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    memory: vk::DeviceMemory,
    allocator: *const AllocationCallbacks,
) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        destroy(device, key(memory), |next| next.free.map(|next| next(device, memory, allocator)))
    }
}

pub unsafe extern "system" fn destroy_buffer(
    device: vk::Device,
    buffer: vk::Buffer,
    allocator: *const AllocationCallbacks,
) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        destroy(device, key(buffer), |next| {
            next.destroy_buffer.map(|next| next(device, buffer, allocator))
        })
    }
}

pub unsafe extern "system" fn destroy_image(
    device: vk::Device,
    image: vk::Image,
    allocator: *const AllocationCallbacks,
) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        destroy(device, key(image), |next| {
            next.destroy_image.map(|next| next(device, image, allocator))
        })
    }
}

pub unsafe extern "system" fn bind_buffer(
    device: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
) -> vk::Result {
    // SAFETY: the app's own arguments go down.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.bind_buffer?(device, buffer, memory, offset)),
            |state| buffer_bound(state, device, buffer, memory),
        )
    }
}

pub unsafe extern "system" fn bind_buffers(
    device: vk::Device,
    count: u32,
    binds: *const vk::BindBufferMemoryInfo,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and there are `count` binds.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.bind_buffers?(device, count, binds)),
            |state| {
                items(binds, count)
                    .iter()
                    .for_each(|bind| buffer_bound(state, device, bind.buffer, bind.memory));
            },
        )
    }
}

pub unsafe extern "system" fn bind_image(
    device: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
) -> vk::Result {
    let bind = vk::BindImageMemoryInfo::default().image(image).memory(memory);
    // SAFETY: the app's own arguments go down.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.bind_image?(device, image, memory, offset)),
            |state| image_bound(state, device, &bind),
        )
    }
}

pub unsafe extern "system" fn bind_images(
    device: vk::Device,
    count: u32,
    binds: *const vk::BindImageMemoryInfo,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and there are `count` binds.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.bind_images?(device, count, binds)),
            |state| {
                // An image with a null memory handle is bound to a swapchain's memory.
                items(binds, count)
                    .iter()
                    .filter(|bind| !bind.memory.is_null())
                    .for_each(|bind| image_bound(state, device, bind));
            },
        )
    }
}

unsafe fn buffer_bound(
    state: &Device,
    device: vk::Device,
    buffer: vk::Buffer,
    to: vk::DeviceMemory,
) {
    let mut requirements = vk::MemoryRequirements::default();
    // SAFETY: the buffer has just been bound, so it is live.
    state
        .next
        .buffer_requirements
        .inspect(|query| unsafe { query(device, buffer, &mut requirements) });
    state.update_memory(|memory| memory.bound(key(buffer), to.as_raw(), requirements.size));
}

unsafe fn image_bound(state: &Device, device: vk::Device, bind: &vk::BindImageMemoryInfo) {
    let mut requirements = vk::MemoryRequirements2::default();
    // SAFETY: the image has just been bound. One with disjoint planes may only be asked plane by plane.
    unsafe {
        match chained::<vk::BindImagePlaneMemoryInfo>(bind.p_next).next() {
            Some(plane) => {
                let mut plane = vk::ImagePlaneMemoryRequirementsInfo::default()
                    .plane_aspect((*plane).plane_aspect);
                let image = vk::ImageMemoryRequirementsInfo2::default()
                    .image(bind.image)
                    .push_next(&mut plane);
                state.next.plane_requirements.map(|query| query(device, &image, &mut requirements))
            }
            None => state
                .next
                .image_requirements
                .map(|query| query(device, bind.image, &mut requirements.memory_requirements)),
        };
    }
    state.update_memory(|memory| {
        memory.bound(key(bind.image), bind.memory.as_raw(), requirements.memory_requirements.size)
    });
}

pub unsafe extern "system" fn set_name(
    device: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and the name is null or a C string.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.set_name?(device, info)),
            |state| {
                let info = &*info;
                // Some apps name every command buffer of every frame.
                if [vk::Image::TYPE, vk::Buffer::TYPE, vk::DeviceMemory::TYPE]
                    .contains(&info.object_type)
                {
                    let name =
                        info.object_name_as_c_str().map(CStr::to_string_lossy).unwrap_or_default();
                    state.update_memory(|memory| {
                        let key = Key { object_type: info.object_type, handle: info.object_handle };
                        memory.named(key, &name)
                    });
                }
            },
        )
    }
}
