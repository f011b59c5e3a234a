//! A scene that moves: static streets, a thousand copies of one lamp, a skinned character and flying debris.

use core::f32::consts::TAU;

use bvh_core::Aabb;
use glam::{Affine3, Quat, Vec3, vec3};

use super::mesh::Subject;
use super::patch::{Form, Patch};
use super::surface::Surface;
use super::{Camera, GeneratedMesh, Random, Stage};

/// Buildings on each side of the square grid, and the distance between them.
const BLOCKS: u32 = 10;
const PITCH: f32 = 40.0;
const LAMPS_PER_STREET: u32 = 100;
/// Where the character's right arm turns, and how far out its elbow is.
const SHOULDER: Vec3 = vec3(0.25, 1.45, 0.0);
const ELBOW: f32 = 0.6;
/// The character's vertices above this height are confetti.
const HEAD_TOP: f32 = 2.0;

/// The meshes of the city.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CityPart {
    /// The ground and the buildings, which never move.
    Streets,
    /// One lamp, at the origin.
    Lamp,
    /// A figure that waves, under confetti that drifts apart.
    Character,
    /// Shards that are in a new place in every frame.
    Debris,
}

impl CityPart {
    /// Every part.
    pub const ALL: [Self; 4] = [Self::Streets, Self::Lamp, Self::Character, Self::Debris];

    pub(super) fn patch(self, triangles: u32, number: u32) -> Option<Patch> {
        let curved = |surface, percent: u32, centre, half_size| Patch {
            form: Form::sampled(surface, (u64::from(triangles) * u64::from(percent) / 100) as u32),
            centre,
            half_size,
        };
        let cloud =
            |triangles, centre, half_size| Patch { form: Form::Soup { triangles }, centre, half_size };
        Some(match (self, number) {
            (Self::Streets, _) => return building(triangles / (BLOCKS * BLOCKS), number),
            (Self::Lamp, 0) => curved(Surface::Column, 60, vec3(0.0, 2.0, 0.0), vec3(0.09, 2.0, 0.09)),
            (Self::Lamp, 1) => curved(Surface::Ball, 40, vec3(0.0, 4.2, 0.0), Vec3::splat(0.3)),
            (Self::Character, 0) => curved(Surface::Urn, 20, vec3(0.0, 1.15, 0.0), vec3(0.28, 0.42, 0.2)),
            (Self::Character, 1) => curved(Surface::Ball, 10, vec3(0.0, 1.72, 0.0), Vec3::splat(0.16)),
            (Self::Character, 2 | 3) => {
                curved(Surface::Column, 10, vec3(0.24 * number as f32 - 0.6, 0.4, 0.0), vec3(0.1, 0.4, 0.1))
            }
            (Self::Character, 4) => {
                curved(Surface::Column, 10, vec3(-0.33, 1.1, 0.0), vec3(0.06, 0.38, 0.06))
            }
            (Self::Character, 5) => curved(Surface::Ball, 15, vec3(0.62, 1.45, 0.0), vec3(0.4, 0.07, 0.07)),
            (Self::Character, 6) => cloud(triangles / 4, vec3(0.0, 2.6, 0.0), Vec3::splat(0.3)),
            (Self::Debris, 0) => cloud(triangles, Vec3::ZERO, Vec3::splat(0.5)),
            _ => return None,
        })
    }
}

/// The ground, then seven pieces for each building.
fn building(triangles: u32, number: u32) -> Option<Patch> {
    let Some(number) = number.checked_sub(1) else {
        let half_size = Vec3::splat(PITCH * BLOCKS as f32 / 2.0);
        return Some(Patch { form: Form::sampled(Surface::Flat, 2), centre: Vec3::ZERO, half_size });
    };
    let (block, piece) = (Some(number / 7).filter(|&block| block < BLOCKS * BLOCKS)?, number % 7);
    let place = |line: u32| (line as f32 + 0.5 - BLOCKS as f32 / 2.0) * PITCH;
    let site = vec3(place(block % BLOCKS), 0.0, place(block / BLOCKS));
    let height = Random::keyed(3, block.into()).between(5.0, 14.0);
    let (form, centre, half_size) = match piece {
        0 => (Form::Block, Vec3::Y * height, vec3(12.0, height, 12.0)),
        1 => {
            (Form::sampled(Surface::BumpyBall, triangles / 10 * 3), Vec3::Y * 2.0 * height, Vec3::splat(9.0))
        }
        2 => (
            Form::sampled(Surface::Curtain, triangles / 10 * 3),
            vec3(0.0, height, 12.5),
            vec3(11.0, height, 0.4),
        ),
        _ => {
            let foot = vec3(6.0 * piece as f32 - 27.0, 4.0, 14.0);
            (Form::sampled(Surface::Column, triangles / 10), foot, vec3(0.7, 4.0, 0.7))
        }
    };
    Some(Patch { form, centre: site + centre, half_size })
}

/// The city. Its field is the rough number of triangles in the streets, and the other meshes are in proportion.
#[derive(Clone, Copy, Debug)]
pub struct City(pub u32);

impl City {
    /// The size that figures are given for.
    pub const STANDARD: Self = Self(3_000_000);

    /// A mesh at rest, before its [pose](Self::pose) is applied.
    pub fn mesh(self, part: CityPart) -> GeneratedMesh {
        let share = match part {
            CityPart::Streets => 1,
            CityPart::Lamp => 3000,
            CityPart::Character => 50,
            CityPart::Debris => 300,
        };
        GeneratedMesh::of(Subject::City(part), (self.0 / share).max(200))
    }

    /// Where each mesh stands: the lamp a thousand times, and the others once.
    pub fn instances(self) -> impl Iterator<Item = (CityPart, Affine3)> {
        let lamps = (0..BLOCKS * LAMPS_PER_STREET).map(|number| {
            let along = ((number % LAMPS_PER_STREET) as f32 + 0.5) / LAMPS_PER_STREET as f32 - 0.5;
            let street = (number / LAMPS_PER_STREET) as f32 - BLOCKS as f32 / 2.0;
            let foot = vec3(along * BLOCKS as f32 * PITCH, 0.0, street * PITCH + 3.0);
            (CityPart::Lamp, Affine3::from_translation(foot))
        });
        let others = [CityPart::Streets, CityPart::Character, CityPart::Debris];
        others.into_iter().map(|part| (part, Affine3::IDENTITY)).chain(lamps)
    }

    /// The function from the index and rest position of a vertex of `part` to its position in `frame`.
    pub fn pose(self, part: CityPart, frame: u32) -> impl Fn(u32, Vec3) -> Vec3 + Copy {
        let time = frame as f32 / 30.0;
        let character_vertices = self.mesh(CityPart::Character).vertex_count() as u32;
        move |number, rest| match part {
            CityPart::Streets | CityPart::Lamp => rest,
            // Each shard has three vertices of its own, which move as one.
            CityPart::Debris => {
                let mut shard = Random::keyed(4, (number / 3).into());
                let (launch, age) = (shard.direction() + Vec3::Y * 2.0, (shard.unit() + time) % 1.0);
                vec3(-2.2, 0.5, -1.0) + rest * 0.5 + launch * 2.0 * age - Vec3::Y * 4.0 * age * age
            }
            CityPart::Character if rest.y > HEAD_TOP => {
                // The confetti comes last, so counted from the end its shards' vertices are in threes.
                let shard = (character_vertices - 1 - number) / 3;
                rest + Random::keyed(5, shard.into()).direction() * time
            }
            CityPart::Character => waving(rest, time),
        }
    }

    /// A camera in the street, before the character.
    pub fn stage(self) -> Stage {
        Stage {
            camera: Camera::new(vec3(0.9, 1.9, 5.3), vec3(-0.4, 1.9, -0.5)),
            light: vec3(60.0, 200.0, 90.0),
            bounds: Aabb::new(vec3(-40.0, 0.0, -40.0), vec3(40.0, 30.0, 40.0)),
        }
    }
}

/// Skins the right arm to two bones, each blended in over a hand's breadth.
fn waving(rest: Vec3, time: f32) -> Vec3 {
    let swing = libm::sinf(TAU * time);
    let bend = |point: Vec3, joint: Vec3, angle: f32| {
        let weight =
            if (rest.y - joint.y).abs() < 0.1 { ((rest.x - joint.x) * 10.0).clamp(0.0, 1.0) } else { 0.0 };
        let (sine, cosine) = libm::sincosf(angle / 2.0);
        point.lerp(joint + Quat::from_xyzw(0.0, 0.0, sine, cosine) * (point - joint), weight)
    };
    bend(bend(rest, SHOULDER.with_x(ELBOW), 0.9 + 0.7 * swing), SHOULDER, 0.3 + 0.3 * swing)
}
