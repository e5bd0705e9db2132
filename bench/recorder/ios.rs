//! `record --ios` against the simulator, beside pymobiledevice3.

use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    path::Path,
    process::{ChildStderr, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use frametare_core::{MemoryRows, Row, catalogue::IOS_RENDERER};
use frametare_probe::Probe;
use frametare_store::RecordingFile;

use crate::{Results, running::Running};

const LENGTH: Duration = Duration::from_secs(140);
/// By then both programs have started up.
const SETTLED: Duration = Duration::from_secs(20);

pub struct Simulator {
    _process: Running,
    address: String,
    log: Lines<BufReader<ChildStderr>>,
}

impl Simulator {
    pub fn start(frametare: &Path, flags: &[&str]) -> Result<Self> {
        let mut command = Command::new(frametare.with_file_name("frametare-sim"));
        command.args(["ios", "--listen", "127.0.0.1:0"]).args(flags);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (out, log) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
        let ready = BufReader::new(out).lines().next().context("the simulator did not start")??;
        let address = ready.rsplit('=').next().unwrap_or_default().into();
        Ok(Self { _process: Running(child), address, log: BufReader::new(log).lines() })
    }

    pub fn client(&self, command: &mut Command) -> Result<Running> {
        Running::start(command.env("USBMUXD_SOCKET_ADDRESS", &self.address))
    }

    fn recorder(&self, frametare: &Path, file: &Path, flags: &[&str]) -> Result<Running> {
        self.client(
            Command::new(frametare).args(["record", "--ios", "-q", "-o"]).arg(file).args(flags),
        )
    }

    pub fn wait_for(&mut self, words: &str) -> Result<()> {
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
    // A tick of 10 ms is a tenth of what either takes from here on, so the CPU clock decides.
    let mut probes = [Probe::new(ours.0.id())?, Probe::new(peer.0.id())?].map(Probe::without_gpu);
    probes.iter_mut().try_for_each(|probe| probe.sample().map(drop))?;
    thread::sleep(LENGTH - SETTLED);
    let late_s = [ours.cpu_s()?, peer.cpu_s()?];
    results.note("ios_peer_cpu_s", late_s[1]);
    results.note("ios_peer_peak_mib", peer.peak_resident_mib()?);
    let settled_ratio = (late_s[0] - early_s[0]) / (late_s[1] - early_s[1]);
    results.note("ios_settled_cpu_ratio_in_ticks", settled_ratio);
    let [ours_percent, peer_percent] = probes
        .map(|mut probe| probe.sample().ok().and_then(|read| read.cpu_percent).unwrap_or(f64::NAN));
    results.note("ios_settled_cpu_percent", ours_percent);
    results.at_most("ios_settled_cpu_ratio", ours_percent / peer_percent, 0.5);

    // Either may end first.
    let costs = thread::scope(|scope| {
        [ours, with_app]
            .map(|recorder| scope.spawn(|| recorder.cost_at_exit()))
            .map(|thread| thread.join().expect("it does not panic"))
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
        let MemoryRows { outline, rows } = MemoryRows::load(&mut RecordingFile::open(file)?)?;
        let renderer = outline.metrics.iter().position(|metric| metric.name == IOS_RENDERER.name);
        let renderer = renderer.context("no Renderer")?;
        let slots =
            outline.info.interval.slots_within(&(Duration::ZERO..=Duration::from_secs(120)));
        let valid = rows.iter().filter(|row| match row {
            Row::Published(metric, published) if *metric == renderer => {
                published.value.is_ok() && slots.contains(&published.slot)
            }
            _ => false,
        });
        results.at_least(&format!("{name}_valid_of_120"), valid.count() as f64, 120.0);
    }
    Ok(())
}
