//! Lists the devices of every source.

use std::sync::Arc;

use crate::source::{Description, Device, Options, Role, Source, SourceError};

/// The devices of one source.
#[derive(Debug)]
pub struct DeviceList {
    /// The source.
    pub source: Description,
    /// Its devices, or why they cannot be listed.
    pub devices: Result<Vec<Device>, SourceError>,
}

/// Asks each source of devices that has all of `options`.
pub fn list_devices(sources: &[Arc<dyn Source>], options: &Options) -> Vec<DeviceList> {
    let lists = sources.iter().filter_map(|source| {
        let description = source.description();
        let is_asked = description.role == Role::Device
            && options.iter().all(|(name, _)| description.option(name).is_some());
        is_asked.then(|| DeviceList { source: description, devices: source.devices(options) })
    });
    lists.collect()
}
