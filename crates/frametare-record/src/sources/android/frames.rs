//! Decides when windows and layers are polled, and which of the two gives a window's frames.

use std::{io, time::Duration};

use frametare_core::Event;

use super::{
    layers::{DrawnBy, Layers},
    parse::Caches,
    phone::Phone,
    processes::Processes,
    settings::{FrameSource, Settings},
    stream::DeviceClock,
    windows::{SLOW_INTERVAL, Windows},
};

const LIST_INTERVAL: Duration = Duration::from_millis(500);

/// What a poll works with.
pub struct Poll<'a> {
    pub phone: &'a Phone,
    pub settings: &'a Settings,
    pub processes: &'a mut Processes,
    pub now: &'a dyn Fn() -> Duration,
    pub out: &'a mut Vec<Event>,
}

#[derive(Default)]
pub struct Frames {
    source: FrameSource,
    windows: Windows,
    pub layers: Layers,
    /// When the main process was last dumped, and how often it has been. `None` for a new process.
    dumps: Option<(Duration, u32)>,
    /// When the processes with no windows were last dumped.
    searched_at: Option<Duration>,
    listed_at: Option<Duration>,
    layers_read_at: Option<Duration>,
    caches: Option<Caches>,
}

impl Frames {
    /// `fastest_hz` is the display's fastest mode, if the device has said.
    pub fn new(source: FrameSource, fastest_hz: Option<f64>) -> Self {
        Self {
            source,
            windows: Windows::new(source != FrameSource::SurfaceFlinger, fastest_hz),
            ..Self::default()
        }
    }

    /// Makes the next poll dump the app, as after a restart.
    pub fn start_again(&mut self) {
        self.dumps = None;
    }

    /// Makes the next poll read every ring.
    pub fn make_all_due(&mut self) {
        self.start_again();
        self.listed_at = None;
        self.layers_read_at = None;
    }

    /// When the next poll is due.
    pub fn due(&self) -> Duration {
        self.windows_due().min(self.layers_due())
    }

    fn windows_due(&self) -> Duration {
        let Some((at, count)) = self.dumps else { return Duration::ZERO };
        // One dump cannot show that the windows stay still while a layer draws.
        let draws_only_layers =
            count > 1 && self.layers.streams().next().is_some() && !self.windows.is_busy();
        let is_slow = draws_only_layers || self.source == FrameSource::SurfaceFlinger;
        at + if is_slow { SLOW_INTERVAL } else { self.windows.interval() }
    }

    fn layers_due(&self) -> Duration {
        match self.source {
            FrameSource::Gfxinfo => Duration::MAX,
            _ => self.layers_read_at.map_or(Duration::ZERO, |at| at + self.layers.interval()),
        }
    }

    /// Each stream that has had a frame, and the command that it is from.
    pub fn chosen(&self) -> impl Iterator<Item = String> {
        let windows = self.windows.streams().map(|name| format!("gfxinfo: {name}"));
        windows.chain(self.layers.streams().map(|name| format!("SurfaceFlinger: {name}")))
    }

    /// Reads what is due. Returns hwui's GPU caches, if the app was dumped.
    pub fn poll(&mut self, poll: &mut Poll) -> io::Result<Option<Caches>> {
        self.windows.keep_only(&poll.processes.pids);
        // Layers need the device's clock from a dump. Otherwise they go first, as a dump can be slow.
        if self.dumps.is_none() {
            self.poll_windows(poll)?;
        }
        if self.layers_due() <= (poll.now)() {
            self.poll_layers(poll)?;
        }
        if self.windows_due() <= (poll.now)() {
            self.poll_windows(poll)?;
        }
        Ok(self.caches.take())
    }

    /// Dumps the main process, and those that have windows.
    fn poll_windows(&mut self, poll: &mut Poll) -> io::Result<()> {
        let now = (poll.now)();
        self.dumps = Some((now, self.dumps.map_or(1, |(_, count)| count.saturating_add(1))));
        let pids = &poll.processes.pids;
        let is_watched = |pid: &&u32| Some(*pid) == pids.first() || self.windows.has_windows(**pid);
        let (watched, others): (Vec<u32>, Vec<u32>) = pids.iter().partition(is_watched);
        self.caches = Caches::parse(&self.windows.dump(poll.phone, &watched, poll.now, poll.out)?);
        // With no list of layers, nothing shows when another process opens a window.
        let is_search_due = self.searched_at.is_none_or(|at| now >= at + SLOW_INTERVAL);
        if self.source == FrameSource::Gfxinfo && is_search_due {
            self.searched_at = Some(now);
            self.windows.dump(poll.phone, &others, poll.now, poll.out)?;
        }
        Ok(())
    }

    fn poll_layers(&mut self, poll: &mut Poll) -> io::Result<()> {
        let now = (poll.now)();
        self.layers_read_at = Some(now);
        let Some(zero_ns) = self.windows.zero_ns else { return Ok(()) };
        if self.listed_at.is_none_or(|at| now >= at + LIST_INTERVAL) {
            self.listed_at = Some(now);
            self.layers.list(poll.phone, poll.settings, &poll.processes.pids, now, poll.out)?;
        }
        self.leave_to_hwui();
        self.layers.read(poll.phone)?;
        let clock = DeviceClock { zero_ns, now: (poll.now)() };
        self.decide_windows(poll, clock)?;
        self.layers.take(clock, poll.out);
        Ok(())
    }

    fn leave_to_hwui(&mut self) {
        for layer in self.layers.undecided().filter(|layer| self.windows.draws_into(&layer.name)) {
            layer.drawn_by = DrawnBy::Hwui;
        }
    }

    /// A window's layer has frames that no dump has shown. Either hwui has drawn them since, maybe in
    /// another of the app's processes, or a native activity has.
    fn decide_windows(&mut self, poll: &mut Poll, clock: DeviceClock) -> io::Result<()> {
        let latest_start = |layers: &mut Layers| {
            layers.undecided().filter_map(|layer| layer.first_frame_at(clock)).max()
        };
        let Some((started_at, &main)) =
            latest_start(&mut self.layers).zip(poll.processes.pids.first())
        else {
            return Ok(());
        };
        if self.windows.dumped_at(main) < Some(started_at) {
            self.poll_windows(poll)?;
            self.leave_to_hwui();
        }
        // An app that did not answer may have such a window.
        if self.windows.dumped_at(main) < Some(started_at) {
            return Ok(());
        }
        if latest_start(&mut self.layers).is_some() {
            poll.processes.find(poll.phone, &poll.settings.package, (poll.now)())?;
            let pids =
                Vec::from_iter(poll.processes.pids.iter().copied().filter(|pid| *pid != main));
            self.windows.dump(poll.phone, &pids, poll.now, poll.out)?;
            self.leave_to_hwui();
        }
        for layer in self.layers.undecided().filter(|layer| layer.first_frame_at(clock).is_some()) {
            layer.drawn_by = DrawnBy::App;
        }
        Ok(())
    }
}
