//! Baked images: round trips, the format's promise, and damage of every kind.

mod damage;

use bvh_cli::suite::{GeneratedMesh, MeshKind, Random};
use bvh_core::{
    Error, I16F16, Mesh, MeshTree, MeshView, Ray, Scalar, Vec3,
    build::{BuildOptions, Layout},
    image::{self, ByteOrder, ImageError, Info, ScalarKind},
    include_image,
    storage::{Heap, Storage},
};

const LAYOUTS: [Layout; 2] = [Layout::Fast, Layout::Compact];
const FOREIGN: ByteOrder = if cfg!(target_endian = "big") { ByteOrder::Little } else { ByteOrder::Big };

fn convert<S: Scalar>(point: Vec3) -> [S; 3] {
    point.to_array().map(|value| S::from_f32(value).unwrap())
}

/// Shrunk to fit Q16.16's limit.
fn generated<S: Scalar>(kind: MeshKind, triangles: u32) -> (Vec<[S; 3]>, Vec<[u32; 3]>) {
    let mesh = GeneratedMesh::new(kind, triangles);
    (mesh.vertices().map(|vertex| convert(vertex / 16.0)).collect(), mesh.triangles().collect())
}

fn baked<S: Scalar>(mesh: &Mesh<'_, S>, layout: Layout, order: ByteOrder) -> Vec<u8> {
    let tree = MeshTree::from_mesh(mesh, &BuildOptions::default().with_layout(layout)).unwrap();
    image::to_vec(&tree.view(mesh).unwrap(), order)
}

fn aligned(bytes: &[u8]) -> Heap {
    let mut memory = Heap::new(bytes.len(), 0);
    memory.bytes_mut().copy_from_slice(bytes);
    memory
}

fn rays<S: Scalar>(count: usize) -> impl Iterator<Item = Ray<S>> {
    let mut random = Random::new(7);
    (0..count).map(move |_| Ray::new(convert(random.direction() * 0.05), convert(random.direction())))
}

fn assert_same<S: Scalar>(loaded: &MeshView<'_, S>, mesh: &Mesh<'_, S>) {
    let tree = MeshTree::from_mesh(mesh, &BuildOptions::default()).unwrap();
    let built = tree.view(mesh).unwrap();
    for ray in rays(200) {
        assert_eq!(loaded.closest_hit(&ray), built.closest_hit(&ray));
    }
    let mut triangles = vec![None; mesh.len()];
    loaded.for_each_triangle(|triangle, corners| triangles[triangle as usize] = Some(corners));
    assert!((0..).zip(triangles).all(|(triangle, corners)| corners == mesh.triangle(triangle)));
}

fn round_trip<S: Scalar>(vertices: &[[S; 3]], triangles: &[[u32; 3]]) {
    let mesh = Mesh::new(vertices, triangles).unwrap();
    for layout in LAYOUTS {
        let native = baked(&mesh, layout, ByteOrder::NATIVE);
        assert_same(&image::load(aligned(&native).bytes()).unwrap(), &mesh);
        let info = Info::read(&native).unwrap();
        assert_eq!(
            (info.layout, info.triangles, info.bytes()),
            (layout, mesh.len() as u32, native.len() as u64)
        );

        let mut foreign = baked(&mesh, layout, FOREIGN);
        assert_eq!(image::load::<S>(aligned(&foreign).bytes()).err(), Some(ImageError::ByteOrder(FOREIGN)));
        image::set_byte_order(&mut foreign, ByteOrder::NATIVE).unwrap();
        assert!(foreign == native);
    }
}

#[test]
fn an_image_answers_as_its_tree_does() {
    fn check<S: Scalar>() {
        for kind in MeshKind::ALL {
            let (vertices, triangles) = generated::<S>(kind, 700);
            round_trip(&vertices, &triangles);
        }
        for count in 0..6 {
            let (vertices, triangles) = generated::<S>(MeshKind::Soup, count);
            round_trip(&vertices, &triangles);
        }
    }
    check::<f32>();
    check::<I16F16>();
}

#[test]
fn indices_widen_past_65536_vertices() {
    for count in [65_535, 65_536, 65_537] {
        let mut random = Random::new(count.into());
        let vertices: Vec<[f32; 3]> = (0..count).map(|_| random.direction().into()).collect();
        round_trip(&vertices, &[[0, 1, count - 1]]);
    }
}

#[test]
fn only_the_mesh_decides_the_bytes() {
    let (vertices, triangles) = generated::<f32>(MeshKind::Plain, 301);
    let coordinates: Vec<f32> = vertices.iter().flat_map(|&[x, y, z]| [x, y, z, f32::NAN]).collect();
    let indices: Vec<u16> = triangles.iter().flat_map(|&[a, b, c]| [a, b, c, 9].map(|n| n as u16)).collect();
    let strided = Mesh::strided(&coordinates, 4, &indices, 4).unwrap();
    let (other_vertices, other_triangles) = generated::<f32>(MeshKind::Knot, 900);
    for layout in LAYOUTS {
        let expected = baked(&Mesh::new(&vertices, &triangles).unwrap(), layout, ByteOrder::Big);
        let options = BuildOptions::default().with_layout(layout);
        let mut used =
            MeshTree::from_mesh(&Mesh::new(&other_vertices, &other_triangles).unwrap(), &options).unwrap();
        used.build(&strided, &options, &mut vec![0xa5; 1 << 20]).unwrap();
        let view = used.view(&strided).unwrap();

        let (needed, mut dirty) = (image::bytes(&view), vec![0xa5; expected.len() + 9]);
        assert_eq!(
            image::bake(&view, ByteOrder::Big, &mut dirty[1..needed]),
            Err(Error::OutputTooShort { needed })
        );
        assert_eq!(image::bake(&view, ByteOrder::Big, &mut dirty[1..]), Ok(needed));
        assert!(dirty[1..=needed] == expected);
    }
}

#[test]
fn a_compact_image_of_a_closed_mesh_takes_at_most_26_bytes_a_triangle() {
    for (kind, triangles) in [(MeshKind::Sphere, 100), (MeshKind::Knot, 2_000), (MeshKind::Sphere, 128_000)] {
        let (vertices, triangles) = generated::<f32>(kind, triangles);
        let bytes =
            baked(&Mesh::new(&vertices, &triangles).unwrap(), Layout::Compact, ByteOrder::Little).len();
        assert!(bytes <= 26 * triangles.len(), "{bytes} bytes for {} triangles", triangles.len());
    }
}

/// The golden images are a promise: they must load for as long as the format keeps its version, whatever the
/// builders now make of their mesh. With a new version, `cargo test --test image -- --ignored` writes them again.
mod golden {
    use super::*;

    /// A fan of small triangles, which gets a subgrid, over one huge triangle.
    fn model<S: Scalar>() -> (Vec<[S; 3]>, Vec<[u32; 3]>) {
        let rim = |n: u32| Vec3::new((n % 7) as f32 - 3.0, (n / 7) as f32 - 2.5, (n * n % 5) as f32) / 128.0;
        let ground = [[-1000.0, -1000.0, -1.0], [1000.0, -1000.0, -1.0], [0.0, 1000.0, -1.0]].map(Vec3::from);
        let triangles = (3..39).map(|n| [n, n + 1, n + 7]).chain([[0, 1, 2]]).collect();
        (ground.into_iter().chain((0..43).map(rim)).map(convert).collect(), triangles)
    }

    fn check<S: Scalar>(golden: &[u8], expected: (ScalarKind, Layout, ByteOrder)) {
        let info = Info::read(golden).unwrap();
        assert_eq!((info.scalar, info.layout, info.byte_order), expected);
        let mut native = aligned(golden);
        image::set_byte_order(native.bytes_mut(), ByteOrder::NATIVE).unwrap();
        let in_place = if info.byte_order == ByteOrder::NATIVE { golden } else { native.bytes() };
        let view = image::load::<S>(in_place).unwrap();
        let (vertices, triangles) = model();
        assert_same(&view, &Mesh::new(&vertices, &triangles).unwrap());
        assert!(image::to_vec(&view, info.byte_order) == golden);
    }

    #[test]
    fn images_still_load() {
        check::<f32>(
            include_image!("float-fast-little.bvh"),
            (ScalarKind::Float, Layout::Fast, ByteOrder::Little),
        );
        check::<I16F16>(
            include_image!("fixed-compact-big.bvh"),
            (ScalarKind::Fixed, Layout::Compact, ByteOrder::Big),
        );
    }

    #[test]
    #[ignore = "overwrites the golden images"]
    fn write_images() {
        fn write<S: Scalar>(name: &str, layout: Layout, order: ByteOrder) {
            let (vertices, triangles) = model::<S>();
            let bytes = baked(&Mesh::new(&vertices, &triangles).unwrap(), layout, order);
            std::fs::write(format!("tests/image/{name}"), bytes).unwrap();
        }
        write::<f32>("float-fast-little.bvh", Layout::Fast, ByteOrder::Little);
        write::<I16F16>("fixed-compact-big.bvh", Layout::Compact, ByteOrder::Big);
    }
}
