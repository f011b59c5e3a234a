//! Building a source's trees, and lending them.

use anyhow::{Context, Result};
use bvh_core::image::ScalarKind;
use bvh_core::scene::Instance;
use bvh_core::{I16F16, MeshView};
use glam::{Affine3, DVec3};

use super::device::GpuTree;
use super::instances::Arrangement;
use super::mesh::{Built, MeshData};
use super::queries::{Instanced, OneMesh};
use super::rounded::Rounded;
use super::{Coordinate, Gpu, MeshPart, Placement, Scene, Settings, Source, Timed, TopTree, Trees, Work};

impl Source {
    /// Builds the trees in [`Self::scalar`] and lends them to `work`, whose queries are rounded if need be.
    pub fn build<T>(&self, settings: &Settings, mut work: impl FnMut(Scene) -> Result<T>) -> Result<T> {
        let mut result = None;
        self.build_rounding(settings, &mut |scene| work(scene).map(|value| result = Some(value)))?;
        result.context("the scene was not built")
    }

    /// Like [`Self::build`], with a scene whose rays go to the settings' device.
    pub fn trace<T>(&self, settings: &Settings, mut work: impl FnMut(Scene) -> Result<T>) -> Result<T> {
        self.build(settings, |scene| scene.on_device(settings, &mut work))
    }

    fn build_rounding(&self, settings: &Settings, work: &mut Work<f32>) -> Result<()> {
        match self.scalar(settings) {
            ScalarKind::Float => self.build_float(settings, work),
            ScalarKind::Fixed => self.build_fixed(settings, &mut |Scene { source, trees, queries }| {
                work(Scene { source, trees, queries: &Rounded(queries) })
            }),
        }
    }

    /// Builds the trees in `f32`, in two levels if meshes are shared, and lends them to `work`.
    pub fn build_float(&self, settings: &Settings, work: &mut Work<f32>) -> Result<()> {
        let arrangement = if self.image.is_some() { Ok(None) } else { Arrangement::new(self.model()) };
        match arrangement.with_context(|| self.name.clone())? {
            Some(arrangement) => self.build_instances(&arrangement, settings, work),
            None => self.build_one(settings, work),
        }
    }

    /// Builds one tree in Q16.16, which has no transforms, and lends it to `work`.
    pub fn build_fixed(&self, settings: &Settings, work: &mut Work<I16F16>) -> Result<()> {
        self.build_one(settings, work)
    }

    /// An image is used as it is, unless the settings ask for something else.
    fn build_one<S: Coordinate>(&self, settings: &Settings, work: &mut Work<S>) -> Result<()> {
        let name = || self.name.clone();
        if let Some(image) = self.image_for(settings) {
            let Timed { value: view, seconds } = Timed::run(|| image.load::<S>());
            let view = view.with_context(name)?;
            return match self.nearer(&view)? {
                Some(nearer) => nearer.build_one(settings, work),
                None => self.lend(view, None, seconds, work),
            };
        }
        self.image.as_ref().map_or(Ok(()), |image| image.check()).with_context(name)?;
        let flat = self.model().flat().with_context(name)?;
        let data = MeshData::<S>::new(&flat, self.origin).with_context(name)?;
        let built = data.build(&self.options(settings), self.builder(settings)?).with_context(name)?;
        self.lend(built.value.view().with_context(name)?, built.value.on_gpu(), built.seconds, work)
    }

    /// The GPU, if it is to build the trees.
    fn builder(&self, settings: &Settings) -> Result<Option<&'static dyn Gpu>> {
        Ok(settings.gpu()?.filter(|_| self.is_built_on_gpu(settings)))
    }

    fn lend<S: Coordinate>(
        &self,
        view: MeshView<S>,
        on_gpu: Option<&dyn GpuTree>,
        seconds: f64,
        work: &mut Work<S>,
    ) -> Result<()> {
        let trees = Trees {
            meshes: vec![&view],
            placements: &[Placement { mesh: 0, transform: Affine3::IDENTITY }],
            on_gpu: on_gpu.into_iter().collect(),
            top: None,
            scalar: S::KIND,
            layout: view.layout(),
            build_seconds: seconds,
        };
        work(Scene { source: self, trees: &trees, queries: &OneMesh(view) })
    }

    fn build_instances(
        &self,
        arranged: &Arrangement,
        settings: &Settings,
        work: &mut Work<f32>,
    ) -> Result<()> {
        let name = || self.name.clone();
        let data: Result<Vec<_>> =
            arranged.meshes.iter().map(|mesh| MeshData::<f32>::new(mesh, DVec3::ZERO)).collect();
        let data = data.with_context(name)?;
        let instance =
            |(number, at): (u32, &Placement)| Instance::new(at.mesh as u32, at.transform).with_value(number);
        let instances: Vec<_> = (0..).zip(&arranged.placements).map(instance).collect();

        let options = settings.build_options(None);
        let built = MeshData::build_all(&data, &options, self.builder(settings)?).with_context(name)?;
        let views = built.value.iter().map(Built::view).collect::<Result<Vec<_>>>().with_context(name)?;
        let start = std::time::Instant::now();
        let mut top = bvh_core::scene::Scene::with_capacity(instances.len());
        for instance in &instances {
            let handle = top.insert(&views, instance).with_context(name)?;
            if arranged.gap > 0.0 {
                top.close_gaps(&views, handle, arranged.gap)?;
            }
        }
        top.rebuild();
        let view = top.view(&views)?;
        let trees = Trees {
            build_seconds: built.seconds + start.elapsed().as_secs_f64(),
            meshes: views.iter().map(|view| view as &dyn MeshPart).collect(),
            placements: &arranged.placements,
            on_gpu: built.value.iter().filter_map(Built::on_gpu).collect(),
            top: Some(TopTree {
                hierarchy: view.hierarchy(),
                view,
                arrangement: arranged,
                validate: &|| top.validate(),
            }),
            scalar: ScalarKind::Float,
            layout: options.layout(),
        };
        work(Scene { source: self, trees: &trees, queries: &Instanced(view, arranged) })
    }
}
