//! When the GPU finishes each frame, for `--gpu-time`.
//!
//! A pair of timestamps would count the CPU's sleeps too, so there is no busy time. There is one timestamp before
//! each swap, and one before a call that waits for the GPU, since little work is left for a swap after that.

use std::{
    collections::VecDeque,
    sync::Mutex,
    time::{Duration, Instant},
};

use frametare_link::hooks::{GpuClock, PresentCall};

use crate::{
    driver::{Api, current_context},
    lock,
    timer_queries::TimerQueries,
};

/// With this many unanswered, further frames get no value.
const QUERY_COUNT: usize = 64;
const MAX_WAITS_IN_FRAME: u32 = 4;
/// A context can be destroyed unseen. Past this many, the longest unused is forgotten.
const MAX_CONTEXTS: usize = 64;

/// Those that have swapped. A thread takes its own out while it calls the driver.
static CONTEXTS: Mutex<Vec<Context>> = Mutex::new(Vec::new());

struct Context {
    api: Api,
    handle: usize,
    /// `None` if it has no timestamps.
    timer: Option<Box<Timer>>,
}

struct Timer {
    queries: TimerQueries,
    clock: GpuClock,
    free_names: Vec<u32>,
    /// In the order in which the GPU answers them.
    asked: VecDeque<(u32, Purpose)>,
    waits_in_frame: u32,
    /// Of the frame whose answers are being read.
    awaited: Duration,
}

#[derive(Clone, Copy)]
enum Purpose {
    Wait { from: Instant, to: Instant },
    Swap(PresentCall),
}

/// A new context may have the address of one that is gone.
pub fn context_created(handle: usize) {
    lock(&CONTEXTS).retain(|context| context.handle != handle);
}

pub fn before_swap(api: Api, call: PresentCall) {
    let Some(handle) = current_context(api) else { return };
    let mut context =
        take_current().unwrap_or_else(|| Context { api, handle, timer: Timer::new(api) });
    if let Some(timer) = &mut context.timer {
        timer.read_answers();
        timer.ask(Purpose::Swap(call));
        timer.waits_in_frame = 0;
    }
    put_back(context);
}

/// Returns whether [`after_wait`] must follow.
pub fn before_wait() -> bool {
    with_current_timer(|timer| {
        timer.waits_in_frame = timer.waits_in_frame.saturating_add(1);
        let now = Instant::now();
        timer.waits_in_frame <= MAX_WAITS_IN_FRAME
            && timer.ask(Purpose::Wait { from: now, to: now })
    }) == Some(true)
}

pub fn after_wait() {
    with_current_timer(|timer| {
        if let Some((_, Purpose::Wait { to, .. })) = timer.asked.back_mut() {
            *to = Instant::now();
        }
    });
}

fn with_current_timer<T>(work: impl FnOnce(&mut Timer) -> T) -> Option<T> {
    let mut context = take_current()?;
    let result = context.timer.as_deref_mut().map(work);
    put_back(context);
    result
}

fn take_current() -> Option<Context> {
    let mut contexts = lock(&CONTEXTS);
    let index = contexts
        .iter()
        .rposition(|context| current_context(context.api) == Some(context.handle))?;
    Some(contexts.remove(index))
}

fn put_back(context: Context) {
    let mut contexts = lock(&CONTEXTS);
    if contexts.len() == MAX_CONTEXTS {
        contexts.remove(0);
    }
    contexts.push(context);
}

impl Timer {
    fn new(api: Api) -> Option<Box<Self>> {
        let queries = TimerQueries::of_current_context(api)?;
        Some(Box::new(Self {
            clock: GpuClock::new(1.0, queries.valid_bits)?,
            free_names: queries.new_names(QUERY_COUNT),
            queries,
            asked: VecDeque::with_capacity(QUERY_COUNT),
            waits_in_frame: 0,
            awaited: Duration::ZERO,
        }))
    }

    /// Returns whether there was a query free.
    fn ask(&mut self, purpose: Purpose) -> bool {
        let Some(name) = self.free_names.pop() else { return false };
        self.queries.write_timestamp(name);
        self.asked.push_back((name, purpose));
        true
    }

    fn read_answers(&mut self) {
        let Self { queries, clock, free_names, asked, awaited, .. } = self;
        clock.calibrate(|| queries.now());
        queries.with_results(|result_of| {
            while let Some(&(name, purpose)) = asked.front()
                && let Some(stamp) = result_of(name)
            {
                asked.pop_front();
                free_names.push(name);
                let done_since = |asked| clock.instant_of(stamp, asked, Instant::now());
                match purpose {
                    Purpose::Wait { from, to } => {
                        *awaited += done_since(from).map_or(Duration::ZERO, |done| {
                            done.min(to).saturating_duration_since(from)
                        });
                    }
                    Purpose::Swap(call) => {
                        let awaited = std::mem::take(awaited);
                        let Some(done) = done_since(call.called) else { continue };
                        call.gpu_was_done(done);
                        if !awaited.is_zero() {
                            call.gpu_was_awaited(awaited);
                        }
                    }
                }
            }
        });
    }
}
