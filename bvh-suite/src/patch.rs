//! The connected pieces of a generated mesh. Any vertex or triangle is computed from its number alone.

use glam::Vec3;

use super::Random;
use super::surface::{Seams, Surface};

/// A [`Form`], which spans -1 to 1 on each axis, scaled by `half_size` and moved to `centre`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Patch {
    pub form: Form,
    pub centre: Vec3,
    pub half_size: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Block,
    Soup { triangles: u32 },
    Lattice(Lattice),
}

/// A surface sampled as `columns` by `rows` quads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lattice {
    surface: Surface,
    columns: u32,
    rows: u32,
}

/// Outward-facing quads over corners whose bits 0, 1 and 2 select the upper x, y and z.
const BLOCK_FACES: [[u32; 4]; 6] =
    [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];

impl Form {
    /// `surface` in about `triangles` triangles, or in the fewest that keep it closed.
    pub fn sampled(surface: Surface, triangles: u32) -> Self {
        let min_side = if surface.seams() == Seams::Sheet { 1 } else { 3 };
        let quads = triangles / 2;
        let bands = (quads / surface.aspect()).isqrt().max(min_side);
        let columns = quads.div_ceil(bands).max(min_side);
        // The two polar rows of a sphere hold half a band each.
        let rows = bands + u32::from(surface.seams() == Seams::Sphere);
        Self::Lattice(Lattice { surface, columns, rows })
    }

    pub fn vertex_count(self) -> u32 {
        match self {
            Self::Block => 8,
            Self::Soup { triangles } => 3 * triangles,
            Self::Lattice(Lattice { surface, columns, rows }) => match surface.seams() {
                Seams::Sheet => (columns + 1) * (rows + 1),
                Seams::Torus => columns * rows,
                Seams::Sphere => columns * (rows - 1) + 2,
            },
        }
    }

    pub fn triangle_count(self) -> u32 {
        match self {
            Self::Block => 12,
            Self::Soup { triangles } => triangles,
            Self::Lattice(Lattice { surface, columns, rows }) => {
                2 * columns * (rows - u32::from(surface.seams() == Seams::Sphere))
            }
        }
    }

    pub fn triangle(self, number: u32) -> [u32; 3] {
        match self {
            Self::Block => half_of(BLOCK_FACES[(number / 2 % 6) as usize], number),
            Self::Soup { .. } => [0, 1, 2].map(|corner| 3 * number + corner),
            Self::Lattice(lattice) => lattice.triangle(number),
        }
    }

    fn vertex(self, number: u32) -> Vec3 {
        match self {
            Self::Block => Vec3::from_array([1, 2, 4].map(|bit| if number & bit == 0 { -1.0 } else { 1.0 })),
            Self::Soup { triangles } => {
                let centre = Random::keyed(1, u64::from(number / 3)).point(Vec3::NEG_ONE, Vec3::ONE);
                let spacing = 2.0 / libm::cbrtf(triangles as f32);
                centre + Random::keyed(2, u64::from(number)).direction() * (0.7 * spacing)
            }
            Self::Lattice(lattice) => lattice.vertex(number),
        }
    }
}

impl Patch {
    pub fn vertex(self, number: u32) -> Vec3 {
        self.centre + self.half_size * self.form.vertex(number)
    }
}

impl Lattice {
    fn vertex(self, number: u32) -> Vec3 {
        let Self { surface, columns, rows } = self;
        let (row, column) = match (surface.seams(), number) {
            (Seams::Sheet, _) => divide(number, columns + 1),
            (Seams::Torus, _) => divide(number, columns),
            (Seams::Sphere, 0) => (0, 0),
            (Seams::Sphere, _) => divide(number - 1 + columns, columns),
        };
        surface.point(column as f32 / columns as f32, row as f32 / rows as f32)
    }

    fn vertex_at(self, column: u32, row: u32) -> u32 {
        let Self { surface, columns, rows } = self;
        let wrap = |value: u32, end: u32| if value == end { 0 } else { value };
        match surface.seams() {
            Seams::Sheet => row * (columns + 1) + column,
            Seams::Torus => wrap(row, rows) * columns + wrap(column, columns),
            Seams::Sphere if row == 0 => 0,
            Seams::Sphere if row == rows => 1 + (rows - 1) * columns,
            Seams::Sphere => 1 + (row - 1) * columns + wrap(column, columns),
        }
    }

    fn triangle(self, number: u32) -> [u32; 3] {
        let (mut row, column) = divide(number / 2, self.columns);
        if self.surface.seams() == Seams::Sphere && number.is_multiple_of(2) {
            // The lower half of a quad in the first row, and the upper half in the last, has no area.
            row += 1;
        }
        let corners = [(0, 0), (1, 0), (1, 1), (0, 1)];
        half_of(corners.map(|(right, up)| self.vertex_at(column + right, row + up)), number)
    }
}

fn half_of([a, b, c, d]: [u32; 4], triangle: u32) -> [u32; 3] {
    if triangle.is_multiple_of(2) { [a, b, c] } else { [a, c, d] }
}

/// Quotient and remainder, with no panic path.
pub(super) fn divide(number: u32, divisor: u32) -> (u32, u32) {
    let divisor = divisor.max(1);
    (number / divisor, number % divisor)
}
