//! Runs frames with no window. The twentieth has a slow system of Bevy's, and the thirtieth a slow scope in egui.

use std::{
    hint::black_box,
    thread,
    time::{Duration, Instant},
};

use bevy_ecs::prelude::*;
use tracing_subscriber::prelude::*;

const FRAME: Duration = Duration::from_millis(30);
const HITCH: Duration = Duration::from_millis(400);

#[derive(Resource)]
struct FrameNumber(u32);

macro_rules! work_for_a_hitch {
    () => {
        let start = Instant::now();
        while start.elapsed() < HITCH {
            for step in 0..10_000 {
                black_box(step);
            }
        }
    };
}

fn rebuild_navmesh(frame: Res<FrameNumber>) {
    if frame.0 == 20 {
        work_for_a_hitch!();
    }
}

fn move_enemies(_: Res<FrameNumber>) {
    thread::sleep(FRAME);
}

fn lay_out_inventory(frame: u32) {
    profiling::function_scope!();
    if frame == 30 {
        work_for_a_hitch!();
    }
}

fn main() {
    tracing_subscriber::registry().with(frametare_tracing::ZoneLayer).init();
    let (mut world, mut schedule) = (World::new(), Schedule::default());
    schedule.add_systems((rebuild_navmesh, move_enemies));
    let context = egui::Context::default();
    for frame in 0..40 {
        world.insert_resource(FrameNumber(frame));
        schedule.run(&mut world);
        let mut output = context.run_ui(egui::RawInput::default(), |ui| {
            ui.horizontal(|_| lay_out_inventory(frame));
        });
        output.textures_delta.clear();
        frametare_link::frame();
    }
}
