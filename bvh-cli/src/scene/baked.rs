//! A baked image as a source of triangles.

use anyhow::{Result, ensure};
use bvh_core::image::{self, ByteOrder, Info, ScalarKind};
use bvh_core::storage::{Heap, Storage};
use bvh_core::{I16F16, MeshView};
use glam::DVec3;

use super::Coordinate;
use crate::files::{Model, TriangleMesh};

/// An image in this processor's byte order, aligned.
pub(super) struct Image {
    pub info: Info,
    /// Where its zero lies in the coordinates of the file that it was baked from.
    pub origin: DVec3,
    bytes: Heap,
}

impl Image {
    pub fn new(file: &[u8]) -> Result<Self> {
        let info = Info::read(file)?;
        ensure!(info.triangles > 0, "the image holds no triangles");
        let mut bytes = Heap::new(file.len(), 0);
        let (origin, ()) = rayon::join(|| image::origin(file), || bytes.bytes_mut().copy_from_slice(file));
        let origin = origin?.into();
        if info.byte_order != ByteOrder::NATIVE {
            image::set_byte_order(bytes.bytes_mut(), ByteOrder::NATIVE)?;
        }
        Ok(Self { info, origin, bytes })
    }

    pub fn load<S: Coordinate>(&self) -> Result<MeshView<'_, S>> {
        Ok(image::load(self.bytes.bytes())?)
    }

    /// Checks the image, in whichever scalar it holds.
    pub fn check(&self) -> Result<()> {
        match self.info.scalar {
            ScalarKind::Float => self.load::<f32>().map(drop),
            ScalarKind::Fixed => self.load::<I16F16>().map(drop),
        }
    }

    /// The triangles under their numbers.
    pub fn model(&self) -> Result<Model> {
        Ok(TriangleMesh::from_corners(self.corners()?.into_iter()).into())
    }

    /// Each triangle's corners.
    pub fn corners(&self) -> Result<Vec<[DVec3; 3]>> {
        match self.info.scalar {
            ScalarKind::Float => self.corners_in::<f32>(),
            ScalarKind::Fixed => self.corners_in::<I16F16>(),
        }
    }

    fn corners_in<S: Coordinate>(&self) -> Result<Vec<[DVec3; 3]>> {
        let view = self.load::<S>()?;
        let mut all = vec![[DVec3::ZERO; 3]; view.len()];
        view.for_each_triangle(|triangle, corners| all[triangle as usize] = corners.map(S::to_dvec3));
        Ok(all)
    }
}
