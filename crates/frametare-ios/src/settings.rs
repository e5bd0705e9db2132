//! What to capture, and the policy that follows from it.

use std::time::Duration;

use frametare_core::{Metric, Policy, PublishInterval, SourceInterval, metric::*};

/// What to capture.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The names of the metrics. Empty for all.
    pub metrics: Vec<String>,
    /// The bundle identifier of the app whose CPU and memory to read.
    pub app: Option<String>,
    /// Whether to start that app afresh first, ending it if it is running.
    pub launch: bool,
    /// The length of the recording's slots.
    pub interval: PublishInterval,
    /// How often to read the app. It has no bearing on the GPU's channel.
    pub source_interval: SourceInterval,
}

impl Default for Settings {
    fn default() -> Self {
        let source_interval = SourceInterval(Duration::from_millis(500));
        Self {
            metrics: vec![],
            app: None,
            launch: false,
            interval: PublishInterval::default(),
            source_interval,
        }
    }
}

impl Settings {
    /// The metrics that a capture with this app, or with none, can give.
    pub fn available(&self) -> Vec<Metric> {
        let of_app = self.app.iter().flat_map(|_| [PROCESS_CPU, PROCESS_MEMORY]);
        crate::graphics::FIELDS
            .into_iter()
            .map(|(_, metric)| metric)
            .chain(of_app)
            .chain(crate::conditions::METRICS)
            .collect()
    }

    /// The policy, if it applies: exactly when Renderer is wanted and values are published each second.
    pub fn policy(&self) -> Option<Policy> {
        (self.wants(&IOS_RENDERER) && self.interval.get() == Duration::from_secs(1))
            .then(|| Policy { name: IOS_POLICY.into(), requested: IOS_POLICY_RATE })
    }

    pub(crate) fn wants(&self, metric: &Metric) -> bool {
        is_chosen(&self.metrics, metric)
    }
}
