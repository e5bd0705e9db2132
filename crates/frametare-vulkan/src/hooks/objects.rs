//! Device memory, buffers and images.
//!
//! An object enters the accounts after the call down and leaves them before it, since another
//! thread may be given its handle at once.

use std::ffi::CStr;

use ash::vk::{self, AllocationCallbacks, Handle};

use super::{
    NO_CHAIN, chained,
    device::{DEVICES, Device, Next},
    items,
};
use crate::memory::{Description, Key};

fn key<H: Handle>(handle: H) -> Key {
    (H::TYPE, handle.as_raw())
}

/// Calls down, and if that succeeds calls `note`.
unsafe fn after(
    device: vk::Device,
    call_down: impl FnOnce(&Next) -> Option<vk::Result>,
    note: impl FnOnce(&Device),
) -> vk::Result {
    // SAFETY: `device` is live.
    let Some(device) = (unsafe { DEVICES.find(device) }) else { return NO_CHAIN };
    let result = call_down(&device.next).unwrap_or(NO_CHAIN);
    if result == vk::Result::SUCCESS {
        note(&device);
    }
    result
}

unsafe fn destroy(device: vk::Device, key: Key, call_down: impl FnOnce(&Next) -> Option<()>) {
    // SAFETY: `device` is live.
    if let Some(device) = unsafe { DEVICES.find(device) } {
        device.account(|memory| memory.destroyed(key));
        call_down(&device.next);
    }
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    allocator: *const AllocationCallbacks,
    made: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and on success `made` has been written.
    unsafe {
        after(
            device,
            |next| Some(next.allocate?(device, info, allocator, made)),
            |state| {
                state.account(|memory| {
                    let description =
                        Description::of_memory((*info).memory_type_index, &state.memory_properties);
                    memory.created(key(*made), description, (*info).allocation_size);
                });
            },
        )
    }
}

pub unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const vk::BufferCreateInfo,
    allocator: *const AllocationCallbacks,
    made: *mut vk::Buffer,
) -> vk::Result {
    // SAFETY: as above.
    unsafe {
        after(
            device,
            |next| Some(next.create_buffer?(device, info, allocator, made)),
            |state| {
                state.account(|memory| {
                    memory.created(key(*made), Description::of_buffer(&*info), 0)
                });
            },
        )
    }
}

pub unsafe extern "system" fn create_image(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    allocator: *const AllocationCallbacks,
    made: *mut vk::Image,
) -> vk::Result {
    // SAFETY: as above.
    unsafe {
        after(
            device,
            |next| Some(next.create_image?(device, info, allocator, made)),
            |state| {
                state
                    .account(|memory| memory.created(key(*made), Description::of_image(&*info), 0));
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
        after(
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
        after(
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
        after(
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
        after(
            device,
            |next| Some(next.bind_images?(device, count, binds)),
            |state| {
                // One with no memory is bound to a swapchain's.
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
    let mut needs = vk::MemoryRequirements::default();
    // SAFETY: the buffer has just been bound, so it is live.
    state.next.buffer_needs.inspect(|ask| unsafe { ask(device, buffer, &mut needs) });
    state.account(|memory| memory.bound(key(buffer), to.as_raw(), needs.size));
}

unsafe fn image_bound(state: &Device, device: vk::Device, bind: &vk::BindImageMemoryInfo) {
    let mut needs = vk::MemoryRequirements2::default();
    // SAFETY: the image has just been bound. One with disjoint planes may only be asked plane by plane.
    unsafe {
        match chained::<vk::BindImagePlaneMemoryInfo>(bind.p_next).next() {
            Some(plane) => {
                let mut plane = vk::ImagePlaneMemoryRequirementsInfo::default()
                    .plane_aspect((*plane).plane_aspect);
                let image = vk::ImageMemoryRequirementsInfo2::default()
                    .image(bind.image)
                    .push_next(&mut plane);
                state.next.plane_needs.map(|ask| ask(device, &image, &mut needs))
            }
            None => state
                .next
                .image_needs
                .map(|ask| ask(device, bind.image, &mut needs.memory_requirements)),
        };
    }
    state.account(|memory| {
        memory.bound(key(bind.image), bind.memory.as_raw(), needs.memory_requirements.size)
    });
}

pub unsafe extern "system" fn set_name(
    device: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and the name is null or a C string.
    unsafe {
        after(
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
                    state.account(|memory| {
                        memory.named((info.object_type, info.object_handle), &name)
                    });
                }
            },
        )
    }
}
