//! Generated meshes of any size.

use bvh_core::Aabb;
use glam::{Vec3, vec3};

use super::patch::{Form, Patch};
use super::surface::Surface;
use super::{Camera, City, CityPart, Stage, room};

/// What a generated mesh shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshKind {
    /// A height field 64 m wide.
    Terrain,
    /// A closed bumpy ball of radius 1 or less, with the origin inside.
    Sphere,
    /// A closed knotted tube.
    Knot,
    /// An interior with huge triangles beside tiny ones.
    Room,
    /// Unconnected triangles that fill a cube.
    Soup,
    /// The knot on a ground 10,000 times its size.
    Plain,
}

impl MeshKind {
    /// Every kind.
    pub const ALL: [Self; 6] = [Self::Terrain, Self::Sphere, Self::Knot, Self::Room, Self::Soup, Self::Plain];

    /// The name used on command lines and in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Terrain => "terrain",
            Self::Sphere => "sphere",
            Self::Knot => "knot",
            Self::Room => "room",
            Self::Soup => "soup",
            Self::Plain => "plain",
        }
    }

    /// The kind called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// A mesh that is computed as it is read, and so takes no memory. The y axis points up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeneratedMesh {
    subject: Subject,
    triangles: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Alone(MeshKind),
    City(CityPart),
}

impl GeneratedMesh {
    /// Larger requests are cut to this many triangles, so that vertex numbers fit a `u32`.
    pub const MAX_TRIANGLES: u32 = 1 << 30;

    /// A mesh of about `triangles` triangles. A terrain of `2 * n * n` has exactly that many.
    pub const fn new(kind: MeshKind, triangles: u32) -> Self {
        Self::of(Subject::Alone(kind), triangles)
    }

    pub(super) const fn of(subject: Subject, triangles: u32) -> Self {
        Self {
            subject,
            triangles: if triangles < Self::MAX_TRIANGLES { triangles } else { Self::MAX_TRIANGLES },
        }
    }

    /// How many items [`vertices`](Self::vertices) yields.
    pub fn vertex_count(self) -> usize {
        self.patches().map(|patch| patch.form.vertex_count() as usize).sum()
    }

    /// How many items [`triangles`](Self::triangles) yields.
    pub fn triangle_count(self) -> usize {
        self.patches().map(|patch| patch.form.triangle_count() as usize).sum()
    }

    /// The positions of the vertices.
    pub fn vertices(self) -> impl Iterator<Item = Vec3> {
        self.patches()
            .flat_map(|patch| (0..patch.form.vertex_count()).map(move |number| patch.vertex(number)))
    }

    /// The vertex numbers of the triangles, anticlockwise seen from outside.
    pub fn triangles(self) -> impl Iterator<Item = [u32; 3]> {
        let mut vertices = 0;
        self.patches().flat_map(move |Patch { form, .. }| {
            let first = vertices;
            vertices += form.vertex_count();
            (0..form.triangle_count()).map(move |number| form.triangle(number).map(|corner| first + corner))
        })
    }

    /// The camera, the light and the region that rays are drawn from.
    pub fn stage(self) -> Stage {
        let Subject::Alone(kind) = self.subject else { return City::STANDARD.stage() };
        match kind {
            MeshKind::Terrain => Stage {
                camera: Camera::new(vec3(-26.0, 17.0, 30.0), vec3(-6.0, -3.0, 6.0)),
                ..Stage::framing(Aabb::new(-TERRAIN_HALF_SIZE, TERRAIN_HALF_SIZE))
            },
            MeshKind::Room => Stage {
                camera: Camera::new(vec3(0.9, 1.9, 7.2), vec3(-0.1, 1.7, -1.0)),
                light: vec3(-14.0, 40.0, 20.0),
                ..Stage::framing(Aabb::new(vec3(-5.0, 0.0, -8.0), vec3(5.0, 5.0, 8.0)))
            },
            MeshKind::Knot | MeshKind::Plain => {
                Stage::framing(Aabb::new(vec3(-1.0, -1.0, -0.4), vec3(1.0, 1.0, 0.4)))
            }
            MeshKind::Sphere | MeshKind::Soup => Stage::framing(Aabb::new(Vec3::NEG_ONE, Vec3::ONE)),
        }
    }

    fn patches(self) -> impl Iterator<Item = Patch> {
        (0..u32::MAX).map_while(move |number| self.patch(number))
    }

    fn patch(self, number: u32) -> Option<Patch> {
        let (kind, triangles) = match self.subject {
            Subject::Alone(kind) => (kind, self.triangles),
            Subject::City(part) => return part.patch(self.triangles, number),
        };
        let (form, centre, half_size) = match (kind, number) {
            (MeshKind::Room, _) => return room::patch(triangles, number),
            (MeshKind::Terrain, 0) => {
                (Form::sampled(Surface::Hills, triangles), Vec3::ZERO, TERRAIN_HALF_SIZE)
            }
            (MeshKind::Sphere, 0) => (Form::sampled(Surface::BumpyBall, triangles), Vec3::ZERO, Vec3::ONE),
            (MeshKind::Soup, 0) => (Form::Soup { triangles }, Vec3::ZERO, Vec3::ONE),
            (MeshKind::Knot | MeshKind::Plain, 0) => {
                (Form::sampled(Surface::Knot, triangles), Vec3::ZERO, Vec3::ONE)
            }
            (MeshKind::Plain, 1) => (Form::sampled(Surface::Flat, 2), Vec3::NEG_Y, Vec3::splat(10_000.0)),
            _ => return None,
        };
        Some(Patch { form, centre, half_size })
    }
}

const TERRAIN_HALF_SIZE: Vec3 = vec3(32.0, 8.0, 32.0);
