//! `record --ios` against the simulator: beside pymobiledevice3, and in a flood.

use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    path::Path,
    process::{ChildStderr, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use frametare_core::{MetricStats, metric::IOS_RENDERER, stats::nearest_rank};

use crate::{Results, running::Running};

const LENGTH: Duration = Duration::from_secs(140);
/// By then both programs have started up.
const SETTLED: Duration = Duration::from_secs(20);
const FLOOD: usize = 50_000;

struct Simulator {
    _process: Running,
    address: String,
    log: Lines<BufReader<ChildStderr>>,
}

impl Simulator {
    fn start(frametare: &Path, flags: &[&str]) -> Result<Self> {
        let mut command = Command::new(frametare.with_file_name("frametare-sim"));
        command.args(["ios", "--listen", "127.0.0.1:0"]).args(flags);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (out, log) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
        let ready = BufReader::new(out).lines().next().context("the simulator did not start")??;
        let address = ready.rsplit('=').next().unwrap_or_default().into();
        Ok(Self { _process: Running(child), address, log: BufReader::new(log).lines() })
    }

    fn client(&self, command: &mut Command) -> Result<Running> {
        Running::start(command.env("USBMUXD_SOCKET_ADDRESS", &self.address))
    }

    fn recorder(&self, frametare: &Path, file: &Path, flags: &[&str]) -> Result<Running> {
        self.client(
            Command::new(frametare).args(["record", "--ios", "-q", "-o"]).arg(file).args(flags),
        )
    }

    fn wait_for(&mut self, words: &str) -> Result<()> {
        self.log
            .find(|line| line.as_ref().is_ok_and(|line| line.contains(words)))
            .context("it has ended")??;
        Ok(())
    }
}

/// Both read the GPU from one simulator at the same time. A second recorder reads an app as well.
pub fn real_time(
    frametare: &Path,
    peer: &Path,
    folder: &Path,
    results: &mut Results,
) -> Result<()> {
    let simulator = Simulator::start(frametare, &[])?;
    let mut peer = Command::new(peer);
    let peer = simulator.client(peer.args(["developer", "dvt", "graphics"]).env("HOME", folder))?;
    let files = ["gpu.tare", "app.tare"].map(|name| folder.join(name));
    let ours = simulator.recorder(frametare, &files[0], &["--duration", "140s"])?;
    let with_app = simulator.recorder(
        frametare,
        &files[1],
        &["--duration", "140s", "--app", "com.example.demo"],
    )?;

    thread::sleep(SETTLED);
    let early_s = [ours.cpu_s()?, peer.cpu_s()?];
    thread::sleep(LENGTH - SETTLED);
    let late_s = [ours.cpu_s()?, peer.cpu_s()?];
    results.note("ios_peer_cpu_s", late_s[1]);
    results.note("ios_peer_peak_mib", peer.peak_resident_mib()?);
    results.note(
        "ios_settled_cpu_percent",
        100.0 * (late_s[0] - early_s[0]) / (LENGTH - SETTLED).as_secs_f64(),
    );
    results.note("ios_settled_cpu_ratio", (late_s[0] - early_s[0]) / (late_s[1] - early_s[1]));

    // Either may end first.
    let costs = thread::scope(|scope| {
        [ours, with_app]
            .map(|it| scope.spawn(|| it.cost_at_exit()))
            .map(|it| it.join().expect("it does not panic"))
    });
    for ((name, cost), file) in ["ios", "ios_app"].into_iter().zip(costs).zip(&files) {
        let (cpu_s, peak_mib) = cost?;
        results.note(&format!("{name}_cpu_s"), cpu_s);
        if name == "ios" {
            results.at_most("ios_cpu_ratio", cpu_s / late_s[1], 0.2);
        }
        results.at_most(&format!("{name}_peak_mib"), peak_mib, 20.0);
        let kib_per_min = fs::metadata(file)?.len() as f64 / 1024.0 / (LENGTH.as_secs_f64() / 60.0);
        results.at_most(&format!("{name}_file_kib_per_min"), kib_per_min, 256.0);
        let recording = frametare_store::read(file)?;
        let renderer = recording.metrics.iter().find(|series| *series.metric == IOS_RENDERER);
        let span = Duration::ZERO..=Duration::from_secs(120);
        let stats =
            MetricStats::of(renderer.context("no Renderer")?, recording.info.interval, &span);
        results.at_least(&format!("{name}_valid_of_120"), stats.valid as f64, 120.0);
    }
    Ok(())
}

/// The same messages with the policy on and off. An interval of 1001 ms turns it off, and nothing else.
///
/// The machine's speed drifts by a fifth within seconds, so the two run at once, and CPU time counts.
pub fn flood(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let (mut times, mut peaks_mib) = ([vec![], vec![]], [0_f64; 2]);
    for round in 0..3 {
        let costs = thread::scope(|scope| {
            let runs = [true, false].map(|has_policy| {
                let file = folder.join(format!("flood-{round}-{has_policy}.tare"));
                scope.spawn(move || cost_of_flood(frametare, &file, has_policy))
            });
            runs.map(|run| run.join().expect("it does not panic"))
        });
        for (side, cost) in costs.into_iter().enumerate() {
            let (cpu_s, peak_mib) = cost?;
            times[side].push(Duration::from_secs_f64(cpu_s));
            peaks_mib[side] = peaks_mib[side].max(peak_mib);
        }
    }
    let [on_s, off_s] =
        times.map(|mut times| nearest_rank(&mut times, 50).unwrap_or_default().as_secs_f64());
    results.note("flood_policy_on_s", on_s);
    results.note("flood_policy_off_s", off_s);
    results.at_most("flood_time_ratio", on_s.max(off_s) / on_s.min(off_s), 1.15);
    results.at_most("flood_memory_difference_mib", (peaks_mib[0] - peaks_mib[1]).abs(), 8.0);
    Ok(())
}

fn cost_of_flood(frametare: &Path, file: &Path, has_policy: bool) -> Result<(f64, f64)> {
    let mut simulator = Simulator::start(frametare, &["--flood", &FLOOD.to_string()])?;
    let interval = if has_policy { "1s" } else { "1001ms" };
    let recorder = simulator.recorder(frametare, file, &["--interval", interval])?;
    simulator.wait_for("flooded")?;
    let cost = (recorder.cpu_s()?, recorder.peak_resident_mib()?);
    drop(recorder);
    let raw = frametare_store::read(file)?.raw;
    let is_as_meant =
        raw.len() == FLOOD && raw.iter().all(|event| event.policy.is_some() == has_policy);
    ensure!(is_as_meant, "{} messages were stored, or with the wrong policy", raw.len());
    Ok(cost)
}
