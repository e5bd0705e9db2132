//! An app for the command line's tests. It does what its arguments say, in order.

use std::{
    env, fs, hint, io, process, thread,
    time::{Duration, Instant},
};

use frametare_ledger::{Context, Handle, Kind, Ledger};
use frametare_link::{
    Frame, FrameField, Unit, frame, frame_of, frame_with_values, gauge, gauge_in, marker,
    why::watching_stalls,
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
            "animate" => every(Duration::from_millis(2), frame),
            // `STREAM:MS` draws on a thread of its own, so far apart.
            "paced" => {
                let (stream, gap_ms) = value.split_once(':').expect("STREAM:MS");
                let (stream, gap) =
                    (stream.to_owned(), Duration::from_millis(gap_ms.parse().expect("a number")));
                every(gap, move || frame_of(&stream, Frame::presented_at(Instant::now())));
            }
            // At about 60 Hz, with some CPU time in each.
            "work_frames" => (0..number()).for_each(|_| {
                spin(Duration::from_millis(2));
                frame();
                thread::sleep(Duration::from_millis(14));
            }),
            // Frames of 10 ms, and among them one of 250.
            "hitch" => {
                let first = Instant::now() - Duration::from_secs(1);
                for index in 0..60 {
                    let at = first
                        + Duration::from_millis(10 * index + if index < 40 { 0 } else { 240 });
                    frame_of("scripted", Frame::presented_at(at));
                }
            }
            "watch" => {
                every(Duration::from_millis(500), || watching_stalls(Duration::from_millis(100)))
            }
            // Faster than the link carries them.
            "gauge_flood" => (0..300_000).for_each(|_| gauge(value, 1.0)),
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
            "exit" => process::exit(0),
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

fn every(gap: Duration, step: impl Fn() + Send + 'static) {
    thread::spawn(move || {
        loop {
            step();
            thread::sleep(gap);
        }
    });
}

fn spin(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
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
            "mebibytes" => {
                let bytes = value.parse::<u64>().expect("a number") << 20;
                self.objects.push(ledger.track(Kind::Texture, "large", bytes));
            }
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
        spin(Duration::from_millis(5));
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
        time::Duration,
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
            // Busy for 220 ms of each of so many seconds. Then it sends the kernel's count.
            "pulses" => {
                for _ in 0..value.parse().unwrap() {
                    super::spin(Duration::from_millis(220));
                    std::thread::sleep(Duration::from_millis(780));
                }
                let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
                // SAFETY: it writes only to `time`.
                unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
                frametare_link::gauge(
                    "kernel_cpu_s",
                    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9,
                );
            }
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
