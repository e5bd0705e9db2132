//! macOS: each GPU client in the I/O Registry lists its `accumulatedGPUTime`, in nanoseconds.
#![allow(unsafe_code)]

use std::{ffi::c_char, iter, time::Instant};

use objc2_core_foundation::{CFArray, CFDictionary, CFNumber, CFRetained, CFString, CFType};
use objc2_io_kit::{
    IOIteratorNext, IOObjectRelease, IORegistryEntryCreateCFProperty,
    IORegistryEntryGetChildIterator, IORegistryEntryGetRegistryEntryID,
    IOServiceGetMatchingServices, IOServiceMatching, io_object_t, kIOServicePlane,
};

use super::{
    busy::{BusyTracker, Counter, Counters, Key},
    names::iokit_creator_pid,
};

pub(crate) struct Gpu(BusyTracker);

impl Gpu {
    pub fn new() -> Self {
        Self(BusyTracker::default())
    }

    pub fn busiest_percent(&mut self, pids: &[u32], now: Instant) -> Option<f64> {
        let mut counters = Counters::new();
        for accelerator in accelerators() {
            let Some(device) = accelerator.id() else { continue };
            for client in accelerator.children() {
                if client.creator_pid().is_some_and(|pid| pids.contains(&pid))
                    && let Some((client, busy_ns)) = client.id().zip(client.gpu_time_ns())
                {
                    // IOKit does not split the time by engine.
                    let key = Key { device: device.to_string(), engine: String::new(), client };
                    counters.insert(key, Counter::nanoseconds(busy_ns));
                }
            }
        }
        self.0.busiest_percent(counters, now)
    }
}

fn accelerators() -> impl Iterator<Item = Object> {
    /// The default port, whose name changed in macOS 12.
    const DEFAULT_PORT: libc::mach_port_t = 0;
    let mut iterator = 0;
    // SAFETY: the name ends in NUL, and a mutable dictionary is a dictionary. The second call takes
    // the dictionary over and writes only to `iterator`, which stays null if it fails.
    unsafe {
        let matching = IOServiceMatching(c"IOAccelerator".as_ptr())
            .map(|matching| CFRetained::cast_unchecked::<CFDictionary>(matching));
        IOServiceGetMatchingServices(DEFAULT_PORT, matching, &mut iterator);
    }
    Object(iterator).into_items()
}

/// A registry entry or an iterator that we own. 0 is none.
struct Object(io_object_t);

impl Object {
    fn into_items(self) -> impl Iterator<Item = Object> {
        iter::from_fn(move || self.next_item())
    }

    fn next_item(&self) -> Option<Object> {
        (self.0 != 0).then(|| Object(IOIteratorNext(self.0))).filter(|item| item.0 != 0)
    }

    fn children(&self) -> impl Iterator<Item = Object> + use<> {
        let mut plane: [c_char; 128] = [0; 128];
        plane
            .iter_mut()
            .zip(kIOServicePlane.to_bytes())
            .for_each(|(to, from)| *to = *from as c_char);
        let mut iterator = 0;
        // SAFETY: `plane` is a whole `io_name_t` that ends in NUL. The call writes only to
        // `iterator`, which stays null if it fails.
        unsafe { IORegistryEntryGetChildIterator(self.0, &mut plane, &mut iterator) };
        Object(iterator).into_items()
    }

    fn id(&self) -> Option<u64> {
        let mut id = 0;
        // SAFETY: the entry is live, and the call writes only to `id`.
        (unsafe { IORegistryEntryGetRegistryEntryID(self.0, &mut id) } == 0).then_some(id)
    }

    fn property(&self, name: &'static str) -> Option<CFRetained<CFType>> {
        // SAFETY: the entry is live, the key is a string, and no allocator means the default one.
        unsafe {
            IORegistryEntryCreateCFProperty(self.0, Some(&CFString::from_static_str(name)), None, 0)
        }
    }

    fn creator_pid(&self) -> Option<u32> {
        iokit_creator_pid(
            &self.property("IOUserClientCreator")?.downcast::<CFString>().ok()?.to_string(),
        )
    }

    /// The total of the client's command queues. Drivers that keep no such figure give `None`.
    fn gpu_time_ns(&self) -> Option<u64> {
        let key = CFString::from_static_str("accumulatedGPUTime");
        let time_ns = |usage: CFRetained<CFType>| {
            let usage = usage.downcast::<CFDictionary>().ok()?;
            // SAFETY: the registry's dictionaries map strings to property-list objects.
            let time = unsafe { usage.cast_unchecked::<CFString, CFType>() }.get(&key)?;
            u64::try_from(time.downcast::<CFNumber>().ok()?.as_i64()?).ok()
        };
        let usages = self.property("AppUsage")?.downcast::<CFArray>().ok()?;
        // SAFETY: the registry's arrays hold property-list objects.
        unsafe { usages.cast_unchecked::<CFType>() }
            .iter()
            .filter_map(time_ns)
            .reduce(u64::saturating_add)
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if self.0 != 0 {
            IOObjectRelease(self.0);
        }
    }
}
