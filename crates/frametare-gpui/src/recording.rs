//! Sends frames to `frametare record`: those of every window that has shown a HUD, or of all.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

use frametare_core::{AppDraw, Presenter, WARM_UP_FRAMES};
use frametare_link::Frame;
use gpui::{App, Global, WindowId};

use crate::feed::{Event, Feed, Listener};

/// How often the journal is read when no HUD is doing so. It holds several seconds.
const READ_EVERY: Duration = Duration::from_millis(50);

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
}

#[derive(Default)]
struct Windows {
    all: bool,
    named: u32,
    open: BTreeMap<WindowId, Window>,
}

struct Window {
    name: String,
    /// The budget that the app gave its HUD.
    fixed_budget: Option<Duration>,
    draws: u32,
    /// The draws since the last present, and the display's refresh interval.
    drawn: Option<(Duration, Option<Duration>)>,
}

impl Windows {
    fn add(&mut self, id: WindowId) -> &mut Window {
        self.open.entry(id).or_insert_with(|| {
            self.named += 1;
            Window {
                name: format!("window {}", self.named),
                fixed_budget: None,
                draws: 0,
                drawn: None,
            }
        })
    }

    fn recorded(&mut self, id: WindowId) -> Option<&mut Window> {
        if self.all { Some(self.add(id)) } else { self.open.get_mut(&id) }
    }
}

impl Recording {
    pub fn of_app(cx: &mut App) -> Self {
        if let Some(recording) = cx.try_global::<Self>() {
            return recording.clone();
        }
        let shared = Rc::new(Shared { feed: Feed::of_app(cx), windows: RefCell::default() });
        cx.set_global(Self(shared.clone()));

        let this = shared.clone();
        cx.on_window_closed(move |_, id| {
            this.feed.catch_up();
            this.windows.borrow_mut().open.remove(&id);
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
                sender.take_if(|_| !frametare_link::is_recording());
            }
        })
        .detach();
        Self(shared)
    }

    /// A HUD of this window is on screen, so its frames are sent from now until it closes.
    pub fn include(&self, id: WindowId, fixed_budget: Option<Duration>) {
        self.0.windows.borrow_mut().add(id).fixed_budget = fixed_budget;
    }
}

/// Listens to the feed for as long as a recorder is there.
struct Sender(Rc<Shared>);

impl Sender {
    fn listen(shared: &Rc<Shared>, cx: &App) -> Rc<Self> {
        let sender = Rc::new(Self(shared.clone()));
        shared.feed.add_listener(Rc::<Self>::downgrade(&sender), cx);
        sender
    }

    /// For a recorder that comes later: the windows that are open have had their warm-up.
    fn attach(shared: &Rc<Shared>, cx: &App) -> Rc<Self> {
        for handle in cx.windows() {
            if let Some(window) = shared.windows.borrow_mut().recorded(handle.window_id()) {
                (window.draws, window.drawn) = (WARM_UP_FRAMES, None);
            }
        }
        Self::listen(shared, cx)
    }
}

impl Listener for Sender {
    fn hear(&self, event: Event) {
        let Shared { feed, windows } = &*self.0;
        let mut windows = windows.borrow_mut();
        match event {
            Event::Drawn { window, draw: AppDraw { net, .. }, refresh } => {
                if let Some(window) = windows.recorded(window) {
                    window.draws = window.draws.saturating_add(1);
                    window.drawn =
                        Some((window.drawn.map_or(net, |(earlier, _)| earlier + net), refresh));
                }
            }
            Event::Presented { window, presenter: Presenter::App, requested, at, .. } => {
                let Some(window) = windows.open.get_mut(&window) else { return };
                let Some((draw, refresh)) = window.drawn.take() else { return };
                let mut frame = Frame::presented_at(feed.instant_of(at));
                frame.requested = Some(feed.instant_of(requested));
                frame.draw = Some(draw);
                frame.budget = window.fixed_budget.or(refresh);
                frame.warm_up = window.draws <= WARM_UP_FRAMES;
                frametare_link::frame_of(&window.name, frame);
            }
            Event::Presented { presenter: Presenter::Meter, .. } => {}
            Event::Lost(entries) => frametare_link::dropped(entries),
        }
    }
}
