//! One ray, both in the world and in the meshes of the instances that it passes.

use super::ray_space::RaySpace;
use crate::{
    math::{
        Corners, Faces, Geometry, Ray,
        float::{NearMisses, Placement, Shear},
    },
    mesh::MeshView,
    scene::{record::SEAMS, view::SceneView},
    walk::StepCounter,
};

/// One ray in a scene, for the second look at its seams.
pub(crate) struct SeamResolver<'a, 's, C> {
    pub(super) scene: &'s SceneView<'a, C>,
    pub(super) ray: &'s Ray,
    faces: Faces,
    pub(super) space: RaySpace,
}

/// The same ray in one instance's mesh, as the kernels test it.
pub(super) struct InstanceRay<'a> {
    pub(super) mesh: &'a MeshView<'a>,
    pub(super) placement: &'a Placement,
    pub(super) line: Shear,
    pub(super) near_misses: NearMisses,
}

impl InstanceRay<'_> {
    /// Where the instance's own test has the ray's whole line cross a triangle.
    #[inline(never)]
    pub(super) fn crossing(&self, corners: &Corners<f32>) -> Option<f32> {
        self.line.cross(corners).map(|crossing| crossing.t)
    }
}

impl<'a, 's, C: StepCounter> SeamResolver<'a, 's, C> {
    pub(crate) fn new(scene: &'s SceneView<'a, C>, ray: &'s Ray, faces: Faces) -> Self {
        Self { scene, ray, faces, space: RaySpace::new(ray) }
    }

    /// How far an instance's edge may be from the ray, and from its neighbour's, when its own test cannot tell the side.
    pub(super) fn uncertainty(&self, placement: &Placement) -> f64 {
        SEAMS * f64::from(placement.seam + placement.ray_error(self.ray.origin))
    }

    /// `None` if the mask hides the instance, or the ray is not valid in its space.
    #[inline(never)]
    pub(super) fn enter(&self, index: usize) -> Option<InstanceRay<'a>> {
        let (mesh, placement) = self.scene.instances.open(index)?;
        let ray = Some(placement.ray_to_local(self.ray)).filter(Ray::is_valid)?;
        let (line, near_misses) = (Shear::new(&ray), placement.near_misses(self.ray));
        Some(InstanceRay { mesh, placement, line, near_misses })
    }

    /// Whether the ray meets a side of the triangle that it can hit.
    #[inline(never)]
    pub(super) fn admits(&self, local: &InstanceRay<'_>, corners: &Corners<f32>) -> bool {
        self.faces.admit(|| f32::incidence(&local.line, corners))
    }
}
