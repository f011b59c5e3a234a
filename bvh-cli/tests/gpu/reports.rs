//! Benchmarks and statistics.

use glam::DVec3;
use serde_json::Value;

use crate::Folder;
use crate::answers::write_rays;

crate::tests![benchmarks_name_the_adapter, only_a_gpu_tree_is_refitted, statistics_keep_their_keys];

const SMALL: &str = "--device gpu --scene knot:2k --rays 1024 --repeats 1";

fn is_positive(value: &Value) -> bool {
    value.as_f64().is_some_and(|value| value > 0.0)
}

fn benchmarks_name_the_adapter(folder: &Folder) {
    let gpu = bvh_gpu::Gpu::request().unwrap();
    let (table, messages) = folder.outputs(&format!("bench rays {SMALL}"));
    let run = folder.json(&format!("bench rays {SMALL} --json"));
    for text in [&table, &messages, run["adapter"].as_str().unwrap()] {
        assert!(text.contains(&gpu.device().adapter_info().name), "{text}");
        assert_eq!(text.contains("software"), gpu.is_software(), "{text}");
    }
    let rays = &run["results"].as_array().unwrap()[1..];
    assert!(rays.len() == 6 && rays.iter().all(|row| is_positive(&row["mrays_per_second"])), "{run}");
}

fn only_a_gpu_tree_is_refitted(folder: &Folder) {
    let run = folder.json(&format!("bench build {SMALL} --json"));
    for row in run["results"].as_array().unwrap() {
        let is_lbvh = row["builder"] == "lbvh";
        assert!(is_positive(&row["build_seconds"]), "{row}");
        assert_eq!(
            (row["built_on"] == "gpu", is_positive(&row["refit_seconds"])),
            (is_lbvh, is_lbvh),
            "{row}"
        );
    }
}

fn statistics_keep_their_keys(folder: &Folder) {
    write_rays(folder, DVec3::ZERO);
    folder.run("cast terrain:2k rays.csv --device gpu --stats stats.json");
    let stats: Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    for key in ["build_seconds", "seconds", "nodes_visited", "triangles_tested"] {
        assert!(is_positive(&stats[key]), "{stats}");
    }
}
