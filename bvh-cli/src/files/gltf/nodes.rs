//! The node hierarchy of a glTF file: which nodes the scene shows, and where.

use anyhow::{Result, ensure};
use glam::{DAffine3, DMat4};

use super::data::Data;
use super::document::{Document, Node, compose, look_up};
use crate::files::limits;

/// The nodes of the default scene, depth first, and for every node in the file its world transform
/// and whether it is hidden.
pub(super) struct Hierarchy {
    pub shown: Vec<usize>,
    pub world: Vec<DAffine3>,
    pub is_hidden: Vec<bool>,
}

impl Hierarchy {
    pub fn new(document: &Document) -> Result<Self> {
        let nodes = &document.nodes;
        // With one parent a node, a walk cannot loop, and a small file cannot multiply into a vast scene.
        let mut has_parent = vec![false; nodes.len()];
        for &child in nodes.iter().flat_map(|node| &node.children) {
            look_up(nodes, child, "node")?;
            ensure!(!has_parent[child], "node {child} has more than one parent, which glTF forbids");
            has_parent[child] = true;
        }
        let roots: Vec<usize> = (0..nodes.len()).filter(|&node| !has_parent[node]).collect();
        let all = depth_first(nodes, &roots)?;
        ensure!(all.len() == nodes.len(), "the nodes form a cycle, which glTF forbids");

        let mut world: Vec<DAffine3> = nodes.iter().map(Node::transform).collect();
        let mut is_hidden: Vec<bool> = nodes.iter().map(Node::hides).collect();
        for &parent in &all {
            for &child in &nodes[parent].children {
                world[child] = world[parent] * world[child];
                is_hidden[child] |= is_hidden[parent];
            }
        }
        let shown = match document.scene {
            None if document.scenes.is_empty() => all,
            scene => depth_first(nodes, &look_up(&document.scenes, scene.unwrap_or(0), "scene")?.nodes)?,
        };
        Ok(Self { shown, world, is_hidden })
    }

    /// Each joint's transform from the coordinates of a mesh with this skin to the world's.
    pub fn joints(&self, data: &Data, skin: usize) -> Result<Vec<DMat4>> {
        let skin = look_up(&data.document.skins, skin, "skin")?;
        let inverse_binds = skin.inverse_bind_matrices.map(|accessor| data.values(accessor)).transpose()?;
        let joint = |(number, &node)| {
            let inverse_bind = inverse_binds.as_ref().map(|matrices| matrices.get(number)).transpose()?;
            let inverse_bind = inverse_bind.as_ref().map_or(DMat4::IDENTITY, DMat4::from_cols_array);
            Ok(DMat4::from(*look_up(&self.world, node, "node")?) * inverse_bind)
        };
        skin.joints.iter().enumerate().map(joint).collect()
    }
}

/// The nodes at and under `roots`, parents first, each once.
fn depth_first(nodes: &[Node], roots: &[usize]) -> Result<Vec<usize>> {
    let mut seen = vec![false; nodes.len()];
    let mut order = Vec::new();
    let mut pending: Vec<usize> = roots.iter().rev().copied().collect();
    while let Some(index) = pending.pop() {
        let node = look_up(nodes, index, "node")?;
        if !std::mem::replace(&mut seen[index], true) {
            order.push(index);
            pending.extend(node.children.iter().rev());
        }
    }
    Ok(order)
}

/// How many times a node places its mesh.
pub(super) fn copy_count(document: &Document, node: &Node) -> Result<usize> {
    match node.extensions.instancing.as_ref().and_then(|instancing| instancing.attributes.values().next()) {
        Some(&accessor) => limits::INSTANCES.check(look_up(&document.accessors, accessor, "accessor")?.count),
        None => Ok(1),
    }
}

/// The transform of each of those copies within the node.
pub(super) fn copies(data: &Data, node: &Node) -> Result<Vec<DAffine3>> {
    let attribute = |name: &str| node.extensions.instancing.as_ref()?.attributes.get(name).copied();
    let translations = attribute("TRANSLATION").map(|accessor| data.values(accessor)).transpose()?;
    let rotations = attribute("ROTATION").map(|accessor| data.values(accessor)).transpose()?;
    let scales = attribute("SCALE").map(|accessor| data.values(accessor)).transpose()?;
    let copy = |copy| {
        Ok(compose(
            translations.as_ref().map_or(Ok([0.0; 3]), |values| values.get(copy))?,
            rotations.as_ref().map(|values| values.get(copy)).transpose()?,
            scales.as_ref().map(|values| values.get(copy)).transpose()?,
        ))
    };
    (0..copy_count(data.document, node)?).map(copy).collect()
}
