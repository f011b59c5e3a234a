//! Images that someone has tampered with and sealed again.

use std::{ops::ControlFlow, sync::OnceLock};

use bvh_core::{
    Mesh, MeshTree, MeshView, Meter, Scalar,
    build::{BuildOptions, Layout},
    image::{self, ByteOrder, Info},
    mesh::BATCH_SCRATCH_BYTES,
    query::Faces,
    shape::Sphere,
    storage::{Heap, Storage},
};
use bvh_suite::MeshKind;

use super::{Choices, space::Space};
use crate::Model;

const CHECKSUM_WORD: usize = 7;

/// Makes the checksum of a changed image good. It follows `docs/image-format.md`, not the library.
pub fn reseal(image: &mut [u8]) {
    let words = image.as_chunks_mut::<4>().0;
    let others = words.iter().enumerate().filter(|&(at, _)| at != CHECKSUM_WORD);
    let sum = others.fold(0, |sum, (_, &word)| {
        (sum ^ u32::from_le_bytes(word)).wrapping_mul(0x9e37_79b1).rotate_left(15)
    });
    words[CHECKSUM_WORD] = sum.to_le_bytes();
}

/// Changes words of a small image as `choices` say, and queries it if it loads. Returns whether it did.
pub fn forged_image<S: Scalar>(choices: &mut Choices<'_>) -> bool {
    let samples = samples::<S>();
    let mut words = samples[choices.below(samples.len())].clone();
    for _ in 0..=choices.byte().trailing_ones().pow(2) {
        let (at, other) = (choices.below(words.len()), choices.below(words.len()));
        words[at] = match choices.below(4) {
            0 => choices.word(),
            1 => words[at] ^ 1 << choices.below(32),
            2 => words[at].wrapping_add_signed(choices.byte().cast_signed().into()),
            _ => words[other],
        };
    }
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    let declared = Info::read(bytes).map_or(0, |info| info.bytes());
    let len = if (32..1 << 16).contains(&declared) { declared as usize } else { bytes.len() };
    let mut memory = Heap::new(len, 0);
    memory.bytes_mut().iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    reseal(memory.bytes_mut());
    let loaded = image::load::<S>(memory.bytes()).map(|view| query(&view, choices)).is_ok();
    for order in [ByteOrder::Big, ByteOrder::Little] {
        assert!(image::set_byte_order(memory.bytes_mut(), order).is_ok() || !loaded);
    }
    loaded
}

fn query<S: Scalar>(view: &MeshView<'_, S>, choices: &mut Choices<'_>) {
    let mut rays: Vec<_> = (0..4).map(|_| Space::UNIT.ray::<S>(choices)).collect();
    for ray in &rays {
        let hit = view.closest_hit(ray);
        assert_eq!(hit.is_some(), view.any_hit(ray), "{ray:?}");
        assert!(hit.is_none_or(|hit| (hit.triangle as usize) < view.len()));
        let _ = Meter::limit(20, |meter| view.metered(meter).closest_hit(ray));
    }
    let (ray, bounds, size) = (rays[0], Space::UNIT.bounds::<S>(choices), choices.any::<S>());
    let size = if choices.flag() { size } else { S::ONE };
    let kind = choices.below(5);
    match kind {
        0 => _ = view.nearest(ray.origin, size),
        1 => _ = view.overlapping(&bounds, |_| ControlFlow::<()>::Continue(())),
        2 => _ = view.sweep(&Sphere::new(ray.origin, size), ray.direction, ray.tmax),
        3 => _ = view.all_hits(&ray, Faces::Both, |_| ControlFlow::<()>::Continue(())),
        _ => {}
    }
    if kind == 4 {
        // A run of equal rays makes a bundle, and the others a flight.
        rays.splice(..0, [rays[0]; 64]);
        let mut scratch = vec![0; BATCH_SCRATCH_BYTES];
        assert_eq!(view.closest_hits(&rays, &mut [None; 68], &mut scratch), Ok(()));
        assert_eq!(view.any_hits(&rays, &mut [false; 68], &mut scratch), Ok(()));
    }
}

/// Images of `S` in both layouts, with and without a subgrid.
fn samples<S: Scalar>() -> &'static [Vec<u32>] {
    static SAMPLES: [OnceLock<Vec<Vec<u32>>>; 2] = [const { OnceLock::new() }; 2];
    SAMPLES[usize::from(crate::is_fixed::<S>())].get_or_init(|| {
        let sphere = Model::generated(MeshKind::Sphere, 40);
        let mut on_ground = sphere.mapped(|vertex| vertex / 16.0);
        let first = on_ground.vertices.len() as u32;
        on_ground
            .vertices
            .extend([[-1e3, -1.0, -1e3], [1e3, -1.0, -1e3], [0.0, -1.0, 1e3]].map(bvh_core::Vec3::from));
        on_ground.triangles.push([first, first + 1, first + 2]);
        let bake = |model: &Model, layout| {
            let vertices: Vec<[S; 3]> = model
                .vertices
                .iter()
                .map(|vertex| vertex.to_array().map(|x| S::from_f32(x).unwrap()))
                .collect();
            let mesh = Mesh::new(&vertices, &model.triangles).unwrap();
            let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default().with_layout(layout)).unwrap();
            bytemuck::pod_collect_to_vec(&image::to_vec(&tree.view(&mesh).unwrap(), ByteOrder::NATIVE))
        };
        [Model::generated(MeshKind::Soup, 3), sphere, on_ground]
            .iter()
            .flat_map(|model| [Layout::Fast, Layout::Compact].map(|layout| bake(model, layout)))
            .collect()
    })
}
