//! Notes when the device or the app goes away, and when it is back.

use std::{io, mem, time::Duration};

use frametare_core::{Event, NoteKind};

use super::processes::ProcessIdentity;
use crate::sources::phone::{app_back_note, device_back_note};

#[derive(Default)]
pub struct Presence {
    is_device_away: bool,
    is_app_gone: bool,
    last_main: Option<ProcessIdentity>,
}

impl Presence {
    pub fn on_failure(&mut self, error: &io::Error, at: Duration, out: &mut Vec<Event>) {
        if !mem::replace(&mut self.is_device_away, true) {
            let why = format!("the device stopped answering ({error})");
            out.push(absence_note(NoteKind::DeviceAway, &why, at));
        }
    }

    /// `main` is `None` if the app is not running.
    pub fn on_answer(&mut self, main: Option<ProcessIdentity>, at: Duration, out: &mut Vec<Event>) {
        if mem::take(&mut self.is_device_away) {
            out.push(device_back_note(at));
        }
        // A new process shows that the app was gone, even if no poll saw that.
        let has_exited = main.is_none() || self.last_main.is_some_and(|last| Some(last) != main);
        if has_exited && !mem::replace(&mut self.is_app_gone, true) {
            out.push(absence_note(NoteKind::AppGone, "the app is not running", at));
        }
        self.last_main = main;
        if let Some(main) = main
            && mem::take(&mut self.is_app_gone)
        {
            let text = format!("the app is back, as process {}", main.pid);
            out.push(app_back_note(at, text, main.pid));
        }
    }
}

fn absence_note(kind: NoteKind, why: &str, at: Duration) -> Event {
    let seconds = at.as_secs_f64();
    Event::note(
        at,
        format!("at {seconds:.1} s {why}; its slots are missing until it is back"),
        kind,
    )
}

#[cfg(test)]
mod tests {
    use super::{NoteKind::*, *};

    #[test]
    fn a_device_is_back_with_or_without_its_app() {
        let process = |pid| Some(ProcessIdentity { pid, started_ticks: 0 });
        let [away, back, gone] = [DeviceAway, Back, AppGone].map(|kind| (kind, None));
        for (afterwards, expected) in [
            (process(1), &[away, back][..]),
            (None, &[away, back, gone]),
            (process(2), &[away, back, gone, (Back, Some(2))]),
        ] {
            let (mut presence, mut events) = (Presence::default(), Vec::new());
            presence.on_answer(process(1), Duration::ZERO, &mut events);
            for _ in 0..2 {
                presence.on_failure(&io::ErrorKind::TimedOut.into(), Duration::ZERO, &mut events);
            }
            for _ in 0..2 {
                presence.on_answer(afterwards, Duration::ZERO, &mut events);
            }
            let kinds = events.iter().map(|event| match event {
                Event::Note(note) => (note.kind, note.pid),
                other => panic!("{other:?}"),
            });
            assert_eq!(Vec::from_iter(kinds), expected);
        }
    }
}
