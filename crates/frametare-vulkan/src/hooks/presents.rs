//! Swapchains, and the ends of frames.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use ash::vk;
use frametare_link::hooks::{Present, PresentCall, Running, draw_overlay, may_wait, wait};

use super::{
    NO_CHAIN,
    device::{DEVICES, Device},
    gpu_timer::{Batch, GpuTimer},
    items,
    objects::call_next_then,
};
use crate::{guarded, lock};

pub unsafe extern "system" fn present(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR,
) -> vk::Result {
    // SAFETY: a queue has its device's dispatch table, and the lists have `swapchain_count` items.
    unsafe {
        let Some(device) = DEVICES.find(queue) else { return NO_CHAIN };
        let presented = items((*info).p_swapchains, (*info).swapchain_count);
        let overlay = device.overlay.as_ref();
        let drawn =
            overlay.and_then(|overlay| guarded(|| draw_overlay(|| overlay.draw(queue, &*info)))?);
        let call = PresentCall::begin((*info).swapchain_count);
        call.inspect(|call| _ = guarded(|| before_present(device, presented, *call)));
        let call_next = |info: &vk::PresentInfoKHR| {
            wait(|| device.next.present.map_or(NO_CHAIN, |next| next(queue, info)))
        };
        let result = match drawn {
            Some(drawn) => drawn.present(&*info, call_next),
            None => call_next(&*info),
        };
        let results = items((*info).p_results, (*info).swapchain_count);
        guarded(|| {
            let mut present = None;
            let mut swapchains = lock(&device.swapchains);
            for (index, handle) in presented.iter().enumerate() {
                if results.get(index).unwrap_or(&result).as_raw() >= 0
                    && let Some(known) =
                        swapchains.iter_mut().rfind(|known| known.handle == *handle)
                {
                    known.presented(
                        present.get_or_insert_with(Present::now),
                        call.map(|call| call.of_window(index)),
                        device.renderer.as_ref(),
                    );
                }
            }
            drop(swapchains);
            device.gpu_timer.iter().for_each(GpuTimer::send_results);
            device.end_frame(present.map_or_else(Instant::now, |present| present.at));
        });
        result
    }
}

fn before_present(device: &Device, presented: &[vk::SwapchainKHR], call: PresentCall) {
    device.gpu_timer.iter().for_each(|timer| timer.end_frame(call));
    let swapchains = lock(&device.swapchains);
    for (index, handle) in presented.iter().enumerate() {
        let known = swapchains.iter().rfind(|known| known.handle == *handle);
        known
            .and_then(|known| known.window)
            .inspect(|window| call.of_window(index).ask_display(*window));
    }
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    work: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the app's own arguments go down.
    unsafe {
        submitted(queue, count, work, |device, work| {
            device.next.submit.map(|next| next(queue, count, work, fence))
        })
    }
}

pub unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    work: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the app's own arguments go down.
    unsafe {
        submitted(queue, count, work, |device, work| {
            device.next.submit2.map(|next| next(queue, count, work, fence))
        })
    }
}

unsafe fn submitted<B: Batch>(
    queue: vk::Queue,
    count: u32,
    work: *const B,
    call_next: impl FnOnce(&Device, *const B) -> Option<vk::Result>,
) -> vk::Result {
    // SAFETY: a queue has its device's dispatch table.
    let Some(device) = (unsafe { DEVICES.find(queue) }) else { return NO_CHAIN };
    // MoltenVK waits for a drawable here.
    let submit = |work| may_wait(Running::IsWork, || call_next(device, work)).unwrap_or(NO_CHAIN);
    let has_frames = device.has_had_swapchain.load(Relaxed);
    let result = match device.gpu_timer.as_ref().filter(|_| has_frames) {
        // SAFETY: the app has given so many batches, for this queue.
        Some(timer) => unsafe { timer.submit(queue, items(work, count), submit) },
        None => submit(work),
    };
    if !has_frames {
        guarded(|| device.end_frame(Instant::now()));
    }
    result
}

pub unsafe extern "system" fn create_swapchain(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    swapchain: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, with at most a usage more that the surface has.
    // On success `swapchain` has been written.
    unsafe {
        let overlay = DEVICES.find(device).and_then(|state| state.overlay.as_ref());
        let format = overlay.and_then(|overlay| guarded(|| overlay.format_of(&*info)));
        let mut changed = *info;
        if let Some(Ok(_)) = format {
            changed.image_usage |= vk::ImageUsageFlags::TRANSFER_DST;
        }
        call_next_then(
            device,
            |next| Some(next.create_swapchain?(device, &changed, allocator, swapchain)),
            |state| {
                add(state, &*info, *swapchain);
                let both = overlay.zip(format);
                guarded(|| {
                    both.map(|(overlay, format)| overlay.add(state, &*info, *swapchain, format))
                });
            },
        )
    }
}

pub unsafe extern "system" fn create_swapchains(
    device: vk::Device,
    count: u32,
    infos: *const vk::SwapchainCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    swapchains: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: as above, for `count` of each.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.create_swapchains?(device, count, infos, allocator, swapchains)),
            |state| {
                for (info, swapchain) in items(infos, count).iter().zip(items(swapchains, count)) {
                    add(state, info, *swapchain);
                }
            },
        )
    }
}

fn add(device: &Device, info: &vk::SwapchainCreateInfoKHR, handle: vk::SwapchainKHR) {
    device.has_had_swapchain.store(true, Relaxed);
    if !device.instance.sends_frames {
        return;
    }
    guarded(|| {
        let swapchain = lock(&device.instance.streams).swapchain(handle, info);
        lock(&device.swapchains).push(swapchain);
    });
}

/// The driver may create more images than were requested. Every app queries the count, so we read
/// it from the app's call.
pub unsafe extern "system" fn swapchain_images(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    count: *mut u32,
    images: *mut vk::Image,
) -> vk::Result {
    // SAFETY: the app's own arguments go down, and on success `count` has been written.
    unsafe {
        call_next_then(
            device,
            |next| Some(next.swapchain_images?(device, swapchain, count, images)),
            |state| {
                guarded(|| {
                    let mut swapchains = lock(&state.swapchains);
                    let known = swapchains.iter_mut().rfind(|known| known.handle == swapchain);
                    known.map(|known| known.set_image_count(*count))
                });
            },
        )
    }
}

pub unsafe extern "system" fn destroy_swapchain(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: the app's own arguments go down.
    unsafe {
        let Some(state) = DEVICES.find(device) else { return };
        guarded(|| lock(&state.swapchains).retain(|known| known.handle != swapchain));
        let overlay = state.overlay.as_ref();
        let copier = overlay.and_then(|overlay| guarded(|| overlay.remove(swapchain))?);
        state.next.destroy_swapchain.inspect(|next| next(device, swapchain, allocator));
        // Until now, a present may have waited for one of its semaphores.
        guarded(|| overlay.zip(copier).map(|(overlay, copier)| copier.destroy(&overlay.device)));
    }
}
