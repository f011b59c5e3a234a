//! The meshes of a shared scene, each beside its view.
//!
//! Queries take a slice of views. Safe code cannot keep one beside the meshes that it borrows, and would have to make a view
//! for each instance that a ray enters.
#![allow(unsafe_code)]

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};

use super::mesh::OwnedMesh;
use crate::{invariant::Invariant, mesh::MeshView};

#[derive(Clone, Default)]
pub(super) struct Meshes {
    /// Each borrows from the mesh at the same position, or is empty if there is none.
    views: Vec<MeshView<'static>>,
    /// A mesh, and the instances that use it.
    slots: Vec<Option<(Arc<OwnedMesh>, u32)>>,
    free: Vec<u32>,
    by_address: BTreeMap<usize, u32>,
}

impl Meshes {
    #[inline]
    pub(super) fn views(&self) -> &[MeshView<'_>] {
        &self.views
    }

    pub(super) fn get(&self, position: u32) -> Option<&Arc<OwnedMesh>> {
        self.slots.get(position as usize)?.as_ref().map(|(mesh, _)| mesh)
    }

    /// Counts one more use of `mesh`, and gives its position.
    pub(super) fn acquire(&mut self, mesh: &Arc<OwnedMesh>) -> u32 {
        let position = *self.by_address.entry(Arc::as_ptr(mesh).addr()).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.views.push(MeshView::default());
                self.slots.push(None);
                self.slots.len() as u32 - 1
            })
        });
        if let Some((slot, view)) =
            self.slots.get_mut(position as usize).zip(self.views.get_mut(position as usize)).asserted()
        {
            let (mesh, uses) = slot.get_or_insert_with(|| (mesh.clone(), 0));
            *uses += 1;
            // SAFETY: the view points into memory that `mesh` owns. While the slot holds this `Arc`, nobody can free or
            // change that memory, and `release` empties the view before it lets go. A clone of `self` has its own `Arc`s.
            // `views` hands the view out only for as long as `self` is borrowed.
            *view = unsafe { core::mem::transmute::<MeshView<'_>, MeshView<'static>>(mesh.view()) };
        }
        position
    }

    /// Counts one use fewer of the mesh at `position`, and lets go of it after the last.
    pub(super) fn release(&mut self, position: u32) {
        let Some((slot, view)) =
            self.slots.get_mut(position as usize).zip(self.views.get_mut(position as usize)).asserted()
        else {
            return;
        };
        let Some((mesh, uses)) = slot.as_mut().asserted() else { return };
        *uses -= 1;
        if *uses == 0 {
            self.by_address.remove(&Arc::as_ptr(mesh).addr()).assert();
            *view = MeshView::default();
            *slot = None;
            self.free.push(position);
        }
    }
}
