//! The HUD in real windows, through its public API, the screen and the mouse.
#![cfg(target_os = "linux")]

mod animation;
mod look;
mod puppet;
mod readings;
mod recording;
mod rest;
mod why;
