//! The header of a PLY file: its encoding, and the layout of its records.

use anyhow::{Context, Result, bail, ensure};

use crate::files::text::{self, quoted};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy)]
pub(super) enum Type {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Type {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" => Self::I64,
            "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            other => bail!("{} is no PLY type", quoted(other)),
        })
    }
}

pub(super) struct Property {
    pub name: String,
    /// The type of the length that precedes the values, if this is a list.
    pub length: Option<Type>,
    pub value: Type,
}

pub(super) struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub(super) struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    pub lines: usize,
}

impl Header {
    /// The header, and the bytes after it.
    pub fn parse(mut bytes: &[u8]) -> Result<(Self, &[u8])> {
        let mut header = Self { encoding: Encoding::Text, elements: Vec::new(), lines: 0 };
        let mut started = false;
        while !bytes.is_empty() {
            let (length, next) = text::first_line(bytes);
            let line = text::decode(&bytes[..length]).to_lowercase();
            bytes = &bytes[next..];
            header.lines += 1;
            match line.trim() {
                "end_header" if started => return Ok((header, bytes)),
                "" => {}
                "ply" => started = true,
                _ if !started => bail!("line {}: a PLY file starts with `ply`", header.lines),
                line => header.declare(line).with_context(|| format!("line {}", header.lines))?,
            }
        }
        bail!("the file ends before `end_header`")
    }

    /// Takes in one line. Whatever declares nothing is a comment, marked as one or not.
    fn declare(&mut self, line: &str) -> Result<()> {
        let mut words = line.split_ascii_whitespace();
        match words.next() {
            Some("format") => {
                self.encoding = match words.next().unwrap_or_default() {
                    "ascii" => Encoding::Text,
                    "binary_little_endian" => Encoding::LittleEndian,
                    "binary_big_endian" => Encoding::BigEndian,
                    other => bail!("the PLY format {} is not supported", quoted(other)),
                }
            }
            Some("element") => {
                let name = words.next().context("the element has no name")?.to_owned();
                ensure!(
                    name != "vertex" || self.elements.iter().all(|element| element.name != name),
                    "a second vertex element is not supported"
                );
                let count = text::count(&mut words, "the element's count")?;
                self.elements.push(Element { name, count, properties: Vec::new() });
            }
            Some("property") => {
                let (length, value, name) = match words.collect::<Vec<_>>()[..] {
                    ["list", length, value, name, ..] => (Some(Type::named(length)?), value, name),
                    [value, name, ..] => (None, value, name),
                    _ => bail!("a property needs a type and a name"),
                };
                let element = self.elements.last_mut().context("a property comes before any element")?;
                element.properties.push(Property {
                    name: name.to_owned(),
                    length,
                    value: Type::named(value)?,
                });
            }
            _ => {}
        }
        Ok(())
    }
}
