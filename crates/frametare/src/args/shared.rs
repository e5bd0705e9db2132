//! The arguments that several commands take.

use std::time::Duration;

use clap::Args;
use frametare_core::{PublishInterval, SourceInterval};
use frametare_record::source::{Options, Request, parse_time};

use super::sources::metric_names;

#[derive(Args)]
pub struct FileArgs {
    /// End the recording cleanly when the file reaches this size
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = size)]
    pub max_size: u64,
    /// Store a fact of your own, such as commit=1a2b3c
    #[arg(long, value_name = "NAME=VALUE", value_parser = tag)]
    pub tag: Vec<(String, String)>,
    /// Store the command's arguments whole. Without this, values that may be secrets are left out
    #[arg(long)]
    pub keep_arguments: bool,
}

impl FileArgs {
    /// As they are given to `record`.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let tags = self.tag.iter().map(|(name, value)| format!("--tag={name}={value}"));
        tags.chain([format!("--max-size={}", self.max_size)])
            .chain(self.keep_arguments.then(|| "--keep-arguments".into()))
    }
}

#[derive(Args)]
pub struct SamplingArgs {
    /// How often each metric gets a value
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = publish_interval)]
    pub interval: PublishInterval,
    /// How often the process is sampled; 200ms at least [default: 500ms, or a shorter --interval]
    #[arg(long, value_name = "TIME", value_parser = source_interval)]
    pub source_interval: Option<SourceInterval>,
    /// Sample only these metrics. Frames, the app's gauges and the recorder's own cost are always kept
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = metric_names())]
    pub metrics: Vec<String>,
}

impl SamplingArgs {
    pub fn request(&self, options: &Options, duration: Option<Duration>) -> Request {
        Request {
            options: options.clone(),
            duration,
            interval: self.interval,
            source_interval: self.source_interval,
            metrics: self.metrics.clone(),
            ..Request::default()
        }
    }

    /// As they are given to `record`.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let source_interval = self
            .source_interval
            .map(|interval| format!("--source-interval={}ns", interval.0.as_nanos()));
        (self.metrics.iter().map(|name| format!("--metrics={name}")))
            .chain([format!("--interval={}ns", self.interval.get().as_nanos())])
            .chain(source_interval)
    }
}

#[derive(Args)]
pub struct ProgramArg {
    /// In a log of several programs, read only this one [default: the one with most frames]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
}

impl ProgramArg {
    pub fn name(&self) -> Option<&str> {
        self.process.as_deref()
    }
}

fn publish_interval(text: &str) -> Result<PublishInterval, String> {
    PublishInterval::new(parse_time(text)?).ok_or_else(|| "give a time from 1ms to 24h".into())
}

fn source_interval(text: &str) -> Result<SourceInterval, String> {
    parse_time(text).map(SourceInterval)
}

pub fn label(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        Err("give the run a name, or leave --label out".into())
    } else {
        Ok(text.into())
    }
}

pub fn tag(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = parts.ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn size(text: &str) -> Result<u64, String> {
    match parse_size::parse_size(text) {
        Ok(bytes @ 98_304..) => Ok(bytes),
        Ok(_) => Err("give 96KiB or more; that is a recording with next to nothing in it".into()),
        Err(error) => Err(format!("{error}; write it as 500KiB or 256MiB")),
    }
}
