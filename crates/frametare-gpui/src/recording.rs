//! Sends frames to `frametare record`: those of every window that has shown a HUD, or of all.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use frametare_core::{Activity, Attribution, Finding, STALL_THRESHOLD};
use frametare_link::{Frame, why};
use gpui::{App, Global, WindowId};

use crate::feed::{Feed, Listener};

/// How often the journal is read when no HUD is doing so. It holds several seconds.
const READ_EVERY: Duration = Duration::from_millis(50);

const ANNOUNCE_EVERY: Duration = Duration::from_millis(500);

/// Sends the frames of every window to `frametare record`, with no HUD. Call it once, at start-up.
///
/// While nobody is recording, it costs one sleeping thread.
pub fn record(cx: &mut App) {
    Recording::of_app(cx).0.windows.borrow_mut().all = true;
}

#[derive(Clone)]
pub(crate) struct Recording(Rc<Shared>);

impl Global for Recording {}

struct Shared {
    feed: Feed,
    windows: RefCell<Windows>,
    attribution: RefCell<Attribution>,
}

#[derive(Default)]
struct Windows {
    all: bool,
    named: u32,
    open: BTreeMap<u64, Window>,
}

struct Window {
    name: String,
    /// The budget that the app gave its HUD.
    fixed_budget: Option<Duration>,
    stall_threshold: Duration,
}

impl Windows {
    fn add(&mut self, id: u64) -> &mut Window {
        self.open.entry(id).or_insert_with(|| {
            self.named += 1;
            Window {
                name: format!("window {}", self.named),
                fixed_budget: None,
                stall_threshold: STALL_THRESHOLD,
            }
        })
    }

    fn recorded(&mut self, id: u64) -> Option<&mut Window> {
        if self.all { Some(self.add(id)) } else { self.open.get_mut(&id) }
    }
}

impl Recording {
    pub fn of_app(cx: &mut App) -> Self {
        if let Some(recording) = cx.try_global::<Self>() {
            return recording.clone();
        }
        let shared = Rc::new(Shared {
            feed: Feed::of_app(cx),
            windows: RefCell::default(),
            attribution: RefCell::default(),
        });
        cx.set_global(Self(shared.clone()));

        let this = shared.clone();
        cx.on_window_closed(move |_, id| {
            this.feed.catch_up();
            this.windows.borrow_mut().open.remove(&id.as_u64());
            this.attribution.borrow_mut().close(id.as_u64());
        })
        .detach();
        let feed = shared.feed.clone();
        cx.on_app_quit(move |_| {
            feed.catch_up();
            // Not every platform's way to quit runs exit handlers.
            async { frametare_link::flush() }
        })
        .detach();

        // A recorder that launched the app is there already, and wants the frame that is under way.
        let mut sender = frametare_link::is_recording().then(|| Sender::listen(&shared, cx));
        let this = shared.clone();
        cx.spawn(async move |cx| {
            loop {
                if sender.is_none() {
                    frametare_link::recording_starts().await;
                    sender = Some(cx.update(|cx| Sender::attach(&this, cx)));
                }
                cx.background_executor().timer(READ_EVERY).await;
                this.feed.catch_up();
                sender.iter().for_each(|sender| sender.announce());
                sender.take_if(|_| !frametare_link::is_recording());
            }
        })
        .detach();
        Self(shared)
    }

    /// A HUD of this window is on screen, so its frames are sent from now until it closes.
    pub fn include(&self, id: WindowId, fixed_budget: Option<Duration>, stall_threshold: Duration) {
        let mut windows = self.0.windows.borrow_mut();
        let window = windows.add(id.as_u64());
        (window.fixed_budget, window.stall_threshold) = (fixed_budget, stall_threshold);
    }
}

/// Listens to the feed for as long as a recorder is there.
struct Sender {
    shared: Rc<Shared>,
    /// When the recorder was last told that stalls are watched for.
    announced: Cell<Option<Duration>>,
}

impl Sender {
    fn listen(shared: &Rc<Shared>, cx: &App) -> Rc<Self> {
        let sender = Rc::new(Self { shared: shared.clone(), announced: Cell::new(None) });
        shared.feed.add_listener(Rc::<Self>::downgrade(&sender), cx);
        sender
    }

    /// For a recorder that comes later: the windows that are open have had their warm-up.
    fn attach(shared: &Rc<Shared>, cx: &App) -> Rc<Self> {
        let mut attribution = Attribution::default();
        for handle in cx.windows() {
            attribution.skip_warm_up(handle.window_id().as_u64(), shared.feed.now());
        }
        shared.attribution.replace(attribution);
        let sender = Self::listen(shared, cx);
        sender.announce();
        sender
    }

    /// Stalls are the main thread's and no window's, so the strictest HUD sets their threshold.
    fn announce(&self) {
        let mut attribution = self.shared.attribution.borrow_mut();
        let thresholds =
            self.shared.windows.borrow().open.values().map(|window| window.stall_threshold).min();
        attribution.stall_threshold = thresholds.unwrap_or(STALL_THRESHOLD);
        let now = self.shared.feed.now();
        if attribution.warm_since().is_some_and(|since| since <= now)
            && self.announced.get().is_none_or(|at| now - at >= ANNOUNCE_EVERY)
        {
            self.announced.set(Some(now));
            why::watching_stalls(attribution.stall_threshold);
        }
    }
}

impl Listener for Sender {
    fn study(&self, activity: &Activity) {
        let Shared { feed, windows, attribution } = &*self.shared;
        if let Activity::Lost(entries) = activity {
            frametare_link::dropped(*entries);
        }
        let budget_of = |window| windows.borrow().open.get(&window)?.fixed_budget;
        let finding = attribution.borrow_mut().take(activity, budget_of);
        match finding {
            Some(Finding::Frame { window, requested, budget, warm_up, breakdown }) => {
                let mut frame = Frame::presented_at(feed.instant_of(breakdown.at));
                frame.requested = Some(feed.instant_of(requested));
                (frame.draw, frame.budget, frame.warm_up) = (Some(breakdown.draw), budget, warm_up);
                if let Some(window) = windows.borrow_mut().recorded(window) {
                    frametare_link::frame_of(&window.name, frame);
                    if !warm_up {
                        why::breakdown(frame.presented, &breakdown);
                    }
                }
            }
            Some(Finding::Stall(stall)) => {
                why::stall(feed.instant_of(stall.at), stall.length, stall.source)
            }
            None => {}
        }
    }
}
