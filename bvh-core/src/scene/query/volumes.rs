//! Volumes, points and moving shapes through both levels. Each gives what it would on one mesh of all the
//! instances' triangles, with their corners transformed.

use core::ops::ControlFlow;

use heapless::VecView;

use crate::{
    error::Error,
    math::{Aabb, Contact, Corners, Path, Sweep, Transform, Triangle, Volume, affine},
    mesh::{
        Measure, MeshView, Nearest, Surface, against_mesh, k_nearest, nearest, search_along, search_near,
        sweep,
    },
    probe::{BoxProbe, DistanceProbe, GO_ON, Probes, RayProbe, flow},
    scene::{instance::Placed, view::SceneView},
    tree::Item,
    walk::StepCounter,
};

impl<C: StepCounter> SceneView<'_, C> {
    /// Hands `visit` each instance whose box [touches](Volume::touches_box) `volume`, until it breaks. With a
    /// [`Frustum`](crate::shape::Frustum), these are the ones to draw.
    pub fn overlapping_instances<B>(
        &self,
        volume: &(impl Volume + ?Sized),
        mut visit: impl FnMut(&Item) -> ControlFlow<B>,
    ) -> Option<B> {
        self.tree.overlapping(volume, |item| match self.instances.open(item.handle.index()) {
            Some(_) => visit(item),
            None => ControlFlow::Continue(()),
        })
    }

    /// As [`MeshView::overlapping`].
    pub fn overlapping<B>(
        &self,
        volume: &(impl Volume + ?Sized),
        mut visit: impl FnMut(&Placed<Triangle>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.tree.overlapping(volume, |item| {
            flow(self.open_counted(item.handle.index()).and_then(|(mesh, placement)| {
                mesh.overlapping_placed((placement, &item.bounds), volume, |found| {
                    visit(&Placed::new(item, *found))
                })
            }))
        })
    }

    /// As [`MeshView::overlapping_mesh`], with `transform` taking `other` into the world.
    ///
    /// # Errors
    /// [`Error::InvalidTransform`].
    pub fn overlapping_mesh<B, V>(
        &self,
        other: &MeshView<'_>,
        transform: &(impl Transform<V> + Copy),
        mut visit: impl FnMut(&Placed<Triangle>, &Triangle) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        against_mesh(
            &other.counted_by(self.tree.counter),
            &affine(*transform),
            |bounds| self.overlapping(bounds, |_| ControlFlow::Break(())).is_some(),
            |volume, theirs| self.overlapping(volume, |ours| visit(ours, theirs)),
        )
    }

    /// As [`MeshView::nearest`]. Distances are the world's, whatever the instances' scales.
    pub fn nearest(&self, point: impl Into<[f32; 3]>, limit: f32) -> Option<Placed<Nearest>> {
        self.nearest_where(point, limit, |_| true)
    }

    /// As [`MeshView::nearest_where`].
    pub fn nearest_where(
        &self,
        point: impl Into<[f32; 3]>,
        limit: f32,
        mut accept: impl FnMut(Placed<u32>) -> bool,
    ) -> Option<Placed<Nearest>> {
        nearest(self, point.into(), limit, |instance, triangle| accept(instance.with(triangle)))
    }

    /// As [`MeshView::k_nearest`].
    pub fn k_nearest(
        &self,
        point: impl Into<[f32; 3]>,
        limit: f32,
        found: &mut VecView<Placed<Nearest>>,
        mut accept: impl FnMut(Placed<u32>) -> bool,
    ) {
        k_nearest(self, point.into(), limit, found, |instance, triangle| accept(instance.with(triangle)));
    }

    /// As [`MeshView::sweep`]. The shape keeps its form, whatever the instances' scales. Edges where instances meet
    /// are inner edges too.
    ///
    /// # Errors
    /// As [`MeshView::sweep`].
    pub fn sweep(
        &self,
        shape: &impl Sweep,
        direction: impl Into<[f32; 3]>,
        tmax: f32,
    ) -> Result<Option<Placed<Contact>>, Error> {
        sweep(self, shape, direction.into(), tmax, None::<fn(&_) -> _>)
    }

    /// As [`MeshView::sweep_where`].
    ///
    /// # Errors
    /// As [`MeshView::sweep`].
    pub fn sweep_where(
        &self,
        shape: &impl Sweep,
        direction: impl Into<[f32; 3]>,
        tmax: f32,
        accept: impl FnMut(&Placed<Contact>) -> bool,
    ) -> Result<Option<Placed<Contact>>, Error> {
        sweep(self, shape, direction.into(), tmax, Some(accept))
    }

    /// As [`MeshView::traverse`]. `enter` gets boxes in the world, on both levels.
    pub fn traverse<B>(
        &self,
        enter: impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(&Placed<Triangle>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.tree.traverse(&enter, |item| {
            flow(self.open_counted(item.handle.index()).and_then(|(mesh, placement)| {
                mesh.traverse(
                    |bounds| enter(&placement.box_to_world(bounds)),
                    |triangle| visit(&Placed::new(item, placement.triangle_to_world(triangle))),
                )
            }))
        })
    }

    /// As [`MeshView::minimize`]. `bound` gets boxes in the world, on both levels.
    pub fn minimize(
        &self,
        bound: impl Fn(&Aabb) -> Option<f32>,
        mut cost: impl FnMut(&Placed<Triangle>) -> Option<f32>,
    ) -> Option<(Placed<Triangle>, f32)> {
        let mut best = None::<(Placed<Triangle>, f32)>;
        _ = self.tree.minimize(&bound, |item| {
            let (mesh, placement) = self.open_counted(item.handle.index())?;
            let place = |triangle: &Triangle| Placed::new(item, placement.triangle_to_world(triangle));
            let is_beaten = |value: f32| best.is_some_and(|(_, min)| min < value);
            let (triangle, value) = mesh.minimize(
                |bounds| bound(&placement.box_to_world(bounds)).filter(|&value| !is_beaten(value)),
                |triangle| cost(&place(triangle)),
            )?;
            if best.is_none_or(|(rival, min)| (value, item.handle) < (min, rival.instance)) {
                best = Some((place(&triangle), value));
            }
            Some(value)
        });
        best
    }
}

impl<C: StepCounter> Surface<f32> for SceneView<'_, C> {
    type InstanceId = Placed<()>;
    type WithInstance<T> = Placed<T>;

    #[inline(always)]
    fn join<T>(instance: Placed<()>, found: T) -> Placed<T> {
        instance.with(found)
    }

    #[inline(always)]
    fn split<T>(placed: &Placed<T>) -> (Placed<()>, &T) {
        (placed.with(()), &placed.found)
    }

    fn search_near(
        &self,
        point: [f32; 3],
        mut limit: f64,
        measure: Measure,
        mut offer: impl FnMut(Placed<()>, f64, u32, &Corners<f32>) -> f64,
    ) {
        _ = self.tree.search(&mut <f32 as Probes>::DistanceProbe::new(point, limit), |probe, item, _| {
            let Some((mesh, placement)) = self.open_counted(item.handle.index()) else { return GO_ON };
            search_near(&mesh, Some(placement), point, limit, measure, &mut |squared, triangle, corners| {
                limit = offer(Placed::new(item, ()), squared, triangle, corners);
                limit
            });
            probe.shorten(limit);
            GO_ON
        });
    }

    fn search_along(&self, path: &Path<f32>, mut offer: impl FnMut(Placed<()>, u32, &Corners<f32>) -> f32) {
        let mut tmax = path.ray.tmax;
        _ = self.tree.search(
            &mut <f32 as Probes>::OpenProbe::new(&path.ray, path.half_extent),
            |probe, item, _| {
                let Some((mesh, placement)) = self.open_counted(item.handle.index()) else { return GO_ON };
                let path = Path { ray: path.ray.between(0.0, tmax), ..*path };
                search_along(&mesh, Some(placement), &path, |triangle, corners| {
                    tmax = offer(Placed::new(item, ()), triangle, corners);
                    tmax
                });
                probe.shorten(tmax);
                GO_ON
            },
        );
    }

    #[inline(never)]
    fn search_box(&self, bounds: &Aabb, visit: &mut dyn FnMut(&Corners<f32>)) {
        _ = self.tree.search(&mut BoxProbe::new(bounds), |_, item, _| {
            let Some((mesh, placement)) = self.open_counted(item.handle.index()) else { return GO_ON };
            let local = placement.box_to_local(&bounds.intersection(&item.bounds));
            mesh.search_box(&local, &mut |corners| visit(&placement.corners_to_world(corners)));
            GO_ON
        });
    }
}
