//! An interior: a colonnaded hall under a slatted roof, with triangles from millimetres to 16 m.

use glam::{Vec3, vec3};

use super::patch::{Form, Patch};
use super::surface::Surface;

/// `copies` of one object, `step` apart.
struct Row {
    /// `None` for a plain block; else the surface and each copy's thousandths of the triangles.
    surface: Option<(Surface, u32)>,
    centre: Vec3,
    half_size: Vec3,
    copies: u32,
    step: Vec3,
}

const fn block(centre: Vec3, half_size: Vec3) -> Row {
    Row { surface: None, centre, half_size, copies: 1, step: Vec3::ZERO }
}

const fn curved(surface: Surface, share: u32, centre: Vec3, half_size: Vec3) -> Row {
    Row { surface: Some((surface, share)), ..block(centre, half_size) }
}

impl Row {
    const fn repeated(self, copies: u32, step: Vec3) -> Self {
        Self { copies, step, ..self }
    }
}

const BAY: Vec3 = vec3(0.0, 0.0, -3.0);

const ROWS: &[Row] = &[
    // Floor, side walls, end walls, lintels and roof slats.
    block(vec3(0.0, -0.1, 0.0), vec3(5.2, 0.1, 8.2)),
    block(vec3(-5.1, 2.5, 0.0), vec3(0.1, 2.5, 8.0)).repeated(2, vec3(10.2, 0.0, 0.0)),
    block(vec3(0.0, 2.5, -8.1), vec3(5.2, 2.5, 0.1)).repeated(2, vec3(0.0, 0.0, 16.2)),
    block(vec3(-3.2, 4.6, 0.0), vec3(0.4, 0.2, 8.0)).repeated(2, vec3(6.4, 0.0, 0.0)),
    block(vec3(0.0, 4.9, -7.0), vec3(5.0, 0.1, 0.22)).repeated(9, vec3(0.0, 0.0, 1.75)),
    // Two colonnades, with curtains at the far end.
    curved(Surface::Column, 20, vec3(-3.2, 2.2, 3.0), vec3(0.38, 2.25, 0.38)).repeated(4, BAY),
    curved(Surface::Column, 20, vec3(3.2, 2.2, 3.0), vec3(0.38, 2.25, 0.38)).repeated(4, BAY),
    curved(Surface::Curtain, 60, vec3(-1.7, 2.45, -7.6), vec3(1.1, 2.35, 0.14))
        .repeated(2, vec3(3.4, 0.0, 0.0)),
    // A knot on a stepped plinth.
    block(vec3(0.0, 0.1, -1.0), vec3(1.3, 0.1, 1.0)),
    block(vec3(0.0, 0.4, -1.0), vec3(0.9, 0.2, 0.6)),
    curved(Surface::Knot, 340, vec3(0.0, 1.75, -1.0), Vec3::splat(1.3)),
    // A table with small things on it.
    block(vec3(-1.5, 0.75, 2.6), vec3(0.8, 0.03, 0.5)),
    block(vec3(-2.1, 0.36, 2.6), vec3(0.04, 0.36, 0.4)).repeated(2, vec3(1.2, 0.0, 0.0)),
    curved(Surface::Urn, 30, vec3(-1.95, 1.0, 2.5), vec3(0.16, 0.22, 0.16)),
    curved(Surface::Ball, 10, vec3(-1.55, 0.85, 2.8), Vec3::splat(0.07)).repeated(4, vec3(0.2, 0.0, -0.1)),
    // Things on the floor.
    curved(Surface::BumpyBall, 130, vec3(1.7, 0.6, 1.9), Vec3::splat(0.68)),
    curved(Surface::Urn, 30, vec3(-3.2, 0.55, 1.5), vec3(0.42, 0.55, 0.42)).repeated(3, BAY),
    curved(Surface::Urn, 30, vec3(3.2, 0.55, 1.5), vec3(0.42, 0.55, 0.42)).repeated(3, BAY),
];

/// The `number`th piece of a room of about `triangles` triangles.
pub(super) fn patch(triangles: u32, mut number: u32) -> Option<Patch> {
    let blocks: u32 = ROWS.iter().filter(|row| row.surface.is_none()).map(|row| row.copies).sum();
    let curved_triangles = triangles.saturating_sub(blocks * Form::Block.triangle_count());
    for row in ROWS {
        if number < row.copies {
            let form = row.surface.map_or(Form::Block, |(surface, share)| {
                Form::sampled(surface, (u64::from(curved_triangles) * u64::from(share) / 1000) as u32)
            });
            return Some(Patch {
                form,
                centre: row.centre + row.step * number as f32,
                half_size: row.half_size,
            });
        }
        number -= row.copies;
    }
    None
}
