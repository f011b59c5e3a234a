//! The geometry behind a scene's name: a mesh file, a baked image or a built-in scene.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use bvh_core::build::BuildOptions;
use bvh_core::image::{self, Info, ScalarKind};
use bvh_suite::{City, CityPart, GeneratedMesh, MeshKind, Stage};
use glam::{Affine3, DAffine3, DVec3, Vec3};

use super::baked::Image;
use super::{Purpose, Settings, parse_count};
use crate::files::{self, Bounds, Instance, Model, Reach, TriangleMesh, limits};
use crate::output;

const BUILT_IN_TRIANGLES: u64 = 100_000;
const CITY: &str = "city";
/// The frame that commands other than `bench city` see.
const STILL_FRAME: u32 = 20;

/// Triangles, before any tree is built.
pub(crate) struct Source {
    pub name: String,
    /// Where zero lies in the file's coordinates. All other coordinates here, and in its scenes, count from it.
    pub origin: DVec3,
    pub(super) purpose: Purpose,
    pub(super) image: Option<Image>,
    /// The header of the image that the triangles came from, whose scalar and layout are the defaults.
    pub(super) baked: Option<Info>,
    /// A built-in scene's own camera and light.
    pub(super) stage: Option<Stage>,
    /// The part that is worth seeing, from outside, if that is known.
    pub(super) region: Option<Bounds>,
    /// An image's triangles are copied out only if they are needed.
    pub(super) geometry: OnceLock<Geometry>,
}

#[derive(Default)]
pub(super) struct Geometry {
    model: Model,
    /// The number of each instance's first triangle.
    starts: Vec<u64>,
}

impl From<Model> for Geometry {
    fn from(model: Model) -> Self {
        let sizes = model.instances.iter().map(|instance| model.meshes[instance.mesh].triangles.len() as u64);
        let starts = sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
        Self { model, starts }
    }
}

impl Source {
    /// Reads the file at `path`, or if there is none, generates the built-in scene of that name.
    pub fn open(path: &Path, reach: Reach) -> Result<Self> {
        let name = path.display().to_string();
        let is_bare = path.extension().is_none() && path.components().count() == 1;
        let source = if !path.is_file() && (is_bare || name.contains(':') && !path.exists()) {
            Self::built_in(&name)
        } else {
            Self::read(path, &name, reach)
        };
        source.context(name)
    }

    pub fn new(name: &str, model: Model, region: Option<Bounds>) -> Self {
        Self {
            name: name.to_owned(),
            origin: DVec3::ZERO,
            purpose: Purpose::Trees,
            image: None,
            baked: None,
            stage: None,
            region,
            geometry: Geometry::from(model).into(),
        }
    }

    fn built_in(name: &str) -> Result<Self> {
        if let Some(city) = city_named(name)? {
            return Ok(Self { stage: Some(city.stage()), ..Self::new(name, city_model(city)?, None) });
        }
        let (kind, size) = kind_and_size(name);
        let Some(kind) = MeshKind::named(kind) else {
            let names = MeshKind::ALL.map(MeshKind::name).join(", ");
            bail!("there is no such file or built-in scene; the built-in scenes are {names} and {CITY}");
        };
        let triangles = limits::TRIANGLES.check(size.map_or(Ok(BUILT_IN_TRIANGLES), parse_count)?)?;
        let generated = GeneratedMesh::new(kind, triangles as u32);
        let mesh = stored(generated, |_, vertex| vertex)?;
        Ok(Self { stage: Some(generated.stage()), ..Self::new(name, mesh.into(), None) })
    }

    fn read(path: &Path, name: &str, reach: Reach) -> Result<Self> {
        let bytes = files::read(path)?;
        if bytes.starts_with(&image::MAGIC) || path.extension().is_some_and(|e| e.eq_ignore_ascii_case("bvh"))
        {
            let image = Image::new(&bytes)?;
            return Ok(Self {
                origin: image.origin,
                baked: Some(image.info),
                image: Some(image),
                geometry: OnceLock::new(),
                ..Self::new(name, Model::default(), None)
            });
        }
        Ok(Self::new(name, files::parse_within(reach, &bytes, path)?, None))
    }

    /// The other files that the scene's data is in.
    pub fn buffers(&self) -> &[PathBuf] {
        self.geometry.get().map_or(&[], |geometry| &geometry.model.buffers)
    }

    /// Tells the user what the file holds that they may not expect.
    pub fn announce(&self) {
        let Some(Geometry { model, .. }) = self.geometry.get() else { return };
        let hidden = (model.hidden > 0).then(|| format!("kept {} hidden instance(s)", model.hidden));
        for note in model.skipped.describe().into_iter().chain(hidden) {
            output::tell(format_args!("{}: {note}", self.name));
        }
    }

    /// The scalar that was asked for, or else an image's own, or else `f32`. A GPU builds only in `f32`.
    pub fn scalar(&self, settings: &Settings) -> ScalarKind {
        let baked = self.baked.filter(|_| !self.is_built_on_gpu(settings));
        settings.number.scalar.or(baked.map(|info| info.scalar)).unwrap_or(ScalarKind::Float)
    }

    /// The library's settings, with an image's own layout unless another was asked for.
    pub fn options(&self, settings: &Settings) -> BuildOptions {
        settings.build_options(self.baked.map(|info| info.layout))
    }

    pub fn is_baked(&self) -> bool {
        self.baked.is_some()
    }

    /// The image, unless there is none or the settings ask for something else.
    pub(super) fn image_for(&self, settings: &Settings) -> Option<&Image> {
        let asked = (self.scalar(settings), self.options(settings).layout());
        (self.image.as_ref())
            .filter(|Image { info, .. }| (info.scalar, info.layout) == asked && !settings.shapes_the_tree())
    }

    /// The same triangles without an image's tree.
    pub(super) fn unbaked(self) -> Result<Self> {
        if self.image.is_some() { self.out_of_image() } else { Ok(self) }
    }

    pub(super) fn out_of_image(&self) -> Result<Self> {
        let model = self.image.as_ref().map(Image::model).transpose().with_context(|| self.name.clone())?;
        Ok(Self {
            origin: self.origin,
            baked: self.baked,
            ..Self::new(&self.name, model.unwrap_or_default(), None)
        })
    }

    /// The source with another model of the same triangles.
    pub(super) fn remodelled(self, change: impl FnOnce(Model) -> Result<Model>) -> Result<Self> {
        let model = change(self.geometry.into_inner().unwrap_or_default().model)?;
        Ok(Self { geometry: Geometry::from(model).into(), ..self })
    }

    /// A damaged image has no triangles. Building its scene says why.
    fn geometry(&self) -> &Geometry {
        self.geometry.get_or_init(|| {
            self.image.as_ref().and_then(|image| image.model().ok()).unwrap_or_default().into()
        })
    }

    pub fn model(&self) -> &Model {
        &self.geometry().model
    }

    /// Counts coordinates from `shift`. There must be no image.
    pub(super) fn shift(&mut self, shift: DVec3) {
        self.geometry.get_mut().into_iter().for_each(|geometry| geometry.model.set_origin(shift));
        self.origin += shift;
        self.region = self.region.map(|Bounds { min, max }| Bounds { min: min - shift, max: max - shift });
    }

    /// The smallest box around the triangles, in the file's coordinates.
    pub fn bounds_in_file(&self) -> Result<Bounds> {
        let Bounds { min, max } = match &self.image {
            Some(image) => {
                Bounds::around(image.corners().with_context(|| self.name.clone())?.into_flattened())
            }
            None => self.model().bounds(),
        };
        Ok(Bounds { min: min + self.origin, max: max + self.origin })
    }

    /// The file's numbers of meshes, of instances, and of those that it hides.
    pub fn parts(&self) -> [u64; 3] {
        let count = |model: &Model| [model.meshes.len() as u64, model.instances.len() as u64, model.hidden];
        if self.image.is_some() { [1, 1, 0] } else { count(self.model()) }
    }

    /// The corners of `count` triangles, evenly spaced in file order.
    pub fn samples(&self, count: u64) -> Vec<[DVec3; 3]> {
        let number =
            |sample| (u128::from(self.triangle_count()) * u128::from(sample) / u128::from(count)) as u64;
        (0..count).map(|sample| self.corners(number(sample))).collect()
    }

    /// The number of triangles, counting every instance.
    pub fn triangle_count(&self) -> u64 {
        self.image.as_ref().map_or_else(|| self.model().triangle_count(), |image| image.info.triangles.into())
    }

    /// The position in [`Model::instances`] of the instance that a triangle belongs to.
    pub fn instance_of(&self, triangle: u64) -> usize {
        self.geometry().starts.partition_point(|&start| start <= triangle) - 1
    }

    /// A triangle's corners in the world.
    pub fn corners(&self, triangle: u64) -> [DVec3; 3] {
        let (Geometry { model, starts }, number) = (self.geometry(), self.instance_of(triangle));
        let instance = &model.instances[number];
        let corners = model.meshes[instance.mesh].corners((triangle - starts[number]) as usize);
        corners.map(|corner| instance.transform.transform_point3(corner))
    }
}

fn kind_and_size(name: &str) -> (&str, Option<&str>) {
    name.split_once(':').map_or((name, None), |(kind, size)| (kind, Some(size)))
}

/// The city, if that is what `name` means.
pub(crate) fn city_named(name: &str) -> Result<Option<City>> {
    match kind_and_size(name) {
        (CITY, None) => Ok(Some(City::STANDARD)),
        (CITY, Some(size)) => Ok(Some(City(limits::TRIANGLES.check(parse_count(size)?)? as u32))),
        _ => Ok(None),
    }
}

/// The city in one of its frames.
fn city_model(city: City) -> Result<Model> {
    let mesh = |part| stored(city.mesh(part), city.pose(part, STILL_FRAME));
    let instance = |(part, transform): (CityPart, Affine3)| Instance {
        mesh: part as usize,
        transform: DAffine3::from_cols_array(&transform.to_cols_array().map(f64::from)),
    };
    Ok(Model {
        meshes: CityPart::ALL.into_iter().map(mesh).collect::<Result<_>>()?,
        instances: city.instances().map(instance).collect(),
        ..Model::default()
    })
}

fn stored(generated: GeneratedMesh, pose: impl Fn(u32, Vec3) -> Vec3 + Sync) -> Result<TriangleMesh<DVec3>> {
    let mut mesh = TriangleMesh::with_capacity(generated.vertex_count(), generated.triangle_count())?;
    rayon::join(
        || {
            generated
                .vertices()
                .for_each(|rest| mesh.vertices.push(pose(mesh.vertices.len() as u32, rest).as_dvec3()))
        },
        || generated.triangles().for_each(|triangle| mesh.triangles.push(triangle)),
    );
    Ok(mesh)
}
