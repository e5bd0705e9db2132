//! The whole Linux probe, over a made-up `/proc` and a stand-in for NVIDIA's library.

use std::{os::unix::fs::symlink, process::Command};

use tempfile::TempDir;

use super::*;

struct Machine {
    root: TempDir,
    gpu: Gpu,
    now: Instant,
}

impl Machine {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        Self {
            gpu: Gpu::at(root.path().into(), root.path().join("sys"), root.path().join("nvml.so")),
            root,
            now: Instant::now(),
        }
    }

    fn open(&self, pid: u32, descriptor: usize, target: &str, fdinfo: &str) {
        let [link, entry] = ["fd", "fdinfo"]
            .map(|folder| self.root.path().join(format!("{pid}/{folder}/{descriptor}")));
        for path in [&link, &entry] {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
        }
        if !link.is_symlink() {
            symlink(target, link).unwrap();
        }
        fs::write(entry, fdinfo).unwrap();
    }

    fn install_nvml(&self) {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/gpu/linux/fake_nvml.c");
        let built = Command::new("cc")
            .args(["-shared", "-fPIC", source, "-o"])
            .arg(self.root.path().join("nvml.so"))
            .status();
        assert!(built.unwrap().success());
    }

    /// Each file is given as its path, `=` and its content.
    fn write_sysfs(&self, folder: &str, files: &str) {
        for (name, content) in files.split_whitespace().filter_map(|file| file.split_once('=')) {
            let path = self.root.path().join("sys").join(folder).join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{content}\n")).unwrap();
        }
    }

    /// The temperature, the power, the clock and the memory.
    fn condition_a_second_later(&mut self, pid: u32) -> [Option<f64>; 4] {
        self.a_second_later(pid);
        let read = self.gpu.condition(self.now).unwrap_or_default();
        [
            read.temperature_celsius,
            read.power_watts,
            read.frequency_mhz,
            read.memory_bytes.map(|bytes| bytes as f64),
        ]
    }

    fn a_second_later(&mut self, pid: u32) -> Option<f64> {
        self.now += Duration::from_secs(1);
        self.gpu.busiest_percent(&[pid], self.now)
    }
}

/// The load between real entries and the same entries with `growth` added to some of their keys.
fn load_of_fixtures(names: &[&str], growth: &[(&str, u64)]) -> Option<f64> {
    let fixtures = test_support::fixtures("drm");
    let grow = |line: &str| match growth.iter().find(|(key, _)| line.starts_with(key)) {
        Some((_, by)) => {
            let number = line.split_whitespace().nth(1).unwrap();
            line.replace(number, &(number.parse::<u64>().unwrap() + by).to_string())
        }
        None => line.to_owned(),
    };
    let texts: Vec<_> = names
        .iter()
        .map(|name| fs::read_to_string(fixtures.join(format!("{name}.txt"))).unwrap())
        .collect();
    let mut machine = Machine::new();
    for (descriptor, text) in texts.iter().enumerate() {
        machine.open(1, descriptor, "/dev/dri/renderD128", text);
    }
    assert_eq!(machine.a_second_later(1), None, "a first reading is a baseline");
    for (descriptor, text) in texts.iter().enumerate() {
        machine.open(
            1,
            descriptor,
            "/dev/dri/renderD128",
            &text.lines().map(grow).collect::<Vec<_>>().join("\n"),
        );
    }
    machine.a_second_later(1)
}

#[test]
#[ignore = "needs fixtures"]
fn the_fixtures_two_amdgpu_clients_add_up() {
    let growth = [("drm-engine-gfx:", 100_000_000), ("drm-engine-compute:", 250_000_000)];
    assert_eq!(
        load_of_fixtures(&["amdgpu-compute-client-a", "amdgpu-compute-client-b"], &growth),
        Some(50.0)
    );
}

#[test]
#[ignore = "needs fixtures"]
fn the_fixtures_xe_client_behind_two_descriptors_counts_once() {
    let growth = [("drm-cycles-rcs:", 4_800_000), ("drm-total-cycles-", 19_200_000)];
    assert_eq!(
        load_of_fixtures(&["xe-busy-client8-fd52", "xe-busy-client8-fd53"], &growth),
        Some(25.0)
    );
}

#[test]
#[ignore = "needs fixtures"]
fn the_fixtures_unused_xe_clients_read_zero() {
    assert_eq!(
        load_of_fixtures(
            &["xe-idle-client5", "xe-memory-only-client6"],
            &[("drm-total-cycles-", 19_200_000)],
        ),
        Some(0.0)
    );
}

#[test]
fn no_counter_is_no_value() {
    let mut machine = Machine::new();
    machine.open(1, 0, "/dev/null", "pos: 0");
    machine.open(1, 1, "/dev/dri/card0", "drm-driver: without-statistics");
    machine.open(1, 2, "/dev/nvidiactl", "pos: 0");
    for pid in [1, 1, 404] {
        assert_eq!(machine.a_second_later(pid), None);
    }
}

#[test]
fn a_gpu_that_is_opened_late_is_found() {
    let mut machine = Machine::new();
    (0..20).for_each(|_| assert_eq!(machine.a_second_later(1), None));
    machine.open(1, 9, "/dev/dri/card0", "drm-driver: x\ndrm-engine-gfx: 5 ns");
    assert_eq!((0..4).map(|_| machine.a_second_later(1)).last(), Some(Some(0.0)));
}

#[test]
fn a_process_with_thousands_of_descriptors_is_scanned_less_often() {
    let mut machine = Machine::new();
    (0..5000).for_each(|descriptor| machine.open(1, descriptor, "/dev/null", ""));
    assert_eq!(machine.a_second_later(1), None);
    machine.open(1, 5000, "/dev/dri/card0", "drm-driver: x\ndrm-engine-gfx: 5 ns");
    // The next scan comes 10 s later, and its reading is the baseline.
    assert_eq!((1..20).find(|_| machine.a_second_later(1).is_some()), Some(11));
}

#[test]
fn nvml_tells_busy_from_idle_from_unknown() {
    let mut machine = Machine::new();
    machine.install_nvml();

    machine.open(99, 0, "/dev/null", "");
    assert_eq!(
        [99, 99].map(|pid| machine.a_second_later(pid)),
        [None, None],
        "NVML waits until the driver is open"
    );
    (10..=12).for_each(|pid| machine.open(pid, 0, "/dev/nvidia0", ""));
    assert_eq!(
        [10, 10, 11, 12].map(|pid| machine.a_second_later(pid)),
        [None, Some(40.0), Some(0.0), None]
    );
}

#[test]
fn the_condition_is_of_the_gpu_that_has_the_work_and_never_of_one_that_sleeps() {
    let mut machine = Machine::new();
    let (intel, amd) = ("class/drm/renderD128/device", "class/drm/renderD129/device");
    machine.write_sysfs(intel, "drm/card0/gt_act_freq_mhz=1100 hwmon/hwmon2/energy1_input=5000000");
    machine.write_sysfs(
        amd,
        "power/runtime_status=active mem_info_vram_used=4096 hwmon/hwmon4/temp1_input=57000 \
        hwmon/hwmon4/power1_input=9500000 hwmon/hwmon4/freq1_input=2100000000",
    );
    let after_work = |machine: &mut Machine, totals_ns: [u64; 2]| {
        for (index, ns) in totals_ns.into_iter().enumerate() {
            let fdinfo = format!("drm-driver: x{index}\ndrm-engine-gfx: {ns} ns");
            machine.open(1, index, &format!("/dev/dri/renderD{}", 128 + index), &fdinfo);
        }
        machine.condition_a_second_later(1)
    };
    assert_eq!(after_work(&mut machine, [5, 900]), [57.0, 9.5, 2100.0, 4096.0].map(Some));
    assert_eq!(after_work(&mut machine, [5, 900]), [None; 4], "a GPU with no work may fall asleep");
    assert_eq!(after_work(&mut machine, [50, 901]), [None, None, Some(1100.0), None]);
    machine.write_sysfs(intel, "hwmon/hwmon2/energy1_input=17000000");
    assert_eq!(after_work(&mut machine, [90, 901])[1], Some(12.0));
    machine.write_sysfs(amd, "power/runtime_status=suspended");
    assert_eq!(after_work(&mut machine, [90, 2000]), [None; 4]);
}

#[test]
fn nvml_gives_the_condition_of_a_card_that_is_awake() {
    let mut machine = Machine::new();
    machine.install_nvml();
    machine.open(10, 0, "/dev/nvidia0", "");
    let card = "bus/pci/drivers/nvidia/0000:01:00.0";
    machine.write_sysfs(card, "power/runtime_status=suspended");
    assert_eq!(machine.condition_a_second_later(10), [None; 4]);
    assert_eq!(machine.a_second_later(10), None, "nor is it woken for its load");
    machine.write_sysfs(card, "power/runtime_status=active");
    assert_eq!(machine.condition_a_second_later(10), [71.0, 180.5, 1905.0, 3000.0].map(Some));
}
