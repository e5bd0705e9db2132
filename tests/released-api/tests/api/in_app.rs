//! `frametare-probe`, `frametare-link` and `frametare-ledger`, which run inside an app.

use std::{
    borrow::Cow,
    error::Error,
    hash::Hash,
    io,
    panic::Location,
    sync::mpsc,
    time::{Duration, Instant},
};

use frametare_core::{Cause, LiveBreakdown, Occasion, Record};

use crate::{Data, ms};

#[test]
fn a_probe_reads_this_process() {
    use frametare_probe::{procfs::Stat, *};
    let mut probe = Probe::new(std::process::id()).unwrap().without_gpu();
    assert!(probe.sample().unwrap().memory_bytes > Some(0));
    assert_eq!(procfs::anonymous_bytes("RssAnon:\t 4 kB\n"), Some(4096));
    signatures! {
        Probe::sample => fn(&mut Probe) -> Result<frametare_core::Resources, ProbeError>;
        FamilyProbe::new => fn() -> FamilyProbe;
        FamilyProbe::running => fn(&mut FamilyProbe) -> Vec<(u32, bool)>;
        FamilyProbe::sample => fn(&mut FamilyProbe) -> Resources;
        Stat::parse => fn(&[u8]) -> Option<Stat>;
        Stat::has_exited => fn(&Stat) -> bool;
        MIN_INTERVAL => Duration;
        |pid, cause| [ProbeError::Gone { pid }, ProbeError::Refused { pid, cause }] => fn(u32, io::Error) -> [ProbeError; 2];
    }
    fields! { Stat { parent: u32, session: u32, started: u64, own: Duration, reaped: Duration } }
    implements! { [Error + Send + Sync] ProbeError; [Default] FamilyProbe; }
}

#[test]
fn the_link_takes_frames_hooks_and_groups() {
    use frametare_link::{
        clock::Clock,
        memory::{Group, Hooks},
        *,
    };
    let presented = Instant::now();
    let sent = Frame::presented_at(presented);
    assert_eq!((sent.presented, sent.draw, sent.warm_up), (presented, None, false));
    assert_eq!(ADDRESS_VARIABLE, "FRAMETARE_LINK");
    let clock = Clock::start();
    assert_eq!(clock.starting_at(ms(5)).origin(), clock.origin() + ms(5));
    let group = closed! { Group { kind: &str = "texture", label: &str = "atlas", file: &str = "a.rs", line: u32 = 1,
    count: u64 = 1, bytes: u64 = 64 } };
    memory::census("gpu.memory", Occasion::End, [group]);
    signatures! {
        closed! { Hooks { before_marker: fn() = flush, before_send: fn() = frame, before_exit: fn() = memory::report_if_forked } } => Hooks;
        memory::install => fn(Hooks);
        frame_of => fn(&str, Frame);
        gauge => fn(&str, f64);
        gauge_in => fn(&str, Unit, f64);
        marker => fn(&str);
        dropped => fn(u64);
        is_recording => fn() -> bool;
        set_queue_length => fn(usize);
        MAX_NAME_BYTES => usize;
        Box::new(recording_starts()) => Box<dyn Future<Output = ()> + Send>;
        why::breakdown => fn(Instant, &LiveBreakdown);
        why::watching_stalls => fn(Duration);
        why::stall => fn(Instant, Duration, Cause);
        Hub::new => fn(Clock, fn(Vec<Record>)) -> Hub;
        Hub::listen => fn(&Hub) -> io::Result<&str>;
        Hub::attach => fn(&Hub, u32) -> io::Result<()>;
        Hub::drain => fn(&Hub, Duration);
    }
    fields! { Frame { requested: Option<Instant>, draw: Option<Duration>, budget: Option<Duration> } }
    implements! { [Copy + Send + Sync] Frame, Clock, Hooks, Group; [Clone + Send + Sync] Hub; }
}

#[test]
fn a_ledger_counts_objects_and_reports_a_leak() {
    use frametare_ledger::*;
    let (sender, violations) = mpsc::channel();
    let on_violation =
        OnViolation::call(move |violation: &Violation| _ = sender.send(violation.clone()));
    let ledger =
        Ledger::builder().on_violation(on_violation).any_thread(false).backtraces(false).build();
    let (context, before) = (ledger.create_context(), ledger.snapshot());
    let kinds =
        [Kind::Texture, Kind::OffscreenBuffer, Kind::Layer, Kind::Buffer, Kind::Named("Mesh")];
    let _handles = kinds.map(|kind| match kind {
        Kind::Texture | Kind::OffscreenBuffer | Kind::Layer | Kind::Buffer => {
            ledger.track(kind, "built in", 10)
        }
        Kind::Named(name) => ledger.track_native(kind, name.to_owned(), 60, 1),
    });
    assert_eq!(ledger.total(), closed! { Totals { count: u64 = 5, bytes: u64 = 100 } });
    assert_eq!(ledger.kinds().map(|kind| kind.bytes).max(), Some(ledger.kind(kinds[4]).bytes));
    assert_eq!(ledger.assert_no_growth(|| ledger.diff(before, ledger.snapshot()).groups.len()), 5);
    context.destroy();
    assert!(
        matches!(violations.try_recv(), Ok(Violation::Leaked { leaks, dump: _ }) if !leaks.is_empty())
    );
    signatures! {
        Ledger::new => fn() -> Ledger;
        Ledger::frame_completed => fn(&Ledger);
        Ledger::set_budget => fn(&Ledger, Kind, u64, fn(OverBudget));
        Ledger::dump => fn(&Ledger) -> String;
        Ledger::objects => fn(&Ledger) -> Vec<Object>;
        Ledger::violations => fn(&Ledger) -> u64;
        Handle::resize => fn(&Handle, u64);
        Handle::release => fn(&Handle);
        Handle::mark_for_cleanup => fn(&Handle, u32, u32, fn());
        Handle::object => fn(&Handle) -> Option<Object>;
        Kind::name => fn(Kind) -> &'static str;
        [OnViolation::Log, OnViolation::Panic] => [OnViolation; 2];
    }
    fields! {
        KindTotals { kind: Kind, count: u64, bytes: u64, peak_count: u64, peak_bytes: u64 }
        OverBudget { kind: Kind, budget_bytes: u64, bytes: u64 }
        Group { kind: Kind, label: Cow<'static, str>, site: &'static Location<'static>, count: u64, bytes: u64 }
        Object { id: u64, native_id: Option<u64>, kind: Kind, label: Cow<'static, str>, bytes: u64, born_frame: u64 }
    }
    implements! {
        [Clone + Default + Send + Sync] Ledger, Builder, OnViolation, Totals;
        [Data + Copy + Eq] Kind, Totals, KindTotals, OverBudget, Snapshot;
        [Send + Sync] Handle, Context, Object, Growth;
        [Error + Clone + Send + Sync] Violation;
        [Hash] Kind;
    }
}
