//! Finds the main source that some options ask for, and checks that they fit it.

use super::{
    description::{Description, Role},
    options::{OptionKind, Options},
};

/// Where options were written, which decides how a message spells them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// On the command line.
    Flags,
    /// In a plan.
    Plan,
}

impl Syntax {
    fn option(self, name: &str) -> String {
        if self == Self::Flags { format!("--{name}") } else { name.into() }
    }

    fn source(self, source: &Description) -> String {
        match (self, source.role) {
            (Self::Flags, Role::Device) => format!("--{}", source.name),
            (Self::Flags, _) => "an app on this machine".into(),
            (Self::Plan, Role::Companion) => "source = \"desktop\"".into(),
            (Self::Plan, _) => format!("source = \"{}\"", source.name),
        }
    }
}

/// A mistake in the options.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub struct OptionError {
    /// The name of the option that it is about.
    pub option: String,
    /// What is wrong, and what to do.
    pub problem: String,
}

/// The index of the main source in `sources`.
/// Fails if an option is unknown, has a bad value, is another source's, or does not go with the others.
pub fn select(
    sources: &[Description],
    options: &Options,
    syntax: Syntax,
) -> Result<usize, OptionError> {
    let error = |option: &str, problem| OptionError { option: option.into(), problem };
    let device =
        sources.iter().position(|source| source.role == Role::Device && options.has(source.name));
    let main = device.or(sources.iter().position(|source| source.role == Role::Desktop));
    let main = main.ok_or_else(|| error("source", "no source was chosen".into()))?;
    let companions =
        sources.iter().filter(|source| source.role == Role::Companion && device.is_none());
    let usable: Vec<_> = [&sources[main]].into_iter().chain(companions).collect();

    for (name, value) in options.iter() {
        let spelt = syntax.option(name);
        let Some(spec) = usable.iter().find_map(|source| source.option(name)) else {
            return Err(error(name, misplaced(sources, name, syntax)));
        };
        let checked = match (spec.kind, value) {
            (OptionKind::Switch | OptionKind::OptionalPath, None) => Ok(()),
            (OptionKind::Switch, Some(_)) => Err("it takes no value".into()),
            (_, None) => Err("it needs a value".into()),
            (kind, Some(value)) => kind.check(value),
        };
        checked.map_err(|problem| error(name, format!("{spelt}: {problem}")))?;
        if let Some(other) = spec.requires.filter(|other| !options.has(other)) {
            return Err(error(name, format!("{spelt} needs {}; add that", syntax.option(other))));
        }
        if let Some(other) = spec.conflicts_with.filter(|other| options.has(other)) {
            return Err(error(name, format!("give either {spelt} or {}", syntax.option(other))));
        }
    }
    Ok(main)
}

/// Says which sources an option is for, together with the other options that only those have.
fn misplaced(sources: &[Description], name: &str, syntax: Syntax) -> String {
    let owners_of =
        |name| Vec::from_iter(sources.iter().filter(move |source| source.option(name).is_some()));
    let owners = owners_of(name);
    let Some(first) = owners.first() else {
        return format!("no source has the option {}", syntax.option(name));
    };
    let alike = first.options.iter().filter(|option| {
        owners_of(option.name).len() == owners.len()
            && (option.name != first.name || option.name == name)
    });
    let names = Vec::from_iter(alike.map(|option| syntax.option(option.name)));
    let owners = Vec::from_iter(owners.iter().map(|source| syntax.source(source))).join(" or ");
    match names.split_last() {
        Some((last, rest @ [_, ..])) => {
            format!("{} and {last} are for {owners}; leave them out", rest.join(", "))
        }
        _ => format!("{} is for {owners}; leave it out", syntax.option(name)),
    }
}
