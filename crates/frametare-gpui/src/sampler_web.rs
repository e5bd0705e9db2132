//! A browser tells a page nothing about its process, so on the web there are no resource rows.

use std::time::Duration;

use frametare_hud::ResourceMeans;

use crate::feed::Feed;

pub(crate) enum Subscription {}

impl Subscription {
    pub fn start(_interval: Duration) -> Option<Self> {
        None
    }

    pub fn deliver(&self, _feed: &Feed, _means: &mut ResourceMeans) {
        match *self {}
    }
}
