//! A short stretch of the long run and of what the fuzzer drives.

use bvh_core::{I16F16, config::HAS_SIMD};
use bvh_tests::{
    differential::{Tally, fixed_round, float_round, instanced_round},
    replay::{
        Choices, broad_phase_edits, damaged_snapshot, far_broad_phase_edits, far_tree_edits, forged_image,
        random_bytes, tree_edits,
    },
};

/// The sum of what `replay` returns for so many runs of random bytes.
fn replayed(runs: u64, bytes: usize, replay: fn(&mut Choices<'_>) -> u64) -> u64 {
    (0..runs).map(|seed| replay(&mut Choices::new(&random_bytes(seed, bytes)))).sum()
}

#[test]
fn hard_rays_on_random_scenes_agree_with_brute_force() {
    for round in [float_round, fixed_round, instanced_round] {
        let mut tally = Tally::default();
        (0..40).for_each(|seed| round(seed, 8, &mut tally));
        let least_ties = tally.rays / if HAS_SIMD { 40 } else { 50 };
        assert!(tally.near_ties > least_ties && tally.hits > tally.near_ties, "{tally:?}");
    }
}

#[test]
fn random_edits_agree_with_brute_force() {
    assert!(replayed(12, 1 << 16, tree_edits::<f32>) > 20_000);
    assert!(replayed(12, 1 << 16, tree_edits::<I16F16>) > 20_000);
}

#[test]
fn random_broad_phase_operations_agree_with_brute_force() {
    assert!(replayed(24, 1 << 15, broad_phase_edits::<f32>) > 20_000);
    assert!(replayed(24, 1 << 15, broad_phase_edits::<I16F16>) > 20_000);
}

#[test]
fn far_islands_agree_with_brute_force() {
    for replay in [
        far_tree_edits::<f32>,
        far_tree_edits::<I16F16>,
        far_broad_phase_edits::<f32>,
        far_broad_phase_edits::<I16F16>,
    ] {
        assert!(replayed(12, 1 << 15, replay) > 10_000);
    }
}

#[test]
fn damaged_snapshots_cause_no_panic() {
    assert!(replayed(300, 4096, |choices| damaged_snapshot::<f32>(choices).into()) > 30);
    assert!(replayed(300, 4096, |choices| damaged_snapshot::<I16F16>(choices).into()) > 30);
}

#[test]
fn forged_images_are_refused_or_can_be_queried() {
    assert!(replayed(3000, 256, |choices| forged_image::<f32>(choices).into()) > 100);
    assert!(replayed(3000, 256, |choices| forged_image::<I16F16>(choices).into()) > 100);
}

#[test]
fn a_damaged_box_that_gives_a_guard_negative_play_causes_no_overflow() {
    let choices = &mut Choices::new(include_bytes!("findings/negative-play.bin"));
    let is_noticed =
        if choices.flag() { damaged_snapshot::<f32>(choices) } else { damaged_snapshot::<I16F16>(choices) };
    assert!(is_noticed);
}
