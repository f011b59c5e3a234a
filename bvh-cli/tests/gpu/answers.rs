//! Tables and pictures from each kind of scene.

use bvh_core::build::Builder;
use bvh_suite::Random;
use glam::{DVec3, Vec3};
use serde_json::json;

use crate::Folder;
use crate::folder::numbers;
use crate::scenes::ground;

crate::tests![
    every_builder_and_layout_gives_the_same_hits,
    instances_keep_their_numbers,
    images_of_either_scalar_are_traced,
    far_scenes_keep_their_coordinates,
    pictures_match,
    a_gpu_tree_is_baked,
];

/// Rays that slant down onto the square of 4 by 4 at `corner`.
pub fn write_rays(folder: &Folder, corner: DVec3) {
    let mut random = Random::new(1);
    let rows = (0..300).map(|_| {
        let start = corner + random.point(Vec3::new(0.0, 2.0, 0.0), Vec3::splat(4.0)).as_dvec3();
        let Vec3 { x, y, z } = random.direction() * 0.3 - Vec3::Y;
        format!("{},{},{},{x},{y},{z}\n", start.x, start.y, start.z)
    });
    folder.write("rays.csv", format!("ox,oy,oz,dx,dy,dz\n{}", rows.collect::<String>()));
}

/// The ground as shared instances, one of them mirrored, around a flattened one that is copied into place.
fn write_instances(folder: &Folder) {
    let nodes = json!([
        {"mesh": 0},
        {"mesh": 0, "translation": [2, 0, 0], "scale": [1, 0, 1]},
        {"mesh": 0, "translation": [2, 0, 2], "scale": [-1, 2, 1]},
        {"mesh": 0, "translation": [2, 0, 3], "rotation": [0, 0.6, 0, 0.8]},
    ]);
    folder.write_gltf("tiles", &ground(8, DVec3::ZERO), nodes);
}

/// Casts `rays.csv` on both devices, and gives the GPU's messages.
#[track_caller]
fn assert_same_hits(folder: &Folder, arguments: &str) -> String {
    let cpu = folder.run(&format!("cast {arguments} rays.csv"));
    let (gpu, messages) = folder.outputs(&format!("cast {arguments} rays.csv --device gpu"));
    assert_eq!((cpu.lines().next(), cpu.lines().count()), (gpu.lines().next(), gpu.lines().count()));
    let cpu = numbers(&cpu);
    assert!(cpu.iter().filter(|row| row[1] > 0.0).count() > 50, "{arguments}: too few hits");
    for (cpu, gpu) in cpu.iter().zip(numbers(&gpu)) {
        assert!(cpu.iter().zip(&gpu).all(|(a, b)| (a - b).abs() < 1e-3), "{arguments}: {cpu:?} and {gpu:?}");
    }
    messages
}

fn every_builder_and_layout_gives_the_same_hits(folder: &Folder) {
    folder.write_mesh("ground.obj", &ground(16, DVec3::ZERO));
    write_rays(folder, DVec3::ZERO);
    for builder in Builder::ALL.map(Builder::name) {
        let messages = assert_same_hits(folder, &format!("ground.obj --builder {builder}"));
        // A driver may write lines of its own.
        assert!(messages.contains("bvh: GPU: ") && messages.matches("bvh: ").count() == 1, "{messages}");
    }
    for arguments in ["ground.obj --layout compact", "ground.obj --any", "terrain:2k"] {
        assert_same_hits(folder, arguments);
    }
    for option in ["--layout compact", "--leaf-size 2"] {
        let messages = assert_same_hits(folder, &format!("ground.obj --builder lbvh {option}"));
        assert!(messages.contains("the CPU builds this tree"), "{messages}");
    }
}

fn instances_keep_their_numbers(folder: &Folder) {
    write_instances(folder);
    write_rays(folder, DVec3::ZERO);
    for options in ["", "--any", "--layout compact", "--builder lbvh"] {
        assert_same_hits(folder, &format!("tiles.gltf {options}"));
    }
}

fn images_of_either_scalar_are_traced(folder: &Folder) {
    folder.write_mesh("ground.obj", &ground(16, DVec3::ZERO));
    write_rays(folder, DVec3::ZERO);
    for options in ["--byte-order big", "--scalar fixed --layout compact", "--scalar fixed"] {
        folder.run(&format!("bake ground.obj -o ground.bvh {options}"));
        assert_eq!(assert_same_hits(folder, "ground.bvh").contains("Q16.16"), options.contains("fixed"));
    }
    folder.run("verify ground.bvh --device gpu --samples 200");
    assert_same_hits(folder, "ground.bvh --builder lbvh");
}

fn far_scenes_keep_their_coordinates(folder: &Folder) {
    let corner = DVec3::new(500_000.0, 100.0, 5_400_000.0);
    folder.write_mesh("site.ply", &ground(16, corner));
    write_rays(folder, corner);
    folder.run("bake site.ply -o site.bvh");
    assert_same_hits(folder, "site.ply");
    assert_same_hits(folder, "site.bvh");
}

fn pictures_match(folder: &Folder) {
    write_instances(folder);
    for shot in ["room:2k --samples 1", "tiles.gltf --view normals", "tiles.gltf --view instance"] {
        let [cpu, gpu] =
            ["cpu", "gpu"].map(|device| folder.picture(&format!("{shot} --size 96x64 --device {device}")));
        let differing = cpu.iter().zip(&gpu).filter(|(a, b)| a.abs_diff(**b) > 2).count();
        assert!(cpu.len() == gpu.len() && differing < 96, "{shot}: {differing} values differ");
    }
}

fn a_gpu_tree_is_baked(folder: &Folder) {
    folder.run("bake knot:2k -o knot.bvh --device gpu --builder lbvh");
    folder.run("verify knot.bvh --samples 200");
}
