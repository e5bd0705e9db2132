//! What `--gpu-time` and the overlay both need, to run commands of their own on an app's device.

use std::ptr;

use ash::{
    Device,
    prelude::VkResult,
    vk::{self, Handle},
};

use super::{chained, instance::Instance, items};

/// One of the app's queues.
#[derive(Clone, Copy)]
pub struct Queue {
    pub handle: vk::Queue,
    pub family: u32,
    pub properties: vk::QueueFamilyProperties,
}

/// A buffer whose memory stays mapped, and needs no flush.
#[derive(Default)]
pub struct MappedBuffer {
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    pub address: usize,
}

/// All items of a function that gives their count for a null pointer.
pub fn listed<T: Clone + Default>(mut list: impl FnMut(*mut u32, *mut T)) -> Vec<T> {
    let mut count = 0;
    list(&mut count, ptr::null_mut());
    let mut all = vec![T::default(); count as usize];
    list(&mut count, all.as_mut_ptr());
    all.truncate(count as usize);
    all
}

/// The queues that are not protected. A device of several GPUs gives none.
///
/// # Safety
/// `device` has just been made from these.
pub unsafe fn queues_of(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    device: &Device,
) -> Vec<Queue> {
    let mut queues = Vec::new();
    // SAFETY: see above.
    unsafe {
        let is_group = chained::<vk::DeviceGroupDeviceCreateInfo>(info.p_next)
            .any(|group| (*group).physical_device_count > 1);
        let Some(list_families) = instance.queue_families.filter(|_| !is_group) else {
            return queues;
        };
        let families = listed(|count, all| list_families(physical, count, all));
        for asked in items(info.p_queue_create_infos, info.queue_create_info_count) {
            let family = asked.queue_family_index;
            if let Some(&properties) =
                families.get(family as usize).filter(|_| asked.flags.is_empty())
            {
                let handles =
                    (0..asked.queue_count).map(|number| device.get_device_queue(family, number));
                queues.extend(handles.map(|handle| Queue { handle, family, properties }));
            }
        }
    }
    queues
}

/// # Safety
/// Here and below, `device` is live, and the objects are its own.
pub unsafe fn command_buffers(
    device: &Device,
    pool: vk::CommandPool,
    count: u32,
) -> VkResult<Vec<vk::CommandBuffer>> {
    let wanted =
        vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(count);
    // SAFETY: a dispatchable object starts with its device's table, which the loader sets only in those that the app makes.
    unsafe {
        let buffers = device.allocate_command_buffers(&wanted)?;
        for buffer in &buffers {
            *(buffer.as_raw() as *mut usize) = *(device.handle().as_raw() as *const usize);
        }
        Ok(buffers)
    }
}

impl MappedBuffer {
    /// After an error it still needs [`Self::destroy`].
    pub unsafe fn create(
        &mut self,
        device: &Device,
        memory_types: &[vk::MemoryType],
        bytes: u64,
        usage: vk::BufferUsageFlags,
    ) -> VkResult<()> {
        let mapped = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: each object is made before it is used.
        unsafe {
            self.handle = device
                .create_buffer(&vk::BufferCreateInfo::default().size(bytes).usage(usage), None)?;
            let needs = device.get_buffer_memory_requirements(self.handle);
            let mut types = (0..).zip(memory_types);
            let (index, _) = types
                .find(|(index, kind)| {
                    needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(mapped)
                })
                .ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)?;
            let wanted = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            self.memory = device.allocate_memory(&wanted, None)?;
            device.bind_buffer_memory(self.handle, self.memory, 0)?;
            self.address =
                device.map_memory(self.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?
                    as usize;
        }
        Ok(())
    }

    /// No command that uses it may be running.
    pub unsafe fn destroy(&mut self, device: &Device) {
        let Self { handle, memory, .. } = std::mem::take(self);
        // SAFETY: see above. A null handle is allowed.
        unsafe {
            device.destroy_buffer(handle, None);
            device.free_memory(memory, None);
        }
    }
}
