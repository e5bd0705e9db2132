//! The live contexts, and which one is current on each thread.
//!
//! A context that is destroyed lives on while it is current, and a share group lives as long as any of
//! its contexts. Both follow from who holds an `Arc`.

use std::{
    cell::RefCell,
    sync::{Arc, Mutex, OnceLock},
};

use crate::{
    driver::{Api, Queries},
    lock,
    share_group::{ACCOUNT, ShareGroup},
};

pub struct Context {
    api: Api,
    display: usize,
    handle: usize,
    pub group: Arc<Mutex<ShareGroup>>,
    pub queries: Option<&'static Queries>,
    is_es: OnceLock<bool>,
}

impl Context {
    /// It must be current.
    pub fn is_es(&self) -> bool {
        *self.is_es.get_or_init(|| self.queries.is_some_and(Queries::is_es))
    }
}

static CONTEXTS: Mutex<Vec<Arc<Context>>> = Mutex::new(Vec::new());

thread_local! {
    static CURRENT: RefCell<Option<Arc<Context>>> = const { RefCell::new(None) };
}

fn find(handle: usize) -> Option<Arc<Context>> {
    let known = lock(&CONTEXTS).iter().rfind(|context| context.handle == handle).cloned();
    known.or_else(|| current().filter(|context| context.handle == handle))
}

pub fn current() -> Option<Arc<Context>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok()?
}

pub fn created(api: Api, display: usize, handle: usize, share: usize) {
    // A hooked function that calls another shows one context twice.
    if handle == 0 || lock(&CONTEXTS).iter().any(|context| context.handle == handle) {
        return;
    }
    let group = find(share)
        .map_or_else(|| Mutex::new(ShareGroup::new()).into(), |context| context.group.clone());
    let queries = Queries::of(api);
    let context = Context { api, display, handle, group, queries, is_es: OnceLock::new() };
    lock(&CONTEXTS).push(context.into());
}

/// A null handle releases the current context, if that is of the same API.
pub fn made_current(api: Api, handle: usize) {
    if handle != 0 || current().is_some_and(|context| context.api == api) {
        let context = find(handle);
        _ = CURRENT.try_with(|current| current.replace(context));
    }
}

pub fn destroyed(handle: usize) {
    remove(|context| context.handle == handle);
}

pub fn terminated(display: usize) {
    remove(|context| context.api == Api::Egl && context.display == display);
}

fn remove(is_gone: impl Fn(&Context) -> bool) {
    let gone = Vec::from_iter(lock(&CONTEXTS).extract_if(.., |context| is_gone(context)));
    // Outside the lock, since the last of a group reports its leaks.
    drop(gone);
}

pub fn frame_completed() {
    // Another thread may be in the middle of a change, and a frame does not wait for it.
    if let Some(context) = current()
        && let Ok(mut group) = context.group.try_lock()
    {
        group.frame_completed();
    }
    ACCOUNT.before_change();
}
