//! Copies the overlay's picture into a window, just before its swap.
#![allow(unsafe_code)]

mod blit;
mod gl;
mod painter;
mod quad;
mod texture;

use std::{
    slice,
    sync::Mutex,
    time::{Duration, Instant},
};

use arrayvec::ArrayVec;
use frametare_link::hooks::{OverlayWindow, PixelLayout, Placement};
use frametare_preload::Function;

use self::painter::Painter;
use crate::{
    driver::{Api, Call, Queries, current_context},
    lock,
};

/// To ask for a window's size is a round trip to an X server. A new viewport asks at once.
const SIZE_INTERVAL: Duration = Duration::from_millis(100);
/// Windows and contexts can be destroyed unseen. Past this many, the longest unused is forgotten.
const MAX_KEPT: usize = 64;
/// More buffers than a window has.
const BUFFER_COUNT: u8 = 8;
const BUFFER_AGES: [u32; 2] = [0x313D, 0x20F4];

/// Rectangles from the bottom left. None at all stands for the whole window.
pub type Damage = ArrayVec<[i32; 4], 32>;

// A thread takes its own out while it calls the driver.
static WINDOWS: Mutex<Vec<Window>> = Mutex::new(Vec::new());
static PAINTERS: Mutex<Vec<(usize, Box<Painter>)>> = Mutex::new(Vec::new());

struct Window {
    number: u32,
    surface: usize,
    overlay: OverlayWindow,
    size: [u32; 2],
    /// When the size was asked for, and the viewport then.
    sized: Option<(Instant, [i32; 4])>,
    /// Where the last frame had the panel.
    drawn: Option<(Placement, [i32; 4])>,
    /// So many more buffers may have the panel where it no longer belongs.
    stale_buffers: u8,
}

/// A new context may have the address of one that is gone.
pub fn context_created(handle: usize) {
    lock(&PAINTERS).retain(|(context, _)| *context != handle);
}

pub fn forget(number: u32) {
    lock(&WINDOWS).retain(|window| window.number != number);
}

/// Returns the damage that the swap is to name in the place of the app's.
pub fn draw(swap: &Call, number: u32, stream: &str) -> Option<Damage> {
    let api = Api::of_swap(swap.function);
    let context = current_context(api)?;
    let known = take(&PAINTERS, |(other, _)| *other == context).map(|(_, painter)| painter);
    let mut painter = known.or_else(|| Painter::new(api, Queries::of(api)?))?;
    let mut window = take(&WINDOWS, |window| window.number == number).unwrap_or(Window {
        number,
        surface: swap.word(1),
        overlay: OverlayWindow::new(number),
        size: [0; 2],
        sized: None,
        drawn: None,
        stale_buffers: 0,
    });
    let before = window.drawn;
    // GLX can swap a window that is not the current one.
    window.drawn = (painter.current_surface() == window.surface)
        .then(|| window.draw(swap.word(0), stream, &mut painter))
        .flatten();
    if before.is_some() && before != window.drawn {
        window.stale_buffers = BUFFER_COUNT;
    }
    let damage = (swap.function == Function::EglSwapWithDamage).then(|| window.damage(swap));
    window.stale_buffers = window.stale_buffers.saturating_sub(1);
    put_back(&PAINTERS, (context, painter));
    put_back(&WINDOWS, window);
    damage?
}

/// An app that knows a buffer's age repaints only what has changed. An age of 0 has it repaint where the panel was.
pub fn after_query(query: &Call) {
    let is_stale = |window: &Window| {
        let placement = window.overlay.picture(PixelLayout::Rgba8).map(|picture| picture.placement);
        window.stale_buffers > 0 || window.drawn.is_some_and(|(old, _)| Some(old) != placement)
    };
    if BUFFER_AGES.contains(&query.uint(2))
        && lock(&WINDOWS).iter().any(|window| window.surface == query.word(1) && is_stale(window))
        // SAFETY: the driver has just written the age there.
        && let Some(age) = unsafe { (query.word(3) as *mut u32).as_mut() }
    {
        *age = 0;
    }
}

impl Window {
    fn draw(
        &mut self,
        display: usize,
        stream: &str,
        painter: &mut Painter,
    ) -> Option<(Placement, [i32; 4])> {
        let (now, viewport) = (Instant::now(), painter.viewport());
        if self.sized.is_none_or(|(at, old)| old != viewport || now - at >= SIZE_INTERVAL) {
            self.size = painter.surface_size(display, self.surface);
            self.sized = Some((now, viewport));
        }
        self.overlay.report(stream, self.size, painter.obstacle.map_or(Ok(painter.format()), Err));
        let picture = self.overlay.picture(painter.format().layout)?;
        let placement @ Placement { width, height, .. } = picture.placement;
        let [left, top] = placement.origin_in(self.size)?;
        let area = [left, self.size[1] - top - height, width, height].map(|pixels| pixels as i32);
        painter.paint(&picture, area).then_some((placement, area))
    }

    /// `None` if the app's own will do.
    fn damage(&self, swap: &Call) -> Option<Damage> {
        let count = swap.size(3).filter(|count| *count > 0 && swap.word(2) != 0)? as usize;
        let mut damage = Damage::new();
        if self.stale_buffers == 0 && count < damage.capacity() {
            // SAFETY: the app has given so many rectangles.
            damage.extend(
                unsafe { slice::from_raw_parts(swap.word(2) as *const [i32; 4], count) }
                    .iter()
                    .copied(),
            );
            damage.push(self.drawn?.1);
        }
        Some(damage)
    }
}

fn take<T>(list: &Mutex<Vec<T>>, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
    let mut list = lock(list);
    let index = list.iter().rposition(is_wanted)?;
    Some(list.remove(index))
}

fn put_back<T>(list: &Mutex<Vec<T>>, item: T) {
    let mut list = lock(list);
    if list.len() == MAX_KEPT {
        list.remove(0);
    }
    list.push(item);
}
