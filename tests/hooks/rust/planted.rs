//! An app with a hitch for each of its arguments, like `c/hitches/planted.c`. It draws through `./libdrawing.so`.
#![allow(unsafe_code)]

use std::{
    env,
    hint::black_box,
    io::{self, Read, Write},
    sync::{Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

const FRAME: Duration = Duration::from_millis(30);
const HITCH: Duration = Duration::from_millis(400);
const FRAMES_BETWEEN: usize = 6;

static CACHE: Mutex<()> = Mutex::new(());

#[inline(never)]
fn find_path() {
    let start = Instant::now();
    while start.elapsed() < HITCH {
        for step in 0..10_000 {
            black_box(step);
        }
    }
}

#[inline(never)]
fn wait_for_server() {
    thread::sleep(HITCH);
    // Work after a call keeps the compiler from making it a jump, which would leave no frame on the stack.
    black_box(());
}

fn start_filling_cache() -> io::Result<()> {
    let (is_locked, locked) = mpsc::channel();
    thread::Builder::new().name("cache filler".into()).spawn(move || {
        let _guard = CACHE.lock();
        _ = is_locked.send(());
        find_path();
    })?;
    locked.recv().map_err(io::Error::other)
}

#[inline(never)]
fn look_in_cache() {
    drop(CACHE.lock());
}

#[inline(never)]
fn read_asset() -> io::Result<()> {
    let (mut reader, mut writer) = io::pipe()?;
    thread::spawn(move || {
        wait_for_server();
        writer.write_all(b"x")
    });
    reader.read_exact(&mut [0])
}

fn repeat_for_a_hitch(work: extern "C" fn()) {
    let start = Instant::now();
    while start.elapsed() < HITCH {
        work();
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: the tests build this library, and it has no constructor.
    let library = unsafe { libloading::Library::new("./libdrawing.so") }?;
    let function = |name: &str| {
        // SAFETY: each function of `drawing.h` has this type.
        unsafe { library.get::<extern "C" fn()>(name.as_bytes()) }.map(|symbol| *symbol)
    };
    let present = function("drawing_present")?;
    let ordinary_frames = || {
        for _ in 0..FRAMES_BETWEEN {
            thread::sleep(FRAME);
            present();
        }
    };
    function("drawing_start")?();
    ordinary_frames();
    ordinary_frames();
    for kind in env::args().skip(1) {
        match &*kind {
            "spin" => find_path(),
            "sleep" => wait_for_server(),
            "lock" => start_filling_cache().map(|()| look_in_cache())?,
            "pipe" => read_asset()?,
            "draw" => repeat_for_a_hitch(function("drawing_heavy")?),
            "compile" => repeat_for_a_hitch(function("drawing_compile")?),
            _ => {}
        }
        ordinary_frames();
    }
    // The driver's threads still run in it.
    std::mem::forget(library);
    Ok(())
}
