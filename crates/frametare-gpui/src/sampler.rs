//! The one background thread that samples this process for every monitor.

use std::{
    sync::{
        Arc, LazyLock, Weak,
        mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use frametare_core::Resources;
use frametare_hud::{ResourceMeans, ResourceSample};
use frametare_probe::{MIN_INTERVAL, Probe};

use crate::feed::Feed;

const MAX_INTERVAL: Duration = Duration::from_secs(3600);

/// More than 3 s of samples at the shortest interval.
const QUEUE_LENGTH: usize = 16;

#[derive(Clone, Copy)]
struct Sample {
    start: Instant,
    end: Instant,
    resources: Resources,
    cores: u32,
}

struct Subscriber {
    interval: Duration,
    samples: SyncSender<Sample>,
    alive: Weak<()>,
}

/// While any subscription exists, the thread samples at the shortest of their intervals.
pub(crate) struct Subscription {
    samples: Receiver<Sample>,
    _alive: Arc<()>,
}

impl Subscription {
    /// `None` if the sampling thread could not be spawned.
    pub fn start(interval: Duration) -> Option<Self> {
        static THREAD: LazyLock<Sender<Subscriber>> = LazyLock::new(|| {
            let (sender, new_subscribers) = mpsc::channel();
            // Without the thread, `new_subscribers` is dropped and sending fails.
            _ = thread::Builder::new().name("frametare-probe".into()).spawn(move || {
                while let Ok(first) = new_subscribers.recv() {
                    sample_while_subscribed(vec![first], &new_subscribers);
                }
            });
            sender
        });
        let (sender, samples) = mpsc::sync_channel(QUEUE_LENGTH);
        let alive = Arc::new(());
        let interval = interval.clamp(MIN_INTERVAL, MAX_INTERVAL);
        THREAD
            .send(Subscriber { interval, samples: sender, alive: Arc::downgrade(&alive) })
            .ok()?;
        Some(Self { samples, _alive: alive })
    }

    /// Pushes the samples that have arrived into `means`, without blocking.
    pub fn deliver(&self, feed: &Feed, means: &mut ResourceMeans) {
        // After a long stall of the main thread, the queue holds stale samples from its start.
        let recent =
            self.samples.try_iter().filter(|sample| sample.end.elapsed() < ResourceMeans::SPAN);
        for Sample { start, end, resources, cores } in recent {
            means.push(ResourceSample {
                start: feed.time_of(start),
                end: feed.time_of(end),
                resources,
                cores,
            });
        }
    }
}

fn sample_while_subscribed(
    mut subscribers: Vec<Subscriber>,
    new_subscribers: &Receiver<Subscriber>,
) {
    let mut probe = Probe::new(std::process::id()).ok();
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let mut sampled_at = None::<Instant>;
    loop {
        subscribers.retain(|subscriber| subscriber.alive.strong_count() > 0);
        let Some(interval) = subscribers.iter().map(|subscriber| subscriber.interval).min() else {
            return;
        };
        let wait = sampled_at.map_or(Duration::ZERO, |at| interval.saturating_sub(at.elapsed()));
        if wait.is_zero() {
            let resources =
                probe.as_mut().and_then(|probe| probe.sample().ok()).unwrap_or_default();
            let end = Instant::now();
            let sample =
                Sample { start: sampled_at.replace(end).unwrap_or(end), end, resources, cores };
            subscribers.iter().for_each(|subscriber| _ = subscriber.samples.try_send(sample));
            continue;
        }
        match new_subscribers.recv_timeout(wait) {
            Ok(subscriber) => subscribers.push(subscriber),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
