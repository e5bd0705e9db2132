//! Values on a command line stay out of recordings, pages and exports.
#![cfg(unix)]

use std::fs;

use crate::support::Folder;

const SECRET: &str = "hunter2";
const SECRET_WORDS: [&str; 9] = [
    "--accessToken",
    SECRET,
    "--password=hunter2",
    "https://player:hunter2@example.com/world",
    "-AUTH_TYPE=hunter2",
    "-phunter2",
    "TOKEN=hunter2",
    "--pw",
    "--hunter2",
];

/// The command as a new recording has it.
fn stored(folder: &Folder, flags: &[&str], words: &[&str]) -> String {
    _ = fs::remove_file(folder.path("run.tare"));
    folder.succeed(&[&["record", "-o", "run.tare"], flags, &["--", "true"], words].concat());
    folder.summary("run.tare")["details"]["command"].as_str().unwrap().into()
}

fn has_secret(folder: &Folder, file: &str) -> bool {
    String::from_utf8_lossy(&fs::read(folder.path(file)).unwrap()).contains(SECRET)
}

/// Whether the secret is in any page or export of `run.tare`.
fn passes_secret_on(folder: &Folder) -> bool {
    let commands = [
        "report run.tare",
        "report run.tare run.tare",
        "export run.tare --format csv",
        "export run.tare --format jsonl",
        "export run.tare --format perfetto",
    ];
    commands.into_iter().any(|words| {
        _ = fs::remove_file(folder.path("out"));
        folder.succeed(&Vec::from_iter(words.split(' ').chain(["-o", "out"])));
        has_secret(folder, "out")
    })
}

#[test]
fn names_numbers_and_files_stay_and_other_values_go() {
    let folder = Folder::new();
    fs::write(folder.path("my level.map"), "").unwrap();
    let plain =
        ["--fullscreen", "-dx11", "--size=1920x1080", "--max-passes", "600", "my level.map"];
    assert_eq!(
        stored(&folder, &[], &plain),
        "true --fullscreen -dx11 '--size=1920x1080' --max-passes 600 'my level.map'"
    );
    let command =
        stored(&folder, &[], &[&SECRET_WORDS[..], &["--pin", "1234", "aHVudGVy=="]].concat());
    let expected =
        "true --accessToken … --password=… … -AUTH_TYPE=… -p… TOKEN=… --pw … --pin … … # ";
    assert!(command.starts_with(expected), "{command}");
    assert!(!has_secret(&folder, "run.tare") && !passes_secret_on(&folder));
}

#[test]
fn different_commands_are_told_apart_and_a_new_token_is_no_difference() {
    let folder = Folder::new();
    let command = |scene, token| stored(&folder, &[], &["--scene", scene, "--token", token]);
    assert_ne!(command("forest", "a"), command("desert", "a"));
    assert_eq!(command("forest", "a"), command("forest", "b"));
}

#[test]
fn the_user_can_keep_them_and_an_older_file_passes_none_on() {
    let folder = Folder::new();
    assert!(
        stored(&folder, &["--keep-arguments"], &SECRET_WORDS).contains("--accessToken hunter2")
    );
    assert!(passes_secret_on(&folder));
    for key in ["command", "script", "process"] {
        let older = format!(
            "DELETE FROM meta WHERE key = 'arguments'; UPDATE meta SET key = '{key}' WHERE value LIKE 'true %'"
        );
        folder.edit("run.tare", &older);
        assert!(has_secret(&folder, "run.tare") && !passes_secret_on(&folder), "{key}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_running_programs_title_is_read_as_arguments() {
    let folder = Folder::new();
    let mut app = std::process::Command::new("sleep");
    let app = test_support::Running::start(
        std::os::unix::process::CommandExt::arg0(&mut app, "game --token hunter2").arg("600"),
    );
    folder.succeed(&[
        "record",
        "-o",
        "run.tare",
        "--duration",
        "100ms",
        "--pid",
        &app.0.id().to_string(),
    ]);
    let process = folder.summary("run.tare")["details"]["process"].to_string();
    assert!(process.starts_with("\"game --token … 600"), "{process}");
}
