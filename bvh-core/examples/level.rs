//! A level made of instances of one crate, culled for a camera, with a character that walks through it.

use std::ops::ControlFlow;

use bvh_core::{
    Error, Mesh, SceneView, Vec3,
    build::BuildOptions,
    glam::{Affine3, Quat, camera},
    inline_mesh_tree, inline_scene, mesh,
    scene::Instance,
    shape::{Capsule, ClipDepth, Frustum},
};

/// Masks.
const SOLID: u32 = 1;
const DRAWN: u32 = 2;

const RADIUS: f32 = 0.3;
/// A step that leads into a surface by less than this share of its length runs along it, but for rounding.
const GLANCING: f32 = 0.001;

const OPTIONS: BuildOptions = BuildOptions::FAST_TRACE;
const CUBE: [[u16; 3]; 12] = [
    [0, 4, 6],
    [0, 6, 2],
    [1, 3, 7],
    [1, 7, 5],
    [0, 1, 5],
    [0, 5, 4],
    [2, 6, 7],
    [2, 7, 3],
    [0, 2, 3],
    [0, 3, 1],
    [4, 5, 7],
    [4, 7, 6],
];

/// Moves a character by `step`, sliding along what is in its way.
fn slide(level: &SceneView<'_>, mut feet: Vec3, mut step: Vec3) -> Result<Vec3, Error> {
    for _ in 0..4 {
        let body = Capsule::new(feet + Vec3::Y * RADIUS, feet + Vec3::Y * (1.8 - RADIUS), RADIUS);
        let Some(contact) = level
            .sweep_where(&body, step, 1.0, |contact| contact.normal.dot(step) < -GLANCING * step.length())?
        else {
            return Ok(feet + step);
        };
        feet += step * contact.t + contact.normal * contact.depth;
        step = (step * (1.0 - contact.t)).reject_from_normalized(contact.normal);
    }
    Ok(feet)
}

fn main() -> Result<(), Error> {
    let corners = [0, 1, 2, 3, 4, 5, 6, 7].map(|corner| [0, 1, 2].map(|axis| (corner >> axis & 1) as f32));
    let cube = Mesh::new(&corners, &CUBE)?;
    let mut tree = <inline_mesh_tree!(12)>::new();
    tree.build(&cube, &OPTIONS, &mut [0; mesh::scratch_bytes(12, &OPTIONS)])?;
    let meshes = [tree.view(&cube)?];

    let mut scene = <inline_scene!(64)>::new();
    let block = |size: [f32; 3], angle: f32, place: [f32; 3]| {
        Instance::new(
            0,
            Affine3::from_scale_rotation_translation(size.into(), Quat::from_rotation_y(angle), place.into()),
        )
    };
    scene.insert(&meshes, &block([80.0, 1.0, 80.0], 0.0, [-40.0, -1.0, -40.0]))?;
    // A wall across the character's way, at an angle, and grass that is drawn but can be walked through.
    scene.insert(&meshes, &block([0.2, 3.0, 6.0], 0.6, [2.0, 0.0, -3.0]))?;
    for tuft in 0..60 {
        let place = [(tuft % 10) as f32 * 6.0 - 29.0, 0.0, (tuft / 10) as f32 * 6.0 - 12.0];
        scene.insert(&meshes, &block([0.3, 0.5, 0.3], tuft as f32, place).with_mask(DRAWN))?;
    }
    let level = scene.view(&meshes)?;

    let mut feet = Vec3::new(0.0, 1.0, 0.0);
    for frame in 1..=180 {
        feet = slide(&level.masked(SOLID), feet, Vec3::new(0.08, -0.1, 0.0))?;
        if frame % 30 == 0 {
            let eye = camera::rh::view::look_to_mat4(feet + Vec3::Y * 1.7, Vec3::X, Vec3::Y);
            let lens = camera::rh::proj::directx::perspective(1.0, 1.6, 0.1, 100.0);
            let mut visible = 0;
            level.masked(DRAWN).overlapping_instances(
                &Frustum::from_matrix(&(lens * eye), ClipDepth::ZeroToOne),
                |_| {
                    visible += 1;
                    ControlFlow::<()>::Continue(())
                },
            );
            println!("frame {frame}: at {feet:.2}, {visible} of {} instances to draw", level.len());
        }
    }
    assert!(feet.y.abs() < 0.01 && feet.z > 2.0 && feet.x > 6.0, "the character slides around the wall");
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
