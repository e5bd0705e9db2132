//! The subset of a shell and its programs that the recorder uses.

use super::{
    conditions, dumpsys,
    script::{Device, NS_PER_MS, PACKAGE, UID, WORK_PID, WORK_UID},
};

/// The device's wall clock at boot, in seconds.
const EPOCH_S: i64 = 1_700_000_000;

pub fn run(device: &mut Device, line: &str) -> String {
    (device.log)(&format!("shell {line}"));
    if let Some(answers) = &device.options.replay {
        let count = device.replayed.entry(line.into()).and_modify(|count| *count += 1).or_default();
        let answer =
            answers.repeating(line, *count).and_then(|answer| answer.as_str()).unwrap_or_default();
        // A replay must never pass for a device.
        let own = if line == "getprop" { "[ro.hardware]: [frametare-sim]\n" } else { "" };
        return own.to_owned() + answer;
    }
    let outputs = commands(line).and_then(|commands| {
        commands
            .iter()
            .map(|words| program(device, &words.iter().map(String::as_str).collect::<Vec<_>>()))
            .collect::<Option<String>>()
    });
    outputs.unwrap_or_else(|| {
        (device.log)(&format!("error cannot run {line}"));
        String::new()
    })
}

/// Splits at `;` and spaces. `None` if the line has any other shell syntax.
fn commands(line: &str) -> Option<Vec<Vec<String>>> {
    let mut commands = vec![Vec::new()];
    let mut word = None::<String>;
    let mut characters = line.chars().chain([' ']);
    while let Some(character) = characters.next() {
        match character {
            '\'' => word
                .get_or_insert_default()
                .extend(characters.by_ref().take_while(|quoted| *quoted != '\'')),
            '\\' => word.get_or_insert_default().push(characters.next()?),
            ' ' | ';' => {
                commands.last_mut()?.extend(word.take());
                if character == ';' {
                    commands.push(Vec::new());
                }
            }
            _ if character.is_alphanumeric() || "/._-+%:=*".contains(character) => {
                word.get_or_insert_default().push(character)
            }
            _ => return None,
        }
    }
    word.is_none().then_some(commands)
}

fn program(device: &mut Device, words: &[&str]) -> Option<String> {
    let style = device.options.style;
    let wall_s = EPOCH_S + device.now_ns() / (1000 * NS_PER_MS);
    Some(match words {
        ["dumpsys", arguments @ ..] => dumpsys::run(device, arguments)?,
        ["getprop"] => {
            let sdk = match style {
                7 => 24,
                10 => 29,
                12 => 31,
                _ => 35,
            };
            format!(
                "[ro.build.version.release]: [{style}]\n[ro.build.version.sdk]: [{sdk}]\n[ro.hardware]: [frametare-sim]\n[ro.product.model]: [Sim]\n\
                 [ro.serialno]: [SIM0451]\n[persist.sys.device_name]: [Owner's phone]\n"
            )
        }
        ["ps", flags @ ..] => {
            // Before Android 8, `ps` takes `-A` for a process name. From Android 8, it needs `-A`
            // to list all processes.
            let own = |pid, user: &'static str, suffix| (pid, user, format!("{PACKAGE}{suffix}"));
            let processes = [
                own(device.options.work_profile.then_some(WORK_PID), "u10_a234", ""),
                own(device.pid().map(|pid| pid - 1), "u0_a234", ".other"),
                own(device.helper_pid(), "u0_a234", ":sync"),
                own(device.short_helper().map(|(pid, _)| pid), "u0_a234", ":job"),
                (device.pid(), "u0_a234", device.options.process_name.clone()),
            ];
            let rows = processes.into_iter().filter_map(|(pid, user, name)| {
                let pid = pid.filter(|_| flags.is_empty() == (style < 8))?;
                Some(format!("{user}  {pid}  455 14520 9120 0  0 S {name}\n"))
            });
            let rows = String::from_iter(rows);
            format!(
                "USER  PID  PPID  VSZ  RSS WCHAN  ADDR S NAME\nroot  1  0 1088 924 0  0 S init\n{rows}"
            )
        }
        ["input", "tap", _, _] => String::new(),
        ["input", "swipe", _, _, _, _, ..] => {
            device.swipe();
            String::new()
        }
        // Another app shares the user id.
        ["pm", "list", "packages", "-U"] => format!(
            "package:android uid:1000\npackage:{PACKAGE}.other uid:{UID}\npackage:{PACKAGE} uid:{UID},{WORK_UID}\n"
        ),
        ["pm", "path", PACKAGE] => format!("package:/data/app/{PACKAGE}/base.apk\n"),
        ["pm", "path", _] => String::new(),
        ["cat", files @ ..] => files.iter().filter_map(|path| file(device, path)).collect(),
        ["date", "+%s"] => format!("{wall_s}\n"),
        ["logcat", "-d", "-v", "epoch", "-T", _, "-e", _]
            if device.options.leak.is_some_and(|at| device.script_time() >= Some(at)) =>
        {
            let lines = [
                (4200, "Texture is using 1.50MiB, count = 3"),
                (4200, "OffscreenBuffer is using 0.00B, count = 0"),
                (4200, "Layer is using 512.00KiB, count = 1"),
                (977, "Texture is using 9.00MiB, count = 9"),
            ];
            lines
                .map(|(pid, text)| {
                    format!("   {EPOCH_S}.125  {pid}  4260 E OpenGLRenderer: {text}\n")
                })
                .concat()
        }
        ["logcat", ..] => "--------- beginning of main\n".into(),
        ["am", "force-stop", PACKAGE] => {
            device.is_stopped = true;
            String::new()
        }
        ["am", "get-current-user"] => "0\n".into(),
        ["cmd", "package", "resolve-activity", .., PACKAGE] if device.options.two_launchers => {
            "priority=0 isDefault=false\nandroid/com.android.internal.app.ResolverActivity\n".into()
        }
        ["cmd", "package", "resolve-activity", .., PACKAGE] => {
            format!("priority=0 isDefault=true\n{PACKAGE}/.Main\n")
        }
        ["cmd", "package", "query-activities", .., PACKAGE] => format!(
            "2 activities found:\n  Activity #0:\n    priority=0\n    {PACKAGE}/leakcanary.internal.activity.LeakLauncherActivity\n  \
             Activity #1:\n    priority=0\n    {PACKAGE}/.Main\n"
        ),
        ["am", "start", "-n", activity] => {
            if activity.strip_prefix(PACKAGE) == Some("/.Main") {
                device.launch();
            }
            "Starting: Intent { }\n".into()
        }
        _ => return None,
    })
}

/// The app takes 30% of a core and 100 MiB, and its helper 10% and 20 MiB.
fn file(device: &Device, path: &str) -> Option<String> {
    let ticks = device.now_ns() / (10 * NS_PER_MS);
    let style = device.options.style;
    match path {
        "/proc/uptime" => return Some(format!("{}.{:02} 0.00\n", ticks / 100, ticks % 100)),
        "/sys/class/kgsl/kgsl-3d0/gpubusy" => {
            return (style == 10).then(|| " 250000 1000000\n".into());
        }
        "/sys/devices/system/cpu/cpu*/cpufreq/scaling_cur_freq" => {
            return Some(conditions::clocks(device).into());
        }
        _ => {}
    }
    let (pid, name) = path.strip_prefix("/proc/")?.split_once('/')?;
    let pid: u32 = pid.parse().ok()?;
    let short_start = device
        .short_helper()
        .filter(|(own, _)| *own == pid)
        .map(|(_, at_ns)| at_ns / (10 * NS_PER_MS));
    let started = short_start.unwrap_or(i64::from(pid) * 10);
    let (tenths, kib, uid) = match Some(pid) {
        _ if short_start.is_some() => (4, 0, UID),
        main if main == device.pid() => (3, 102_400, UID),
        helper if helper == device.helper_pid() => (1, 20_480, UID),
        Some(WORK_PID) if device.options.work_profile => (2, 409_600, WORK_UID),
        _ => return None,
    };
    let used = (ticks - short_start.unwrap_or(0)) * tenths / 10;
    Some(match name {
        "stat" => format!(
            "{pid} (a (b) c) S 455 455 0 0 -1 4194624 9 0 1 0 {} {} 0 0 10 -10 24 0 {started} 170831 432\n",
            used - used / 4,
            used / 4
        ),
        "statm" => format!("900000 {} 5000 4 0 70000 0\n", kib / 4 + 5000),
        "status" => format!(
            "Name:\ta (b) c\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\nVmRSS:\t{} kB\n{}",
            kib + 20_000,
            if style < 8 { String::new() } else { format!("RssAnon:\t{kib} kB\n") }
        ),
        _ => return None,
    })
}
