//! The flags of the sources, made from their descriptions.

use std::marker::PhantomData;

use clap::{
    Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches,
    builder::{PossibleValue, PossibleValuesParser},
    parser::ValueSource,
};
use frametare_core::catalogue::RECORDER_METRICS;
use frametare_record::source::{Description, OptionKind, OptionSpec, Options, Role};
use itertools::Itertools;

use crate::sources::descriptions;

/// The group of the flags that each choose a main source.
const MAIN_SOURCE: &str = "main source";
/// Those flags and a command. A command can go with one of them, as a phone's script.
pub const SOURCE_OR_COMMAND: &str = "source or command";

/// Which options a command takes.
pub trait Selection {
    /// Whether a main source must be chosen.
    const NEEDS_SOURCE: bool = true;

    /// The options that the command may take.
    fn options(source: &Description) -> &[OptionSpec] {
        &source.options
    }

    /// The option's line in `--help`. `None` if the command does not take it.
    fn help(_: &Description, option: &OptionSpec) -> Option<&'static str> {
        Some(option.help)
    }
}

pub struct ForRecording;
pub struct ForBench;
pub struct ForQualifying;
pub struct ForListing;
pub struct ForPreparing;

impl Selection for ForPreparing {
    fn options(source: &Description) -> &[OptionSpec] {
        &source.prepare_options
    }
}

impl Selection for ForRecording {}

impl Selection for ForBench {
    const NEEDS_SOURCE: bool = false;

    fn help(_: &Description, option: &OptionSpec) -> Option<&'static str> {
        (option.kind != OptionKind::Pid).then_some(option.help)
    }
}

impl Selection for ForQualifying {
    fn help(source: &Description, option: &OptionSpec) -> Option<&'static str> {
        (source.role == Role::Device).then_some(option.help)
    }
}

impl Selection for ForListing {
    const NEEDS_SOURCE: bool = false;

    fn help(_: &Description, option: &OptionSpec) -> Option<&'static str> {
        option.listing_help
    }
}

pub struct SourceArgs<S> {
    pub options: Options,
    selection: PhantomData<S>,
}

/// What `--metrics` takes, of any source.
pub fn metric_names() -> PossibleValuesParser {
    let metrics =
        descriptions().into_iter().flat_map(|source| source.metrics).chain(RECORDER_METRICS);
    PossibleValuesParser::new(metrics.map(|metric| metric.name.into_owned()).unique())
}

/// Sources can share an option, which is then one flag.
fn flags<S: Selection>() -> Vec<Arg> {
    let mut flags = Vec::<Arg>::new();
    for source in descriptions() {
        for option in S::options(&source) {
            let is_new = flags.iter().all(|flag| flag.get_id() != option.name);
            let Some(help) = S::help(&source, option).filter(|_| is_new) else { continue };
            let chooses_source = (source.role == Role::Desktop && option.kind == OptionKind::Pid)
                || (source.role == Role::Device && option.name == source.name);
            let groups: &[_] = if chooses_source { &[MAIN_SOURCE, SOURCE_OR_COMMAND] } else { &[] };
            flags.push(flag(option).help(help).groups(groups));
        }
    }
    flags
}

fn flag(option: &OptionSpec) -> Arg {
    let flag = Arg::new(option.name).long(option.name);
    let kind = option.kind;
    let with_value = flag.clone().value_name(option.value_name);
    match kind {
        OptionKind::Switch => flag.action(ArgAction::SetTrue),
        OptionKind::OptionalPath => with_value.num_args(0..=1).require_equals(true),
        OptionKind::Choice(choices) => with_value.value_parser(PossibleValuesParser::new(
            choices.iter().map(|(word, meaning)| PossibleValue::new(word).help(meaning)),
        )),
        _ => with_value.value_parser(move |text: &str| kind.check(text).map(|()| text.to_owned())),
    }
}

impl<S: Selection> Args for SourceArgs<S> {
    fn augment_args(command: Command) -> Command {
        let any = ArgGroup::new(SOURCE_OR_COMMAND).required(S::NEEDS_SOURCE).multiple(true);
        command.groups([ArgGroup::new(MAIN_SOURCE), any]).args(flags::<S>())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S: Selection> FromArgMatches for SourceArgs<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Options::default();
        for name in flags::<S>().iter().map(|flag| flag.get_id().as_str()) {
            if matches.value_source(name) == Some(ValueSource::CommandLine) {
                let value = matches.try_get_one::<String>(name).ok().flatten();
                options.set(name, value.map(String::as_str));
            }
        }
        Ok(Self { options, selection: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
