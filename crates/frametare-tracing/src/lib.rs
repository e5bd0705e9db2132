//! Sends the spans of `tracing` to `frametare record`, as zones.
//!
//! That reaches Bevy's systems, and the scopes of crates that use `profiling`, such as egui and wgpu.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(frametare_tracing::ZoneLayer).init();
//! ```

use std::{cell::RefCell, fmt};

use frametare_link::{Zone, ZoneName};
use tracing_core::{
    Field, Subscriber,
    field::Visit,
    span::{Attributes, Id},
};
use tracing_subscriber::{Layer, layer::Context, registry::LookupSpan};

/// Spans that are entered more deeply than this are left out.
const MAX_DEPTH: usize = 256;

thread_local! {
    static ENTERED: RefCell<Vec<(Id, Zone)>> = const { RefCell::new(Vec::new()) };
}

/// Makes a zone of each time that a span is entered.
#[derive(Clone, Copy, Debug, Default)]
pub struct ZoneLayer;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for ZoneLayer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        if let Some((name, span)) = name_in_field(attributes).zip(context.span(id)) {
            span.extensions_mut().replace(name);
        }
    }

    fn on_enter(&self, id: &Id, context: Context<S>) {
        let Some(span) = frametare_link::is_recording().then(|| context.span(id)).flatten() else {
            return;
        };
        let name = span.extensions().get::<ZoneName>().copied();
        let name = name.unwrap_or_else(|| ZoneName::new(span.name()));
        with_entered(|entered| {
            if entered.len() < MAX_DEPTH {
                entered.push((id.clone(), name.enter()));
            }
        });
    }

    fn on_exit(&self, id: &Id, _: Context<S>) {
        // Spans need not be left in the order in which they were entered.
        with_entered(|entered| {
            if let Some(place) = entered.iter().rposition(|(other, _)| other == id) {
                drop(entered.remove(place));
            }
        });
    }
}

/// It does nothing in a thread that is ending, or within an allocator that has spans itself.
fn with_entered(change: impl FnOnce(&mut Vec<(Id, Zone)>)) {
    _ = ENTERED
        .try_with(|entered| entered.try_borrow_mut().map(|mut entered| change(&mut entered)));
}

/// Some libraries give many spans one name, and tell them apart in a field.
fn name_in_field(attributes: &Attributes) -> Option<ZoneName> {
    let metadata = attributes.metadata();
    let (field, has_prefix) = match metadata.name() {
        // `profiling` makes these anew for each call.
        "function_scope" if frametare_link::is_recording() => ("message", false),
        // Bevy makes these once, perhaps before a recorder comes.
        kind if metadata.target().starts_with("bevy") => ("name", kind != "system"),
        _ => return None,
    };
    let prefix = has_prefix.then(|| metadata.name());
    let mut reader = NameReader { field, prefix, name: None };
    attributes.record(&mut reader);
    reader.name
}

struct NameReader {
    field: &'static str,
    prefix: Option<&'static str>,
    name: Option<ZoneName>,
}

impl Visit for NameReader {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == self.field {
            self.name = Some(match self.prefix {
                Some(prefix) => ZoneName::new(&format!("{prefix} {value}")),
                None => ZoneName::new(value),
            });
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == self.field {
            self.record_str(field, format!("{value:?}").trim_matches('"'));
        }
    }
}
