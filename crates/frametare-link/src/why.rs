//! Why frames were late, and what stalled the main thread. `frametare-gpui` calls these.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use frametare_core::{Breakdown, Cause, ViewTime, short_name};

use crate::{
    app::send,
    sender,
    wire::{self, Message, Name, ns},
};

/// Sends the breakdown of the frame that was just sent with the present time `presented`.
pub fn breakdown<const VIEWS: usize>(
    presented: Instant,
    breakdown: &Breakdown<&str, [Option<ViewTime<&str>>; VIEWS]>,
) {
    let Some(channel) = sender::channel() else { return };
    let frame = channel.time_of(presented);
    for view in breakdown.views.iter().flatten() {
        let times_ns = [view.own, view.began, view.length].map(ns);
        channel.push(Message::View {
            frame,
            name: wire::name(short_name(view.name)),
            phase: view.phase,
            times_ns,
        });
    }
    let [layout, prepaint, paint] = breakdown.phases;
    channel.push(Message::Breakdown {
        frame,
        times_ns: [
            breakdown.drawn,
            breakdown.waited,
            breakdown.draw,
            layout,
            prepaint,
            paint,
            breakdown.present,
        ]
        .map(ns),
        invalidations: breakdown.invalidations,
        input_to_present_ns: breakdown.input_to_present.map(ns),
        late: breakdown.late.map(|(by, cause)| (ns(by), cause_text(cause))),
    });
}

/// Sends a heartbeat: the main thread is responsive, and every stall of at least `threshold` is
/// being sent. Call it twice a second. A recording detects a stall that never ended by the missing
/// heartbeats.
pub fn watching_stalls(threshold: Duration) {
    send(|channel| Message::StallWatch {
        at: channel.time_of(Instant::now()),
        threshold_ns: ns(threshold),
    });
}

/// Sends a stall: `cause` blocked the main thread for `length`, until `ended`.
pub fn stall(ended: Instant, length: Duration, cause: Cause<&str>) {
    send(|channel| Message::Stall {
        at: channel.time_of(ended),
        length_ns: ns(length),
        source: cause_text(cause),
    });
}

fn cause_text(cause: Cause<&str>) -> wire::Words {
    let mut text = Name::new();
    _ = match cause {
        Cause::Task(file, line) => {
            write!(text, "{}", Cause::Task(wire::cut_start::<120>(file), line))
        }
        other => write!(text, "{other}"),
    };
    wire::cut(&text)
}
