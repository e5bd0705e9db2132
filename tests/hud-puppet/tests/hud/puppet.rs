//! The tests' end of the puppet.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};
use test_support::{Area, Desktop, Rgb, Running, Screenshot, wait_for};

/// GPUI puts an X window two pixels to the right of where it was asked to.
pub const WINDOW: Area = Area { x: 2, y: 0, width: 400, height: 300 };
pub const PUPPET: &str = env!("CARGO_BIN_EXE_hud-puppet");
pub const FOREVER: u64 = u64::MAX;
pub const WHITE: Rgb = [255; 3];

pub fn is_green([r, g, b]: Rgb) -> bool {
    g > 180 && r < 110 && b < 150
}

pub fn is_red([r, g, b]: Rgb) -> bool {
    r > 200 && g < 125 && b < 125
}

pub struct Puppet {
    pub app: Running,
    replies: Lines<BufReader<ChildStdout>>,
    pub desktop: Desktop,
}

impl Puppet {
    /// A puppet with one window on an X screen.
    pub fn playing(script: Value) -> Self {
        Self::on(Desktop::x11(800, 600), &[], script)
    }

    pub fn on(desktop: Desktop, environment: &[(&str, &str)], script: Value) -> Self {
        let mut command = desktop.command(PUPPET);
        let mut puppet = Self::start(command.envs(environment.iter().copied()), desktop);
        puppet.order(json!({ "open": script }));
        puppet
    }

    /// A puppet with no window yet. `command` runs it on `desktop`.
    pub fn start(command: &mut Command, desktop: Desktop) -> Self {
        let mut app = Running::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let replies = BufReader::new(app.0.stdout.take().unwrap()).lines();
        Self { app, replies, desktop }
    }

    pub fn order(&mut self, order: Value) -> Value {
        writeln!(self.app.0.stdin.as_mut().unwrap(), "{order}").unwrap();
        serde_json::from_str(&self.replies.next().expect("the puppet ended").unwrap()).unwrap()
    }

    /// The window's readout, with the puppet's own counts beside it.
    pub fn report(&mut self, window: usize) -> Value {
        self.order(json!({ "report": window }))
    }

    #[track_caller]
    pub fn report_once(
        &mut self,
        window: usize,
        what: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Value {
        wait_for(what, || Some(self.report(window)).filter(&holds))
    }

    /// The screen and the HUD's box on it, once the first window is white around a box that fits.
    #[track_caller]
    pub fn screen_once(
        &self,
        what: &str,
        fits: impl Fn(&Screenshot, Area) -> bool,
    ) -> (Screenshot, Area) {
        wait_for(what, || {
            let screen = self.desktop.screenshot();
            let window = screen
                .extent(Area { x: 0, y: 0, width: 800, height: 600 }, |color| color == WHITE)?;
            let panel = screen.extent(window, |color| color != WHITE)?;
            fits(&screen, panel).then_some((screen, panel))
        })
    }
}

/// A figure of a report. One that is missing compares false with everything.
pub fn figure(report: &Value, name: &str) -> f64 {
    report[name].as_f64().unwrap_or(f64::NAN)
}
