//! Meshes at hard scales and places, and every way to build them.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, MeshTree, MeshView, Vec3,
    build::{BuildOptions, Builder, Layout},
    query::Volume,
    shape::{Capsule, OrientedBox, Sphere},
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::{Model, on_every_level};
use glam::Quat;

pub const GO_ON: ControlFlow<()> = ControlFlow::Continue(());

/// A mesh, and random places and shapes that suit it.
pub struct World {
    pub model: Model,
    pub triangles: Vec<[Vec3; 3]>,
    /// The size of its detail.
    pub size: f32,
    pub random: Random,
}

impl World {
    pub fn new(model: Model, size: f32) -> Self {
        Self { triangles: model.corners().collect(), model, size, random: Random::new(size.to_bits().into()) }
    }

    /// Small, huge and far away; with slivers, with huge triangles beside small ones, and with no triangles to speak of.
    pub fn all() -> Vec<Self> {
        let placed = |model: Model, exponent: i32, shift: f32| {
            let size = 2_f32.powi(exponent);
            Self::new(model.mapped(|vertex| (vertex + shift) * size), size)
        };
        let mut worlds = vec![
            placed(Model::generated(MeshKind::Knot, 300), -20, 0.0),
            placed(Model::generated(MeshKind::Room, 300), 20, 0.0),
            placed(Model::generated(MeshKind::Sphere, 300), 0, 2e4),
            placed(Model::generated(MeshKind::Plain, 300), 0, 0.0),
            placed(awkward(200), 0, 0.0),
            placed(awkward(60), -20, 50.0),
        ];
        worlds.extend((1..=5).map(|triangles| placed(awkward(triangles), 3, 0.0)));
        worlds
    }

    /// Enough queries to matter.
    pub fn rounds(&self) -> usize {
        if self.triangles.len() > 5 { 40 } else { 8 }
    }

    /// On a corner, on an edge, near the surface, a little way off, or hundreds of sizes away.
    pub fn point(&mut self) -> Vec3 {
        let [a, b, c] = self.triangles[self.random.below(self.triangles.len() as u32) as usize];
        match self.random.below(8) {
            0 => a,
            1 => a.midpoint(b),
            2 => a + self.random.direction() * self.size * 300.0,
            3 | 4 => a + self.random.direction() * self.size * 2.0,
            _ => (a + b + c) / 3.0 + self.random.direction() * self.length(),
        }
    }

    /// Now and then zero.
    pub fn length(&mut self) -> f32 {
        [0.0, 0.02, 0.1, 0.2, 0.5, 1.5][self.random.below(6) as usize]
            * self.random.between(0.5, 1.0)
            * self.size
    }

    pub fn lengths(&mut self) -> Vec3 {
        Vec3::new(self.length(), self.length(), self.length())
    }

    pub fn rotation(&mut self) -> Quat {
        Quat::from_axis_angle(self.random.direction(), self.random.between(0.0, 6.0))
    }

    pub fn sphere(&mut self) -> Sphere {
        Sphere::new(self.point(), self.length())
    }

    pub fn capsule(&mut self) -> Capsule {
        let end = self.point();
        Capsule::new(end, end + self.rotation() * self.lengths(), self.length() / 4.0)
    }

    pub fn upright_box(&mut self) -> Aabb {
        let corner = self.point();
        Aabb::new(corner - self.lengths(), corner + self.lengths())
    }

    pub fn turned_box(&mut self) -> OrientedBox {
        OrientedBox::new(self.point(), self.lengths(), self.rotation())
    }
}

/// Long and short triangles, slivers, segments and points, some of them twice.
pub fn awkward(triangles: u32) -> Model {
    Model::from_corners((0..triangles).map(|number| {
        let mut random = Random::new((number - u32::from(number % 11 == 10)).into());
        let a = (random.point(Vec3::NEG_ONE, Vec3::ONE) * 64.0).round() / 64.0;
        let [along, across] = [(); 2].map(|()| (random.direction() * 16.0).round() / 64.0);
        let corners = match random.below(7) {
            0 => [a, a, a],
            1 => [a, a + along, a + along * 3.0],
            2 => [a, a + along, a + along],
            3 => [a, a + along * 8.0, a + along * 4.0 + across * 1e-6],
            4 => [a, a + along * 8.0, a + across],
            _ => [a, a + along, a + across],
        };
        corners.map(Into::into)
    }))
}

/// Each builder, in each layout.
pub fn every_build() -> impl Iterator<Item = BuildOptions> {
    let options = Builder::ALL.into_iter().map(|builder| BuildOptions::default().with_builder(builder));
    options.flat_map(|options| [Layout::Fast, Layout::Compact].map(|layout| options.with_layout(layout)))
}

pub fn with_view<T>(model: &Model, options: &BuildOptions, ask: impl FnOnce(&MeshView<'_>) -> T) -> T {
    let mesh = model.mesh();
    ask(&MeshTree::from_mesh(&mesh, options).unwrap().view(&mesh).unwrap())
}

/// The answer that every builder, layout and vector level must give.
pub fn agreed<T: PartialEq + std::fmt::Debug>(
    model: &Model,
    ask: impl Fn(&MeshView<'_>) -> Vec<T>,
) -> Vec<T> {
    let expected = with_view(model, &BuildOptions::default(), &ask);
    let check = |view: &MeshView<'_>, what: &dyn std::fmt::Debug| {
        let answers = ask(view);
        assert_eq!(answers.len(), expected.len(), "with {what:?}");
        for (at, (answer, expected)) in answers.iter().zip(&expected).enumerate() {
            assert_eq!(answer, expected, "query {at} with {what:?}");
        }
    };
    every_build().for_each(|options| with_view(model, &options, |view| check(view, &options)));
    with_view(model, &BuildOptions::default(), |view| on_every_level(|level| check(view, &level)));
    expected
}

/// What an enumerating query visits, sorted. Nothing may come twice.
pub fn listed<T: Ord>(query: impl FnOnce(&mut dyn FnMut(T) -> ControlFlow<()>) -> Option<()>) -> Vec<T> {
    let mut found = Vec::new();
    let broke = query(&mut |one| {
        found.push(one);
        GO_ON
    });
    found.sort();
    assert!(broke.is_none() && found.windows(2).all(|pair| pair[0] != pair[1]), "something came twice");
    found
}

pub fn overlaps(view: &MeshView<'_>, volume: &(impl Volume + ?Sized)) -> Vec<u32> {
    listed(|note| view.overlapping(volume, |triangle| note(triangle.number)))
}

/// The greatest magnitude of a coordinate.
pub fn magnitude(points: &[Vec3]) -> f64 {
    points.iter().map(|point| point.abs().max_element()).fold(0.0, f32::max).into()
}
