//! The recorder's end of the overlay: which window gets the panel, its picture, and its keys.

use std::{
    fmt,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use frametare_link::protocol::{KEY_COUNT, Key, Obstacle, PixelFormat, Placement, WindowId};

use super::{key_presses::KeyPresses, shared_memory::SharedMemory};
use crate::lock::lock;

/// A window that has not presented for this long gives the panel up to one that has.
const SILENCE: Duration = Duration::from_secs(3);
const MAX_WINDOWS: usize = 256;

/// Shows pictures in a launched command's window. It goes into [`Request::overlay`](crate::Request::overlay).
#[derive(Clone)]
pub struct Overlay(Arc<Shared>);

struct Shared {
    keys: [Key; KEY_COUNT],
    on_key: Box<dyn Fn(usize) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The last to have reported comes last.
    windows: Vec<OverlayTarget>,
    chosen: Option<OverlayTarget>,
    obstacles: Vec<Obstacle>,
    told_obstacles: usize,
    presses: [KeyPresses; KEY_COUNT],
}

/// A window that can show the panel.
#[derive(Clone)]
pub struct OverlayTarget {
    /// In pixels.
    pub size: [u32; 2],
    /// How it wants its pixels.
    pub format: PixelFormat,
    /// The name of its stream, once it has one.
    pub stream: Option<String>,
    memory: Weak<SharedMemory>,
    id: WindowId,
    seen: Instant,
}

impl Overlay {
    /// `on_key` gets the index of each of `keys` that is pressed, on a thread of the recorder's.
    pub fn new(keys: [Key; KEY_COUNT], on_key: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { keys, on_key: Box::new(on_key), state: Mutex::default() }))
    }

    /// The window for the panel: the largest that draws, of those for which `fits` holds. It stays the same while it can.
    pub fn choose_target(&self, fits: impl Fn([u32; 2]) -> bool) -> Option<OverlayTarget> {
        let state = &mut *lock(&self.0.state);
        let latest =
            state.windows.iter().filter(|window| fits(window.size)).map(|window| window.seen).max();
        let best = state.windows.iter().max_by_key(|window| {
            let is_drawing = latest.is_some_and(|latest| latest < window.seen + SILENCE);
            let is_chosen = state.chosen.as_ref().is_some_and(|chosen| chosen.is(window));
            let [width, height] = window.size.map(u64::from);
            (fits(window.size), is_drawing, width * height, is_chosen)
        });
        if let Some(old) = std::mem::replace(&mut state.chosen, best.cloned())
            && best.is_none_or(|best| !best.memory.ptr_eq(&old.memory))
        {
            old.hide();
        }
        best.cloned()
    }

    /// A sentence on each new reason for which some window cannot have the panel.
    pub fn take_warnings(&self) -> Vec<String> {
        let state = &mut *lock(&self.0.state);
        let told = std::mem::replace(&mut state.told_obstacles, state.obstacles.len());
        let sentence = |obstacle: &Obstacle| {
            let reason = match obstacle {
                Obstacle::OldOpenGl => {
                    "it needs OpenGL 3, OpenGL ES 2, or OpenGL 2.1 with framebuffer objects"
                }
                Obstacle::ProgramNotRestorable => {
                    "the app still uses a shader program that it has deleted, which could not be put back"
                }
                Obstacle::Format => "its pixels are not of 8 or 10 bits, or 16-bit floats",
                Obstacle::Usage => "its swapchain is protected or shared, or cannot be copied to",
                Obstacle::Queue => "the queue that presents it cannot copy",
                Obstacle::DriverError => "the driver refused the overlay's objects",
            };
            format!(
                "the overlay cannot be drawn in one of the app's windows: {reason}. `frametare record --live` shows the figures in a browser"
            )
        };
        state.obstacles[told..].iter().map(sentence).collect()
    }

    pub(super) fn keys(&self) -> [Key; KEY_COUNT] {
        self.0.keys
    }

    pub(super) fn note_window(
        &self,
        (memory, id): (&Arc<SharedMemory>, WindowId),
        size: [u32; 2],
        format: Result<PixelFormat, Obstacle>,
    ) {
        let state = &mut *lock(&self.0.state);
        let old = state.windows.extract_if(.., |window| window.is_at(memory, id)).next();
        let stream = old.and_then(|old| old.stream);
        match format {
            Ok(format) => {
                let (memory, seen) = (Arc::downgrade(memory), Instant::now());
                state.windows.drain(..state.windows.len().saturating_sub(MAX_WINDOWS - 1));
                state.windows.push(OverlayTarget { size, format, stream, memory, id, seen });
            }
            Err(obstacle) if !state.obstacles.contains(&obstacle) => state.obstacles.push(obstacle),
            Err(_) => {}
        }
    }

    pub(super) fn forget_windows(
        &self,
        memory: &Arc<SharedMemory>,
        is_gone: impl Fn(WindowId) -> bool,
    ) {
        lock(&self.0.state)
            .windows
            .retain(|window| !(window.is_at(memory, window.id) && is_gone(window.id)));
    }

    pub(super) fn name_stream(
        &self,
        (memory, id): (&Arc<SharedMemory>, WindowId),
        stream: Option<String>,
    ) {
        if let Some(window) =
            lock(&self.0.state).windows.iter_mut().find(|window| window.is_at(memory, id))
        {
            window.stream = stream;
        }
    }

    pub(super) fn note_key(&self, index: usize, is_down: bool, time_ms: u32) {
        let is_new = lock(&self.0.state)
            .presses
            .get_mut(index)
            .is_some_and(|key| key.is_new_press(is_down, time_ms));
        if is_new {
            (self.0.on_key)(index);
        }
    }
}

impl OverlayTarget {
    /// Shows pixels of its format, for two seconds at most.
    pub fn show(&self, placement: Placement, pixels: &[u32]) {
        self.memory.upgrade().inspect(|memory| memory.panel.show(self.id, placement, pixels));
    }

    /// Takes the picture away.
    pub fn hide(&self) {
        self.memory.upgrade().inspect(|memory| memory.panel.hide());
    }

    fn is_at(&self, memory: &Arc<SharedMemory>, id: WindowId) -> bool {
        self.id == id && self.memory.as_ptr() == Arc::as_ptr(memory)
    }

    fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.memory.ptr_eq(&other.memory)
    }
}

impl fmt::Debug for Overlay {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Overlay").field("keys", &self.0.keys).finish_non_exhaustive()
    }
}
