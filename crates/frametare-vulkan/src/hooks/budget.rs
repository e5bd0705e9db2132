//! The driver's own figures for each heap, where it has `VK_EXT_memory_budget`.
//!
//! They are read at the end of a frame. A thread of ours could still be in the driver as the app unloads it.

use std::{
    ptr,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ash::vk::{self, Handle};
use frametare_core::Unit;

use super::instance::Instance;
use crate::lock;

const EVERY: Duration = Duration::from_millis(500);

pub struct Budget {
    physical: vk::PhysicalDevice,
    read: vk::PFN_vkGetPhysicalDeviceMemoryProperties2,
    /// Of each heap's budget and usage.
    names: Vec<[String; 2]>,
    created: Instant,
    due_ms: AtomicU64,
}

/// Each physical device's place, as it comes in its metrics' names after the first.
static GPUS: Mutex<Vec<u64>> = Mutex::new(Vec::new());

impl Budget {
    /// # Safety
    /// `physical` is `instance`'s, and outlives the result.
    pub unsafe fn of(instance: &Instance, physical: vk::PhysicalDevice) -> Option<Self> {
        let (list, read, mut count) =
            (instance.device_extensions?, instance.memory_properties2?, 0);
        // SAFETY: the list has room for `count`.
        let extensions = unsafe {
            list(physical, ptr::null(), &mut count, ptr::null_mut()).result().ok()?;
            let mut extensions = vec![vk::ExtensionProperties::default(); count as usize];
            list(physical, ptr::null(), &mut count, extensions.as_mut_ptr()).result().ok()?;
            extensions
        };
        extensions
            .iter()
            .find(|it| it.extension_name_as_c_str() == Ok(ash::ext::memory_budget::NAME))?;

        let mut gpus = lock(&GPUS);
        let place = gpus.iter().position(|it| *it == physical.as_raw()).unwrap_or_else(|| {
            gpus.push(physical.as_raw());
            gpus.len() - 1
        });
        let gpu = if place == 0 { String::new() } else { format!("gpu{place}_") };
        let names = (0..vk::MAX_MEMORY_HEAPS).map(|heap| {
            ["budget", "usage"].map(|what| format!("vulkan.memory.{what}.{gpu}heap{heap}"))
        });
        Some(Self {
            physical,
            read,
            names: names.collect(),
            created: Instant::now(),
            due_ms: AtomicU64::new(0),
        })
    }

    pub fn send_if_due(&self, now: Instant) {
        let now = now.saturating_duration_since(self.created);
        if (now.as_millis() as u64) < self.due_ms.load(Relaxed) || !frametare_link::is_recording() {
            return;
        }
        self.due_ms.store((now + EVERY).as_millis() as u64, Relaxed);
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: it is called within a call on a device of `physical`, which supports the extension.
        unsafe { (self.read)(self.physical, &mut properties) };
        let heaps = properties.memory_properties.memory_heap_count as usize;
        for (heap, names) in self.names.iter().enumerate().take(heaps) {
            for (name, bytes) in
                names.iter().zip([budget.heap_budget[heap], budget.heap_usage[heap]])
            {
                frametare_link::gauge_in(name, Unit::Bytes, bytes as f64);
            }
        }
    }
}
