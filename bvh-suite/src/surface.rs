//! The curved surfaces that generated meshes are sampled from.

use core::f32::consts::TAU;

use glam::Vec3;

/// A map from the unit square to a surface that roughly fills the cube from -1 to 1.
#[derive(Clone, Copy, Debug)]
pub(super) enum Surface {
    /// A square in the plane y = 0.
    Flat,
    /// A height field with detail at many scales.
    Hills,
    /// Cloth that hangs in the plane z = 0.
    Curtain,
    /// A ribbed tube along a (2, 3) torus knot.
    Knot,
    /// A round ball.
    Ball,
    /// A ball with bumps, star-shaped about the origin.
    BumpyBall,
    /// A closed urn.
    Urn,
    /// A closed fluted column.
    Column,
}

/// How the edges of the unit square join.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seams {
    /// No edges join.
    Sheet,
    /// Both pairs of opposite edges join.
    Torus,
    /// `u` wraps, and `v = 0` and `v = 1` each shrink to a pole.
    Sphere,
}

impl Surface {
    pub(super) fn seams(self) -> Seams {
        match self {
            Self::Flat | Self::Hills | Self::Curtain => Seams::Sheet,
            Self::Knot => Seams::Torus,
            Self::Ball | Self::BumpyBall | Self::Urn | Self::Column => Seams::Sphere,
        }
    }

    /// Columns for each row that keep the quads near square.
    pub(super) fn aspect(self) -> u32 {
        match self.seams() {
            Seams::Sheet => 1,
            Seams::Sphere => 2,
            Seams::Torus => 10,
        }
    }

    pub(super) fn point(self, u: f32, v: f32) -> Vec3 {
        let (x, z) = (2.0 * u - 1.0, 1.0 - 2.0 * v);
        let lathe = |radius: f32, y: f32| Vec3::new(radius * sin(u), y, radius * cos(u));
        let ball = || lathe(sin(v / 2.0), -cos(v / 2.0));
        let closed = if v > 0.0 && v < 1.0 { 1.0 } else { 0.0 };
        match self {
            Self::Flat => Vec3::new(x, 0.0, z),
            Self::Hills => Vec3::new(x, hills(x, z), z),
            Self::Curtain => Vec3::new(x, -z, sin(7.0 * u + 0.2 * sin(v + 2.0 * u)) * (1.0 - 0.6 * v)),
            Self::Knot => knot(u, v),
            Self::Ball => ball(),
            Self::BumpyBall => {
                let direction = ball();
                direction * (0.87 + 0.1 * bumps(direction * 1.3) + 0.025 * bumps(direction * 5.1))
            }
            Self::Urn => lathe(closed * (0.62 + 0.36 * sin(1.15 * v - 0.12) + 0.02 * sin(12.0 * u)), -z),
            Self::Column => {
                let flare = (z * z) * (z * z);
                lathe(closed * (0.7 + 0.3 * flare * flare + 0.04 * sin(10.0 * u)), -z)
            }
        }
    }
}

fn sin(turns: f32) -> f32 {
    libm::sinf(turns * TAU)
}

fn cos(turns: f32) -> f32 {
    libm::cosf(turns * TAU)
}

fn bumps(point: Vec3) -> f32 {
    sin(point.x + 0.1) * sin(point.y + 0.2) * sin(point.z + 0.3)
}

fn hills(mut x: f32, mut z: f32) -> f32 {
    let (mut height, mut amplitude) = (0.0, 0.6);
    for _ in 0..7 {
        height += amplitude * sin(0.6 * x + 0.13) * sin(0.6 * z + 0.41);
        // Each octave is turned as well as scaled, so that no two line up.
        (x, z) = (1.7 * x + 1.3 * z + 0.3, 1.7 * z - 1.3 * x + 0.7);
        amplitude *= 0.42;
    }
    height
}

fn knot(along: f32, around: f32) -> Vec3 {
    let outward = Vec3::new(cos(2.0 * along), sin(2.0 * along), 0.0);
    let (lift, reach) = (sin(3.0 * along), cos(3.0 * along));
    let from_ring = outward * reach + Vec3::Z * lift;
    let centre = outward * 0.58 + from_ring * 0.27;
    let tangent = Vec3::Z.cross(outward) * (2.0 * (0.58 + 0.27 * reach))
        + (Vec3::Z * reach - outward * lift) * (3.0 * 0.27);
    let sideways = from_ring.cross(tangent).normalize();
    let radius = 0.13 + 0.01 * sin(48.0 * along + 3.0 * around);
    centre + (from_ring * cos(around) + sideways * sin(around)) * radius
}
