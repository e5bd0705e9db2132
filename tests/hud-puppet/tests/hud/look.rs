//! Pixels and clicks.

use serde_json::json;
use test_support::{Area, Desktop, Screenshot, wait_until};

use crate::puppet::{FOREVER, Puppet, WHITE, WINDOW, figure, is_green, is_red};

/// The part of a panel with the chart and the headline, and the part with the rows.
pub fn chart_and_rows(panel: Area) -> (Area, Area) {
    (
        Area { height: 54, ..panel },
        Area { y: panel.y + 54, height: panel.height.saturating_sub(54), ..panel },
    )
}

fn has_green_chart_and_rows(screen: &Screenshot, panel: Area) -> bool {
    let (chart, rows) = chart_and_rows(panel);
    screen.count(chart, is_green) > 20 && screen.count(rows, is_green) > 40
}

#[test]
fn it_is_a_dark_panel_with_text_at_the_top_right() {
    let puppet = Puppet::playing(json!({ "frames": FOREVER, "budget_ms": 500 }));
    let (screen, panel) = puppet.screen_once("green bars and figures", has_green_chart_and_rows);
    assert_eq!((WINDOW.x + WINDOW.width - panel.x - panel.width, panel.y), (12, 12));
    // None of the white window shows through, as the contrast test assumes.
    let ground = screen.at(panel.x + 3, panel.y + 60);
    assert!(ground.iter().all(|channel| *channel < 28), "{ground:?}");
    let headline = Area { x: panel.x + 40, y: panel.y + 6, width: 80, height: 22 };
    assert!(screen.count(headline, |color| color.iter().all(|channel| *channel > 220)) > 20);
    assert_eq!(screen.count(panel, is_red), 0);
}

#[test]
fn edges_are_whole_pixels_at_scale_1_and_2() {
    let panels = [1, 2].map(|scale| {
        let environment = [("GPUI_X11_SCALE_FACTOR", &*scale.to_string())];
        let puppet =
            Puppet::on(Desktop::x11(800, 600), &environment, json!({ "anchor": "Center" }));
        let (screen, panel) =
            puppet.screen_once("the panel", |_, panel| panel.width == 196 * scale);
        let (x, y) = (panel.x + panel.width / 2, panel.y + panel.height / 2);
        assert_eq!(screen.at(x, panel.y), screen.at(x, panel.y + 2));
        assert_eq!(screen.at(panel.x, y), screen.at(panel.x + 2, y));
        // The budget line is one device pixel, not smeared over two.
        let is_line = |color: [u8; 3]| color[2] > 60;
        let across_line = Area { x, y: panel.y + 28 * scale, width: 1, height: 20 * scale };
        assert_eq!(screen.count(across_line, is_line), 1);
        panel
    });
    assert_eq!(panels[1].height, 2 * panels[0].height);
}

#[test]
fn the_ground_has_no_seam_at_any_scale() {
    for scale in ["1", "1.1", "1.5", "2"] {
        let environment = [("GPUI_X11_SCALE_FACTOR", scale)];
        let puppet =
            Puppet::on(Desktop::x11(800, 600), &environment, json!({ "anchor": "Center" }));
        let (screen, panel) = puppet.screen_once("the panel", |_, panel| panel.height > 100);
        let ground = screen.at(panel.x + 2, panel.y + panel.height / 2);
        for x in [panel.x, panel.x + panel.width - 1] {
            let edge = Area { x, y: panel.y + 12, width: 1, height: panel.height - 24 };
            assert_eq!(screen.count(edge, |color| color != ground), 0, "at scale {scale}");
        }
        let column = Area { x: panel.x + 6, y: panel.y + 2, width: 1, height: panel.height - 4 };
        assert_eq!(screen.count(column, |color| color != ground), 0, "at scale {scale}");
    }
}

#[test]
fn it_goes_to_every_anchor() {
    let mut puppet = Puppet::playing(json!({}));
    let rows = [
        ["TopLeft", "TopCenter", "TopRight"],
        ["LeftCenter", "Center", "RightCenter"],
        ["BottomLeft", "BottomCenter", "BottomRight"],
    ];
    for (row, anchors) in (0..).zip(rows) {
        for (column, anchor) in (0..).zip(anchors) {
            puppet.order(json!({ "play": [0, { "anchor": anchor }] }));
            puppet.screen_once(anchor, |_, panel| {
                let x =
                    WINDOW.x + 12 + (WINDOW.width - panel.width).saturating_sub(24) * column / 2;
                let y = 12 + (WINDOW.height - panel.height).saturating_sub(24) * row / 2;
                panel.x.abs_diff(x) <= 1 && panel.y.abs_diff(y) <= 1
            });
        }
    }
}

#[test]
fn a_click_folds_and_a_right_click_switches_the_headline() {
    let mut puppet = Puppet::playing(json!({ "frames": 12, "cached": true }));
    let before = puppet
        .report_once(0, "rest", |report| figure(report, "frames") > 0. && report["idle"] == true);
    let (_, panel) = puppet.screen_once("the panel", |_, panel| panel.height > 100);
    let (x, y) = (panel.x + panel.width - 20, panel.y + 10);
    let label = Area { x: panel.x + 8, y: panel.y + 10, width: 30, height: 16 };
    let says_max = |screen: &Screenshot| screen.count(label, |color| color[2] > 120) > 0;
    assert!(says_max(&puppet.desktop.screenshot()));

    puppet.desktop.click(x, y, 3);
    let switched =
        puppet.report_once(0, "the other headline", |report| report["headline"] == "fps");
    assert_eq!(switched["folded"], false);
    puppet.screen_once("MAX to go", |screen, now| now == panel && !says_max(screen));

    puppet.desktop.click(x, y, 1);
    puppet.screen_once("the tag", |_, tag| tag.height < 30 && tag.width < panel.width);
    assert_eq!(puppet.report(0)["folded"], true);
    puppet.desktop.click(x, y, 1);
    puppet.screen_once("the panel again", |_, now| now == panel);

    let after = puppet.report(0);
    assert_eq!(
        (&after["folded"], &after["headline"], &after["presses"]),
        (&json!(false), &json!("fps"), &json!(0))
    );
    assert!(figure(&after, "hud_frames") >= figure(&before, "hud_frames") + 2.);
}

#[test]
fn it_takes_no_input_outside_its_box() {
    let mut puppet = Puppet::playing(json!({}));
    let (_, panel) = puppet.screen_once("the panel", |_, panel| panel.height > 100);
    puppet.desktop.click(panel.x - 2, panel.y + 10, 1);
    puppet.desktop.click(panel.x + 10, panel.y + panel.height + 2, 1);
    // A drag that only ends on the HUD is the app's too.
    puppet.desktop.xdotool(&format!(
        "mousedown 1 mousemove {} {} mouseup 1 mousemove 9 9 click 1",
        panel.x + 10,
        panel.y + 10
    ));
    assert_eq!(
        puppet.report_once(0, "four presses", |report| report["presses"] == 4)["folded"],
        false
    );
}

#[test]
fn with_no_font_installed_the_app_lives_on() {
    let no_fonts = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hud/no-fonts.conf");
    let puppet = Puppet::on(
        Desktop::x11(800, 600),
        &[("FONTCONFIG_FILE", no_fonts)],
        json!({ "frames": FOREVER, "budget_ms": 500 }),
    );
    let (screen, panel) =
        puppet.screen_once("bars", |screen, panel| screen.count(panel, is_green) > 100);
    assert_eq!(screen.count(chart_and_rows(panel).1, is_green), 0);
}

#[test]
fn hiding_takes_it_off_the_screen() {
    let mut puppet = Puppet::playing(json!({}));
    puppet.screen_once("the panel", |_, panel| panel.height > 100);
    puppet.order(json!({ "play": [0, { "hidden": true }] }));
    wait_until("a white window", || {
        puppet
            .desktop
            .screenshot()
            .count(Area { x: 4, y: 4, width: 392, height: 292 }, |color| color != WHITE)
            == 0
    });
}

#[test]
fn a_ledger_adds_a_row_that_follows_its_total() {
    let mut puppet = Puppet::playing(json!({}));
    let (_, plain) = puppet.screen_once("the panel", |_, panel| panel.width == 196);
    assert_eq!(puppet.report(0)["gpu_memory_bytes"], json!(null));

    let mut ink_with = |bytes: u64, other_ink| {
        puppet.order(json!({ "play": [0, { "texture_bytes": bytes }] }));
        let ink = |screen: &Screenshot, panel: Area| {
            let value =
                Area { x: panel.x + 98, y: panel.y + plain.height - 6, width: 90, height: 15 };
            screen.count(value, |color| color[0] > 150)
        };
        let (screen, panel) = puppet.screen_once("another figure", |screen, panel| {
            panel.height == plain.height + 15 && ![0, other_ink].contains(&ink(screen, panel))
        });
        let report = puppet.report(0);
        assert_eq!([&report["gpu_memory_bytes"], &report["gpu_objects"]], [bytes, 1]);
        ink(&screen, panel)
    };
    let short = ink_with(1 << 20, 0);
    assert!(ink_with(888 << 20, short) > short);
}
