//! A guard for a robot arm on a Cortex-M4F, with the arm's cell in flash.
//!
//! Before each step, it sweeps the forearm against the cell. The check has a budget, so it ends within the control
//! period; one that runs out stops the arm, as an obstacle or a broken sensor does.
#![no_std]
#![no_main]

use bvh_core::{MeshView, Meter, RanOut, Vec3, image, include_image, shape::Capsule};
use semihosting::{println, process::exit};

/// The forearm's radius and the clearance to keep, in metres.
const RADIUS: f32 = 0.05 + 0.03;
/// The steps of a walk that fit in a control period.
const BUDGET: u32 = 200;

enum Verdict {
    /// Go on. The tool is this far from the cell, if that is near enough to matter.
    Clear(Option<f32>),
    /// Only this share of the step is free.
    Blocked(f32),
    /// The pose or the step is not a number.
    Invalid,
}

fn check(cell: &MeshView<'_>, elbow: Vec3, tool: Vec3, step: Vec3) -> Result<Verdict, RanOut> {
    Meter::limit(BUDGET, |meter| {
        let cell = cell.metered(meter);
        match cell.sweep(&Capsule::new(elbow, tool, RADIUS), step, 1.0) {
            Ok(Some(contact)) => Verdict::Blocked(contact.t),
            Ok(None) => Verdict::Clear(cell.nearest(tool + step, 0.25).map(|nearest| nearest.distance)),
            Err(_) => Verdict::Invalid,
        }
    })
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let cell =
        image::load(include_image!(concat!(env!("OUT_DIR"), "/cell.bvh"))).expect("the image is sound");
    // Someone has told the arm to go down through the table, whose top is 0.3 m high.
    let (mut tool, step) = (Vec3::new(1.0, 0.8, 0.0), Vec3::new(0.0, -0.04, 0.0));
    loop {
        match check(&cell, tool + Vec3::new(-0.4, 0.3, 0.0), tool, step) {
            Ok(Verdict::Clear(gap)) => {
                tool += step;
                gap.inspect(|gap| println!("slow down: {} mm to go", (gap * 1000.0) as u32));
            }
            Ok(Verdict::Blocked(share)) => break tool += step * share,
            Ok(Verdict::Invalid) | Err(RanOut) => break,
        }
    }
    println!("stopped with the tool {} mm high", (tool.y * 1000.0 + 0.5) as u32);
    assert!((tool.y - 0.3 - RADIUS).abs() < 1e-4, "the arm stops just above the table");
    assert!(matches!(check(&cell, Vec3::NAN, tool, step), Ok(Verdict::Invalid)), "a NaN is never clear");
    exit(0)
}
