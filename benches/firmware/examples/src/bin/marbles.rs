//! 48 marbles in a bowl, on a micro:bit: 16 KiB of RAM, no FPU and no allocator.
//!
//! The level stays in flash. Each frame, every marble sweeps a sphere against it and looks for the ground below,
//! and the broad phase tells which marbles have met. Each step has a stack frame of its own, so that they do not add up.
#![no_std]
#![no_main]

use bvh_core::{Error, I16F16, MeshView, Ray, image, include_image, shape::Sphere};
use bvh_physics::{Body, Change, Handle, inline_broad_phase};
use semihosting::{println, process::exit};

const MARBLES: usize = 48;
const RADIUS: I16F16 = I16F16::lit("0.4");
/// Speeds are in metres a frame.
const GRAVITY: I16F16 = I16F16::lit("0.01");
const DRAG: I16F16 = I16F16::lit("0.03");
const ZERO: I16F16 = I16F16::ZERO;

type Phase = inline_broad_phase!(MARBLES, 256, I16F16);
type Vector = [I16F16; 3];

#[derive(Clone, Copy)]
struct Marble {
    centre: Vector,
    velocity: Vector,
    handle: Handle,
}

impl Marble {
    fn sphere(&self) -> Sphere<I16F16> {
        Sphere::new(self.centre, RADIUS)
    }

    #[inline(never)]
    fn height(&self, level: &MeshView<'_, I16F16>) -> I16F16 {
        let ground = level.closest_hit(&Ray::new(self.centre, [ZERO, -I16F16::ONE, ZERO]));
        ground.expect("no marble falls through the level").t
    }

    /// Moves up to the level, and bounces off it.
    #[inline(never)]
    fn roll(&mut self, level: &MeshView<'_, I16F16>) -> Result<(), Error> {
        self.velocity = add(self.velocity, self.velocity, -DRAG);
        self.velocity[1] -= GRAVITY;
        // A marble that already touches the level may still move away from it.
        let approaches = |normal| dot(normal, self.velocity) < ZERO;
        match level
            .sweep_where(&self.sphere(), self.velocity, I16F16::ONE, |contact| approaches(contact.normal))?
        {
            None => self.centre = add(self.centre, self.velocity, I16F16::ONE),
            Some(contact) => {
                self.centre = add(self.centre, self.velocity, contact.t);
                self.velocity =
                    add(self.velocity, contact.normal, -dot(contact.normal, self.velocity) * 3 / 2);
            }
        }
        Ok(())
    }
}

fn dot(a: Vector, b: Vector) -> I16F16 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn add(a: Vector, b: Vector, times: I16F16) -> Vector {
    [0, 1, 2].map(|axis| a[axis] + b[axis] * times)
}

/// Equal masses that meet head on trade their speeds. Gives the number of meetings.
#[inline(never)]
fn collide(phase: &mut Phase, marbles: &mut [Marble]) -> u32 {
    let mut meetings = 0;
    phase.update(|event| {
        if let (Change::Begin, Ok([a, b])) =
            (event.change, marbles.get_disjoint_mut(event.values.map(|n| n as usize)))
        {
            core::mem::swap(&mut a.velocity, &mut b.velocity);
            meetings += 1;
        }
    });
    meetings
}

fn play(level: &MeshView<'_, I16F16>, phase: &mut Phase, marbles: &mut [Marble]) -> Result<(), Error> {
    for (number, marble) in (0..).zip(&mut *marbles) {
        marble.centre = [number % 7 * 2 - 6, 4, number / 7 * 2 - 6].map(I16F16::from_num);
        marble.handle = phase.insert(&Body::new(marble.sphere().bounds(), number as u32))?;
    }
    let mut meetings = 0;
    for frame in 1..=240 {
        let mut on_the_ground = 0;
        for marble in &mut *marbles {
            marble.roll(level)?;
            phase.set_bounds(marble.handle, &marble.sphere().bounds())?;
            on_the_ground += u32::from(marble.height(level) < 2 * RADIUS);
        }
        meetings += collide(phase, marbles);
        if frame % 60 == 0 {
            println!("frame {frame}: {on_the_ground} marbles on the ground, {meetings} meetings so far");
        }
    }
    assert!(meetings > 0, "the marbles meet at the bottom");
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // `entry` turns each of these into a `&'static mut`. They are all zeros, so they take no flash.
    static mut PHASE: Phase = Phase::new();
    static mut ALL: [Marble; MARBLES] =
        [Marble { centre: [ZERO; 3], velocity: [ZERO; 3], handle: Handle::NONE }; _];

    let level =
        image::load(include_image!(concat!(env!("OUT_DIR"), "/level.bvh"))).expect("the image is sound");
    play(&level, PHASE, ALL).expect("there is room for every marble");
    exit(0)
}
