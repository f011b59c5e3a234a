//! Baked images: round trips, the format's promise, and damage of every kind.

mod damage;
mod frozen;
mod page;

use bvh_core::{
    Error, I16F16, Mesh, MeshTree, MeshView, Ray, Scalar, Vec3,
    build::{BuildOptions, Layout},
    image::{self, ByteOrder, ImageError, Info, ScalarKind},
    storage::{Heap, Storage},
};
use bvh_suite::{GeneratedMesh, MeshKind, Random};
use page::{FIRST_NODE, LINKS, NODES, ROOT, forged, subgrids, word};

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

#[test]
fn an_origin_travels_with_the_image() {
    const ORIGIN: [f64; 3] = [500_000.125, 5_400_000.0, -100.0];
    let (vertices, triangles) = generated::<f32>(MeshKind::Knot, 301);
    let mesh = Mesh::new(&vertices, &triangles).unwrap();
    for layout in LAYOUTS {
        let plain = baked(&mesh, layout, FOREIGN);
        let mut placed = plain.clone();
        assert_eq!(image::set_origin(&mut placed, [f64::NAN; 3]), Err(ImageError::Corrupt));
        image::set_origin(&mut placed, [1.0; 3]).unwrap();
        image::set_origin(&mut placed, ORIGIN).unwrap();
        assert_eq!((plain[4], placed[4], image::origin(&placed)), (1, 2, Ok(ORIGIN)));

        image::set_byte_order(&mut placed, ByteOrder::NATIVE).unwrap();
        assert_eq!(image::origin(&placed), Ok(ORIGIN));
        assert_same(&image::load(aligned(&placed).bytes()).unwrap(), &mesh);
        image::set_origin(&mut placed, [0.0; 3]).unwrap();
        assert!(placed == baked(&mesh, layout, ByteOrder::NATIVE));
    }
}

/// Engines often run with the processor set to take denormal numbers for zero.
#[cfg(target_arch = "x86_64")]
#[test]
#[allow(unsafe_code, reason = "the mode has no safe switch")]
fn an_image_baked_with_denormals_flushed_loads_without() {
    fn flushing<R>(work: impl FnOnce() -> R) -> R {
        const NORMAL: u32 = 0x1f80;
        // SAFETY: it changes only how this thread rounds, and is undone below.
        let set = |mode: u32| unsafe { core::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode) };
        set(NORMAL | 0x8040);
        let result = std::hint::black_box(work());
        set(NORMAL);
        result
    }
    for (size, tiny) in [(1.0, -1e-40_f32), (1.0, 1e-40), (1e9, -1e-36), (1e-20, -1e-44)] {
        let vertices = [[tiny, -size, 0.0], [-size * tiny.signum(), size, tiny], [0.0, 0.0, -tiny]];
        for layout in LAYOUTS {
            let bake = || baked(&Mesh::new(&vertices, &[[0_u16, 1, 2]]).unwrap(), layout, ByteOrder::NATIVE);
            let (normal, flushed) = (aligned(&bake()), aligned(&flushing(bake)));
            assert!(normal.bytes() != flushed.bytes());
            assert_eq!(image::load::<f32>(flushed.bytes()).err(), None);
            assert_eq!(flushing(|| image::load::<f32>(normal.bytes()).err()), None);
        }
    }
}
