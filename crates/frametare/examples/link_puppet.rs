//! An app for the command line's tests. It does what its arguments say, in order.

use std::{
    env, fs, hint, io, process, thread,
    time::{Duration, Instant},
};

use frametare_ledger::{Context, Handle, Kind, Ledger};
use frametare_link::{
    Frame, FrameField, Unit, frame, frame_of, frame_with_values, gauge, gauge_in, marker,
};

fn main() {
    let mut renderer = Renderer::default();
    for argument in env::args().skip(1) {
        let (order, value) = argument.split_once('=').unwrap_or((&argument, ""));
        let number = || value.parse::<u32>().expect("a number");
        match order {
            "marker" => marker(value),
            "gauge" => gauge_in(value, Unit::Bytes, 4096.0),
            "sleep_ms" => thread::sleep(Duration::from_millis(number().into())),
            // Exactly 10 ms apart, however fast they are sent.
            "frames" => {
                let first = Instant::now() - Duration::from_millis(10) * number();
                (0..number()).for_each(|index| {
                    frame_of(
                        "scripted",
                        Frame::presented_at(first + Duration::from_millis(10) * index),
                    )
                });
            }
            // Ten frames, with 1000 to 10,000 bytes of a field of this name.
            "frames_with_bytes" => {
                let field = FrameField::new(value, Unit::Bytes);
                for kilobytes in 1..=10 {
                    let values = [(&field, f64::from(kilobytes * 1000))];
                    frame_with_values("main", Frame::presented_at(Instant::now()), &values);
                }
            }
            "animate" => {
                thread::spawn(|| {
                    loop {
                        frame();
                        thread::sleep(Duration::from_millis(2));
                    }
                });
            }
            "say" => println!("{value}"),
            "say_pid" => println!("{}", process::id()),
            "say_recording" => println!("{}", frametare_link::is_recording()),
            "await_line" => _ = io::stdin().lines().next(),
            "await_no_recorder" => {
                while frametare_link::is_recording() {
                    thread::sleep(Duration::from_millis(10));
                }
            }
            "burn_s" => burn(number().into()),
            "abort" => process::abort(),
            #[cfg(target_os = "linux")]
            _ if linux::obey(order, value) => {}
            _ if renderer.obey(order, value) => {}
            _ => panic!("no such order: {order}"),
        }
    }
    // As an app that exits without destroying its context.
    std::mem::forget(renderer);
}

/// Textures of 1000 bytes and buffers of 300, in the newest of its ledgers.
#[derive(Default)]
struct Renderer {
    objects: Vec<Handle>,
    ledgers: Vec<(Ledger, Option<Context>)>,
}

impl Renderer {
    fn obey(&mut self, order: &str, value: &str) -> bool {
        if self.ledgers.is_empty() || order == "new_ledger" {
            let ledger = Ledger::new();
            self.ledgers.push((ledger.clone(), Some(ledger.create_context())));
        }
        let Some((ledger, context)) = self.ledgers.last_mut() else { return false };
        match order {
            "new_ledger" => {}
            "texture" => self.objects.push(ledger.track(Kind::Texture, value.to_owned(), 1000)),
            "buffer" => self.objects.push(ledger.track(Kind::Buffer, value.to_owned(), 300)),
            "mark" => self.objects.iter().for_each(|object| object.mark_for_cleanup(1, 1, || {})),
            "free_all" => self.objects.clear(),
            "end_frame" => ledger.frame_completed(),
            "destroy" => *context = None,
            _ => return false,
        }
        true
    }
}

/// Touches 200 MiB and spins, and sends what the kernel says of both as gauges.
fn burn(seconds: f64) {
    let (block, start) = (hint::black_box(vec![1_u8; 200 << 20]), Instant::now());
    while start.elapsed().as_secs_f64() < seconds {
        let numbers = |file| -> Vec<f64> {
            fs::read_to_string(file)
                .expect("Linux")
                .split(' ')
                .map(|word| word.parse().unwrap_or(0.0))
                .collect()
        };
        let (stat, pages) = (numbers("/proc/self/stat"), numbers("/proc/self/statm"));
        gauge("kernel_cpu_s", (stat[13] + stat[14]) / 100.0);
        gauge("kernel_private_pages", pages[1] - pages[2]);
        let round = Instant::now();
        while round.elapsed() < Duration::from_millis(5) {}
    }
    drop(block);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        io::{Read, Write},
        os::{
            linux::net::SocketAddrExt,
            unix::net::{SocketAddr, UnixStream},
        },
    };

    #[allow(unsafe_code)]
    pub fn obey(order: &str, value: &str) -> bool {
        let connect = |name: &str| {
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap()
        };
        match order {
            // SAFETY: the call takes no pointers.
            "become_nobody" => assert_eq!(unsafe { libc::setuid(65_534) }, 0),
            // SAFETY: the default action is no function of ours.
            "die_of_sigpipe" => _ = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) },
            // Sends these hex bytes to the recorder, with none of the library's checks.
            "send_raw" => {
                let bytes: Vec<u8> =
                    value.split(' ').map(|hex| u8::from_str_radix(hex, 16).unwrap()).collect();
                _ = connect(&std::env::var(frametare_link::ADDRESS_VARIABLE).unwrap())
                    .write_all(&bytes);
            }
            // Connects to an app as a recorder would, and says whether it was greeted.
            "knock" => println!(
                "{}",
                connect(&format!("frametare-app-{value}")).read_exact(&mut [0; 4]).is_ok()
            ),
            _ => return false,
        }
        true
    }
}
