//! The recorder and its sources, through their public API.

mod android_parse;
mod companion;
mod crash_window;
mod ios_damage;
mod ios_fixtures;
mod ios_simulated;
mod logs_damage;
mod logs_encodings;
mod size_limit;
mod support;
