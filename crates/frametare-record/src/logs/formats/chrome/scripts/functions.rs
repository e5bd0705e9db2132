//! The functions of a page's scripts.

use std::{collections::HashMap, sync::Arc};

use frametare_core::StackFrame;
use serde::Deserialize;

pub(super) const MAX_NAME_CHARS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CallSite {
    pub function_name: String,
    pub url: String,
    pub line_number: i64,
}

/// Each function once, with its number.
#[derive(Default)]
pub(super) struct Functions {
    all: Vec<Arc<StackFrame>>,
    numbers: HashMap<Arc<StackFrame>, u32>,
}

impl Functions {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, number: u32) -> Arc<StackFrame> {
        self.all[number as usize].clone()
    }

    /// `line` is counted from 1.
    pub fn number_of(&mut self, name: &str, url: &str, line: i64) -> u32 {
        let (address, name) =
            (short_address(url), if name.is_empty() { "(anonymous)" } else { name });
        let frame = Arc::new(StackFrame {
            function: name.chars().take(MAX_NAME_CHARS).collect(),
            module: address.rsplit('/').find(|part| !part.is_empty()).unwrap_or("browser").into(),
            location: (!url.is_empty()).then(|| format!("{address}:{line}")),
            is_own: !url.is_empty() && !url.starts_with("chrome"),
        });
        *self.numbers.entry(frame).or_insert_with_key(|frame| {
            self.all.push(frame.clone());
            self.all.len() as u32 - 1
        })
    }
}

/// Without its query, which may hold a secret and changes from run to run.
pub(crate) fn short_address(url: &str) -> String {
    let url = url.split(['?', '#', ',']).next().unwrap_or(url);
    let address = ["https://", "http://", "file://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme))
        .unwrap_or(url);
    address.trim_end_matches('/').chars().take(MAX_NAME_CHARS).collect()
}
