//! glTF 2.0 and GLB: the default scene, with each node that has a mesh as an instance.

mod data;
mod document;
mod json;
mod mesh;
mod nodes;
mod uri;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result, ensure};
use glam::DAffine3;

use super::{Instance, Model, limits, text};
use data::Data;
use document::{Document, Node, look_up};
use mesh::Pose;
use nodes::Hierarchy;
pub(super) use uri::Home;

pub(super) fn parse(bytes: &[u8], home: Home) -> Result<Model> {
    let (json, chunk) = if bytes.starts_with(b"glTF") { split_glb(bytes)? } else { (bytes, None) };
    let mut document = Document::parse(text::decode(json).trim_end_matches(['\0', '\x1a']))?;
    if document.nodes.is_empty() {
        document.nodes = (0..document.meshes.len()).map(Node::showing).collect();
    }
    let hierarchy = Hierarchy::new(&document)?;
    let (shapes, placements) = plan(&document, &hierarchy)?;

    let data = Data::new(&document, chunk, home);
    let buffers = document.buffers.iter().filter_map(|buffer| home.file(buffer.uri.as_ref()?)).collect();
    let mut model = Model { buffers, ..Model::default() };
    for Shape { mesh, skin, weights } in shapes {
        let joints = skin.map(|skin| hierarchy.joints(&data, skin)).transpose()?.unwrap_or_default();
        let read = mesh::read(&data, &document.meshes[mesh], &Pose { weights, joints }, &mut model.skipped);
        model.meshes.push(read.with_context(|| format!("mesh {mesh}"))?);
    }
    for (index, mesh) in placements.into_iter().filter(|&(_, mesh)| !model.meshes[mesh].triangles.is_empty())
    {
        let node = &document.nodes[index];
        // The joints alone place a skinned mesh.
        let world = if node.skin.is_some() { DAffine3::IDENTITY } else { hierarchy.world[index] };
        for copy in nodes::copies(&data, node).with_context(|| format!("node {index}"))? {
            let transform = world * copy;
            ensure!(transform.is_finite(), "the transform of node {index} is not finite");
            model.instances.push(Instance { mesh, transform });
            model.hidden += u64::from(hierarchy.is_hidden[index]);
        }
    }
    Ok(model)
}

/// A mesh of the document in one pose.
struct Shape<'a> {
    mesh: usize,
    skin: Option<usize>,
    weights: &'a [f64],
}

/// A node, and the position of its shape.
type Showing = (usize, usize);

/// The distinct shapes that the scene shows, and each showing node with its shape. Checks the limits.
fn plan<'a>(document: &'a Document, hierarchy: &Hierarchy) -> Result<(Vec<Shape<'a>>, Vec<Showing>)> {
    let (mut shapes, mut placements, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    let (mut triangles, mut instances) = (0, 0);
    for &index in &hierarchy.shown {
        let node = &document.nodes[index];
        let Some(number) = node.mesh else { continue };
        let mesh = look_up(&document.meshes, number, "mesh")?;
        let own_weights = node.weights.as_ref().map(|weights| weights.iter().map(|w| w.to_bits()).collect());
        let key: (_, _, Option<Vec<u64>>) = (number, node.skin, own_weights);
        let shape = match known.entry(key) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                triangles +=
                    mesh::triangle_count(document, mesh).with_context(|| format!("mesh {number}"))?;
                limits::TRIANGLES.check(triangles)?;
                let weights = node.weights.as_ref().unwrap_or(&mesh.weights);
                shapes.push(Shape { mesh: number, skin: node.skin, weights });
                *entry.insert(shapes.len() - 1)
            }
        };
        instances += nodes::copy_count(document, node)? as u64;
        limits::INSTANCES.check(instances)?;
        placements.push((index, shape));
    }
    Ok((shapes, placements))
}

/// The JSON chunk of a GLB file, and its binary chunk if it has one.
fn split_glb(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let word = |at: usize| -> Result<usize> {
        let word = bytes.get(at..).and_then(<[u8]>::first_chunk).context("the GLB file is cut short")?;
        Ok(u32::from_le_bytes(*word) as usize)
    };
    let (version, length) = (word(4)?, word(8)?);
    ensure!(version == 2, "GLB version {version} is not supported; only version 2 is");
    ensure!(length <= bytes.len(), "the GLB file is cut short: it has {} of {length} bytes", bytes.len());
    let (mut json, mut binary, mut at) = (None, None, 12);
    while at + 8 <= length {
        let size = word(at)?;
        let chunk = bytes[at + 8..].get(..size).context("a chunk runs past the end of the GLB file")?;
        match &bytes[at + 4..at + 8] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
        at += 8 + size;
    }
    Ok((json.context("the GLB file has no JSON chunk")?, binary))
}
