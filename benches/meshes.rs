//! Builds, refits, rays and other queries on the room, for following a change: `cargo bench --bench meshes`.

use std::{hint::black_box, ops::ControlFlow};

use bvh_core::{
    Aabb, Mesh, MeshTree, MeshView, Ray,
    build::{BuildOptions, Builder, Layout},
    mesh,
    shape::Sphere,
};
use bvh_suite::{GeneratedMesh, MeshKind, Random, RayKind, Stage, SurfacePoint};
use criterion::{Criterion, Throughput};

const ROOM: GeneratedMesh = GeneratedMesh::new(MeshKind::Room, 100_000);
const QUERIES: usize = 16_384;

fn main() -> Result<(), bvh_core::Error> {
    let mut criterion = Criterion::default().configure_from_args();
    let (vertices, triangles): (Vec<_>, Vec<_>) = (ROOM.vertices().collect(), ROOM.triangles().collect());
    let mesh = Mesh::new(&vertices, &triangles)?;
    builds(&mut criterion, &mesh)?;
    for layout in Layout::ALL {
        let tree = MeshTree::from_mesh(&mesh, &BuildOptions::FAST_TRACE.with_layout(layout))?;
        rays(&mut criterion, layout, &tree.view(&mesh)?, ROOM.stage());
        queries(&mut criterion, layout, &tree.view(&mesh)?, ROOM.stage());
    }
    criterion.final_summary();
    Ok(())
}

fn builds(criterion: &mut Criterion, mesh: &Mesh<'_>) -> Result<(), bvh_core::Error> {
    let mut group = criterion.benchmark_group("build");
    group.throughput(Throughput::Elements(mesh.len() as u64)).sample_size(10);
    for builder in Builder::ALL {
        let options = BuildOptions::FAST_TRACE.with_builder(builder);
        let mut tree = MeshTree::with_capacity(mesh.len(), &options);
        let mut scratch = vec![0; mesh::scratch_bytes(mesh.len(), &options)];
        group.bench_function(builder.name(), |timer| {
            timer.iter(|| tree.build(mesh, &options, &mut scratch).unwrap())
        });
    }
    let mut tree = MeshTree::from_mesh(mesh, &BuildOptions::FAST_TRACE)?;
    group.bench_function("refit", |timer| timer.iter(|| tree.refit(mesh).unwrap()));
    Ok(())
}

fn rays(criterion: &mut Criterion, layout: Layout, view: &MeshView<'_>, stage: Stage) {
    let mut group = criterion.benchmark_group(format!("rays/{}", layout.name()));
    group.throughput(Throughput::Elements(QUERIES as u64));
    let seen = |ray: Ray| view.closest_hit(&ray).map(|hit| SurfacePoint::new(&ray, hit.t, hit.normal()));
    let points: Vec<_> = stage.rays(RayKind::Camera, QUERIES, &[], 1).filter_map(seen).collect();
    let (mut hits, mut blocked) = (vec![None; QUERIES], vec![false; QUERIES]);
    let mut scratch = vec![0; mesh::BATCH_SCRATCH_BYTES];
    for kind in RayKind::ALL {
        let rays: Vec<_> = stage.rays(kind, QUERIES, &points, 1).collect();
        let single =
            |ray: &&Ray| if kind.is_any_hit() { view.any_hit(ray) } else { view.closest_hit(ray).is_some() };
        group.bench_function(format!("{}/single", kind.name()), |timer| {
            timer.iter(|| rays.iter().filter(single).count())
        });
        group.bench_function(format!("{}/batch", kind.name()), |timer| {
            timer.iter(|| match kind.is_any_hit() {
                true => view.any_hits(&rays, black_box(&mut blocked), &mut scratch).unwrap(),
                false => view.closest_hits(&rays, black_box(&mut hits), &mut scratch).unwrap(),
            })
        });
    }
}

fn queries(criterion: &mut Criterion, layout: Layout, view: &MeshView<'_>, stage: Stage) {
    let mut group = criterion.benchmark_group(format!("queries/{}", layout.name()));
    let (mut random, reach) = (Random::new(1), stage.size() / 100.0);
    let places: Vec<_> = (0..QUERIES)
        .map(|_| (random.point(stage.bounds.min, stage.bounds.max), random.direction()))
        .collect();
    let mut places = places.iter().copied().cycle();
    let mut next = || places.next().unwrap();
    group.bench_function("nearest", |timer| timer.iter(|| view.nearest(next().0, f32::INFINITY)));
    group.bench_function("overlap", |timer| {
        timer.iter(|| {
            let centre = next().0;
            view.overlapping(&Aabb::new(centre - reach, centre + reach), |_| {
                black_box(ControlFlow::<()>::Continue(()))
            })
        })
    });
    group.bench_function("sweep", |timer| {
        timer.iter(|| {
            let (centre, direction) = next();
            view.sweep(&Sphere::new(centre, reach), direction, 10.0 * reach)
        })
    });
}
