//! A scene and its meshes, ready for queries.

use super::{
    instance::{Instance, InstanceInfo, Placed},
    record::{Instances, Record},
};
use crate::{
    debug::summary,
    error::Error,
    invariant::Invariant,
    math::{Triangle, float::Placement},
    mesh::MeshView,
    tree::{Handle, TreeView},
    walk::{Hierarchy, Meter, StepCounter},
};

/// A [`Scene`](super::Scene) and its meshes, borrowed for queries. It is cheap to copy and, unless
/// [metered](Self::metered), can be shared between threads.
///
/// It has the queries of a [`MeshView`], in the world's coordinates and with results that are
/// [`Placed`](super::Placed). Ties go to the instance with the lowest [index](crate::tree::Handle::index).
#[derive(Clone, Copy)]
pub struct SceneView<'a, C = ()> {
    pub(super) tree: TreeView<'a, f32, C>,
    pub(super) instances: Instances<'a>,
}

impl<'a> SceneView<'a> {
    /// Each instance's box is right for its mesh.
    #[inline]
    pub(super) fn new(tree: TreeView<'a>, records: &'a [Record], meshes: &'a [MeshView<'a>]) -> Self {
        let is_on_grid = tree.hierarchy.root_node().is_some_and(|root| root.union().is_bounded());
        Self { tree, instances: Instances { records, meshes, mask: u32::MAX, is_on_grid } }
    }
}

impl Default for SceneView<'_> {
    /// A scene with no instances.
    fn default() -> Self {
        Self::new(TreeView::default(), &[], &[])
    }
}

impl<'a, C: StepCounter> SceneView<'a, C> {
    /// The number of instances, whatever the mask.
    pub fn len(&self) -> usize {
        self.tree.len()
    }

    /// Whether there are no instances.
    pub fn is_empty(&self) -> bool {
        self.tree.is_empty()
    }

    /// The nodes of the tree of instances, for figures and pictures.
    pub fn hierarchy(&self) -> Hierarchy<'a> {
        self.tree.hierarchy()
    }

    /// The meshes that the view was made with.
    pub fn meshes(&self) -> &'a [MeshView<'a>] {
        self.instances.meshes
    }

    /// The instances that the view's mask sees, by [index](crate::tree::Handle::index).
    pub fn instances(&self) -> impl Iterator<Item = InstanceInfo> + use<'a, C> {
        let instances = self.instances;
        self.tree.items().filter_map(move |item| {
            let (_, placement) = instances.open(item.handle.index())?;
            Some(InstanceInfo {
                handle: item.handle,
                instance: instances.records.get(item.handle.index())?.instance(item.value),
                bounds: item.bounds,
                inverse: placement.inverse,
                seam: placement.min_reach(),
            })
        })
    }

    /// The instance that `handle` names, whatever the mask.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn get(&self, handle: Handle) -> Result<Instance, Error> {
        let value = self.tree.get(handle)?.value;
        Ok(self.instances.records.get(handle.index()).asserted().ok_or(Error::StaleHandle)?.instance(value))
    }

    /// The triangle with this `number` in an instance's mesh, where the instance puts it; `None` if there is no such
    /// triangle, or if the handle is stale or the mask hides its instance.
    pub fn triangle(&self, instance: Handle, number: u32) -> Option<Placed<Triangle>> {
        let (item, (mesh, placement)) =
            (self.tree.get(instance).ok()?, self.instances.open(instance.index())?);
        Some(Placed::new(&item, placement.triangle_to_world(&mesh.triangle(number)?)))
    }

    /// The bytes that queries range over, besides those of the meshes.
    pub fn bytes(&self) -> usize {
        self.tree.bytes() + self.len() * size_of::<Record>()
    }

    /// The same view, seeing only the instances whose masks share a bit with `mask`.
    #[must_use]
    pub fn masked(&self, mask: u32) -> Self {
        Self { instances: Instances { mask, ..self.instances }, ..*self }
    }

    /// The same view, with its queries counted or limited by `meter`, on both levels.
    pub fn metered<'m>(&self, meter: &'m Meter) -> SceneView<'a, &'m Meter> {
        SceneView { tree: self.tree.metered(meter), instances: self.instances }
    }

    /// [`Instances::open`], with this view's meter on the mesh.
    #[inline(always)]
    pub(super) fn open_counted(&self, index: usize) -> Option<(MeshView<'a, f32, C>, &'a Placement)> {
        self.instances.open(index).map(|(mesh, placement)| (mesh.counted_by(self.tree.counter), placement))
    }
}

summary!([C: StepCounter] SceneView<'_, C>, self => len = self.len(), mask = self.instances.mask);
