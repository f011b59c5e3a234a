//! Geomview's OFF, with the variants that add colours, normals or texture coordinates.

use anyhow::{Context, Result, ensure};

use super::polygons::Polygons;
use super::text::{self, Lines, quoted};
use super::{Model, limits};

pub(super) fn parse(text: &str) -> Result<Model> {
    Lines::new(text, 0).locate(read)?.finish()
}

fn read(lines: &mut Lines) -> Result<Polygons> {
    let mut counts = counts_line(lines)?.split_ascii_whitespace();
    let vertices = limits::VERTICES.check(text::count(&mut counts, "the vertex count")?)?;
    let faces = limits::TRIANGLES.check(text::count(&mut counts, "the face count")?)?;

    let mut polygons = Polygons::default();
    for done in 0..vertices {
        let line =
            lines.next().with_context(|| format!("the file ends after {done} of {vertices} vertices"))?;
        polygons.vertices.push(text::position(&mut line.split_ascii_whitespace())?);
    }
    let mut corners = Vec::new();
    for done in 0..faces {
        let line = lines.next().with_context(|| format!("the file ends after {done} of {faces} faces"))?;
        let mut words = line.split_ascii_whitespace();
        corners.clear();
        for _ in 0..text::count(&mut words, "the corner count")? {
            let index = text::count(&mut words, "a vertex index")?;
            ensure!(
                index < vertices as u64,
                "the vertex index {index} is out of range: the file has {vertices} vertices"
            );
            corners.push(index as u32);
        }
        polygons.push(&corners)?;
    }
    lines.expect_end()?;
    Ok(polygons)
}

/// Passes the optional keyword. The counts follow on its line, even with no space between, or on the next.
fn counts_line<'a>(lines: &mut Lines<'a>) -> Result<&'a str> {
    let first = lines.next().context("the file holds no OFF header")?;
    let Some((variant, rest)) = first.split_once("OFF").or_else(|| first.split_once("off")) else {
        return Ok(first);
    };
    ensure!(
        variant.chars().all(|letter| "STCN".contains(letter)),
        "{} is not supported; only three-dimensional OFF is",
        quoted(first)
    );
    ensure!(!rest.contains("BINARY"), "binary OFF is not supported; save it as text");
    if rest.is_empty() { lines.next().context("the file ends before its counts") } else { Ok(rest) }
}
