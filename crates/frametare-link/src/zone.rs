//! Zones: stretches of a thread's time that the app names.

use std::marker::PhantomData;

use crate::{
    sender, state,
    zone_queues::{self, clock, names},
};

/// Times the code from here to the end of the scope, under this name.
///
/// ```
/// fn step_physics() {
///     let _zone = frametare_link::zone("physics");
///     // …
/// }
/// ```
#[inline]
pub fn zone(name: &str) -> Zone {
    if is_wanted() { Zone::begin(names::id_of(name)) } else { Zone::NONE }
}

#[inline]
fn is_wanted() -> bool {
    !state::is_off() && sender::channel().is_some()
}

/// A name that has been looked up once, for zones that are entered often.
#[derive(Clone, Copy, Debug)]
pub struct ZoneName(u16);

impl ZoneName {
    /// It needs no recorder.
    pub fn new(name: &str) -> Self {
        Self(names::id_of(name))
    }

    /// As [`zone`].
    #[inline]
    pub fn enter(self) -> Zone {
        if is_wanted() { Zone::begin(self.0) } else { Zone::NONE }
    }
}

/// A zone that has been entered. It ends when this is dropped.
#[must_use = "a zone ends when this is dropped, so keep it in a variable such as `_zone`"]
#[derive(Debug)]
pub struct Zone {
    /// 0 if there was no recorder.
    id: u16,
    start_ticks: u64,
    /// It belongs to the thread that entered it.
    _thread: PhantomData<*const ()>,
}

impl Zone {
    const NONE: Self = Self { id: 0, start_ticks: 0, _thread: PhantomData };

    #[inline]
    fn begin(id: u16) -> Self {
        Self { id, start_ticks: clock::ticks(), _thread: PhantomData }
    }
}

impl Drop for Zone {
    #[inline]
    fn drop(&mut self) {
        if self.id != 0 {
            zone_queues::push(self.id, self.start_ticks, clock::ticks());
        }
    }
}
