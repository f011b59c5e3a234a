//! Building a source's trees, and lending them.

use anyhow::{Context, Result, anyhow};
use bvh_core::build::{BuildOptions, Layout, Rayon};
use bvh_core::image::ScalarKind;
use bvh_core::scene::Instance;
use bvh_core::storage::Heap;
use bvh_core::{Error, I16F16, Mesh, MeshTree, MeshView};
use glam::{Affine3, DVec3};
use rayon::prelude::*;

use super::instances::{Arrangement, Span};
use super::queries::{Instanced, OneMesh};
use super::rounded::Rounded;
use super::{Coordinate, MeshPart, Placement, Scene, Settings, Source, Timed, TopTree, Trees};
use crate::files::TriangleMesh;

/// What is done with a scene while its trees exist.
type Work<'w, S> = dyn FnMut(Scene<S>) -> Result<()> + 'w;

impl Source {
    /// Builds the trees in [`Self::scalar`] and lends them to `work`, whose queries are rounded if need be.
    pub fn build<T>(&self, settings: &Settings, mut work: impl FnMut(Scene) -> Result<T>) -> Result<T> {
        let mut result = None;
        self.build_rounding(settings, &mut |scene| work(scene).map(|value| result = Some(value)))?;
        result.context("the scene was not built")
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
            Some(arrangement) => self.build_instances(&arrangement, &settings.build_options(None), work),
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
        let options = self.options(settings);
        if let Some(image) = self.image_for(settings) {
            let Timed { value: view, seconds } = Timed::run(|| image.load::<S>());
            let view = view.with_context(name)?;
            return match self.nearer(&view)? {
                Some(nearer) => nearer.build_one(settings, work),
                None => self.lend(view, options.layout(), seconds, work),
            };
        }
        self.image.as_ref().map_or(Ok(()), |image| image.check()).with_context(name)?;
        let flat = self.model().flat().with_context(name)?;
        let data = MeshData::<S>::new(&flat, self.origin).with_context(name)?;
        let built = Timed::run(|| data.build(&options));
        let (mesh, tree) = built.value.with_context(name)?;
        self.lend(tree.view(&mesh)?, options.layout(), built.seconds, work)
    }

    fn lend<S: Coordinate>(
        &self,
        view: MeshView<S>,
        layout: Layout,
        seconds: f64,
        work: &mut Work<S>,
    ) -> Result<()> {
        let trees = Trees {
            meshes: vec![&view],
            placements: &[Placement { mesh: 0, transform: Affine3::IDENTITY }],
            spans: &[Span::default()],
            top: None,
            scalar: S::KIND,
            layout,
            build_seconds: seconds,
        };
        work(Scene { source: self, trees: &trees, queries: &OneMesh(view) })
    }

    fn build_instances(
        &self,
        arranged: &Arrangement,
        options: &BuildOptions,
        work: &mut Work<f32>,
    ) -> Result<()> {
        let name = || self.name.clone();
        let data: Result<Vec<_>> =
            arranged.meshes.iter().map(|mesh| MeshData::<f32>::new(mesh, DVec3::ZERO)).collect();
        let data = data.with_context(name)?;
        let instance =
            |(number, at): (u32, &Placement)| Instance::new(at.mesh as u32, at.transform).with_value(number);
        let instances: Vec<_> = (0..).zip(&arranged.placements).map(instance).collect();

        let start = std::time::Instant::now();
        let built: Vec<_> = data.par_iter().map(|data| data.build(options)).collect();
        let built = built.into_iter().collect::<Result<Vec<_>>>().with_context(name)?;
        let views = built.iter().map(|(mesh, tree)| tree.view(mesh)).collect::<Result<Vec<_>, _>>()?;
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
            build_seconds: start.elapsed().as_secs_f64(),
            meshes: views.iter().map(|view| view as &dyn MeshPart).collect(),
            placements: &arranged.placements,
            spans: &arranged.spans,
            top: Some(TopTree {
                hierarchy: view.hierarchy(),
                bytes: view.bytes(),
                validate: &|| top.validate(),
            }),
            scalar: ScalarKind::Float,
            layout: options.layout(),
        };
        work(Scene { source: self, trees: &trees, queries: &Instanced(view, arranged) })
    }
}

/// A mesh in the library's scalar.
struct MeshData<'a, S> {
    vertices: Vec<[S; 3]>,
    triangles: &'a [[u32; 3]],
}

impl<'a, S: Coordinate> MeshData<'a, S> {
    /// A refusal gives coordinates with `origin` added.
    fn new(mesh: &'a TriangleMesh<DVec3>, origin: DVec3) -> Result<Self> {
        let sizes = mesh.vertices.iter().map(|vertex| vertex.abs().max_element());
        if let Some((vertex, _)) =
            sizes.enumerate().reduce(|far, next| if next.1 > far.1 { next } else { far })
        {
            let (what, far) =
                (format!("a coordinate of vertex {vertex} (counting from 0)"), mesh.vertices[vertex]);
            let axis = far.abs().max_position();
            S::within(S::LIMIT, &what, far[axis] + origin[axis], origin[axis])?;
        }
        let vertices = mesh.vertices.iter().map(|vertex| vertex.to_array().map(S::nearest)).collect();
        Ok(Self { vertices, triangles: &mesh.triangles })
    }

    fn build(&self, options: &BuildOptions) -> Result<(Mesh<'_, S>, MeshTree<Heap, S>)> {
        let mesh = Mesh::new(&self.vertices, self.triangles)?;
        let tree = MeshTree::from_mesh_on(&mesh, options, &Rayon).map_err(|error| match error {
            // Each option's own range has been checked.
            Error::InvalidOptions => anyhow!("--max-depth is too low for {} triangles", mesh.len()),
            error => error.into(),
        })?;
        Ok((mesh, tree))
    }
}
