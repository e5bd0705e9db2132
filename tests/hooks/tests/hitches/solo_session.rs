//! A session that has the machine to itself, with the apps that have planted hitches.

use std::{
    ops::Deref,
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::{Value, json};
use test_support::{Desktop, Running};

use crate::support::Session;

pub const RUST_APP: &str = env!("CARGO_BIN_EXE_planted");
/// A planted hitch takes 400 ms. A shorter one is the machine's own.
const MIN_PLANTED_MS: f64 = 300.0;

pub struct SoloSession {
    session: Session,
    _turn: MutexGuard<'static, ()>,
}

impl Deref for SoloSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl SoloSession {
    pub fn on(desktop: Desktop) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { session: Session::on(desktop), _turn }
    }

    /// With `./planted` and `./sensitive`, which draw through `api`: `gl`, `vulkan`, `link`, `stand_in` or `slow_driver`.
    pub fn new(api: &str) -> Self {
        let session = Self::on(Desktop::x11(800, 600));
        session.compile_drawing(api, &["hitches/planted", "hitches/sensitive"]);
        session
    }

    /// A figure of the last recording's main stream.
    #[track_caller]
    pub fn figure(&self, key: &str) -> f64 {
        let stream = &self.summary()["frames"][0];
        stream[key].as_f64().unwrap_or_else(|| panic!("no {key} in {stream}"))
    }

    /// The planted hitches of the last recording, in their order.
    pub fn hitches(&self) -> Vec<Value> {
        let summary = self.summary();
        let mut frames = summary["worst_frames"].as_array().unwrap().clone();
        let started_s = summary["frames"][0]["startup_s"].as_f64();
        frames.retain(|frame| {
            frame["ms"].as_f64() > Some(MIN_PLANTED_MS) && frame["at_s"].as_f64() > started_s
        });
        frames.sort_by(|one, other| {
            one["at_s"].as_f64().partial_cmp(&other["at_s"].as_f64()).unwrap()
        });
        frames
    }

    /// The value of `key` in each planted hitch.
    pub fn hitch_values(&self, key: &str) -> Value {
        json!(Vec::from_iter(self.hitches().iter().map(|frame| &frame[key])))
    }

    /// The values of these keys in each planted hitch.
    pub fn hitch_rows(&self, keys: &[&str]) -> Value {
        let row = |frame: &Value| Value::from_iter(keys.iter().map(|key| frame[key].clone()));
        self.hitches().iter().map(row).collect()
    }

    /// Keeps every core busy until it is dropped.
    pub fn busy_cores(&self) -> Vec<Running> {
        let count = std::thread::available_parallelism().unwrap().get();
        (0..count).map(|_| Running::start(&mut self.shell("while :; do :; done"))).collect()
    }

    /// As [`Session::record`], but never as root.
    pub fn record_as_ordinary_user(&self, words: &str) -> Command {
        let script = r#"rm -rf run.tare cache; cp "$0" .; chmod a+rwx .; unset XDG_RUNTIME_DIR
            if [ "$(id -u)" = 0 ]; then as='setpriv --reuid 65534 --regid 65534 --clear-groups'; fi
            exec $as ./frametare record -q -o run.tare "$@""#;
        let mut command = self.shell(script);
        command.arg(test_support::built("frametare")).args(words.split(' '));
        command
    }
}
