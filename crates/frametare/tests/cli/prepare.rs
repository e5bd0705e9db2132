//! `frametare prepare --ios`. No test agrees to contact Apple.

use std::{fs, process::Command};

use test_support::python_tool;

use crate::{
    ios::record,
    ios_simulator::IosSimulator,
    support::{Folder, Outcome},
};

const MANIFEST: &str = "<plist><dict><key>BuildIdentities</key><array><dict><key>Manifest</key><dict>\
    <key>PersonalizedDMG</key><dict><key>Info</key><dict><key>Path</key><string>022-1.dmg</string></dict></dict>\
    <key>LoadableTrustCache</key><dict><key>Info</key><dict><key>Path</key><string>Firmware/022-1.trustcache</string></dict></dict>\
    </dict></dict></array></dict></plist>";
const OLD_XCODE: &str = "Xcode/Platforms/iPhoneOS.platform/DeviceSupport/16.7";

/// A folder with made-up images, as Xcode and as other tools lay them out.
fn images() -> Folder {
    let folder = Folder::new();
    let image = vec![7; 300_000];
    for (path, bytes) in [
        (&*format!("{OLD_XCODE}/DeveloperDiskImage.dmg"), &image[..]),
        (&format!("{OLD_XCODE}/DeveloperDiskImage.dmg.signature"), &[1; 128]),
        ("damaged/DeveloperDiskImage.dmg", &image),
        ("damaged/DeveloperDiskImage.dmg.signature", &[1; 5]),
        ("plain/Image.dmg", &image),
        ("plain/Image.dmg.trustcache", &[2]),
        ("plain/BuildManifest.plist", MANIFEST.as_bytes()),
        ("iOS_DDI/Restore/022-1.dmg", &image),
        ("iOS_DDI/Restore/Firmware/022-1.trustcache", &[2]),
        ("iOS_DDI/Restore/BuildManifest.plist", MANIFEST.as_bytes()),
    ] {
        fs::create_dir_all(folder.path(path).parent().unwrap()).unwrap();
        fs::write(folder.path(path), bytes).unwrap();
    }
    folder
}

fn without_image(flags: &[&str]) -> IosSimulator {
    IosSimulator::start(&[&["--refuse", "no-developer-image"], flags].concat())
}

fn prepare(simulator: &IosSimulator, folder: &Folder, flags: &[&str]) -> Outcome {
    let mut command = simulator.command(folder, &[&["prepare", "--ios"], flags].concat());
    Outcome::capture(command.env("DEVELOPER_DIR", folder.path("Xcode")))
}

#[test]
fn a_prepared_phone_can_be_recorded_and_is_not_prepared_twice() {
    for (style, flags) in [
        ("16.7", &[][..]),
        ("16.7", &["--image", OLD_XCODE]),
        ("17.4", &["--image", "plain"]),
        ("18", &["--image", "iOS_DDI"]),
    ] {
        let (simulator, folder) = (without_image(&["--style", style]), images());
        record(&simulator, &folder, &[]).fails(3, "frametare prepare --ios");
        prepare(&simulator, &folder, flags).succeeds_saying("mounted the developer image");
        record(&simulator, &folder, &["--duration", "100ms"]).succeeds();
        prepare(&simulator, &Folder::new(), &[]).succeeds_saying("already mounted");
        assert_eq!(simulator.log().matches("mounter received 300000 bytes").count(), 1);
    }
}

#[test]
fn the_developer_mode_switch_is_shown_and_never_turned_on() {
    let (simulator, folder) = (IosSimulator::start(&["--refuse", "developer-mode-off"]), images());
    record(&simulator, &folder, &[]).fails(3, "frametare prepare --ios");
    prepare(&simulator, &folder, &[]).fails(3, "its switch is now in Settings");
    let log = simulator.log();
    assert_eq!(
        Vec::from_iter(log.lines().filter(|line| line.starts_with("amfi"))),
        ["amfi action 0"]
    );
}

#[test]
fn each_obstacle_is_named() {
    let folder = images();
    prepare(&without_image(&[]), &folder, &["--image", "plain"])
        .fails(2, "has DeveloperDiskImage.dmg");
    prepare(&without_image(&["--style", "15.2"]), &folder, &[]).fails(2, "its folder 15.2");
    prepare(&without_image(&[]), &folder, &["--image", "damaged"]).fails(3, "did not mount");
    prepare(&IosSimulator::start(&["--refuse", "locked"]), &folder, &[]).fails(3, "is locked");
}

#[test]
fn apple_is_not_contacted_without_a_yes() {
    let simulator = without_image(&["--style", "17.4", "--no-ticket"]);
    let outcome = prepare(&simulator, &images(), &["--image", "plain"]);
    outcome.fails(3, "Apple was not contacted");
    assert!(
        outcome.stderr.contains("ECID") && outcome.stderr.contains("[y/N]"),
        "{}",
        outcome.stderr
    );
    assert!(!simulator.log().contains("QueryPersonalizationIdentifiers"));
}

/// An independent client keeps our two ends from sharing a mistake.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn pymobiledevice3_mounts_against_the_simulator_too() {
    let old = format!("{OLD_XCODE}/DeveloperDiskImage.dmg");
    let new = [
        "mount-personalized",
        "plain/Image.dmg",
        "plain/Image.dmg.trustcache",
        "plain/BuildManifest.plist",
    ];
    for (style, words) in
        [("16.7", &["mount-developer", &old, &format!("{old}.signature")][..]), ("17.4", &new)]
    {
        let (simulator, folder) = (without_image(&["--style", style]), images());
        let mut peer = Command::new("timeout");
        peer.arg("60").arg(python_tool("pymobiledevice3")).arg("mounter").args(words);
        peer.current_dir(&folder.0).env("HOME", folder.0.path());
        Outcome::capture(peer.env("USBMUXD_SOCKET_ADDRESS", &simulator.address))
            .succeeds_saying("mounted successfully");
        prepare(&simulator, &folder, &[]).succeeds_saying("already mounted");
    }
}
