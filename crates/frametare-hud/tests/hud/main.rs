//! The HUD's logic, through the public API.

mod attribution;
mod history;
mod resources;
mod tare;
