//! What goes into a scene, and how what comes out is labelled.

use core::ops::Deref;

use glam::{Affine3, Mat3};

use crate::{
    math::{Aabb, Transform, affine},
    tree::{Handle, Item},
};

/// One use of a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// The mesh's position in the slice of meshes.
    pub mesh: u32,
    /// From the mesh's space to the world. It may mirror, shear, and scale each axis differently.
    pub transform: Affine3,
    /// A [`masked`](super::SceneView::masked) view sees the instance if their masks share a bit.
    pub mask: u32,
    /// Comes back with everything that is found in it.
    pub value: u32,
}

impl Instance {
    /// An instance that every mask sees, with the value zero.
    pub fn new<V>(mesh: u32, transform: impl Transform<V>) -> Self {
        Self { mesh, transform: affine(transform), mask: u32::MAX, value: 0 }
    }

    /// The same with another mask.
    #[must_use]
    pub const fn with_mask(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// The same with another value.
    #[must_use]
    pub const fn with_value(self, value: u32) -> Self {
        Self { value, ..self }
    }
}

/// An instance and what its scene has worked out about it, for a walk outside this crate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InstanceInfo {
    /// What edits name it by.
    pub handle: Handle,
    /// The instance as it was given.
    pub instance: Instance,
    /// A box in the world around its triangles and its seams.
    pub bounds: Aabb,
    /// The inverse of the transform's linear part.
    pub inverse: Mat3,
    /// How near, along each axis of the world, a ray that starts close by must pass an edge to be in a seam.
    pub seam: f32,
}

/// Something that was found in an instance, in the world's coordinates. It dereferences to that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placed<T> {
    /// The instance.
    pub instance: Handle,
    /// The instance's [`value`](Instance::value).
    pub value: u32,
    /// What was found.
    pub found: T,
}

impl<T> Placed<T> {
    #[inline(always)]
    pub(super) fn new(item: &Item, found: T) -> Self {
        Self { instance: item.handle, value: item.value, found }
    }

    /// Something else in the same instance.
    #[inline(always)]
    pub(super) fn with<U>(&self, found: U) -> Placed<U> {
        Placed { instance: self.instance, value: self.value, found }
    }
}

impl<T> Deref for Placed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.found
    }
}
