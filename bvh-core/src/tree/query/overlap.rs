//! The items that overlap a volume.

use core::ops::ControlFlow;

use crate::{
    math::{Number, Volume},
    probe::VolumeProbe,
    tree::view::{Item, TreeView},
    walk::StepCounter,
};

impl<S: Number, C: StepCounter> TreeView<'_, S, C> {
    /// Hands `visit` each item whose box [touches](Volume::touches_box) `volume`, until it breaks.
    #[inline]
    pub fn overlapping<V: Volume<S> + ?Sized, B>(
        &self,
        volume: &V,
        mut visit: impl FnMut(&Item<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        volume.is_valid().then_some(())?;
        let (bounds, planes) = (volume.outer_box(), volume.planes());
        self.search(&mut VolumeProbe::<S, V>::new(&bounds, planes.as_ref(), None), |probe, item, key| {
            let touches =
                probe.is_inside(key) || (bounds.overlaps(&item.bounds) && volume.meets_box(&item.bounds));
            if touches { visit(item) } else { ControlFlow::Continue(()) }
        })
    }
}
