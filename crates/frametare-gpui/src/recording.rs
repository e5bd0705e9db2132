//! Sends frames to `frametare record`: those of every window that has shown a HUD, or of all.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use frametare_hud::{Activity, Attribution, Finding, STALL_THRESHOLD};
use frametare_link::{Frame, why};
use gpui::{App, Global, WindowId};

use crate::feed::{AnimationFrame, Feed, Listener};

/// How often the journal is read when no HUD is reading it. The journal holds several seconds of
/// entries.
const READ_INTERVAL: Duration = Duration::from_millis(50);

/// How often the recorder is told that stall detection is active.
const STALL_HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);

/// Sends the frames of every window to `frametare record`, with no HUD. Call it once, at start-up.
///
/// While nobody is recording, it costs one sleeping thread.
pub fn record(cx: &mut App) {
    Recording::global(cx).0.windows.borrow_mut().record_all = true;
    frametare_link::announce_frames();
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
    /// Whether [`record`] was called, so that every window is recorded.
    record_all: bool,
    /// How many windows have been named, which gives the next one its number.
    named_count: u32,
    open: BTreeMap<u64, Window>,
}

struct Window {
    name: String,
    /// The budget that the app gave its HUD.
    fixed_budget: Option<Duration>,
    /// The budget of the last frame that was drawn, for the frames of an animation that need no draw.
    last_budget: Option<Duration>,
    stall_threshold: Duration,
}

impl Windows {
    fn add(&mut self, id: u64) -> &mut Window {
        self.open.entry(id).or_insert_with(|| {
            frametare_link::announce_frames();
            self.named_count += 1;
            Window {
                name: format!("window {}", self.named_count),
                fixed_budget: None,
                last_budget: None,
                stall_threshold: STALL_THRESHOLD,
            }
        })
    }

    fn recorded(&mut self, id: u64) -> Option<&mut Window> {
        if self.record_all { Some(self.add(id)) } else { self.open.get_mut(&id) }
    }
}

impl Recording {
    pub fn global(cx: &mut App) -> Self {
        if let Some(recording) = cx.try_global::<Self>() {
            return recording.clone();
        }
        let shared = Rc::new(Shared {
            feed: Feed::global(cx),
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

        // A recorder that launched the app is already connected, and needs the frame in progress.
        let mut sender = frametare_link::is_recording().then(|| Sender::listen(&shared, cx));
        let this = shared.clone();
        cx.spawn(async move |cx| {
            loop {
                if sender.is_none() {
                    frametare_link::recording_starts().await;
                    sender = Some(cx.update(|cx| Sender::attach(&this, cx)));
                }
                cx.background_executor().timer(READ_INTERVAL).await;
                this.feed.catch_up();
                sender.iter().for_each(|sender| sender.send_stall_heartbeat());
                sender.take_if(|_| !frametare_link::is_recording());
            }
        })
        .detach();
        Self(shared)
    }

    /// Sends this window's frames from now until it closes. Called while a HUD of it is on screen.
    pub fn include(&self, id: WindowId, fixed_budget: Option<Duration>, stall_threshold: Duration) {
        let mut windows = self.0.windows.borrow_mut();
        let window = windows.add(id.as_u64());
        window.fixed_budget = fixed_budget;
        window.stall_threshold = stall_threshold;
    }
}

/// Listens to the feed while a recorder is connected.
struct Sender {
    shared: Rc<Shared>,
    /// When the recorder was last told that stall detection is active.
    heartbeat_at: Cell<Option<Duration>>,
}

impl Sender {
    fn listen(shared: &Rc<Shared>, cx: &App) -> Rc<Self> {
        let sender = Rc::new(Self { shared: shared.clone(), heartbeat_at: Cell::new(None) });
        shared.feed.add_listener(Rc::<Self>::downgrade(&sender), cx);
        sender
    }

    /// For a recorder that attaches later. Windows that are already open skip their warm-up.
    fn attach(shared: &Rc<Shared>, cx: &App) -> Rc<Self> {
        let mut attribution = Attribution::default();
        for handle in cx.windows() {
            attribution.skip_warm_up(handle.window_id().as_u64(), shared.feed.now());
        }
        shared.attribution.replace(attribution);
        let sender = Self::listen(shared, cx);
        sender.send_stall_heartbeat();
        sender
    }

    /// Tells the recorder that stall detection is active. Stalls belong to the main thread and not
    /// to a window, so the lowest threshold of any HUD applies.
    fn send_stall_heartbeat(&self) {
        let mut attribution = self.shared.attribution.borrow_mut();
        let min_threshold =
            self.shared.windows.borrow().open.values().map(|window| window.stall_threshold).min();
        attribution.stall_threshold = min_threshold.unwrap_or(STALL_THRESHOLD);
        let now = self.shared.feed.now();
        if attribution.warm_since().is_some_and(|since| since <= now)
            && self.heartbeat_at.get().is_none_or(|at| now - at >= STALL_HEARTBEAT_INTERVAL)
        {
            self.heartbeat_at.set(Some(now));
            why::watching_stalls(attribution.stall_threshold);
        }
    }
}

impl Listener for Sender {
    fn on_animation_frame(&self, AnimationFrame { window, requested, at }: AnimationFrame) {
        let Shared { feed, windows, .. } = &*self.shared;
        if let Some(window) = windows.borrow_mut().recorded(window.as_u64()) {
            let mut frame = Frame::presented_at(feed.instant_of(at));
            frame.requested = Some(feed.instant_of(requested));
            frame.budget = window.last_budget;
            frametare_link::frame_of(&window.name, frame);
        }
    }

    fn on_activity(&self, activity: &Activity) {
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
                frame.draw = Some(breakdown.draw);
                frame.budget = budget;
                frame.warm_up = warm_up;
                if let Some(window) = windows.borrow_mut().recorded(window) {
                    window.last_budget = budget;
                    frametare_link::frame_of(&window.name, frame);
                    if !warm_up {
                        why::breakdown(frame.presented, &breakdown);
                    }
                }
            }
            Some(Finding::Stall(stall)) => {
                why::stall(feed.instant_of(stall.at), stall.length, stall.cause)
            }
            None => {}
        }
    }
}
