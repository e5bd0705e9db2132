//! Talks to a pretend server.

use std::time::Duration;

use gpui::{App, Entity};

use crate::contacts::ContactList;

/// The task fault: it waits for the server on the main thread.
pub fn fetch_all(list: Entity<ContactList>, cx: &mut App) {
    let fetch = cx.spawn(async move |cx| {
        std::thread::sleep(Duration::from_millis(300));
        list.update(cx, |_, cx| cx.notify());
    });
    fetch.detach();
}

/// The storm: each contact's news is a task, and each task asks for a frame.
pub fn fetch_each(list: &Entity<ContactList>, cx: &mut App) {
    for list in std::iter::repeat_n(list.clone(), 900) {
        let apply = cx.spawn(async move |cx| {
            crate::work_for(Duration::from_micros(60));
            list.update(cx, |list, cx| {
                list.synced += 1;
                cx.notify();
            });
        });
        apply.detach();
    }
}
