//! The generated scenes and workloads are what they claim to be.

use std::collections::HashSet;

use bvh_suite::{Edit, GeneratedMesh, MeshKind, Mobility, Workload, WorkloadKind, tiled_pixels};
use glam::Vec3;

#[test]
fn meshes_have_about_the_size_asked_for_and_use_every_vertex() {
    for kind in MeshKind::ALL {
        for size in [1_000, 2_048, 50_000] {
            let mesh = GeneratedMesh::new(kind, size);
            let used: HashSet<u32> = mesh.triangles().flatten().collect();
            assert_eq!(used, (0..mesh.vertex_count() as u32).collect(), "{kind:?}");
            assert_eq!(mesh.vertices().filter(|vertex| vertex.is_finite()).count(), mesh.vertex_count());
            assert_eq!(mesh.triangles().count(), mesh.triangle_count());
            assert!(mesh.triangle_count().abs_diff(size as usize) < size as usize / 10, "{kind:?} {size}");
        }
    }
}

#[test]
fn closed_meshes_are_closed_and_face_outward() {
    for kind in [MeshKind::Sphere, MeshKind::Knot] {
        for size in [0, 1_000, 9_999] {
            let mesh = GeneratedMesh::new(kind, size);
            let edges: HashSet<_> = mesh.triangles().flat_map(|[a, b, c]| [(a, b), (b, c), (c, a)]).collect();
            assert_eq!(edges.len(), 3 * mesh.triangle_count());
            assert!(edges.iter().all(|&(a, b)| a != b && edges.contains(&(b, a))), "{kind:?}");
            let vertices: Vec<Vec3> = mesh.vertices().collect();
            let corners = mesh.triangles().map(|triangle| triangle.map(|corner| vertices[corner as usize]));
            let volume: f32 = corners.map(|[a, b, c]| a.dot(b.cross(c))).sum();
            assert!(size == 0 || volume > 0.0, "{kind:?}");
        }
    }
}

#[test]
fn tiles_cover_each_pixel_once() {
    assert_eq!(tiled_pixels(21, 10).count(), 210);
    assert_eq!(tiled_pixels(21, 10).collect::<HashSet<_>>().len(), 210);
    assert!(tiled_pixels(21, 10).take(64).all(|(x, y)| x < 8 && y < 8));
}

#[test]
fn edits_replay_to_the_stated_boxes_within_the_pair_capacity() {
    for (kind, bodies) in WorkloadKind::all().flat_map(|kind| [(kind, 1), (kind, 16), (kind, 600)]) {
        let workload = Workload::new(kind, bodies, 7);
        let mut boxes = vec![None; bodies as usize];
        for frame in 0..40 {
            for edit in workload.edits(frame) {
                match edit {
                    Edit::Insert { id, bounds, .. } => {
                        assert!(boxes[id as usize].replace(bounds).is_none())
                    }
                    Edit::Move { id, bounds } => assert!(boxes[id as usize].replace(bounds).is_some()),
                    Edit::Remove { id } => assert!(boxes[id as usize].take().is_some()),
                }
            }
            let stated: Vec<_> = (0..bodies).map(|id| workload.bounds(id, frame)).collect();
            assert!(boxes.iter().flatten().eq(&stated), "{kind:?} frame {frame}");
            let pairs = (0..bodies).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|&(a, b)| {
                stated[a as usize].overlaps(&stated[b as usize])
                    && [a, b].iter().any(|&id| workload.mobility(id) == Mobility::Dynamic)
            });
            assert!(pairs.count() <= workload.pair_capacity(), "{kind:?}");
        }
    }
}
