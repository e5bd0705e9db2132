//! The driver's own figures for each heap, where it has `VK_EXT_memory_budget`.
//!
//! They are read at the end of a frame and not on a thread of ours, which could still be inside the
//! driver when the app unloads it.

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

const SEND_INTERVAL: Duration = Duration::from_millis(500);

pub struct Budget {
    physical: vk::PhysicalDevice,
    read: vk::PFN_vkGetPhysicalDeviceMemoryProperties2,
    heap_metrics: Vec<HeapMetrics>,
    created: Instant,
    due_ms: AtomicU64,
}

/// The names of one heap's metrics.
struct HeapMetrics {
    budget: String,
    usage: String,
}

/// The physical devices seen so far. Each one after the first has its index in its metrics' names.
static GPUS: Mutex<Vec<u64>> = Mutex::new(Vec::new());

impl Budget {
    /// # Safety
    /// `physical` is `instance`'s, and outlives the result.
    pub unsafe fn new(instance: &Instance, physical: vk::PhysicalDevice) -> Option<Self> {
        let list = instance.device_extensions?;
        let read = instance.memory_properties2?;
        let mut count = 0;
        // SAFETY: the list has room for `count`.
        let extensions = unsafe {
            list(physical, ptr::null(), &mut count, ptr::null_mut()).result().ok()?;
            let mut extensions = vec![vk::ExtensionProperties::default(); count as usize];
            list(physical, ptr::null(), &mut count, extensions.as_mut_ptr()).result().ok()?;
            extensions
        };
        extensions.iter().find(|extension| {
            extension.extension_name_as_c_str() == Ok(ash::ext::memory_budget::NAME)
        })?;

        let mut gpus = lock(&GPUS);
        let index =
            gpus.iter().position(|known| *known == physical.as_raw()).unwrap_or_else(|| {
                gpus.push(physical.as_raw());
                gpus.len() - 1
            });
        let gpu = if index == 0 { String::new() } else { format!("gpu{index}_") };
        let heap_metrics = (0..vk::MAX_MEMORY_HEAPS).map(|heap| HeapMetrics {
            budget: format!("vulkan.memory.budget.{gpu}heap{heap}"),
            usage: format!("vulkan.memory.usage.{gpu}heap{heap}"),
        });
        Some(Self {
            physical,
            read,
            heap_metrics: heap_metrics.collect(),
            created: Instant::now(),
            due_ms: AtomicU64::new(0),
        })
    }

    pub fn send_if_due(&self, now: Instant) {
        let now = now.saturating_duration_since(self.created);
        if (now.as_millis() as u64) < self.due_ms.load(Relaxed) || !frametare_link::is_recording() {
            return;
        }
        self.due_ms.store((now + SEND_INTERVAL).as_millis() as u64, Relaxed);
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: it is called within a call on a device of `physical`, which supports the extension.
        unsafe { (self.read)(self.physical, &mut properties) };
        let heaps = properties.memory_properties.memory_heap_count as usize;
        for (heap, metrics) in self.heap_metrics.iter().enumerate().take(heaps) {
            frametare_link::gauge_in(&metrics.budget, Unit::Bytes, budget.heap_budget[heap] as f64);
            frametare_link::gauge_in(&metrics.usage, Unit::Bytes, budget.heap_usage[heap] as f64);
        }
    }
}
