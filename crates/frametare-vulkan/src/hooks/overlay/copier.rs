//! One swapchain's objects for copying the picture. Until the swapchain is destroyed, nothing here waits for the GPU.

use std::sync::atomic::Ordering::Relaxed;

use ash::{Device, prelude::VkResult, vk};
use frametare_link::hooks::{Picture, Placement};
use smallvec::{SmallVec, smallvec};

use crate::hooks::own_objects::{MappedBuffer, command_buffers};

/// With so many copies unfinished, a frame has no panel.
const MAX_SLOTS: usize = 32;
const FINISH_TIMEOUT_NS: u64 = 1_000_000_000;

#[derive(Default)]
pub struct Copier {
    pub family: u32,
    pool: vk::CommandPool,
    /// One is written while the GPU may read the other.
    stages: [Stage; 2],
    latest_stage: usize,
    slots: Vec<Slot>,
    /// One for each image. Only when an image has been acquired again is its last present sure to have waited.
    semaphores: Vec<vk::Semaphore>,
}

#[derive(Default)]
struct Stage {
    buffer: MappedBuffer,
    words: usize,
    /// Those of its picture.
    holds: Option<(u32, Placement)>,
}

struct Slot {
    commands: vk::CommandBuffer,
    /// It is signalled while the slot is free.
    fence: vk::Fence,
    recorded: Option<ImageCopy>,
}

#[derive(Clone, Copy, PartialEq)]
struct ImageCopy {
    buffer: vk::Buffer,
    image: vk::Image,
    origin: [u32; 2],
    size: [u32; 2],
}

impl Copier {
    pub fn new(family: u32) -> Self {
        Self { family, ..Self::default() }
    }

    /// Takes the picture, if it is new and there is room for it.
    ///
    /// # Safety
    /// Here and below, `device` is live, and is the swapchain's.
    pub unsafe fn prepare(
        &mut self,
        device: &Device,
        memory_types: &[vk::MemoryType],
        picture: &Picture,
    ) -> VkResult<()> {
        let wanted = Some((picture.serial, picture.placement));
        if self.stages[self.latest_stage].holds == wanted {
            return Ok(());
        }
        let (index, words) = (1 - self.latest_stage, picture.pixels.len());
        let stage = &mut self.stages[index];
        let handle = stage.buffer.handle;
        let reads_it = |slot: &Slot| slot.recorded.is_some_and(|copy| copy.buffer == handle);
        // SAFETY: the buffer is written or destroyed only while no running command reads it, and has room for the words.
        unsafe {
            if self.slots.iter().any(|slot| reads_it(slot) && !slot.is_free(device)) {
                return Ok(());
            }
            if stage.words < words {
                self.slots
                    .iter_mut()
                    .filter(|slot| reads_it(slot))
                    .for_each(|slot| slot.recorded = None);
                stage.buffer.destroy(device);
                stage.buffer.create(
                    device,
                    memory_types,
                    4 * words as u64,
                    vk::BufferUsageFlags::TRANSFER_SRC,
                )?;
                stage.words = words;
            }
            for (offset, word) in picture.pixels.iter().enumerate() {
                (stage.buffer.address as *mut u32).add(offset).write(word.load(Relaxed));
            }
        }
        (stage.holds, self.latest_stage) = (wanted, index);
        Ok(())
    }

    /// Copies after `waits`, and returns the semaphore that says that it is done. `None` if it did nothing.
    pub unsafe fn submit(
        &mut self,
        device: &Device,
        queue: vk::Queue,
        waits: &[vk::Semaphore],
        (index, image): (usize, vk::Image),
        origin: [u32; 2],
        placement: Placement,
    ) -> VkResult<Option<vk::Semaphore>> {
        let stage = &self.stages[self.latest_stage];
        if stage.holds.is_none_or(|(_, held)| held != placement) {
            return Ok(None);
        }
        let size = [placement.width, placement.height];
        let copy = ImageCopy { buffer: stage.buffer.handle, image, origin, size };
        // SAFETY: the slot is free, and the app holds the queue for its present.
        unsafe {
            while self.semaphores.len() <= index {
                self.semaphores.push(device.create_semaphore(&Default::default(), None)?);
            }
            let signals = [self.semaphores[index]];
            let Some(slot) = self.free_slot(device, copy)? else { return Ok(None) };
            if slot.recorded != Some(copy) {
                slot.recorded = None;
                record(device, slot.commands, copy)?;
                slot.recorded = Some(copy);
            }
            let stages: SmallVec<[_; 8]> =
                smallvec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
            let batch = vk::SubmitInfo::default()
                .wait_semaphores(waits)
                .wait_dst_stage_mask(&stages)
                .command_buffers(std::slice::from_ref(&slot.commands))
                .signal_semaphores(&signals);
            device.reset_fences(&[slot.fence])?;
            device.queue_submit(queue, &[batch], slot.fence)?;
            Ok(Some(signals[0]))
        }
    }

    /// One that has this copy recorded, if there is such a one.
    unsafe fn free_slot(
        &mut self,
        device: &Device,
        copy: ImageCopy,
    ) -> VkResult<Option<&mut Slot>> {
        // SAFETY: each object is made before it is used.
        unsafe {
            let find = |fits: &dyn Fn(Option<ImageCopy>) -> bool| {
                self.slots.iter().position(|slot| fits(slot.recorded) && slot.is_free(device))
            };
            let found = find(&|old| old == Some(copy))
                .or_else(|| find(&|old| old.is_none_or(|old| old.image == copy.image)));
            if found.is_some() || self.slots.len() == MAX_SLOTS {
                return Ok(found.map(|index| &mut self.slots[index]));
            }
            if self.pool == vk::CommandPool::null() {
                let pool = vk::CommandPoolCreateInfo::default()
                    .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                    .queue_family_index(self.family);
                self.pool = device.create_command_pool(&pool, None)?;
            }
            let commands = command_buffers(device, self.pool, 1)?[0];
            let fence = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            self.slots.push(Slot {
                commands,
                fence: device.create_fence(&fence, None)?,
                recorded: None,
            });
        }
        Ok(self.slots.last_mut())
    }

    /// Waits for its copies, which follow work that the app has already waited for. Returns whether they are done.
    pub unsafe fn finish(&self, device: &Device) -> bool {
        let fences = Vec::from_iter(self.slots.iter().map(|slot| slot.fence));
        // SAFETY: see above.
        fences.is_empty()
            || unsafe { device.wait_for_fences(&fences, true, FINISH_TIMEOUT_NS) }
                != Err(vk::Result::TIMEOUT)
    }

    /// It must be finished.
    pub unsafe fn destroy(mut self, device: &Device) {
        // SAFETY: see above. A null handle is allowed.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            self.slots.iter().for_each(|slot| device.destroy_fence(slot.fence, None));
            self.semaphores.iter().for_each(|semaphore| device.destroy_semaphore(*semaphore, None));
            self.stages.iter_mut().for_each(|stage| stage.buffer.destroy(device));
        }
    }
}

impl Slot {
    unsafe fn is_free(&self, device: &Device) -> bool {
        // SAFETY: the fence is the device's.
        unsafe { device.get_fence_status(self.fence) == Ok(true) }
    }
}

unsafe fn record(device: &Device, commands: vk::CommandBuffer, copy: ImageCopy) -> VkResult<()> {
    use vk::{AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stage};
    let color = vk::ImageAspectFlags::COLOR;
    let change = |(from, from_stage, from_access), (to, to_stage, to_access)| {
        let barrier = vk::ImageMemoryBarrier::default()
            .image(copy.image)
            .subresource_range(
                vk::ImageSubresourceRange::default()
                    .aspect_mask(color)
                    .level_count(1)
                    .layer_count(1),
            )
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .old_layout(from)
            .new_layout(to)
            .src_access_mask(from_access)
            .dst_access_mask(to_access);
        // SAFETY: the buffer is being recorded.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                from_stage,
                to_stage,
                Default::default(),
                &[],
                &[],
                &[barrier],
            );
        }
    };
    let ([x, y], [width, height]) = (copy.origin, copy.size);
    let region = vk::BufferImageCopy::default()
        .image_subresource(vk::ImageSubresourceLayers::default().aspect_mask(color).layer_count(1))
        .image_offset(vk::Offset3D { x: x as i32, y: y as i32, z: 0 })
        .image_extent(vk::Extent3D { width, height, depth: 1 });
    let copying = (Layout::TRANSFER_DST_OPTIMAL, Stage::TRANSFER, Access::TRANSFER_WRITE);
    // SAFETY: the buffer is not in use, and the region lies within the image.
    unsafe {
        device.begin_command_buffer(commands, &Default::default())?;
        change((Layout::PRESENT_SRC_KHR, Stage::ALL_COMMANDS, Access::MEMORY_WRITE), copying);
        device.cmd_copy_buffer_to_image(commands, copy.buffer, copy.image, copying.0, &[region]);
        change(copying, (Layout::PRESENT_SRC_KHR, Stage::ALL_COMMANDS, Access::empty()));
        device.end_command_buffer(commands)
    }
}
