//! The stream that each window's swaps belong to.

use std::sync::Mutex;

use frametare_link::hooks::{self, Present};
use frametare_preload::Function;

use crate::{
    driver::{Api, Call, Queries},
    lock,
};

/// GLX does not say when a plain X window is destroyed. Past this many, the longest unused is forgotten.
const MAX_WINDOWS: usize = 256;

struct Window {
    display: usize,
    surface: usize,
    stream: String,
}

struct Windows {
    /// The one that was swapped last comes first.
    open: Vec<Window>,
    named_count: u64,
}

static WINDOWS: Mutex<Windows> = Mutex::new(Windows { open: Vec::new(), named_count: 0 });

pub fn after(call: &Call, result: usize) {
    let (display, surface) = (call.word(0), call.word(1));
    match call.function {
        Function::GlxSwap => swapped(Api::Glx, display, surface),
        Function::EglSwap if result as u32 != 0 => swapped(Api::Egl, display, surface),
        // A later window may get the same handle, and the time between the two is no frame.
        Function::DestroySurface => lock(&WINDOWS).open.retain(|window| window.surface != surface),
        Function::EglTerminate => lock(&WINDOWS).open.retain(|window| window.display != display),
        _ => {}
    }
}

fn swapped(api: Api, display: usize, surface: usize) {
    let present = Present::now();
    let Windows { open, named_count } = &mut *lock(&WINDOWS);
    let known =
        open.iter().position(|window| (window.display, window.surface) == (display, surface));
    let index = known.unwrap_or_else(|| {
        send_renderer(api);
        *named_count += 1;
        open.truncate(MAX_WINDOWS - 1);
        open.push(Window { display, surface, stream: format!("GL window {named_count}") });
        open.len() - 1
    });
    open[..=index].rotate_right(1);
    present.send(&open[0].stream);
}

fn send_renderer(api: Api) {
    const SOFTWARE: [&str; 4] = ["llvmpipe", "softpipe", "SwiftShader", "Software Rasterizer"];
    if let Some(name) = Queries::load(api).and_then(|queries| queries.renderer()) {
        hooks::renderer(&name, SOFTWARE.iter().any(|word| name.contains(word)));
    }
}
