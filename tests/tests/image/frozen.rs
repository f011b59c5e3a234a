//! Images that a release wrote. They must load for ever, whatever the builders now make of their meshes, so they are
//! never replaced.

use bvh_core::include_image;

use super::*;

type Model<S> = (Vec<[S; 3]>, Vec<[u32; 3]>);

const GROUND: [[f32; 3]; 3] = [[-1000.0, -1000.0, -1.0], [1000.0, -1000.0, -1.0], [0.0, 1000.0, -1.0]];

fn rim(n: u32) -> Vec3 {
    Vec3::new((n % 7) as f32 - 3.0, (n / 7) as f32 - 2.5, (n * n % 5) as f32) / 128.0
}

/// A fan of small triangles over one huge triangle.
fn fan<S: Scalar>() -> Model<S> {
    let triangles = (3..39).map(|n| [n, n + 1, n + 7]).chain([[0, 1, 2]]).collect();
    (GROUND.map(Vec3::from).into_iter().chain((0..43).map(rim)).map(convert).collect(), triangles)
}

/// A finer fan, which gets a subgrid, and long thin triangles, which spatial splits cut.
fn thicket<S: Scalar>() -> Model<S> {
    let rod = |n: u32| {
        let shift = Vec3::new(100.0 + 20.0 * n as f32, 0.0, 7.0 * (n % 3) as f32);
        [[0.0, 100.0, 0.0], [300.0, 900.0, 400.0], [302.0, 900.0, 400.0]].map(|end| Vec3::from(end) + shift)
    };
    let vertices = (0..24).flat_map(rod).chain((0..77).map(|n| rim(n) / 8.0));
    let triangles =
        (0..24).map(|n| [3 * n, 3 * n + 1, 3 * n + 2]).chain((72..142).map(|n| [n, n + 1, n + 7]));
    (vertices.map(convert).collect(), triangles.collect())
}

/// Gives the image as this machine reads it.
fn check<S: Scalar>(frozen: &[u8], (vertices, triangles): Model<S>, expected: (Layout, ByteOrder)) -> Heap {
    let info = Info::read(frozen).unwrap();
    assert_eq!((info.layout, info.byte_order), expected);
    let mut native = aligned(frozen);
    image::set_byte_order(native.bytes_mut(), ByteOrder::NATIVE).unwrap();
    let in_place = if info.byte_order == ByteOrder::NATIVE { frozen } else { native.bytes() };
    let view = image::load::<S>(in_place).unwrap();
    assert_same(&view, &Mesh::new(&vertices, &triangles).unwrap());
    assert!(image::to_vec(&view, ByteOrder::NATIVE) == native.bytes());
    assert_eq!(image::origin(frozen), Ok([0.0; 3]));
    native
}

#[test]
fn plain_images_of_version_1_still_load() {
    check::<f32>(include_image!("float-fast-little.bvh"), fan(), (Layout::Fast, ByteOrder::Little));
    check::<I16F16>(include_image!("fixed-compact-big.bvh"), fan(), (Layout::Compact, ByteOrder::Big));
}

#[test]
fn images_of_version_1_with_subgrids_and_spatial_splits_still_load() {
    fn check_thicket<S: Scalar>(frozen: &[u8], expected: (Layout, ByteOrder)) {
        let native = check::<S>(frozen, thicket(), expected);
        let (view, mut positions) = (image::load::<S>(native.bytes()).unwrap(), 0);
        view.for_each_triangle(|_, _| positions += 1);
        assert!(positions > view.len());
        assert_eq!(subgrids(native.bytes()).len(), 1);
    }
    use {ByteOrder::*, Layout::*};
    check_thicket::<f32>(include_image!("thicket-float-fast-big.bvh"), (Fast, Big));
    check_thicket::<f32>(include_image!("thicket-float-compact-little.bvh"), (Compact, Little));
    check_thicket::<I16F16>(include_image!("thicket-fixed-fast-little.bvh"), (Fast, Little));
    check_thicket::<I16F16>(include_image!("thicket-fixed-compact-big.bvh"), (Compact, Big));
}
