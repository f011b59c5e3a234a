//! The triangles of a glTF mesh, in the pose that the file gives it.

use anyhow::{Context, Result, bail, ensure};
use glam::{DMat4, DVec3};

use super::data::{Data, Values};
use super::document::{Document, Mesh, Primitive, look_up};
use crate::files::{Skipped, TriangleMesh, limits};

/// What deforms a mesh before its node places it.
pub(super) struct Pose<'a> {
    /// The weight of each morph target.
    pub weights: &'a [f64],
    /// For a skinned mesh, each joint's transform from the mesh's coordinates to the world's.
    pub joints: Vec<DMat4>,
}

#[derive(Clone, Copy)]
enum Topology {
    List,
    Strip,
    Fan,
}

/// How a primitive forms triangles, and how many. `None`, with a count in `skipped`, for points and lines.
fn topology(
    document: &Document,
    primitive: &Primitive,
    skipped: &mut Skipped,
) -> Result<Option<(Topology, usize)>> {
    let Some(&positions) = primitive.attributes.get("POSITION") else { return Ok(None) };
    let corners = look_up(&document.accessors, primitive.indices.unwrap_or(positions), "accessor")?.count;
    let count = limits::VERTICES.check(corners)?;
    match primitive.mode.unwrap_or(4) {
        0 => skipped.points += corners,
        1 => skipped.lines += corners / 2,
        2 => skipped.lines += corners,
        3 => skipped.lines += corners.saturating_sub(1),
        4 if count % 3 == 0 => return Ok(Some((Topology::List, count / 3))),
        4 => bail!("a triangle list has {count} corners, which is no multiple of three"),
        5 => return Ok(Some((Topology::Strip, count.saturating_sub(2)))),
        6 => return Ok(Some((Topology::Fan, count.saturating_sub(2)))),
        other => bail!("{other} is no glTF primitive mode"),
    }
    Ok(None)
}

/// The number of triangles that [`read`] would give, from the document alone.
pub(super) fn triangle_count(document: &Document, mesh: &Mesh) -> Result<u64> {
    let count = |primitive| topology(document, primitive, &mut Skipped::default());
    mesh.primitives.iter().map(|primitive| Ok(count(primitive)?.map_or(0, |(_, count)| count as u64))).sum()
}

pub(super) fn read(
    data: &Data,
    mesh: &Mesh,
    pose: &Pose,
    skipped: &mut Skipped,
) -> Result<TriangleMesh<DVec3>> {
    let mut whole = TriangleMesh::default();
    for (number, primitive) in mesh.primitives.iter().enumerate() {
        if let Some((topology, count)) = topology(data.document, primitive, skipped)? {
            append(&mut whole, data, primitive, topology, count, pose)
                .with_context(|| format!("primitive {number}"))?;
        }
    }
    Ok(whole)
}

fn append(
    whole: &mut TriangleMesh<DVec3>,
    data: &Data,
    primitive: &Primitive,
    topology: Topology,
    count: usize,
    pose: &Pose,
) -> Result<()> {
    let positions = Positions::new(data, primitive, pose)?;
    let indices = primitive.indices.map(|accessor| data.values::<1>(accessor)).transpose()?;
    let mut corners: Vec<u32> = Vec::new();
    corners.try_reserve_exact(3 * count)?;
    for n in 0..count {
        let triangle = match topology {
            Topology::List => [3 * n, 3 * n + 1, 3 * n + 2],
            Topology::Strip => [n, n + 1 + n % 2, n + 2 - n % 2],
            Topology::Fan => [n + 1, n + 2, 0],
        };
        for corner in triangle {
            let index = indices.as_ref().map_or(Ok([corner as f64]), |indices| indices.get(corner))?[0];
            ensure!(f64::from(index as u32) == index, "{index} is not a vertex index");
            corners.push(index as u32);
        }
    }

    // Many primitives may share one long accessor, so each copies no more vertices than it has corners.
    let (Some(&low), Some(&high)) = (corners.iter().min(), corners.iter().max()) else { return Ok(()) };
    let base = whole.vertices.len() as u32;
    let mut copy = |index: u32| positions.get(index as usize).map(|vertex| whole.vertices.push(vertex));
    positions.get(high as usize)?;
    if ((high - low) as usize) < corners.len() {
        (low..=high).try_for_each(copy)?;
        corners.iter_mut().for_each(|corner| *corner = *corner - low + base);
    } else {
        for (corner, copied) in corners.iter_mut().zip(base..) {
            copy(std::mem::replace(corner, copied))?;
        }
    }
    whole.triangles.extend_from_slice(corners.as_chunks().0);
    Ok(())
}

/// A primitive's vertices, morphed and then skinned.
struct Positions<'a> {
    rest: Values<'a, 3>,
    targets: Vec<(f64, Values<'a, 3>)>,
    /// Joint numbers and their weights, four to a set.
    influences: Vec<(Values<'a, 4>, Values<'a, 4>)>,
    joints: &'a [DMat4],
}

impl<'a> Positions<'a> {
    fn new(data: &'a Data, primitive: &Primitive, pose: &'a Pose) -> Result<Self> {
        let accessor = primitive.attributes["POSITION"];
        if look_up(&data.document.accessors, accessor, "accessor")?.buffer_view.is_none()
            && let Some(name) = primitive.extensions.keys().find(|name| name.contains("compression"))
        {
            bail!("compressed geometry ({}) is not supported", name.escape_debug());
        }
        let mut targets = Vec::new();
        for (target, &weight) in
            primitive.targets.iter().zip(pose.weights).filter(|(_, weight)| **weight != 0.0)
        {
            if let Some(&offsets) = target.get("POSITION") {
                targets.push((weight, data.values(offsets)?));
            }
        }
        let mut influences = Vec::new();
        let attribute = |name: &str, set: usize| primitive.attributes.get(&format!("{name}_{set}")).copied();
        while !pose.joints.is_empty()
            && let Some(joints) = attribute("JOINTS", influences.len())
            && let Some(weights) = attribute("WEIGHTS", influences.len())
        {
            influences.push((data.values(joints)?, data.values(weights)?));
        }
        Ok(Self { rest: data.values(accessor)?, targets, influences, joints: &pose.joints })
    }

    fn get(&self, vertex: usize) -> Result<DVec3> {
        let mut position = DVec3::from(self.rest.get(vertex)?);
        for (weight, offsets) in &self.targets {
            position += *weight * DVec3::from(offsets.get(vertex)?);
        }
        let (mut skinned, mut total) = (DVec3::ZERO, 0.0);
        for (joints, weights) in &self.influences {
            for (joint, weight) in joints.get(vertex)?.into_iter().zip(weights.get(vertex)?) {
                if weight != 0.0 {
                    skinned +=
                        weight * look_up(self.joints, joint as usize, "joint")?.transform_point3(position);
                    total += weight;
                }
            }
        }
        let position = if total > 0.0 { skinned / total } else { position };
        ensure!(position.as_vec3().is_finite(), "vertex {vertex} has a coordinate that is not finite");
        Ok(position)
    }
}
