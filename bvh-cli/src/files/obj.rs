//! Wavefront OBJ.

use anyhow::{Context, Result, bail, ensure};

use super::Model;
use super::polygons::Polygons;
use super::text::{self, Lines, quoted};

/// Statements of the format that add nothing to a triangle mesh.
const IRRELEVANT: &str = "vp mtllib usemtl usemap maplib mg lod bevel c_interp d_interp shadow_obj trace_obj \
                          ctech stech cstype deg bmat step curv2 parm trim hole scrv sp end con";

pub(super) fn parse(text: &str) -> Result<Model> {
    let mut reader = Reader::default();
    Lines::new(text, 0).locate(|lines| {
        while let Some(line) = lines.next() {
            if line.ends_with('\\') && !names_a_folder(line, lines.clone()) {
                reader.statement(&join_continued(line, lines), lines.number())?;
            } else {
                reader.statement(line, lines.number())?;
            }
        }
        Ok(())
    })?;
    let count = reader.polygons.vertices.len();
    if let Some((index, line)) = reader.ahead.iter().find(|(index, _)| *index as usize >= count) {
        bail!("line {line}: the vertex index {} is out of range: the file has {count} vertices", index + 1);
    }
    reader.polygons.finish()
}

/// Whether the last backslash of `line` is that of a Windows folder, which must not swallow the geometry after it.
fn names_a_folder(line: &str, mut after: Lines) -> bool {
    let mut next = after.next_even_if_empty().unwrap_or_default().split_ascii_whitespace();
    let mut words = line.split_ascii_whitespace();
    matches!(words.next(), Some("mtllib" | "usemtl" | "o" | "g"))
        && words.next_back() != Some("\\")
        && matches!(next.next(), Some("v" | "V" | "f" | "F" | "fo"))
        && next.next().is_some()
}

fn join_continued<'a>(mut line: &'a str, lines: &mut Lines<'a>) -> String {
    let mut joined = String::new();
    while let Some(start) = line.strip_suffix('\\') {
        joined.extend([start, " "]);
        line = lines.next_even_if_empty().unwrap_or_default();
    }
    joined + line
}

#[derive(Default)]
struct Reader {
    polygons: Polygons,
    corners: Vec<u32>,
    /// Rising indices of vertices that were not yet defined when a face used them, each with its line.
    ahead: Vec<(u32, usize)>,
}

impl Reader {
    fn statement(&mut self, statement: &str, line: usize) -> Result<()> {
        let mut words = statement.split_ascii_whitespace();
        match words.next().unwrap_or_default() {
            "v" | "V" => self.polygons.vertices.push(text::position(&mut words)?),
            "f" | "F" | "fo" => {
                self.corners.clear();
                for word in words {
                    let corner = self.corner(word, line)?;
                    self.corners.push(corner);
                }
                self.polygons.push(&self.corners)?;
            }
            "vt" | "vn" | "g" | "o" | "s" | "" => {}
            "p" => self.polygons.skipped.points += words.count() as u64,
            "l" | "curv" => self.polygons.skipped.lines += 1,
            "surf" => bail!("free-form surfaces (`surf`) are not supported; export them as polygons"),
            "call" => bail!("including another file (`call`) is not supported"),
            other if IRRELEVANT.split(' ').any(|known| known == other) => {}
            other => {
                // Passing over a mangled vertex would shift every later index.
                let mangled =
                    other.strip_prefix(['v', 'f']).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
                ensure!(
                    !mangled,
                    "{} is no OBJ statement; a plain space must follow `v` and `f`",
                    quoted(other)
                );
                self.polygons.skipped.unknown += 1;
            }
        }
        Ok(())
    }

    /// The vertex of a corner such as `7`, `7/2/5` or `-1//3`.
    fn corner(&mut self, word: &str, line: usize) -> Result<u32> {
        let digits = &word[..word.bytes().position(|byte| byte == b'/').unwrap_or(word.len())];
        let number: i64 = digits
            .parse()
            .ok()
            .with_context(|| format!("the vertex index {} is not a whole number", quoted(word)))?;
        ensure!(number != 0, "the vertex index 0 is out of range: OBJ counts vertices from 1");
        let count = self.polygons.vertices.len() as i64;
        let index = i32::try_from(if number < 0 { count + number } else { number - 1 }).unwrap_or(-1);
        ensure!(index >= 0, "the vertex index {number} is out of range: {count} vertices come before it");
        let index = index as u32;
        if i64::from(index) >= count && self.ahead.last().is_none_or(|&(highest, _)| index > highest) {
            self.ahead.push((index, line));
        }
        Ok(index)
    }
}
