//! Puts a timestamp before and after the commands of each batch that is submitted, for `--gpu-time`.

use std::{
    ffi::{CStr, c_char},
    ptr,
    sync::Mutex,
    time::Instant,
};

use ash::{ext::calibrated_timestamps, vk};
use frametare_link::hooks::{GpuClock, PresentCall};
use smallvec::SmallVec;

use super::{
    chained,
    instance::Instance,
    items,
    own_objects::{listed, queues_of},
    stamps::Stamps,
};
use crate::{gpu_frames::GpuFrames, guarded, lock};

pub struct GpuTimer {
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    read_clock: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    /// Never locked across a submit.
    state: Mutex<State>,
}

struct State {
    /// Those that can take timestamps.
    queues: Vec<Queue>,
    frames: GpuFrames,
}

struct Queue {
    handle: vk::Queue,
    family: u32,
    /// They are made at its first submit.
    stamps: Option<Option<Stamps>>,
}

/// A `VkSubmitInfo` or a `VkSubmitInfo2`.
pub trait Batch: Copy {
    /// How it names a command buffer.
    type Entry: Copy;

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry;

    fn entries(&mut self) -> (&mut *const Self::Entry, &mut u32);

    /// # Safety
    /// It is valid.
    unsafe fn takes_more_buffers(&self) -> bool;
}

impl Batch for vk::SubmitInfo<'_> {
    type Entry = vk::CommandBuffer;

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry {
        buffer
    }

    fn entries(&mut self) -> (&mut *const Self::Entry, &mut u32) {
        (&mut self.p_command_buffers, &mut self.command_buffer_count)
    }

    unsafe fn takes_more_buffers(&self) -> bool {
        // SAFETY: so is its chain.
        unsafe {
            chained::<vk::DeviceGroupSubmitInfo>(self.p_next).next().is_none()
                && chained::<vk::ProtectedSubmitInfo>(self.p_next)
                    .all(|info| (*info).protected_submit == vk::FALSE)
        }
    }
}

impl<'a> Batch for vk::SubmitInfo2<'a> {
    type Entry = vk::CommandBufferSubmitInfo<'a>;

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry {
        vk::CommandBufferSubmitInfo::default().command_buffer(buffer)
    }

    fn entries(&mut self) -> (&mut *const Self::Entry, &mut u32) {
        (&mut self.p_command_buffer_infos, &mut self.command_buffer_info_count)
    }

    unsafe fn takes_more_buffers(&self) -> bool {
        !self.flags.contains(vk::SubmitFlags::PROTECTED)
    }
}

/// The app's extensions, with the one that reads the GPU's clock. `None` if the device cannot have that.
///
/// # Safety
/// The arguments are those of a `vkCreateDevice`.
pub unsafe fn extensions_with_calibration(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
) -> Option<Vec<*const c_char>> {
    // The extension needs what this function needs.
    instance.memory_properties2?;
    let (list_extensions, list_domains) = instance.device_extensions.zip(instance.time_domains)?;
    // SAFETY: see above. The domains are asked for only if the device has the extension.
    unsafe {
        let offered = listed(|count, all| _ = list_extensions(physical, ptr::null(), count, all));
        offered.iter().find(|extension| {
            extension.extension_name_as_c_str() == Ok(calibrated_timestamps::NAME)
        })?;
        listed(|count, all| _ = list_domains(physical, count, all))
            .iter()
            .find(|domain| **domain == vk::TimeDomainKHR::DEVICE)?;
        let mut names =
            items(info.pp_enabled_extension_names, info.enabled_extension_count).to_vec();
        if names.iter().all(|name| CStr::from_ptr(*name) != calibrated_timestamps::NAME) {
            names.push(calibrated_timestamps::NAME.as_ptr());
        }
        Some(names)
    }
}

impl GpuTimer {
    /// `None` if no queue can take timestamps, and for a device of several GPUs.
    ///
    /// # Safety
    /// `device` has just been made from these.
    pub unsafe fn new(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        device: ash::Device,
        read_clock: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    ) -> Option<Self> {
        let (mut properties, mut memory) = Default::default();
        // SAFETY: see above.
        let mut queues = unsafe {
            instance.properties?(physical, &mut properties);
            instance.memory_properties?(physical, &mut memory);
            queues_of(instance, physical, info, &device)
        };
        queues.retain(|queue| {
            let vk::QueueFamilyProperties { queue_flags, timestamp_valid_bits, .. } =
                queue.properties;
            let can_reset =
                queue_flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
            can_reset && timestamp_valid_bits > 0
        });
        let valid_bits = queues.iter().map(|queue| queue.properties.timestamp_valid_bits).min()?;
        let queues = queues
            .iter()
            .map(|queue| Queue { handle: queue.handle, family: queue.family, stamps: None })
            .collect();
        let clock = GpuClock::new(properties.limits.timestamp_period.into(), valid_bits)?;
        let frames = GpuFrames::new(clock, read_clock.is_some());
        Some(Self { device, memory, read_clock, state: Mutex::new(State { queues, frames }) })
    }

    /// Gives `call_next` as many batches, with timestamps in those that can take them.
    ///
    /// # Safety
    /// The batches are valid for this queue of the device.
    pub unsafe fn submit<B: Batch>(
        &self,
        queue: vk::Queue,
        batches: &[B],
        call_next: impl FnOnce(*const B) -> vk::Result,
    ) -> vk::Result {
        let (mut timed, mut entries) =
            (SmallVec::<[B; 4]>::from_slice(batches), SmallVec::<[B::Entry; 32]>::new());
        // SAFETY: passed on. `entries` stays as it is until the call has returned.
        let is_changed =
            guarded(|| unsafe { self.add_stamps(queue, &mut timed, &mut entries) }).is_some();
        let result = call_next(if is_changed { timed.as_ptr() } else { batches.as_ptr() });
        if result != vk::Result::SUCCESS {
            guarded(|| lock(&self.state).frames.miss_batch());
        }
        result
    }

    unsafe fn add_stamps<B: Batch>(
        &self,
        handle: vk::Queue,
        batches: &mut [B],
        entries: &mut SmallVec<[B::Entry; 32]>,
    ) {
        let state = &mut *lock(&self.state);
        let Some(queue) = state.queues.iter().position(|queue| queue.handle == handle) else {
            return;
        };
        // The batches point into it, so it must not move as it grows.
        entries.reserve(batches.iter_mut().map(|batch| *batch.entries().1 as usize + 2).sum());
        for batch in batches {
            if *batch.entries().1 == 0 {
                continue;
            }
            // SAFETY: the batch is valid, and has so many entries.
            unsafe {
                let claimed = (state.frames.takes_batches() && batch.takes_more_buffers())
                    .then(|| self.claim(state, queue));
                let Some((slot, [before, after])) = claimed.flatten() else {
                    return state.frames.miss_batch();
                };
                state.frames.add_batch((queue, slot), Instant::now());
                let ((first, count), start) = (batch.entries(), entries.len());
                entries.push(B::entry(before));
                entries.extend_from_slice(items(*first, *count));
                entries.push(B::entry(after));
                (*first, *count) = (entries.as_ptr().add(start), *count + 2);
            }
        }
    }

    fn claim(&self, state: &mut State, queue: usize) -> Option<(usize, [vk::CommandBuffer; 2])> {
        if state.queues[queue].stamps.iter().flatten().any(|stamps| !stamps.has_free_slot()) {
            state.take_stamps();
        }
        let Queue { family, stamps, .. } = &mut state.queues[queue];
        // SAFETY: the app is in a call on this device.
        unsafe {
            let new = || Stamps::new(&self.device, self.memory.memory_types_as_slice(), *family);
            stamps.get_or_insert_with(new).as_mut()?.claim(&self.device)
        }
    }

    pub fn end_frame(&self, call: PresentCall) {
        lock(&self.state).frames.end_frame(call);
    }

    /// Sends the values of the frames that the GPU has finished.
    pub fn send_results(&self) {
        let state = &mut *lock(&self.state);
        if let Some(read_clock) = self.read_clock {
            state.frames.clock.calibrate(|| {
                let domain = vk::CalibratedTimestampInfoKHR::default()
                    .time_domain(vk::TimeDomainKHR::DEVICE);
                let (mut stamp, mut deviation) = (0, 0);
                // SAFETY: the app is in a call on this device, which has that domain.
                unsafe { read_clock(self.device.handle(), 1, &domain, &mut stamp, &mut deviation) }
                    .result_with_success(stamp)
                    .ok()
            });
        }
        state.take_stamps();
        state.frames.send_results(Instant::now());
    }

    /// # Safety
    /// The app is destroying the device, so all its work is done.
    pub unsafe fn destroy(&self) {
        self.send_results();
        for stamps in lock(&self.state).queues.drain(..).filter_map(|queue| queue.stamps?) {
            // SAFETY: see above.
            unsafe { stamps.destroy(&self.device) };
        }
    }
}

impl State {
    fn take_stamps(&mut self) {
        self.frames.take_stamps(|(queue, slot)| {
            self.queues.get_mut(queue)?.stamps.as_mut()?.as_mut()?.take(slot)
        });
    }
}
