//! A scene that holds on to its meshes.

use alloc::sync::Arc;

use super::{mesh::OwnedMesh, meshes::Meshes};
use crate::{
    debug::summary,
    error::{Error, Flaw},
    invariant::Invariant,
    math::Transform,
    scene::{Instance, Scene, SceneView},
    storage::Heap,
    tree::Handle,
};

/// A [`Scene`] that shares its meshes, each for as long as an instance uses it, and grows by itself.
///
/// ```
/// use bvh_core::{OwnedMesh, Ray, SharedScene, Vec3, build::BuildOptions, glam::Affine3};
/// use std::sync::Arc;
///
/// let vertices = [[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]];
/// let sail = Arc::new(OwnedMesh::new(&vertices, &[[0_u16, 1, 2]], &BuildOptions::FAST_TRACE)?);
/// let mut scene = SharedScene::default();
/// scene.insert(&sail, Affine3::from_translation(Vec3::Z * 5.0), 7)?;
/// let hit = scene.view().closest_hit(&Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0]));
/// assert_eq!(hit.map(|hit| (hit.value, hit.t)), Some((7, 5.0)));
/// # Ok::<(), bvh_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct SharedScene {
    scene: Scene<Heap>,
    meshes: Meshes,
}

impl SharedScene {
    /// The number of instances.
    pub fn len(&self) -> usize {
        self.scene.len()
    }

    /// Whether there are no instances.
    pub fn is_empty(&self) -> bool {
        self.scene.is_empty()
    }

    /// The scene, borrowed for queries. It checks nothing, so make one whenever you need it.
    #[cfg_attr(not(precompiled), inline)]
    pub fn view(&self) -> SceneView<'_> {
        self.scene.view_unchecked(self.meshes.views())
    }

    /// As [`Scene::get`]. The instance's `mesh` is a position in [`SceneView::meshes`].
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn get(&self, handle: Handle) -> Result<Instance, Error> {
        self.scene.get(handle)
    }

    /// The mesh of an instance.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn mesh(&self, handle: Handle) -> Result<&Arc<OwnedMesh>, Error> {
        self.meshes.get(self.get(handle)?.mesh).asserted().ok_or(Error::StaleHandle)
    }

    /// As [`Scene::reserve`].
    ///
    /// # Errors
    /// [`Error::Full`].
    pub fn reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.scene.reserve(additional)
    }

    /// Adds an instance of `mesh` that every mask sees. Its `value` comes back with everything that is found in it.
    ///
    /// # Errors
    /// [`Error::InvalidTransform`], or [`Error::Full`] beyond [`MAX_ITEMS`](crate::tree::MAX_ITEMS).
    pub fn insert<V>(
        &mut self,
        mesh: &Arc<OwnedMesh>,
        transform: impl Transform<V>,
        value: u32,
    ) -> Result<Handle, Error> {
        let mut instance = Instance::new(0, transform).with_value(value);
        instance.mesh = self.meshes.acquire(mesh);
        self.scene.insert(self.meshes.views(), &instance).inspect_err(|_| self.meshes.release(instance.mesh))
    }

    /// Takes an instance out, and gives its value.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        let instance = self.scene.remove(handle)?;
        self.meshes.release(instance.mesh);
        Ok(instance.value)
    }

    /// Gives an instance another mesh. To deform one with no copy, keep two and take turns: refit the one that is not in
    /// the scene, which [`Arc::make_mut`] then gives as it is.
    ///
    /// # Errors
    /// [`Error::StaleHandle`], or [`Error::InvalidTransform`] if the instance's transform takes `mesh` out of range.
    pub fn set_mesh(&mut self, handle: Handle, mesh: &Arc<OwnedMesh>) -> Result<(), Error> {
        let old = self.get(handle)?;
        let new = Instance { mesh: self.meshes.acquire(mesh), ..old };
        let outcome = self.scene.set(self.meshes.views(), handle, &new);
        self.meshes.release(if outcome.is_ok() { old.mesh } else { new.mesh });
        outcome
    }

    /// As [`Scene::set_transform`].
    ///
    /// # Errors
    /// [`Error::StaleHandle`] or [`Error::InvalidTransform`].
    pub fn set_transform<V>(&mut self, handle: Handle, transform: impl Transform<V>) -> Result<(), Error> {
        self.scene.set_transform(self.meshes.views(), handle, transform)
    }

    /// As [`Scene::set_mask`].
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn set_mask(&mut self, handle: Handle, mask: u32) -> Result<(), Error> {
        self.scene.set_mask(handle, mask)
    }

    /// As [`Scene::close_gaps`].
    ///
    /// # Errors
    /// [`Error::StaleHandle`], [`Error::InvalidShape`] or [`Error::InvalidTransform`].
    pub fn close_gaps(&mut self, handle: Handle, width: f32) -> Result<(), Error> {
        self.scene.close_gaps(self.meshes.views(), handle, width)
    }

    /// As [`Scene::rebuild`].
    pub fn rebuild(&mut self) {
        self.scene.rebuild();
    }

    /// As [`Scene::validate`].
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        self.scene.validate()
    }

    /// Removes every instance. Their handles go stale.
    pub fn clear(&mut self) {
        self.scene.clear();
        self.meshes = Meshes::default();
    }
}

summary!([] SharedScene, self => len = self.len());
