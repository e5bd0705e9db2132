//! The keys of a plan that are a source's options. The sources' descriptions say which there are.

use std::collections::BTreeMap;

use frametare_gate::{Document, UsageError, suggestion};
use frametare_record::source::{Description, InPlan, Options, Request, Role, Syntax, select};
use toml::de::{DeTable, DeValue};

/// The main source that no switch chooses.
pub(super) const DESKTOP: &str = "desktop";

/// The keys that are no source's options.
const OWN_KEYS: [&str; 13] = [
    "source",
    "workload",
    "gates",
    "baseline",
    "rounds",
    "length",
    "cooldown",
    "thermal_wait",
    "interval",
    "source_interval",
    "metrics",
    "tags",
    "budget",
];

/// Where each key of a plan is, for errors.
pub(super) struct Keys<'a> {
    document: &'a Document,
    offsets: BTreeMap<String, usize>,
}

impl<'a> Keys<'a> {
    pub fn new(document: &'a Document, table: &DeTable) -> Self {
        let offsets = table.keys().map(|key| (key.get_ref().to_string(), key.span().start));
        Self { document, offsets: offsets.collect() }
    }

    pub fn error(&self, key: &str, problem: impl Into<String>) -> UsageError {
        self.document.error_at(self.offsets.get(key).copied().unwrap_or(0), problem)
    }
}

/// Moves the options out of the table, and adds the switch that chooses a device's source.
pub(super) fn take(
    table: &mut DeTable,
    keys: &Keys,
    sources: Option<&[Description]>,
) -> Result<Options, UsageError> {
    let mut options = Options::default();
    for name in keys.offsets.keys().filter(|name| !OWN_KEYS.contains(&name.as_str())) {
        if let Some(sources) =
            sources.filter(|sources| !option_names(sources).any(|known| known == name))
        {
            let nearest = suggestion(name, OWN_KEYS.into_iter().chain(option_names(sources)));
            return Err(keys.error(name, format!("unknown key `{name}`{nearest}")));
        }
        match table.remove(name.as_str()).map(|value| value.into_inner()) {
            Some(DeValue::Boolean(true)) => options.set(name, None),
            Some(DeValue::Boolean(false)) => {}
            Some(DeValue::String(text)) => options.set(name, Some(&text)),
            _ => return Err(keys.error(name, "give true, false, or a text in quotes")),
        }
    }
    if let Some(DeValue::String(name)) = table.get("source").map(|value| value.get_ref()) {
        let mains = sources.into_iter().flatten().filter(|source| source.role != Role::Companion);
        if sources.is_some() && !mains.clone().any(|source| source.name == name) {
            let nearest = suggestion(name, mains.map(|source| source.name));
            return Err(keys.error("source", format!("unknown value `{name}`{nearest}")));
        }
        if name != DESKTOP {
            options.set(name, None);
        }
    }
    Ok(options)
}

/// `source` stands for the switch that chooses a main source.
fn option_names(sources: &[Description]) -> impl Iterator<Item = &'static str> {
    sources.iter().flat_map(|source| {
        let names = source.options.iter().map(|option| option.name);
        names.filter(|name| source.role == Role::Companion || *name != source.name)
    })
}

/// Adds the options that every round has, and checks all of them as `frametare record` would.
pub(super) fn complete(
    options: &mut Options,
    metrics: &[String],
    main: &Description,
    keys: &Keys,
    sources: &[Description],
) -> Result<(), UsageError> {
    for option in &main.options {
        let name = option.name;
        match (option.in_plan, options.has(name)) {
            (InPlan::Required, false) => {
                let problem = format!(
                    "each round needs a fresh app; name it, as in {name} = \"com.example.demo\""
                );
                return Err(keys.error("source", problem));
            }
            (InPlan::Always, false) if !keys.offsets.contains_key(name) => options.set(name, None),
            (InPlan::Always, false) | (InPlan::Refused, true) => {
                let problem = format!("each round needs a fresh app; leave {name} out");
                return Err(keys.error(name, problem));
            }
            _ => {}
        }
    }
    select(sources, options, Syntax::Plan)
        .map_err(|error| keys.error(&error.option, error.problem))?;
    let request = Request { metrics: metrics.into(), ..Request::default() };
    let metrics = request.chosen_metrics(main.title, &main.metrics, "");
    metrics.map(drop).map_err(|error| keys.error("metrics", error.to_string().replace("--", "")))
}
