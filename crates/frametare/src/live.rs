//! `record --live`: the report of the last minutes, served to a browser on this machine.

mod ending;
mod http;
mod window;

use std::{
    mem,
    net::{Ipv4Addr, TcpListener},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, Result};
use frametare_core::{Info, PublishInterval, Row};
use frametare_record::Controller;
use frametare_report::{Report, RunOptions};

use self::{ending::Ending, http::Site, window::Window};
use crate::input::Input;

/// The recorder's end of the page. It never waits for the browser.
pub struct LivePage {
    pub url: String,
    name: String,
    ending: Arc<Ending>,
    window: Arc<Mutex<Window>>,
    /// The rows that the page does not have yet.
    pending: Vec<Row>,
}

impl LivePage {
    /// Its threads end with the process.
    pub fn start(name: String, interval: PublishInterval, controller: Controller) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .context("--live cannot listen on 127.0.0.1")?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).context("--live cannot make its secret address")?;
        let token = format!("{:032x}", u128::from_le_bytes(random));
        let window = Arc::new(Mutex::new(Window::new(interval)));
        let (shared, own_name, ending) = (window.clone(), name.clone(), Arc::<Ending>::default());
        let site = Site {
            port: listener.local_addr()?.port(),
            token,
            page: Box::new(move || {
                let mut window = shared.lock().ok()?;
                Some((window.page(&own_name)?, window.length()))
            }),
            mark: Box::new(move |name| {
                let name =
                    if name.is_empty() { controller.next_marker_name() } else { name.into() };
                controller.mark_and_wait(&name).then_some(name)
            }),
            ending: ending.clone(),
        };
        let url = site.url();
        site.spawn(listener).context("--live cannot start its server")?;
        Ok(Self { url, name, ending, window, pending: Vec::new() })
    }

    /// This comes before the address is shown, so no page is being made.
    pub fn set_info(&self, info: &Info) {
        _ = self.window.lock().map(|mut window| window.set_info(info.clone()));
    }

    /// Nothing more is being recorded.
    pub fn begin_ending(&self) {
        self.ending.begin();
    }

    /// Gives each open tab the page of the whole file, or with no file that of the last minutes.
    pub fn end(mut self, file: Option<&Path>) {
        self.ending.deliver(|| {
            let Some(file) = file else {
                let mut window = self.window.lock().ok()?;
                let length = window.length();
                window.extend(mem::take(&mut self.pending), length);
                return window.page(&self.name);
            };
            let mut report = Report::default();
            report
                .add(&self.name, &mut Input::open(file, None).ok()?, &RunOptions::default())
                .ok()?;
            Some(report.to_html(&[]))
        });
    }

    pub fn push(&mut self, row: Row) {
        self.pending.push(row);
    }

    /// While a page is being made, the rows wait for the next call.
    pub fn hand_over(&mut self, now: Duration) {
        match self.window.try_lock() {
            Ok(mut window) => window.extend(mem::take(&mut self.pending), now),
            Err(std::sync::TryLockError::Poisoned(_)) => self.pending.clear(),
            Err(_) => {}
        }
    }
}
