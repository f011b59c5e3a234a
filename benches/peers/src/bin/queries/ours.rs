//! Our queries. The jobs are made here, not in `rivals`, so that they get no more than a default build's features.

use std::hint::black_box;
use std::ops::ControlFlow;

use bvh_core::{MeshView, shape::Sphere};
use peers::boxes;
use rivals::{Job, MISS, one_by_one};

use crate::Queries;

pub fn job<'a>(view: MeshView<'a>, queries: &Queries) -> Box<dyn Job + 'a> {
    match *queries {
        Queries::Nearest(ref points) => one_by_one(points.clone(), move |&point| {
            black_box(view.nearest(point, f32::INFINITY)).map_or(MISS, |nearest| nearest.distance)
        }),
        Queries::Overlap(ref regions) => one_by_one(regions.clone(), move |&region| {
            let mut count = 0_u32;
            view.overlapping(&boxes::ours(region), |_| {
                count += 1;
                ControlFlow::<()>::Continue(())
            });
            count as f32
        }),
        Queries::Sweep(ref paths, radius) => one_by_one(paths.clone(), move |path| {
            let contact = view.sweep(&Sphere::new(path.origin, radius), path.direction, path.t_max);
            black_box(contact).expect("a valid sweep").map_or(MISS, |contact| contact.t)
        }),
    }
}
