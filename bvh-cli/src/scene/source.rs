//! The geometry behind a scene's name: a mesh file, a baked image or a built-in scene.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use bvh_core::build::Layout;
use bvh_core::image::{self, ByteOrder, Info, ScalarKind};
use bvh_core::storage::{Heap, Storage};
use bvh_core::{Aabb, I16F16, MeshView};
use glam::{Affine3, DAffine3, DVec3, Vec3};

use super::{Coordinate, Settings, parse_count};
use crate::files::{self, Instance, Model, TriangleMesh, limits};
use crate::output;
use crate::suite::{City, CityPart, GeneratedMesh, MeshKind, Stage};

const BUILT_IN_TRIANGLES: u64 = 100_000;
const CITY: &str = "city";
/// The frame that commands other than `bench city` see.
const STILL_FRAME: u32 = 20;

/// Triangles, before any tree is built.
pub(crate) struct Source {
    pub name: String,
    pub(super) image: Option<Image>,
    /// A built-in scene's own camera and light.
    pub(super) stage: Option<Stage>,
    /// The part that is worth seeing, from outside, if that is known.
    pub(super) region: Option<Aabb>,
    /// An image's triangles are copied out only if they are needed.
    geometry: OnceLock<Geometry>,
}

/// An image in this processor's byte order, aligned.
pub(super) struct Image {
    pub info: Info,
    bytes: Heap,
}

#[derive(Default)]
struct Geometry {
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
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let is_bare = path.extension().is_none() && path.components().count() == 1;
        let source = if !path.is_file() && (is_bare || name.contains(':') && !path.exists()) {
            Self::built_in(&name)
        } else {
            Self::read(path, &name)
        };
        source.context(name)
    }

    pub fn new(name: &str, model: Model, region: Option<Aabb>) -> Self {
        Self {
            name: name.to_owned(),
            image: None,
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

    fn read(path: &Path, name: &str) -> Result<Self> {
        let bytes = files::read(path)?;
        if bytes.starts_with(&image::MAGIC) || path.extension().is_some_and(|e| e.eq_ignore_ascii_case("bvh"))
        {
            let image = Some(Image::new(&bytes)?);
            return Ok(Self {
                name: name.to_owned(),
                image,
                stage: None,
                region: None,
                geometry: OnceLock::new(),
            });
        }
        let model = files::parse(&bytes, path)?;
        if let Some(skipped) = model.skipped.describe() {
            output::tell(format_args!("{name}: {skipped}"));
        }
        Ok(Self::new(name, model, None))
    }

    /// The same triangles with every instance copied into place. For the compact layout, whose image stores the
    /// vertices, those are made distinct and the unused ones left out.
    pub fn into_one_mesh(self, settings: &Settings) -> Result<Self> {
        if self.image.is_some() {
            return Ok(self);
        }
        let model = self.geometry.into_inner().unwrap_or_default().model;
        let mesh = model.flatten().with_context(|| self.name.clone())?;
        let mesh =
            if settings.build_options(None).layout() == Layout::Compact { mesh.welded() } else { mesh };
        Ok(Self::new(&self.name, mesh.into(), self.region))
    }

    fn geometry(&self) -> &Geometry {
        self.geometry.get_or_init(|| self.image.as_ref().map_or_else(Geometry::default, |i| i.model().into()))
    }

    pub fn model(&self) -> &Model {
        &self.geometry().model
    }

    pub fn has_instances(&self) -> bool {
        self.image.is_none() && self.model().instances.len() > 1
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
    let mesh = |part| stored(city.mesh(part), |number, rest| city.posed(part, number, rest, STILL_FRAME));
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

impl Image {
    fn new(file: &[u8]) -> Result<Self> {
        let info = Info::read(file)?;
        ensure!(info.triangles > 0, "the image holds no triangles");
        let mut bytes = Heap::new(file.len(), 0);
        bytes.bytes_mut().copy_from_slice(file);
        if info.byte_order != ByteOrder::NATIVE {
            image::set_byte_order(bytes.bytes_mut(), ByteOrder::NATIVE)?;
        }
        Ok(Self { info, bytes })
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

    /// The triangles under their numbers; none if the image fails [`Self::check`].
    fn model(&self) -> Model {
        let corners = match self.info.scalar {
            ScalarKind::Float => self.corners::<f32>(),
            ScalarKind::Fixed => self.corners::<I16F16>(),
        };
        TriangleMesh::from_corners(corners.unwrap_or_default().into_iter()).into()
    }

    fn corners<S: Coordinate>(&self) -> Result<Vec<[DVec3; 3]>> {
        let view = self.load::<S>()?;
        let mut all = vec![[DVec3::ZERO; 3]; view.len()];
        view.for_each_triangle(|triangle, corners| {
            all[triangle as usize] = corners.map(|corner| Into::<[S; 3]>::into(corner).map(S::to_f64).into());
        });
        Ok(all)
    }
}
