//! The hooks' end of a ring.
//!
//! Attaching takes the system calls that loading a library takes, and leaves no descriptor open.
//! After that there are only reads of clocks, and now and then a `futex` to wake the recorder.
//! Once the app sets a seccomp filter, there are no system calls at all.

use std::{
    env, process,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::*},
    },
    time::Instant,
};

use frametare_core::{RecordKinds, Unit};

use crate::{
    clock_pair, os,
    ring::{Arena, ENDING_CANCELLED, Mapping, Panel, RINGS_VARIABLE, Ring},
    state::lock,
    wire::{self, AppTime, Message, Purpose, ns},
};

/// How often the recorder is told how the app's clock relates to its own. A suspend changes that.
const CLOCKS_INTERVAL_NS: AppTime = 200_000_000;
/// In the place of a ring's index: the process has none yet, as after a `fork`.
const UNCLAIMED: usize = usize::MAX;
const CLAIMING: usize = usize::MAX - 1;
const REFUSED: usize = usize::MAX - 2;

static ATTACHMENT: OnceLock<Option<Attachment>> = OnceLock::new();
pub(super) static IS_LOCKED_DOWN: AtomicBool = AtomicBool::new(false);
/// The last [`Message::Renderer`], for a forked child to send again.
pub(super) static RENDERER: Mutex<Option<Message>> = Mutex::new(None);

pub(crate) struct Attachment {
    arena: Mapping,
    purpose: Purpose,
    pid_namespace: u64,
    origin: Instant,
    ring_index: AtomicUsize,
    clocks_due: AtomicI64,
    /// The names of the ring's levels, in their order.
    level_names: Mutex<Vec<String>>,
}

/// Writes to this process's ring.
#[derive(Clone, Copy)]
pub(crate) struct Writer {
    attachment: &'static Attachment,
    pub ring: &'static Ring,
}

impl Attachment {
    /// Maps the arena of the recorder that launched this process, if there is one. Only the first call does anything.
    pub fn open(purpose: Purpose) -> Option<&'static Self> {
        let open = || {
            Some(Self {
                arena: map_arena(&env::var(RINGS_VARIABLE).ok()?)?,
                purpose,
                pid_namespace: os::pid_namespace().unwrap_or(0),
                origin: Instant::now(),
                ring_index: UNCLAIMED.into(),
                clocks_due: AppTime::MIN.into(),
                level_names: Mutex::default(),
            })
        };
        ATTACHMENT.get_or_init(open).as_ref()
    }

    #[inline]
    pub fn get() -> Option<&'static Self> {
        ATTACHMENT.get()?.as_ref()
    }

    /// `None` if the process has no ring, and once the recording has ended.
    #[inline]
    pub fn writer(&'static self) -> Option<Writer> {
        let ring = self.arena.rings.get(self.ring_index.load(Acquire))?;
        (self.arena.token.load(Relaxed) != 0).then_some(Writer { attachment: self, ring })
    }

    /// Takes a ring, unless the process has tried before.
    #[cold]
    pub fn claim(&'static self) -> Option<Writer> {
        self.ring_index.compare_exchange(UNCLAIMED, CLAIMING, AcqRel, Acquire).ok()?;
        let index = self.arena.claim(process::id(), self.pid_namespace);
        if let Some(index) = index {
            let writer = Writer { attachment: self, ring: &self.arena.rings[index] };
            writer.push(&Message::Hooks(self.purpose));
            writer.send_clocks();
        }
        self.ring_index.store(index.unwrap_or(REFUSED), Release);
        self.writer()
    }

    /// In the child of a `fork`, which must not write to its parent's ring.
    pub fn forget_ring(&self) {
        self.ring_index.store(UNCLAIMED, Release);
    }
}

/// Where frames go. A forked child claims a ring of its own at its first.
#[inline]
pub(super) fn writer_of_frames() -> Option<Writer> {
    let attachment = Attachment::get()?;
    attachment.writer().or_else(|| claim_after_fork(attachment))
}

#[cold]
fn claim_after_fork(attachment: &'static Attachment) -> Option<Writer> {
    let writer = attachment.claim()?;
    if attachment.purpose != Purpose::Default {
        writer.push(&Message::Forked);
    }
    if let Ok(Some(renderer)) = RENDERER.try_lock().as_deref() {
        writer.push(renderer);
    }
    Some(writer)
}

fn map_arena(variable: &str) -> Option<Mapping> {
    let (token, rest) = variable.split_once(':')?;
    let (_segment, path) = rest.split_once(':')?;
    let token = u64::from_str_radix(token, 16).ok()?;
    let file = os::open_own_file(path.as_ref(), size_of::<Arena>() as u64);
    let mapping = file.and_then(|file| Mapping::of_file(&file));
    // A sandbox may hide the file, or make it read-only.
    #[cfg(target_os = "linux")]
    let mapping = mapping.or_else(|error| Mapping::of_segment(_segment.parse().or(Err(error))?));
    mapping.ok().filter(|arena| arena.token.load(Acquire) == token)
}

impl Writer {
    #[inline]
    pub fn time_of(self, instant: Instant) -> AppTime {
        let at = wire::time_since(self.attachment.origin, instant);
        if at >= self.attachment.clocks_due.load(Relaxed) {
            self.send_clocks();
        }
        at
    }

    #[cold]
    fn send_clocks(self) {
        let (now, since_boot_ns) = clock_pair::now();
        let app = wire::time_since(self.attachment.origin, now);
        self.attachment.clocks_due.store(app + CLOCKS_INTERVAL_NS, Relaxed);
        self.push(&Message::Clocks { app, since_boot_ns });
    }

    #[inline]
    pub fn push(self, message: &Message) {
        if self.ring.push(message) {
            self.wake_recorder();
        }
    }

    pub fn count_dropped(self, count: u64, kinds: RecordKinds) {
        self.ring.count_dropped(count, kinds);
    }

    pub fn panel(self) -> &'static Panel {
        &self.attachment.arena.panel
    }

    pub fn ring_index(self) -> u32 {
        self.attachment.ring_index.load(Relaxed) as u32
    }

    pub fn wake_recorder(self) {
        if !IS_LOCKED_DOWN.load(Relaxed) {
            self.attachment.arena.ring_doorbell();
        }
    }

    pub fn set_level(self, name: &str, unit: Unit, value: f64) {
        let mut names = lock(&self.attachment.level_names);
        let known = names.iter().position(|other| other == name);
        let Some(level) = self.ring.levels.get(known.unwrap_or(names.len())) else { return };
        level.value.store(value.to_bits(), Relaxed);
        if known.is_none() {
            level.declare(&Message::Gauge { name: wire::name(name), unit, at: 0, value });
            names.push(name.into());
        }
    }

    /// Whether the ring is this process's. The child of a `vfork` shares its parent's memory.
    pub fn is_own(self) -> bool {
        self.ring.pid.load(Relaxed) == process::id()
    }

    /// It takes no lock, and so is safe in a signal handler.
    pub fn note_ending(self, ending: i32) {
        let at_ns = if ending == ENDING_CANCELLED { 0 } else { ns(os::since_boot()) };
        self.ring.ending.store(ending, Relaxed);
        self.ring.ended_at_ns.store(at_ns, Release);
        self.wake_recorder();
    }
}
