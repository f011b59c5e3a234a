//! STL, text and binary. Equal corners are welded; the stored normals are ignored.

use anyhow::{Result, bail, ensure};
use glam::Vec3;

use super::polygons::Polygons;
use super::text::{self, Lines, quoted};
use super::{Model, TriangleMesh, limits};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

pub(super) fn parse(bytes: &[u8]) -> Result<Model> {
    if is_text(bytes) { parse_text(&text::decode(bytes)) } else { parse_binary(bytes) }
}

/// A binary header may start with `solid` too, but a plausible facet count always holds a control byte. So may the
/// name in a text file, but then a facet ends soon after.
fn is_text(bytes: &[u8]) -> bool {
    let start = |length: usize| text::decode(&bytes[..bytes.len().min(length)]);
    let ends_facet = |rest: &str| rest.contains("endloop") || rest.contains("endfacet");
    !start(2 * HEADER_BYTES).contains(|c: char| c < '\t')
        || start(4096).to_lowercase().split_once("vertex").is_some_and(|(_, rest)| ends_facet(rest))
            && !is_whole_binary(bytes)
}

fn is_whole_binary(bytes: &[u8]) -> bool {
    split_binary(bytes)
        .is_some_and(|(declared, body)| u64::from(declared) * FACET_BYTES as u64 == body.len() as u64)
}

/// The declared number of facets, and what follows the header.
fn split_binary(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (&[.., a, b, c, d], body) = bytes.split_first_chunk::<HEADER_BYTES>()?;
    Some((u32::from_le_bytes([a, b, c, d]), body))
}

fn parse_binary(bytes: &[u8]) -> Result<Model> {
    let Some((declared, body)) = split_binary(bytes) else {
        bail!("the file ends inside the {HEADER_BYTES}-byte header of a binary STL");
    };
    let declared = limits::TRIANGLES.check(declared.into())?;
    let facets = body.as_chunks::<FACET_BYTES>().0;
    let only_padding = |rest: &[[u8; FACET_BYTES]]| rest.as_flattened().iter().all(|&byte| byte == 0);
    ensure!(
        facets.get(declared..).is_some_and(only_padding),
        "the header declares {declared} triangles, but the file holds {}",
        facets.len()
    );
    let corners = |facet: &[u8; FACET_BYTES]| {
        let numbers = facet.as_chunks::<4>().0;
        [3, 6, 9]
            .map(|first| Vec3::from_array([0, 1, 2].map(|axis| f32::from_le_bytes(numbers[first + axis]))))
    };
    let triangles = facets[..declared].iter().map(corners);
    if let Some(triangle) = triangles.clone().position(|corners| !corners.iter().all(|v| v.is_finite())) {
        bail!("triangle {triangle} has a coordinate that is not finite");
    }
    Ok(TriangleMesh::from_corners(triangles.map(|corners| corners.map(|v| v.as_dvec3()))).into())
}

fn parse_text(text: &str) -> Result<Model> {
    let mut polygons = Polygons::default();
    Lines::new(text, 0).locate(|lines| {
        let mut corners = Vec::new();
        let mut in_solid = false;
        for line in lines {
            let mut words = line.split_ascii_whitespace();
            while let Some(word) = words.next() {
                let word = word.trim_end_matches('\0');
                let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
                if is("vertex") {
                    corners.push(polygons.vertices.len() as u32);
                    polygons.vertices.push(text::position(&mut words)?);
                } else if is("endloop") || (is("endfacet") && !corners.is_empty()) {
                    ensure!(
                        corners.len() >= 3,
                        "a facet needs three vertices, and this has {}",
                        corners.len()
                    );
                    polygons.push(&corners)?;
                    corners.clear();
                } else if is("normal") {
                    words.nth(2);
                } else if is("solid") || is("endsolid") || is("end") || is("color") {
                    in_solid = is("solid") || is("color");
                    // The rest is a name, unless the whole file is one line.
                    if !line.contains("endloop") || !words.any(|word| word == "facet") {
                        break;
                    }
                } else if !(is("facet") || is("outer") || is("loop") || is("endfacet")) {
                    bail!("{} is no STL keyword", quoted(word));
                }
            }
        }
        ensure!(corners.is_empty() && !in_solid, "the file ends before `endsolid`: it is cut short");
        Ok(())
    })?;
    Ok(polygons.finish()?.flatten()?.welded().into())
}
