//! Why frames were late, and what stalled the main thread. `frametare-gpui` calls these.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use frametare_core::{Cause, LiveBreakdown, short_name};

use crate::{
    sender,
    wire::{self, Message, Name, ns},
};

/// Sends the breakdown of the frame that was just sent with the present time `presented`.
pub fn breakdown(presented: Instant, breakdown: &LiveBreakdown) {
    let Some(outbox) = sender::outbox() else { return };
    let frame = outbox.time_of(presented);
    for view in breakdown.views.iter().flatten() {
        let times_ns = [view.own, view.began, view.length].map(ns);
        outbox.push(Message::View {
            frame,
            name: wire::name(short_name(view.name)),
            phase: view.phase,
            times_ns,
        });
    }
    let [layout, prepaint, paint] = breakdown.phases;
    outbox.push(Message::Breakdown {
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
    if let Some(outbox) = sender::outbox() {
        outbox.push(Message::StallWatch {
            at: outbox.time_of(Instant::now()),
            threshold_ns: ns(threshold),
        });
    }
}

/// Sends a stall: `source` blocked the main thread for `length`, until `ended`.
pub fn stall(ended: Instant, length: Duration, source: Cause) {
    if let Some(outbox) = sender::outbox() {
        outbox.push(Message::Stall {
            at: outbox.time_of(ended),
            length_ns: ns(length),
            source: cause_text(source),
        });
    }
}

fn cause_text(cause: Cause) -> wire::Words {
    let mut text = Name::new();
    _ = match cause {
        Cause::Task(file, line) => write!(text, "task: {}:{line}", wire::cut_start::<120>(file)),
        other => write!(text, "{other}"),
    };
    wire::cut(&text)
}
