//! One queue's timestamps, and the command buffers that write them.
//!
//! The GPU copies each pair into memory that stays mapped. So a result is read with no call, and never
//! waited for: lavapipe's `vkGetQueryPoolResults` waits for the whole device, whatever its flags say.

use std::sync::atomic::{AtomicU64, Ordering::*};

use ash::{Device, prelude::VkResult, vk};

use super::own_objects::{MappedBuffer, command_buffers};

/// With so many batches unfinished on a queue, further ones are left alone.
const MAX_SLOTS: usize = 2048;
/// Two timestamps, each followed by a word that says that it is there.
type Results = [AtomicU64; 4];
const SLOT_BYTES: u64 = size_of::<Results>() as u64;

#[derive(Default)]
pub struct Stamps {
    queries: vk::QueryPool,
    commands: vk::CommandPool,
    results: MappedBuffer,
    /// For each slot, the buffers that go before and after a batch's own.
    slots: Vec<[vk::CommandBuffer; 2]>,
    free_slots: Vec<usize>,
}

impl Stamps {
    /// # Safety
    /// Here and below, `device` is live, and is the one that this was made for.
    pub unsafe fn new(
        device: &Device,
        memory_types: &[vk::MemoryType],
        family: u32,
    ) -> Option<Self> {
        let mut stamps = Self::default();
        // SAFETY: see above.
        unsafe {
            if stamps.create_objects(device, memory_types, family).is_err() {
                stamps.destroy(device);
                return None;
            }
        }
        Some(stamps)
    }

    unsafe fn create_objects(
        &mut self,
        device: &Device,
        memory_types: &[vk::MemoryType],
        family: u32,
    ) -> VkResult<()> {
        let queries = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 * MAX_SLOTS as u32);
        let bytes = MAX_SLOTS as u64 * SLOT_BYTES;
        // SAFETY: each object is made before it is used.
        unsafe {
            self.queries = device.create_query_pool(&queries, None)?;
            self.commands = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(family),
                None,
            )?;
            self.results.create(device, memory_types, bytes, vk::BufferUsageFlags::TRANSFER_DST)
        }
    }

    /// None of its commands may be running.
    pub unsafe fn destroy(mut self, device: &Device) {
        // SAFETY: see above. A null handle is allowed.
        unsafe {
            device.destroy_command_pool(self.commands, None);
            device.destroy_query_pool(self.queries, None);
            self.results.destroy(device);
        }
    }

    pub fn has_free_slot(&self) -> bool {
        !self.free_slots.is_empty()
    }

    /// A slot for a batch, with its two buffers.
    pub unsafe fn claim(&mut self, device: &Device) -> Option<(usize, [vk::CommandBuffer; 2])> {
        if self.free_slots.is_empty() && self.slots.len() < MAX_SLOTS {
            // SAFETY: passed on.
            let buffers = unsafe { self.record(device, self.slots.len()) }.ok()?;
            self.free_slots.push(self.slots.len());
            self.slots.push(buffers);
        }
        let slot = self.free_slots.pop()?;
        self.results_of(slot).iter().for_each(|word| word.store(0, Release));
        Some((slot, self.slots[slot]))
    }

    /// The slot's timestamps, if they are there. It is then free.
    pub fn take(&mut self, slot: usize) -> Option<[u64; 2]> {
        let words @ [from, _, to, _] =
            self.results_of(slot).each_ref().map(|word| word.load(Acquire));
        (!words.contains(&0)).then(|| {
            self.free_slots.push(slot);
            [from, to]
        })
    }

    fn results_of(&self, slot: usize) -> &Results {
        // SAFETY: the memory stays mapped until `destroy`, and has room for all slots.
        unsafe { &(*(self.results.address as *const [Results; MAX_SLOTS]))[slot] }
    }

    unsafe fn record(&self, device: &Device, slot: usize) -> VkResult<[vk::CommandBuffer; 2]> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage, QueryResultFlags as Flags};
        let (first_query, offset) = (2 * slot as u32, slot as u64 * SLOT_BYTES);
        // The results can be there a moment before the batch is complete.
        let usage = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the pool is used under its device's lock.
        unsafe {
            let buffers = command_buffers(device, self.commands, 2)?;
            for buffer in &buffers {
                device.begin_command_buffer(*buffer, &usage)?;
            }
            let [before, after] = [buffers[0], buffers[1]];
            let after_copies = |stage, access| {
                let barrier = vk::BufferMemoryBarrier::default()
                    .buffer(self.results.handle)
                    .offset(offset)
                    .size(SLOT_BYTES)
                    .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .src_access_mask(Access::TRANSFER_WRITE)
                    .dst_access_mask(access);
                device.cmd_pipeline_barrier(
                    after,
                    Stage::TRANSFER,
                    stage,
                    vk::DependencyFlags::empty(),
                    &[],
                    &[barrier],
                    &[],
                );
            };
            device.cmd_reset_query_pool(before, self.queries, first_query, 2);
            // At the top of the pipe, the wait for a swapchain's image would count as work.
            device.cmd_write_timestamp(before, Stage::BOTTOM_OF_PIPE, self.queries, first_query);
            device.cmd_write_timestamp(after, Stage::BOTTOM_OF_PIPE, self.queries, first_query + 1);
            after_copies(Stage::TRANSFER, Access::TRANSFER_WRITE);
            let flags = Flags::TYPE_64 | Flags::WAIT | Flags::WITH_AVAILABILITY;
            device.cmd_copy_query_pool_results(
                after,
                self.queries,
                first_query,
                2,
                self.results.handle,
                offset,
                SLOT_BYTES / 2,
                flags,
            );
            after_copies(Stage::HOST, Access::HOST_READ);
            buffers.iter().try_for_each(|buffer| device.end_command_buffer(*buffer))?;
            Ok([before, after])
        }
    }
}
