//! `record --live`: the report of the last minutes, served to a browser on this machine.

mod http;
mod window;

use std::{
    mem,
    net::{Ipv4Addr, TcpListener},
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, Result};
use frametare_core::{Info, PublishInterval, Row};
use frametare_record::Controller;

use self::{http::Site, window::Window};

/// The recorder's end of the page. It never waits for the browser.
pub struct LivePage {
    pub url: String,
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
        let shared = window.clone();
        let site = Site {
            port: listener.local_addr()?.port(),
            token,
            page: Box::new(move || shared.lock().ok()?.page(&name)),
            mark: Box::new(move |name| controller.mark(name)),
        };
        let url = site.url();
        site.spawn(listener).context("--live cannot start its server")?;
        Ok(Self { url, window, pending: Vec::new() })
    }

    /// This comes before the address is shown, so no page is being made.
    pub fn set_info(&self, info: &Info) {
        _ = self.window.lock().map(|mut window| window.set_info(info.clone()));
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
