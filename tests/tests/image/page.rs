//! Reading and writing images by `docs/image-format.md` alone, with no help from the library.

use bvh_core::Flaw;

use super::*;

pub const ROOT: usize = 12;
pub const NODES: usize = 16;
pub const FIRST_NODE: usize = 64;
pub const LINKS: usize = 48;
/// The bytes of a subgrid that mean something.
const SUBGRID: usize = 36;

pub fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_ne_bytes(bytes[at..at + 4].try_into().unwrap())
}

/// `bytes` with one word replaced and the checksum made good.
pub fn forged(bytes: &[u8], at: usize, value: u32) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at..at + 4].copy_from_slice(&value.to_ne_bytes());
    bvh_tests::replay::reseal(&mut bytes);
    bytes
}

/// Where each subgrid starts.
pub fn subgrids(bytes: &[u8]) -> Vec<usize> {
    let (mut waiting, mut found) = (vec![word(bytes, ROOT)], Vec::new());
    while let Some(link) = waiting.pop() {
        let slot = FIRST_NODE + 64 * (link >> 4) as usize;
        if link & 15 == 15 {
            waiting.extend((0..4).map(|lane| word(bytes, slot + LINKS + 4 * lane)));
        } else if link & 15 == 14 {
            found.push(slot);
            waiting.push(word(bytes, slot + 32));
        }
    }
    found
}

#[test]
fn the_end_of_a_subgrid_is_written_as_zeros_and_ignored_when_read() {
    let (vertices, triangles) = generated::<f32>(MeshKind::Plain, 6000);
    let mesh = Mesh::new(&vertices, &triangles).unwrap();
    let clean = baked(&mesh, Layout::Compact, ByteOrder::NATIVE);
    let mut dirty = clean.clone();
    for slot in subgrids(&clean) {
        assert_eq!(clean[slot + SUBGRID..slot + 64], [0; 28]);
        dirty = (SUBGRID..64).step_by(4).fold(dirty, |bytes, at| forged(&bytes, slot + at, 0x1234_567f));
    }
    assert!(dirty != clean);
    assert_same(&image::load(aligned(&dirty).bytes()).unwrap(), &mesh);
    image::set_byte_order(&mut dirty, FOREIGN).unwrap();
    assert!(dirty == baked(&mesh, Layout::Compact, FOREIGN));
}

/// One triangle that reaches from code `-reach` to code `reach` on a grid of unit cells.
fn written(reach: i16) -> Vec<u8> {
    let mut bytes = [*b"\x89BVH", [1, cfg!(target_endian = "big").into(), 0, 1]].concat();
    let (header, grid) = ([1, 15, 1, 0, 3, 0], [0; 8]);
    bytes.extend(header.into_iter().chain(grid).flat_map(u32::to_ne_bytes));
    bytes.extend(
        [[-reach, i16::MAX, i16::MAX, i16::MAX]; 6].as_flattened().iter().flat_map(|code| code.to_ne_bytes()),
    );
    bytes.extend([1, 0, 0, 0].into_iter().flat_map(u32::to_ne_bytes));
    let far = f32::from(reach);
    bytes.extend([-far, -far, -far, far, -far, far, 0.0, far, 0.0].into_iter().flat_map(f32::to_ne_bytes));
    bytes.extend([0, 1, 2, 0].into_iter().flat_map(u16::to_ne_bytes));
    bvh_tests::replay::reseal(&mut bytes);
    bytes
}

#[test]
fn a_writer_that_keeps_to_the_stated_codes_makes_images_that_load() {
    let image = aligned(&written(32_765));
    let view = image::load::<f32>(image.bytes()).unwrap();
    assert_eq!(view.closest_hit(&Ray::new([0.0, 0.0, 9.0], [0.0, 0.0, -1.0])).map(|hit| hit.t), Some(9.0));
    let refusal = image::load::<f32>(aligned(&written(32_766)).bytes()).err();
    assert_eq!(refusal, Some(ImageError::Tree(Flaw::ItemOutside)));
}
