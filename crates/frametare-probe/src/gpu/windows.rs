//! Windows: the `GPU Engine` performance counters, which Task Manager shows too.
#![allow(unsafe_code)]

use std::{ptr, slice, time::Instant};

use windows_sys::{
    Win32::System::Performance::{
        PDH_CSTATUS_NEW_DATA, PDH_CSTATUS_VALID_DATA, PDH_FMT_COUNTERVALUE_ITEM_W, PDH_FMT_DOUBLE,
        PDH_HCOUNTER, PDH_HQUERY, PDH_MORE_DATA, PdhAddEnglishCounterW, PdhCloseQuery,
        PdhCollectQueryData, PdhGetFormattedCounterArrayW, PdhOpenQueryW,
    },
    core::w,
};

use super::names::pdh_busiest_percent;

/// `None` where the counters do not exist: before Windows 10 1709, or with no WDDM 2 driver.
pub(crate) struct Gpu(Option<Query>);

impl Gpu {
    pub fn new() -> Self {
        Self(Query::open())
    }

    pub fn busiest_percent(&mut self, pids: &[u32], _now: Instant) -> Option<f64> {
        pdh_busiest_percent(&self.0.as_mut()?.collect()?, pids)
    }
}

struct Query {
    handle: PDH_HQUERY,
    counter: PDH_HCOUNTER,
}

// SAFETY: PDH handles belong to the process and not to a thread, and `&mut` keeps calls apart.
unsafe impl Send for Query {}

impl Query {
    fn open() -> Option<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: a null source means live data, and the call writes only to `handle`.
        if unsafe { PdhOpenQueryW(ptr::null(), 0, &mut handle) } != 0 {
            return None;
        }
        let mut query = Self { handle, counter: ptr::null_mut() };
        let path = w!(r"\GPU Engine(*)\Utilization Percentage");
        // SAFETY: the query is open, the path ends in NUL, and the call writes only to `counter`.
        (unsafe { PdhAddEnglishCounterW(query.handle, path, 0, &mut query.counter) } == 0)
            .then_some(query)
    }

    /// Each instance with its load since the previous call. The first call has none that is valid.
    fn collect(&mut self) -> Option<Vec<(String, f64)>> {
        let mut bytes = 0;
        let mut count = 0;
        // SAFETY: the handles are open, and a size of zero asks only how much room is needed.
        let sized = unsafe {
            PdhCollectQueryData(self.handle) == 0
                && PdhGetFormattedCounterArrayW(
                    self.counter,
                    PDH_FMT_DOUBLE,
                    &mut bytes,
                    &mut count,
                    ptr::null_mut(),
                ) == PDH_MORE_DATA
        };
        if !sized {
            return None;
        }
        // The names follow the items in the same buffer.
        let slots = (bytes as usize).div_ceil(size_of::<PDH_FMT_COUNTERVALUE_ITEM_W>());
        let mut buffer = vec![PDH_FMT_COUNTERVALUE_ITEM_W::default(); slots];
        // SAFETY: the buffer is aligned for items, and at least `bytes` long.
        if unsafe {
            PdhGetFormattedCounterArrayW(
                self.counter,
                PDH_FMT_DOUBLE,
                &mut bytes,
                &mut count,
                buffer.as_mut_ptr(),
            )
        } != 0
        {
            return None;
        }
        let instances = (buffer.iter().take(count as usize))
            .filter(|item| {
                matches!(item.FmtValue.CStatus, PDH_CSTATUS_VALID_DATA | PDH_CSTATUS_NEW_DATA)
                    && !item.szName.is_null()
            })
            // SAFETY: a name ends in NUL within `buffer`, and the values were asked for as doubles.
            .map(|item| unsafe {
                let length = (0..).take_while(|&index| *item.szName.add(index) != 0).count();
                (
                    String::from_utf16_lossy(slice::from_raw_parts(item.szName, length)),
                    item.FmtValue.Anonymous.doubleValue,
                )
            });
        Some(instances.collect())
    }
}

impl Drop for Query {
    fn drop(&mut self) {
        // SAFETY: the query is open, and is not used again.
        unsafe { PdhCloseQuery(self.handle) };
    }
}
