//! Images that are cut, corrupt, foreign or forged.

use bvh_core::Flaw;

use super::*;

fn sample<S: Scalar>(layout: Layout) -> Vec<u8> {
    let (vertices, triangles) = generated::<S>(MeshKind::Plain, 80);
    baked(&Mesh::new(&vertices, &triangles).unwrap(), layout, ByteOrder::NATIVE)
}

fn refusal<S: Scalar>(bytes: &[u8]) -> Option<ImageError> {
    image::load::<S>(aligned(bytes).bytes()).err()
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for layout in LAYOUTS {
        let mut bytes = sample::<f32>(layout);
        let expected = bytes.len() as u64;
        for at in 0..bytes.len() {
            let cut = match at {
                ..4 => ImageError::NotAnImage,
                4..32 => ImageError::Length { expected: 32 },
                _ => ImageError::Length { expected },
            };
            assert_eq!(refusal::<f32>(&bytes[..at]), Some(cut));
            for bit in 0..8 {
                bytes[at] ^= 1 << bit;
                assert!(refusal::<f32>(&bytes).is_some());
                bytes[at] ^= 1 << bit;
            }
        }
        bytes.push(0);
        assert_eq!(refusal::<f32>(&bytes), Some(ImageError::Length { expected }));
    }
}

#[test]
fn foreign_and_misaligned_images_are_refused_by_name() {
    let mut bytes = sample::<f32>(Layout::Compact);
    assert_eq!(refusal::<I16F16>(&bytes), Some(ImageError::Scalar(ScalarKind::Float)));
    assert_eq!(refusal::<f32>(&sample::<I16F16>(Layout::Fast)), Some(ImageError::Scalar(ScalarKind::Fixed)));
    assert_eq!(refusal::<f32>(b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"), Some(ImageError::NotAnImage));
    for offset in 1..=4 {
        let shifted = aligned(&[&[0; 4][..offset], &bytes].concat());
        let refused = image::load::<f32>(&shifted.bytes()[offset..]).err();
        assert_eq!(refused, (offset < 4).then_some(ImageError::Misaligned));
    }
    bytes[4] = 3;
    assert_eq!(refusal::<f32>(&bytes), Some(ImageError::Version(3)));
}

#[test]
fn a_child_that_points_at_its_parent_is_refused() {
    let bytes = sample::<f32>(Layout::Fast);
    let root = word(&bytes, ROOT);
    assert_eq!(refusal::<f32>(&forged(&bytes, ROOT, root)), None);
    for node in 0..word(&bytes, NODES) as usize {
        let link = FIRST_NODE + 64 * node + LINKS;
        if word(&bytes, link) != 0 {
            assert!(matches!(refusal::<f32>(&forged(&bytes, link, root)), Some(ImageError::Tree(_))));
        }
    }
    assert_eq!(refusal::<f32>(&forged(&bytes, ROOT, u32::MAX)), Some(ImageError::Tree(Flaw::BadLink)));
}

#[test]
fn whatever_loads_despite_a_forged_word_can_be_queried() {
    fn check<S: Scalar>(layout: Layout) {
        let (bytes, mut random) = (sample::<S>(layout), Random::new(5));
        let mut loaded = 0;
        for at in (0..bytes.len()).step_by(4) {
            let (old, noise) = (word(&bytes, at), random.bits() as u32);
            for value in
                [0, u32::MAX, 1 << 31, 0x7fff_8000, 0x7fc0_0000, old ^ 1, old.wrapping_add(16), noise]
            {
                if let Ok(view) = image::load::<S>(aligned(&forged(&bytes, at, value)).bytes()) {
                    assert!(rays(4).all(|ray| view.closest_hit(&ray).is_some() == view.any_hit(&ray)));
                    loaded += 1;
                }
            }
        }
        assert!(loaded > 100);
    }
    for layout in LAYOUTS {
        check::<f32>(layout);
        check::<I16F16>(layout);
    }
}
