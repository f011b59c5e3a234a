//! Triangles, and how rays meet them.

use super::number::Number;

/// A triangle's three corners, each as three coordinates.
pub(crate) type Corners<S> = [[S; 3]; 3];

/// One of a mesh's triangles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Triangle<S: Number = f32> {
    /// Its number in the caller's mesh.
    pub number: u32,
    /// Its corners; in a scene, where the instance puts them.
    pub corners: [S::Vector; 3],
}

impl<S: Number> Triangle<S> {
    #[inline(always)]
    pub(crate) fn new(number: u32, &[a, b, c]: &Corners<S>) -> Self {
        Self { number, corners: [a.into(), b.into(), c.into()] }
    }
}

/// Where a ray's line crosses a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing<S> {
    pub(crate) t: S,
    pub(crate) u: S,
    pub(crate) v: S,
}

/// The sides of triangles that a ray can hit. The front is the side from which the corners run anticlockwise in
/// their own mesh, also under a transform that mirrors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Faces {
    /// Either side.
    #[default]
    Both,
    /// Back faces are culled.
    Front,
    /// Front faces are culled.
    Back,
}

impl Faces {
    #[inline(always)]
    pub(crate) fn admit(self, incidence: impl FnOnce() -> Incidence) -> bool {
        self == Self::Both || incidence().front == (self == Self::Front)
    }
}

/// How a ray meets a triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incidence {
    /// Whether it meets the side from which the corners run anticlockwise.
    pub(crate) front: bool,
    /// The corners whose barycentric weights are above zero: two on an edge, and one at a corner.
    pub(crate) weighted: [bool; 3],
}

impl Incidence {
    pub(crate) fn weighted_corners<S: Copy>(
        self,
        corners: &Corners<S>,
    ) -> impl Iterator<Item = [S; 3]> + Clone {
        corners.iter().zip(self.weighted).filter_map(|(&corner, is_weighted)| is_weighted.then_some(corner))
    }
}
