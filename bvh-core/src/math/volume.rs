//! The shapes that overlap queries take.

use glam::Vec3;

use super::{
    aabb::Aabb,
    float::{Cuboid, SweepTest, planes_may_touch_box, planes_touch_triangle, triangles_touch},
    geometry::Geometry,
    number::Number,
    shape::{Dop, Frustum, OrientedBox, Plane, Sphere},
    triangle::Corners,
};

/// A shape to find overlaps with: a point, an [`Aabb`] or a [`Sphere`], and in `f32` also an [`OrientedBox`], a
/// [`Frustum`], a [`Dop`] or a slice of [`Plane`]s.
///
/// Every test is exact but one: a box touches a shape made of planes unless a single plane has all of it outside,
/// as is usual in culling.
pub trait Volume<S: Number = f32>: SealedVolume<S> {
    /// A box that holds it, if it is valid.
    fn enclosing_box(&self) -> Option<Aabb<S>> {
        self.is_valid().then(|| self.outer_box())
    }

    /// Whether it shares a point with a valid box.
    fn touches_box(&self, bounds: &Aabb<S>) -> bool {
        self.is_valid() && self.outer_box().overlaps(bounds) && self.meets_box(bounds)
    }

    /// Whether it shares a point with a triangle whose corners are within [`Number::LIMIT`].
    fn touches_triangle(&self, &[a, b, c]: &[S::Vector; 3]) -> bool {
        self.is_valid() && self.meets_triangle(&[a.into(), b.into(), c.into()])
    }
}

impl<S: Number, R: SealedVolume<S> + ?Sized> Volume<S> for R {}

/// How a volume uses planes to cull nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaneCulling {
    /// It has no planes, and the code for them is left out.
    Absent,
    /// The planes bound it, and what is inside them still needs the exact test.
    Loose,
    /// It is the inside of its planes, so a subtree that is inside them all needs no more tests.
    Exact,
}

/// What walks need of a [`Volume`], which it seals.
pub trait SealedVolume<S: Number> {
    const PLANE_CULLING: PlaneCulling = PlaneCulling::Absent;
    /// Whether it fills its [`Self::outer_box`], for which leaves have a faster test.
    const IS_BOX: bool = false;

    fn is_valid(&self) -> bool;

    fn outer_box(&self) -> Aabb<S>;

    fn planes(&self) -> impl AsRef<[Plane]> {
        []
    }

    /// The exact test, for a box that overlaps [`Self::outer_box`]. The default suits a volume that fills that.
    #[inline]
    fn meets_box(&self, _bounds: &Aabb<S>) -> bool {
        true
    }

    fn meets_triangle(&self, corners: &Corners<S>) -> bool;
}

/// A box may be endless.
impl<S: Geometry> SealedVolume<S> for Aabb<S> {
    const IS_BOX: bool = true;

    #[inline]
    fn is_valid(&self) -> bool {
        self.overlaps(self)
    }

    #[inline]
    fn outer_box(&self) -> Self {
        *self
    }

    #[inline]
    fn meets_triangle(&self, corners: &Corners<S>) -> bool {
        S::box_touches(self, corners)
    }
}

/// A point is a box of no size.
macro_rules! point_volume {
    ([$($generics:tt)*] $scalar:ty, $point:ty) => {
        impl<$($generics)*> SealedVolume<$scalar> for $point {
            #[inline]
            fn is_valid(&self) -> bool {
                self.outer_box().is_valid()
            }

            #[inline]
            fn outer_box(&self) -> Aabb<$scalar> {
                Aabb::new(*self, *self)
            }

            #[inline]
            fn meets_triangle(&self, corners: &Corners<$scalar>) -> bool {
                self.outer_box().meets_triangle(corners)
            }
        }
    };
}

point_volume!([S: Geometry] S, [S; 3]);
point_volume!([] f32, Vec3);
point_volume!([] f32, glam::Vec3A);
#[cfg(feature = "mint")]
point_volume!([S: Geometry] S, mint::Point3<S>);
#[cfg(feature = "mint")]
point_volume!([S: Geometry] S, mint::Vector3<S>);

impl<S: Geometry> SealedVolume<S> for Sphere<S> {
    #[inline]
    fn is_valid(&self) -> bool {
        Self::is_valid(self)
    }

    #[inline]
    fn outer_box(&self) -> Aabb<S> {
        self.bounds()
    }

    #[inline]
    fn meets_box(&self, bounds: &Aabb<S>) -> bool {
        let centre = self.centre.into();
        S::squared_distance(centre, bounds.clamp(centre)) <= S::square(self.radius)
    }

    #[inline]
    fn meets_triangle(&self, corners: &Corners<S>) -> bool {
        self.meets_box(&Aabb::around(*corners))
            && S::closest_point(self.centre.into(), corners).0 <= S::square(self.radius)
    }
}

impl SealedVolume<f32> for OrientedBox {
    const PLANE_CULLING: PlaneCulling = PlaneCulling::Loose;

    fn is_valid(&self) -> bool {
        Self::is_valid(self)
    }

    fn outer_box(&self) -> Aabb {
        self.bounds()
    }

    fn planes(&self) -> impl AsRef<[Plane]> {
        Cuboid::oriented(self).planes()
    }

    fn meets_box(&self, bounds: &Aabb) -> bool {
        // One unit in the last place wider than its own box, which is rounded to the nearest.
        let own = self.bounds();
        let own = Aabb::new(own.min.map(f32::next_down), own.max.map(f32::next_up));
        Cuboid::oriented(self).touches_box(&bounds.intersection(&own))
    }

    fn meets_triangle(&self, corners: &Corners<f32>) -> bool {
        Cuboid::oriented(self).against(corners).touches()
    }
}

macro_rules! polytope_volume {
    ([$($generics:tt)*] $shape:ty, $this:ident => $planes:expr) => {
        impl<$($generics)*> SealedVolume<f32> for $shape {
            const PLANE_CULLING: PlaneCulling = PlaneCulling::Exact;

            fn is_valid(&$this) -> bool {
                $planes.iter().all(Plane::is_valid)
            }

            fn outer_box(&self) -> Aabb {
                Aabb::new(Vec3::MIN, Vec3::MAX)
            }

            fn planes(&$this) -> impl AsRef<[Plane]> {
                $planes
            }

            fn meets_box(&$this, bounds: &Aabb) -> bool {
                planes_may_touch_box($planes, bounds)
            }

            fn meets_triangle(&$this, corners: &Corners<f32>) -> bool {
                planes_touch_triangle($planes, corners)
            }
        }
    };
}

polytope_volume!([] [Plane], self => self);
polytope_volume!([] Frustum, self => &self.planes);
polytope_volume!([const AXES: usize] Dop<AXES>, self => self.slabs.as_flattened());

/// A triangle as a volume.
pub(crate) struct TriangleVolume(pub(crate) Corners<f32>);

impl SealedVolume<f32> for TriangleVolume {
    fn is_valid(&self) -> bool {
        true
    }

    fn outer_box(&self) -> Aabb {
        Aabb::around(self.0)
    }

    fn meets_box(&self, bounds: &Aabb) -> bool {
        f32::box_touches(bounds, &self.0)
    }

    fn meets_triangle(&self, corners: &Corners<f32>) -> bool {
        triangles_touch(corners, &self.0)
    }
}
