//! The stream that each window's swaps belong to.

use std::{
    cell::Cell,
    fmt::Write,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use arrayvec::ArrayString;
use frametare_link::hooks::{self, NativeWindow, Present, PresentCall};
use frametare_preload::Function;

use crate::{
    driver::{Api, Call, Queries},
    gpu_time, lock, overlay, surfaces,
};

/// A window can go with its parent, unseen. Past this many, the longest unused is forgotten.
const MAX_WINDOWS: usize = 256;

#[derive(Clone, Copy)]
struct Window {
    display: usize,
    surface: usize,
    number: u32,
    stream: ArrayString<32>,
}

struct Windows {
    /// The one that a thread changed to last comes first.
    open: Vec<Window>,
    named_count: u32,
}

static WINDOWS: Mutex<Windows> = Mutex::new(Windows { open: Vec::new(), named_count: 0 });

/// How many times windows have been forgotten.
static CLOSINGS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The window that this thread swapped last, and [`CLOSINGS`] then. With it, a frame takes no lock.
    static LAST: Cell<Option<(Window, u64)>> = const { Cell::new(None) };
}

pub fn after(call: &Call, result: usize) {
    if hooks::wants_gpu_time() && call.function.creates_context() {
        gpu_time::context_created(result);
    }
    if hooks::wants_overlay() && call.function.creates_context() {
        overlay::context_created(result);
    }
    if hooks::wants_input() && call.function.bears_on_surfaces() {
        surfaces::after(call, result);
    }
    let (display, surface) = (call.word(0), call.word(1));
    match call.function {
        Function::DestroySurface => forget(|window| window.surface == surface),
        Function::DestroyXWindow => forget(|window| window.surface == surface as u32 as usize),
        Function::EglTerminate => forget(|window| window.display == display),
        // By the first swap, the app may have forbidden itself to open files.
        Function::EglCreateContext => _ = Queries::of(Api::Egl),
        Function::GlxCreateContext | Function::GlxCreateNewContext => _ = Queries::of(Api::Glx),
        _ => {}
    }
}

fn forget(is_gone: impl Fn(&Window) -> bool) {
    for window in lock(&WINDOWS).open.extract_if(.., |window| is_gone(window)) {
        hooks::closed(&window.stream);
        overlay::forget(window.number);
    }
    CLOSINGS.fetch_add(1, Relaxed);
}

/// A swap whose frame gets values later.
pub struct TimedSwap {
    call: PresentCall,
    /// With the number of the swap.
    window: Option<(NativeWindow, u32)>,
}

pub fn before_swap(swap: &Call, call: PresentCall) -> TimedSwap {
    if hooks::wants_gpu_time() {
        gpu_time::before_swap(Api::of_swap(swap.function), call);
    }
    let window = hooks::wants_latency().then(|| surfaces::next_swap(swap)).flatten();
    window.inspect(|(window, _)| call.ask_display(*window));
    TimedSwap { call, window }
}

pub fn after_swap(call: &Call, result: usize, timed: Option<TimedSwap>) {
    let (display, surface) = (call.word(0), call.word(1));
    let api = Api::of_swap(call.function);
    if api == Api::Egl && result as u32 == 0 {
        return;
    }
    let present = Present::now();
    let Some(window) = swapped_window(api, display, surface) else { return };
    if let Some(TimedSwap { call, window }) = timed {
        call.send(
            &present,
            window.map(|(window, _)| window),
            window.map_or(0, |(_, number)| number),
        );
    }
    present.send(&window.stream);
}

/// Draws the overlay in the window that is about to be swapped.
pub fn draw_overlay(swap: &Call) -> Option<overlay::Damage> {
    let window = swapped_window(Api::of_swap(swap.function), swap.word(0), swap.word(1))?;
    overlay::draw(swap, window.number, &window.stream)
}

#[inline]
fn swapped_window(api: Api, display: usize, surface: usize) -> Option<Window> {
    let closings = CLOSINGS.load(Relaxed);
    let last = LAST
        .get()
        .filter(|(last, then)| (last.display, last.surface, *then) == (display, surface, closings));
    last.map(|(window, _)| window).or_else(|| {
        let window = hooks::guarded(|| find_or_add(api, display, surface))?;
        LAST.set(Some((window, closings)));
        Some(window)
    })
}

fn find_or_add(api: Api, display: usize, surface: usize) -> Window {
    let Windows { open, named_count } = &mut *lock(&WINDOWS);
    let known =
        open.iter().position(|window| (window.display, window.surface) == (display, surface));
    let index = known.unwrap_or_else(|| {
        send_renderer(api);
        *named_count = named_count.wrapping_add(1);
        let mut stream = ArrayString::new();
        _ = write!(stream, "GL window {named_count}");
        open.truncate(MAX_WINDOWS - 1);
        open.push(Window { display, surface, number: *named_count, stream });
        open.len() - 1
    });
    open[..=index].rotate_right(1);
    open[0]
}

fn send_renderer(api: Api) {
    const SOFTWARE: [&str; 4] = ["llvmpipe", "softpipe", "SwiftShader", "Software Rasterizer"];
    if let Some(name) = Queries::of(api).and_then(Queries::renderer) {
        hooks::renderer(&name, SOFTWARE.iter().any(|word| name.contains(word)));
    }
}
