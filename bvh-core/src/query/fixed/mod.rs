//! The Q16.16 side of queries, by way of `f32`.

use fixed::types::I16F16 as Q;

use super::{Contact, DistanceProbe, Passage, QueryMath};
use crate::{
    Aabb, Number, Ray,
    geometry::Corners,
    grid::Grid,
    kernel::{Key, Lanes, Probe},
    node::Node,
    shape::Sphere,
};

fn up(v: [Q; 3]) -> [f32; 3] {
    v.map(Q::to_f32)
}
fn down(v: impl Into<[f32; 3]>) -> [Q; 3] {
    v.into().map(Q::saturating_from_num)
}
fn up_box(b: &Aabb<Q>) -> Aabb {
    Aabb::new(up(b.min), up(b.max))
}
fn up_ray(r: &Ray<Q>) -> Ray {
    Ray::new(up(r.origin), up(r.direction)).between(r.tmin.to_f32(), r.tmax.to_f32())
}
pub struct Near(<f32 as QueryMath>::DistanceProbe);
impl Probe for Near {
    const ORDERED: bool = true;
    fn enter(&mut self, grid: &Grid) {
        self.0.enter(grid)
    }
    fn test(&self, node: &Node, key: Key) -> Lanes {
        self.0.test(node, key)
    }
    fn limit(&self) -> Key {
        self.0.limit()
    }
}
impl DistanceProbe<Q> for Near {
    fn new(point: [Q; 3], limit: f64) -> Self {
        Self(DistanceProbe::new(up(point), limit))
    }
    fn shorten(&mut self, limit: f64) {
        self.0.shorten(limit)
    }
}
impl QueryMath for Q {
    type Squared = f64;
    type DistanceProbe = Near;
    fn square(length: Q) -> f64 {
        f32::square(length.to_f32())
    }
    fn root(squared: f64) -> Q {
        Q::saturating_from_num(f32::root(squared))
    }
    fn squared_distance(a: [Q; 3], b: [Q; 3]) -> f64 {
        f32::squared_distance(up(a), up(b))
    }
    fn middle(a: Q, b: Q) -> Q {
        a.mean(b)
    }
    fn sort_key(self) -> i32 {
        self.to_bits()
    }
    fn closest_point(point: [Q; 3], corners: &Corners<Q>) -> (f64, [Q; 3]) {
        let (squared, point) = f32::closest_point(up(point), &corners.map(up));
        (squared, down(point))
    }
    fn box_touches(bounds: &Aabb<Q>, corners: &Corners<Q>) -> bool {
        f32::box_touches(&up_box(bounds), &corners.map(up))
    }
    fn box_entry(moving: &Aabb<Q>, path: &Ray<Q>, target: &Aabb<Q>) -> Option<Q> {
        f32::box_entry(&up_box(moving), &up_ray(path), &up_box(target)).map(Q::saturating_from_num)
    }
    fn sweep_sphere(
        sphere: &Sphere<Q>,
        direction: [Q; 3],
        tmax: Q,
        corners: &Corners<Q>,
    ) -> Option<Contact<Q>> {
        let sphere = Sphere::new(up(sphere.centre), sphere.radius.to_f32());
        let Contact { t, triangle, point, normal, depth, starts_in_contact } =
            f32::sweep_sphere(&sphere, up(direction), tmax.to_f32(), &corners.map(up))?;
        let [t, depth, _] = down([t, depth, 0.0]);
        Some(Contact { t, triangle, point: down(point), normal: down(normal), depth, starts_in_contact })
    }
    fn passage(ray: &Ray<Q>, corners: &Corners<Q>) -> Passage {
        f32::passage(&up_ray(ray), &corners.map(up))
    }
}
