//! Geomview's OFF, with the variants that add colours, normals or texture coordinates.

use std::str::SplitAsciiWhitespace;

use anyhow::{Context, Result, anyhow, ensure};

use super::polygons::Polygons;
use super::text::{self, Lines, quoted};
use super::{Model, limits};

/// What a line end means.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// It ends a record. Exporters write this, often with more or fewer values than their keyword declares.
    Records,
    /// It ends only a face's colour, as the format's definition has it.
    Free,
}

pub(super) fn parse(text: &str) -> Result<Model> {
    let read_as = |form| Lines::new(text, 0).locate(|lines| read(lines, form));
    let polygons = read_as(Form::Records).or_else(|first| {
        read_as(Form::Free).map_err(|second| {
            if format!("{first:#}") == format!("{second:#}") {
                return first;
            }
            anyhow!("{first:#} (or, if its records are not one to a line: {second:#})")
        })
    });
    polygons?.finish()
}

fn read(lines: &mut Lines, form: Form) -> Result<Polygons> {
    let (extras, rest) = keyword(lines.next().context("the file holds no OFF header")?)?;
    let mut words = Words { lines, line: rest.split_ascii_whitespace(), form };
    ensure!(!rest.is_empty() || words.start_record(), "the file ends before its counts");
    let vertices = limits::VERTICES.check(text::count(&mut words, "the vertex count")?)?;
    let faces = limits::TRIANGLES.check(text::count(&mut words, "the face count")?)?;
    let _edges = words.next();

    let mut polygons = Polygons::default();
    for done in 0..vertices {
        ensure!(words.start_record(), "the file ends after {done} of {vertices} vertices");
        polygons.vertices.push(text::position(&mut words)?);
        words.by_ref().take(extras).for_each(drop);
    }
    let mut corners = Vec::new();
    for done in 0..faces {
        // With a value missing or to spare, a coordinate or an index would pass for a short face's count.
        let min_corners = match form {
            Form::Records => 0,
            Form::Free if words.is_in_line() => 3,
            Form::Free => 1,
        };
        ensure!(words.start_record(), "the file ends after {done} of {faces} faces");
        let count = text::count(&mut words, "the corner count")?;
        ensure!(count >= min_corners, "the vertices do not end where the faces start");
        corners.clear();
        for _ in 0..count {
            let index = text::count(&mut words, "a vertex index")?;
            ensure!(
                index < vertices as u64,
                "the vertex index {index} is out of range: the file has {vertices} vertices"
            );
            corners.push(index as u32);
        }
        polygons.push(&corners)?;
        let colour = words.line.by_ref().count();
        ensure!(form == Form::Records || colour <= 4, "there is more than a colour after the face");
    }
    words.lines.expect_end()?;
    Ok(polygons)
}

/// How many values the optional keyword declares after each position, and the rest of the first line. The counts may
/// follow with no space between.
fn keyword(first: &str) -> Result<(usize, &str)> {
    let Some((variant, rest)) = first.split_once("OFF").or_else(|| first.split_once("off")) else {
        return Ok((0, first));
    };
    let values = |letter| match letter {
        'S' | 'T' => Some(1),
        'N' => Some(3),
        'C' => Some(4),
        _ => None,
    };
    let extras = (variant.chars().map(values).sum::<Option<usize>>())
        .with_context(|| format!("{} is not supported; only three-dimensional OFF is", quoted(first)))?;
    ensure!(!rest.contains("BINARY"), "binary OFF is not supported; save it as text");
    Ok((extras, rest))
}

/// The words of a record, and in the free form of all that follow.
struct Words<'a, 'b> {
    lines: &'b mut Lines<'a>,
    line: SplitAsciiWhitespace<'a>,
    form: Form,
}

impl Words<'_, '_> {
    fn is_in_line(&self) -> bool {
        self.line.clone().next().is_some()
    }

    /// False at the end of the file.
    fn start_record(&mut self) -> bool {
        (self.form == Form::Free && self.is_in_line())
            || self.lines.next().map(|line| self.line = line.split_ascii_whitespace()).is_some()
    }
}

impl<'a> Iterator for Words<'a, '_> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        if self.form == Form::Free {
            self.start_record();
        }
        self.line.next()
    }
}
