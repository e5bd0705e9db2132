//! Keeps what a trace says of its pages: the frames that were due, and when none was wanted.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use serde::Deserialize;

use super::{
    json::TraceEvent,
    page::{Dispatches, Outcome, Page, PageEvents},
    scripts::{Scripts, short_address},
    spans::{MAX_US, Micros, Span},
};

/// What is kept of a trace, in items of about 32 bytes. An hour of a busy page has two million.
const MAX_ITEMS: usize = 2_500_000;
const MAX_PAGES: usize = 4096;
const ITEMS_PER_NAME: usize = 16;

#[derive(Default)]
pub(super) struct Trace {
    /// From the first event that is kept to the last of any kind.
    pub times: Span,
    pub scripts: Scripts,
    edges: Vec<Edge>,
    /// By the process and its layer tree.
    page_numbers: HashMap<(u32, i64), u16>,
    pages: Vec<PageEvents>,
    /// What each process has loaded.
    loads: HashMap<u32, Vec<Load>>,
    /// By the process.
    dispatches: HashMap<u32, Dispatches>,
    browser_pid: Option<u32>,
    item_count: usize,
}

struct Load {
    at: Micros,
    is_iframe: bool,
    address: String,
}

/// The start or the end of a `PipelineReporter`, which follows one frame that was due.
struct Edge {
    /// A hash of its process and its id. Ids are used again.
    id: u64,
    at: Micros,
    /// Only the start has these.
    page_and_outcome: Option<(u16, Outcome)>,
}

#[derive(Deserialize)]
struct ReporterArguments {
    #[serde(alias = "chrome_frame_reporter")]
    frame_reporter: Reporter,
}

#[derive(Deserialize)]
struct Reporter {
    state: String,
    #[serde(default)]
    layer_tree_host_id: i64,
    #[serde(default)]
    affects_smoothness: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NeedArguments {
    layer_tree_id: i64,
    data: Need,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Need {
    needs_begin_frame: u8,
}

/// A page or an `iframe`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    url: String,
    process_id: Option<u32>,
    parent: Option<String>,
}

#[derive(Deserialize)]
struct Documents {
    frames: Vec<Document>,
}

#[derive(Deserialize)]
struct Dispatch {
    r#type: String,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Trace {
    pub fn take(&mut self, event: &TraceEvent) -> Result<(), String> {
        let at = event.at_us.clamp(0.0, MAX_US) as Micros;
        if event.phase == "M" || event.categories == "__metadata" {
            self.take_metadata(event);
        } else {
            let item_count = self.item_count;
            self.take_timed(event, at)?;
            if self.item_count > item_count && (self.times.start == 0 || at < self.times.start) {
                self.times.start = at;
            }
            self.times.end = self.times.end.max(at + event.length_us.clamp(0.0, MAX_US) as Micros);
        }
        match self.item_count + self.scripts.name_count() * ITEMS_PER_NAME {
            ..=MAX_ITEMS => Ok(()),
            _ => Err("it has too many frames, tasks and functions; record a shorter time".into()),
        }
    }

    fn take_metadata(&mut self, event: &TraceEvent) {
        match (&*event.name, event.arguments::<Named>().as_ref().map(|named| &*named.name)) {
            ("process_name", Some("Browser")) => self.browser_pid = Some(event.pid),
            ("thread_name", Some("CrRendererMain")) => {
                self.scripts.name_main_thread(event.pid, event.thread)
            }
            _ => {}
        }
    }

    fn take_timed(&mut self, event: &TraceEvent, at: Micros) -> Result<(), String> {
        match (&*event.name, &*event.phase) {
            ("PipelineReporter", phase @ ("b" | "e")) => {
                let page_and_outcome = (phase == "b").then(|| self.reported(event)).transpose()?;
                let id =
                    BuildHasherDefault::<DefaultHasher>::new().hash_one((event.pid, event.id()));
                self.edges.push(Edge { id, at, page_and_outcome });
                self.item_count += 1;
            }
            ("NeedsBeginFrameChanged", _) => {
                if let Some(NeedArguments { layer_tree_id, data }) = event.arguments() {
                    let page = self.page_number(event.pid, layer_tree_id)?;
                    self.pages[usize::from(page)].needs.push((at, data.needs_begin_frame != 0));
                    self.item_count += 1;
                }
            }
            ("CommitLoad" | "FrameCommittedInBrowser", _) => {
                self.take_loads(event.data(), event.pid, at)
            }
            ("TracingStartedInBrowser", _) => self.take_loads(
                event.data().into_iter().flat_map(|all: Documents| all.frames),
                event.pid,
                at,
            ),
            ("EventDispatch", _) => self.take_dispatch(event, at),
            _ => self.item_count += self.scripts.take(event, at),
        }
        Ok(())
    }

    fn take_dispatch(&mut self, event: &TraceEvent, at: Micros) {
        let times = match event.data::<Dispatch>().as_ref().map(|dispatch| &*dispatch.r#type) {
            Some("keydown" | "input" | "click" | "mousedown" | "pointerdown") => {
                &mut self.dispatches.entry(event.pid).or_default().inputs
            }
            Some("pagehide") => &mut self.dispatches.entry(event.pid).or_default().unloads,
            _ => return,
        };
        times.push(at);
        self.item_count += 4;
    }

    fn reported(&mut self, event: &TraceEvent) -> Result<(u16, Outcome), String> {
        let unknown =
            "a frame's event has a layout that is not known; please report the browser's version";
        let ReporterArguments { frame_reporter } = event.arguments().ok_or(unknown)?;
        let outcome = match &*frame_reporter.state {
            // A partial frame shows the compositor's own animations, and lacks the page's.
            "STATE_DROPPED" | "STATE_PRESENTED_PARTIAL" if frame_reporter.affects_smoothness => {
                Outcome::Missed
            }
            "STATE_PRESENTED_ALL" | "STATE_PRESENTED_PARTIAL" => Outcome::Presented,
            "STATE_DROPPED" => Outcome::Dropped,
            "STATE_NO_UPDATE_DESIRED" => Outcome::NotWanted,
            _ => return Err(unknown.into()),
        };
        Ok((self.page_number(event.pid, frame_reporter.layer_tree_host_id)?, outcome))
    }

    fn page_number(&mut self, pid: u32, layer_tree: i64) -> Result<u16, String> {
        let next = self.pages.len();
        let number = *self.page_numbers.entry((pid, layer_tree)).or_insert(next as u16);
        if usize::from(number) == next {
            self.pages.push(PageEvents { pid, ..PageEvents::default() });
        }
        if self.pages.len() > MAX_PAGES {
            Err(format!("it has over {MAX_PAGES} pages; record a shorter time"))
        } else {
            Ok(number)
        }
    }

    fn take_loads(&mut self, documents: impl IntoIterator<Item = Document>, pid: u32, at: Micros) {
        for Document { url, process_id, parent } in
            documents.into_iter().filter(|document| !document.url.is_empty())
        {
            let load = Load { at, is_iframe: parent.is_some(), address: short_address(&url) };
            self.loads.entry(process_id.unwrap_or(pid)).or_default().push(load);
            self.item_count += ITEMS_PER_NAME;
        }
    }

    /// The last page that its process had loaded by its last present, or with none an `iframe`.
    fn load_of(&self, page: &PageEvents) -> Option<&Load> {
        let last_at = page.presents.iter().map(|present| present.end).max();
        let loads = self.loads.get(&page.pid)?.iter().filter(|load| Some(load.at) <= last_at);
        loads.max_by_key(|load| (!load.is_iframe, load.at))
    }

    /// The pages that presented a frame, without the browser's own.
    pub fn take_pages(&mut self) -> Vec<Page> {
        self.scripts.finish(self.times.end);
        let mut edges = std::mem::take(&mut self.edges);
        // One may end at the very time at which the next with its id starts.
        edges.sort_unstable_by_key(|edge| (edge.id, edge.at, edge.page_and_outcome.is_some()));
        for [start, end] in edges.array_windows() {
            if let (Some((page, outcome)), None, true) =
                (start.page_and_outcome, end.page_and_outcome, start.id == end.id)
            {
                self.pages[usize::from(page)].push(start.at..end.at, outcome);
            }
        }
        drop(edges);
        self.dispatches.values_mut().for_each(|all| all.inputs.sort_unstable());
        let none = Dispatches::default();
        let pages = std::mem::take(&mut self.pages).into_iter().filter_map(|events| {
            let load = self.load_of(&events);
            let address = load.map_or("page", |load| &load.address);
            let is_browsers = Some(events.pid) == self.browser_pid
                || address.starts_with("devtools://")
                || (address.starts_with("chrome://") && address.contains(".top-chrome"));
            let busy = &self.scripts.main_thread(events.pid).busy;
            let dispatches = self.dispatches.get(&events.pid).unwrap_or(&none);
            let page =
                Page::new(events, busy, dispatches, self.times.end).filter(|_| !is_browsers)?;
            Some(page.loaded_from(address, load.filter(|load| !load.is_iframe).map(|load| load.at)))
        });
        pages.collect()
    }
}
