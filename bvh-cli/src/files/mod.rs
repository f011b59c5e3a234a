//! Mesh files: OBJ, PLY, STL, OFF, glTF and GLB. Only geometry is read.
//!
//! A file loads whole or not at all, and an error names the file, the line if there is one, and the cause.

mod bounds;
mod gltf;
pub mod limits;
mod model;
mod obj;
mod off;
mod ply;
mod polygons;
mod seams;
mod stl;
pub(crate) mod text;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use bounds::Bounds;
pub use model::{Instance, Model, Skipped, TriangleMesh};

/// The extensions that [`load`] understands, in lower case.
pub const EXTENSIONS: [&str; 6] = ["obj", "ply", "stl", "off", "gltf", "glb"];

/// Which files a scene may name for its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Those in its own folder and below, by relative paths.
    Folder,
    /// Any that can be read. This is for scenes that are trusted.
    Anywhere,
}

/// Reads a mesh file, choosing the format by its extension.
pub fn load(path: &Path) -> Result<Model> {
    read(path).and_then(|bytes| parse(&bytes, path)).with_context(|| path.display().to_string())
}

/// Reads a mesh file as one mesh, with every instance copied into place.
pub fn load_mesh(path: &Path) -> Result<TriangleMesh> {
    Ok(load(path)?.flatten().with_context(|| path.display().to_string())?.map(|vertex| vertex.as_vec3()))
}

/// Parses the contents of the mesh file at `path`, which gives the format and the folder of glTF buffers.
pub fn parse(bytes: &[u8], path: &Path) -> Result<Model> {
    parse_within(Reach::Folder, bytes, path)
}

/// [`parse`], with a choice of where glTF buffers may lie.
pub fn parse_within(reach: Reach, bytes: &[u8], path: &Path) -> Result<Model> {
    ensure!(!bytes.is_empty(), "the file is empty");
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "this is a Git LFS pointer, not the mesh; fetch it with `git lfs pull`"
    );
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let model = match extension.as_str() {
        "obj" => obj::parse(&text::decode(bytes)),
        "off" => off::parse(&text::decode(bytes)),
        "ply" => ply::parse(bytes),
        "stl" => stl::parse(bytes),
        "gltf" | "glb" => {
            gltf::parse(bytes, gltf::Home { folder: path.parent().unwrap_or(Path::new("")), reach })
        }
        "" => bail!("the name must end in the file's format: one of .{}", EXTENSIONS.join(", .")),
        other => bail!("the format `.{other}` is not supported; use one of .{}", EXTENSIONS.join(", .")),
    }?;
    if model.triangle_count() == 0 {
        match model.skipped.describe() {
            Some(skipped) => bail!("the file holds no triangles ({skipped})"),
            None => bail!("the file holds no triangles"),
        }
    }
    Ok(model)
}

pub(crate) fn open(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "this is a folder, where a file is needed");
    File::open(path).context("cannot open the file")
}

/// The bytes of a file that is within the size limit.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let (file, mut bytes) = (open(path)?, Vec::new());
    let size = limits::FILE_BYTES.check(file.metadata()?.len())?;
    bytes.try_reserve_exact(size).context("the file does not fit in memory")?;
    file.take(limits::FILE_BYTES.max + 1).read_to_end(&mut bytes).context("cannot read the file")?;
    limits::FILE_BYTES.check(bytes.len() as u64)?;
    Ok(bytes)
}
