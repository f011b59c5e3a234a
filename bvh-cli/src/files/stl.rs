//! STL, text and binary. Equal corners are welded; the stored normals are ignored.

use anyhow::{Result, bail, ensure};
use glam::Vec3;

use super::polygons::Polygons;
use super::text::{self, Lines, quoted};
use super::{Model, TriangleMesh, limits};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

pub(super) fn parse(bytes: &[u8]) -> Result<Model> {
    // A binary header may start with `solid` too, but a plausible facet count always holds a control byte.
    let start = text::decode(&bytes[..bytes.len().min(2 * HEADER_BYTES)]);
    let is_text = !start.contains(|c: char| c < '\t');
    if is_text { parse_text(&text::decode(bytes)) } else { parse_binary(bytes) }
}

fn parse_binary(bytes: &[u8]) -> Result<Model> {
    let Some((&[.., a, b, c, d], body)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
        bail!("the file ends inside the {HEADER_BYTES}-byte header of a binary STL");
    };
    let declared = limits::TRIANGLES.check(u32::from_le_bytes([a, b, c, d]).into())?;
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
