//! Stanford PLY: text, and binary in both byte orders.

mod header;

use std::str::SplitAsciiWhitespace;

use anyhow::{Context, Result, bail, ensure};
use glam::DVec3;

use super::polygons::Polygons;
use super::text::{self, Lines, quoted};
use super::{Model, limits};
use header::{Element, Encoding, Header, Type};

pub(super) fn parse(bytes: &[u8]) -> Result<Model> {
    // Only a text file can have something, such as a byte-order mark, before the magic word.
    let decoded = (!bytes.starts_with(b"ply")).then(|| text::decode(bytes));
    let (header, body) = Header::parse(decoded.as_ref().map_or(bytes, |text| text.as_bytes()))?;
    let roles = header.elements.iter().map(roles).collect::<Result<Vec<_>>>()?;
    let polygons = if header.encoding == Encoding::Text {
        Lines::new(&text::decode(body), header.lines).locate(|lines| {
            let polygons = read(&header, &roles, &mut Words { lines, words: "".split_ascii_whitespace() })?;
            lines.expect_end().map(|()| polygons)
        })?
    } else {
        let mut source = Bytes { rest: body, big_endian: header.encoding == Encoding::BigEndian };
        let polygons = read(&header, &roles, &mut source)?;
        ensure!(
            source.rest.iter().all(|&byte| byte == 0 || byte.is_ascii_whitespace()),
            "there are {} bytes more than the header declares",
            source.rest.len()
        );
        polygons
    };
    polygons.finish()
}

/// The values of the body, in either encoding.
trait Source {
    fn start_record(&mut self) -> Result<()>;
    fn value(&mut self, of: Type) -> Result<f64>;

    /// Passes over a value that is not used.
    fn skip(&mut self, of: Type) -> Result<()> {
        self.value(of).map(drop)
    }
}

struct Words<'a, 'b> {
    lines: &'b mut Lines<'a>,
    words: SplitAsciiWhitespace<'a>,
}

impl<'a> Words<'a, '_> {
    fn word(&mut self) -> Result<&'a str> {
        self.words.next().context("the line has fewer values than the header declares")
    }
}

impl Source for Words<'_, '_> {
    fn start_record(&mut self) -> Result<()> {
        self.words = self.lines.next().context("the file ends early")?.split_ascii_whitespace();
        Ok(())
    }

    fn value(&mut self, _: Type) -> Result<f64> {
        let word = self.word()?;
        word.parse().ok().with_context(|| format!("{} is not a number", quoted(word)))
    }

    /// Each C library has its own spellings of NaN, so the word is not looked at.
    fn skip(&mut self, _: Type) -> Result<()> {
        self.word().map(drop)
    }
}

struct Bytes<'a> {
    rest: &'a [u8],
    big_endian: bool,
}

impl Bytes<'_> {
    /// The next value's bytes, least significant first.
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (&(mut bytes), rest) = self.rest.split_first_chunk::<N>().context("the file ends early")?;
        self.rest = rest;
        if self.big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl Source for Bytes<'_> {
    fn start_record(&mut self) -> Result<()> {
        Ok(())
    }

    fn value(&mut self, of: Type) -> Result<f64> {
        Ok(match of {
            Type::I8 => i8::from_le_bytes(self.take()?).into(),
            Type::U8 => u8::from_le_bytes(self.take()?).into(),
            Type::I16 => i16::from_le_bytes(self.take()?).into(),
            Type::U16 => u16::from_le_bytes(self.take()?).into(),
            Type::I32 => i32::from_le_bytes(self.take()?).into(),
            Type::U32 => u32::from_le_bytes(self.take()?).into(),
            Type::I64 => i64::from_le_bytes(self.take()?) as f64,
            Type::U64 => u64::from_le_bytes(self.take()?) as f64,
            Type::F32 => f32::from_le_bytes(self.take()?).into(),
            Type::F64 => f64::from_le_bytes(self.take()?),
        })
    }
}

/// What a property means to the mesh.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Coordinate(usize),
    Corners,
    Other,
}

fn roles(element: &Element) -> Result<Vec<Role>> {
    let roles: Vec<Role> = (element.properties.iter())
        .map(|property| match (element.name.as_str(), property.name.as_str(), property.length) {
            ("vertex", "x", None) => Role::Coordinate(0),
            ("vertex", "y", None) => Role::Coordinate(1),
            ("vertex", "z", None) => Role::Coordinate(2),
            ("face" | "tristrips", "vertex_indices" | "vertex_index", Some(_)) => Role::Corners,
            _ => Role::Other,
        })
        .collect();
    match element.name.as_str() {
        "vertex" if !(0..3).all(|axis| roles.contains(&Role::Coordinate(axis))) => {
            bail!("the vertex element needs the properties x, y and z")
        }
        "face" | "tristrips" if element.count > 0 && !roles.contains(&Role::Corners) => {
            bail!("the {} element needs a list named vertex_indices", element.name)
        }
        _ => Ok(roles),
    }
}

/// `roles` has the roles of each element's properties.
fn read(header: &Header, roles: &[Vec<Role>], source: &mut impl Source) -> Result<Polygons> {
    let declared = |name| header.elements.iter().find(|element| element.name == name).map_or(0, |e| e.count);
    let vertex_count = limits::VERTICES.check(declared("vertex"))?;
    limits::TRIANGLES.check(declared("face"))?;
    let mut reader = Reader { polygons: Polygons::default(), corners: Vec::new(), vertex_count };
    reader.polygons.skipped.lines = declared("edge").min(limits::FILE_BYTES.max);
    for (element, roles) in header.elements.iter().zip(roles) {
        // Records with no properties take no room, however many there are.
        for record in 0..if roles.is_empty() { 0 } else { element.count } {
            (reader.record(element, roles, source))
                .with_context(|| format!("{} {record} of {}", element.name.escape_debug(), element.count))?;
        }
    }
    Ok(reader.polygons)
}

struct Reader {
    polygons: Polygons,
    corners: Vec<u32>,
    vertex_count: usize,
}

impl Reader {
    fn record(&mut self, element: &Element, roles: &[Role], source: &mut impl Source) -> Result<()> {
        source.start_record()?;
        let mut position = DVec3::ZERO;
        for (property, role) in element.properties.iter().zip(roles) {
            let length = property.length.map_or(Ok(1.0), |of| source.value(of))?;
            ensure!(f64::from(length as u32) == length, "{length} is not the length of a list");
            let values = (0..length as u32).map(|_| source.value(property.value));
            match *role {
                Role::Corners if element.name == "face" => self.face(values)?,
                Role::Corners => self.strips(values)?,
                Role::Coordinate(axis) => position[axis] = source.value(property.value)?,
                Role::Other => (0..length as u32).try_for_each(|_| source.skip(property.value))?,
            }
        }
        if element.name == "vertex" {
            ensure!(position.as_vec3().is_finite(), "a coordinate is not a finite 32-bit number");
            self.polygons.vertices.push(position);
        }
        Ok(())
    }

    fn push_corner(&mut self, index: f64) -> Result<()> {
        let count = self.vertex_count;
        ensure!(
            f64::from(index as u32) == index && (index as usize) < count,
            "the vertex index {index} is out of range: the file has {count} vertices"
        );
        self.corners.push(index as u32);
        Ok(())
    }

    fn face(&mut self, mut indices: impl Iterator<Item = Result<f64>>) -> Result<()> {
        self.corners.clear();
        indices.try_for_each(|index| self.push_corner(index?))?;
        self.polygons.push(&self.corners)
    }

    /// Triangle strips, parted by −1.
    fn strips(&mut self, indices: impl Iterator<Item = Result<f64>>) -> Result<()> {
        self.corners.clear();
        for index in indices {
            match index? {
                -1.0 => self.corners.clear(),
                index => self.push_corner(index)?,
            }
            if let [.., a, b, c] = self.corners[..] {
                self.polygons.push(&if self.corners.len() % 2 == 1 { [a, b, c] } else { [b, a, c] })?;
            }
        }
        Ok(())
    }
}
