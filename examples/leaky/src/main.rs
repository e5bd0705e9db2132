//! A photo viewer with no window, and with two memory bugs. `docs/ledger.md` finds them.

mod blit;
mod viewer;

use std::{
    env,
    error::Error,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use frametare_ledger::{Ledger, wgpu::TrackedDevice};

use crate::viewer::Viewer;

const USAGE: &str = "usage: leaky [--fixed] [--seconds N]";
const ALBUMS: u32 = 3;
const FRAME: Duration = Duration::from_micros(16_667);

fn main() -> ExitCode {
    let Some((is_fixed, length)) = arguments() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    run(is_fixed, length).map_or_else(
        |error| {
            eprintln!("leaky: {error}. With no GPU, install mesa-vulkan-drivers.");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn arguments() -> Option<(bool, Duration)> {
    let (mut is_fixed, mut length, mut words) =
        (false, Duration::from_secs(6), env::args().skip(1));
    while let Some(word) = words.next() {
        match word.as_str() {
            "--fixed" => is_fixed = true,
            "--seconds" => {
                length = Duration::try_from_secs_f64(words.next()?.parse().ok()?).ok()?
            }
            _ => return None,
        }
    }
    Some((is_fixed, length))
}

fn run(is_fixed: bool, length: Duration) -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    println!("drawing with {}", adapter.get_info().name);

    let ledger = Ledger::new();
    let context = ledger.create_context();
    let device = TrackedDevice::new(device, &ledger);
    let mut viewer = Viewer::new(&device, queue, is_fixed);

    for album in 1..=ALBUMS {
        frametare_link::marker(&format!("album {album}"));
        viewer.open_album();
        let opened = Instant::now();
        for frame in 1.. {
            viewer.show_next_photo()?;
            ledger.frame_completed();
            frametare_link::frame();
            thread::sleep((FRAME * frame).saturating_sub(opened.elapsed()));
            if opened.elapsed() >= length / ALBUMS {
                break;
            }
        }
    }

    print!("{}", ledger.dump());
    println!("requested: {} bytes", ledger.total().bytes);
    if let Some(allocator) = device.allocator_bytes() {
        println!("allocated: {} bytes, in blocks of {}", allocator.allocated, allocator.reserved);
    }
    drop(viewer);
    context.destroy();
    Ok(())
}
