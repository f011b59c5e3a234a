//! `bench`, `compare`, `inspect`, `verify` and `render`.

use std::collections::BTreeSet;

use glam::{DVec3, dvec3};
use serde_json::json;

use crate::Folder;
use crate::scenes::ground;

const QUICK: &str = "--rays 256 --bodies 60 --frames 4 --repeats 1";

#[test]
fn every_benchmark_runs_and_names_its_machine() {
    let folder = Folder::new();
    let run = folder.json(&format!("bench rays build collide queries --scene knot:500 {QUICK} --json"));
    assert!(["version", "target", "cpu", "vector_level"].iter().all(|key| run[key].is_string()));
    let rows =
        |name: &str| run["results"].as_array().unwrap().iter().filter(|row| row["benchmark"] == name).count();
    assert_eq!([rows("rays"), rows("collide")], [6, 7]);
    assert!(rows("build") >= 9 && rows("queries") > 0);
    assert!(folder.run(&format!("bench city --scene city:20k {QUICK}")).contains("policy"));
}

#[test]
fn a_workload_wider_than_fixed_point_keeps_its_pairs() {
    let folder = Folder::new();
    let bench = "bench collide --workload vast --bodies 3000 --frames 2 --repeats 1 --json --scalar";
    let pairs = |scalar| folder.json(&format!("{bench} {scalar}"))["results"][0]["pairs"].as_f64().unwrap();
    assert!((pairs("fixed") / pairs("f32") - 1.0).abs() < 0.01);
}

#[test]
fn compare_fails_on_a_regression_and_only_then() {
    let folder = Folder::new();
    let mut run = folder.json(&format!("bench rays --scene sheets.obj {QUICK} --json"));
    folder.write("before.json", run.to_string());
    let speed = &mut run["results"][1]["mrays_per_second"];
    *speed = (speed.as_f64().unwrap() / 2.0).into();
    folder.write("slower.json", run.to_string());
    folder.run("compare before.json slower.json");
    folder.run("compare slower.json before.json --fail-on-regression 10");
    folder.assert_refused("compare before.json slower.json --fail-on-regression 10", &["mrays_per_second"]);
    run["results"].as_array_mut().unwrap().truncate(1);
    folder.write("cut.json", run.to_string());
    folder.assert_refused("compare before.json cut.json --fail-on-regression 10", &["missing"]);
}

#[test]
fn a_change_counts_only_beyond_the_spread() {
    let folder = Folder::new();
    let save = |name: &str, speed: f64, bytes: u32, spread: f64| {
        let result =
            json!({"benchmark": "rays", "mrays_per_second": speed, "bytes": bytes, "spread": spread});
        folder.write(name, json!({"results": [result]}).to_string());
    };
    save("noisy", 10.0, 100, 0.6);
    save("fast", 18.0, 100, 0.5);
    for runs in ["noisy fast", "fast noisy"] {
        let table = folder.run(&format!("compare {runs} --fail-on-regression 10"));
        assert!(table.contains("within the spread") && !table.contains("better"), "{table}");
    }
    save("slow", 1.0, 100, 0.5);
    folder.assert_refused("compare noisy slow --fail-on-regression 10", &["mrays_per_second"]);
    save("large", 10.0, 120, 0.6);
    folder.assert_refused("compare noisy large --fail-on-regression 10", &["bytes"]);
}

#[test]
fn a_saved_run_has_its_settings_and_each_row_finds_its_match() {
    let folder = Folder::new();
    let bench = format!("bench rays build city --scene knot:300 --scene city:5k {QUICK}");
    let run = folder.json(&format!("{bench} --intent small-chip --builder ploc --bins 7 --json"));
    let settings = ["intent", "builder", "layout", "scalar", "bins", "rays", "repeats"].map(|key| &run[key]);
    assert_eq!(json!(settings), json!(["small-chip", "ploc", "compact", "f32", 7, 256, 1]));
    folder.write("run.json", run.to_string());
    folder.run("compare run.json run.json --fail-on-regression 0");

    let bench = format!("bench rays build --scene knot:300 {QUICK}");
    folder.write("run.json", folder.run(&format!("{bench} --json")));
    folder.write("run.csv", folder.run(&format!("{bench} --csv")));
    folder.run("compare run.json run.csv --fail-on-regression 1e9");
    folder.write(
        "sweep.csv",
        folder.run(&format!("bench rays --scene knot:300 {QUICK} --builder sweep --csv")),
    );
    let table = folder.run("compare sweep.csv run.csv --fail-on-regression 1e9");
    assert!(table.lines().next().unwrap().contains("builder sweep"), "{table}");
}

#[cfg(unix)]
#[test]
fn no_name_steers_the_terminal() {
    let (folder, name) = (Folder::new(), "a\x1b[2J\u{9b}\x7f\u{202e}.obj");
    let is_text = |text: &str| text.chars().all(|c| c == '\n' || (' '..='~').contains(&c));
    folder.write(name, crate::SHEETS);
    for (format, saved) in [("--json", "run.json"), ("--csv", "run.csv"), ("", "run.txt")] {
        let report = folder.run(&format!("bench rays --scene {name} {QUICK} {format}"));
        assert!(is_text(&report), "{report:?}");
        folder.write(saved, report);
    }
    assert!(is_text(&folder.run("compare run.json run.csv --fail-on-regression 1e9")));
    assert!(is_text(&folder.run(&format!("inspect {name}"))));
    assert_eq!(folder.json(&format!("inspect {name} --json"))["scene"], name);
    let complaint = folder.command(&format!("inspect {name} {name}")).output().unwrap().stderr;
    assert!(is_text(&String::from_utf8(complaint).unwrap()));
}

#[test]
fn inspect_gives_the_files_own_bounds_and_instances() {
    let folder = Folder::new();
    folder.write("odd.obj", "v 0.1 0.2 0.3\nv 1.7 0.2 0.3\nv 0.1 2.9 0.7\nv 99 99 99\nf 1 2 3\n");
    let report = folder.json("inspect odd.obj --json");
    assert_eq!([&report["min"], &report["max"]], [&json!([0.1, 0.2, 0.3]), &json!([1.7, 2.9, 0.7])]);

    let (tile, angles) = (ground(9, DVec3::ZERO), [0.3_f64, 1.1, 2.5, 4.0]);
    let hidden = json!({"KHR_node_visibility": {"visible": false}});
    let node = |angle: f64| json!({"mesh": 0, "rotation": [(angle / 2.0).sin(), 0, 0, (angle / 2.0).cos()], "extensions": hidden});
    folder.write_gltf("turned", &tile, json!(angles.map(node)));
    let heights =
        |angle: f64| tile.as_flattened().iter().map(move |at| at.y * angle.cos() - at.z * angle.sin());
    let top = angles.into_iter().flat_map(heights).fold(0.0, f64::max);
    for scalar in ["f32", "fixed"] {
        let (report, messages) = folder.outputs(&format!("inspect turned.gltf --json --scalar {scalar}"));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert!((report["max"][1].as_f64().unwrap() - top).abs() < 1e-6);
        assert!(report["instances"] == 4 && messages.contains("4 hidden"), "{messages}");
    }
}

#[test]
fn normals_show_the_winding() {
    let folder = Folder::new();
    let [a, b, c] = [dvec3(-9.0, -9.0, 0.0), dvec3(9.0, -9.0, 0.0), dvec3(0.0, 9.0, 0.0)];
    let mirrored = json!([{"mesh": 0, "scale": [-1, 1, 1]}, {"mesh": 0, "translation": [0, 0, -5]}]);
    for (corners, blue) in [([a, b, c], 255), ([a, c, b], 0)] {
        folder.write_mesh("one.obj", &[corners]);
        folder.write_gltf("mirrored", &[corners], mirrored.clone());
        for scene in ["one.obj", "one.obj --scalar fixed", "mirrored.gltf", "mirrored.gltf --scalar fixed"] {
            let pixel =
                folder.picture(&format!("{scene} --view normals --size 1x1 --eye 0,0,3 --target 0,0,0"));
            assert_eq!(pixel, [127, 127, blue], "{scene}");
        }
    }
}

#[test]
fn a_name_in_a_csv_report_stays_text() {
    let folder = Folder::new();
    folder.write("=1+1,x.obj", crate::SHEETS);
    let report = folder.run(&format!("bench rays --scene =1+1,x.obj {QUICK} --csv"));
    assert!(report.contains(",\"'=1+1,x.obj\","), "{report}");
    folder.write("run.csv", report);
    assert!(folder.run("compare run.csv run.csv").contains("mrays_per_second"));
}

#[test]
fn inspect_counts_what_is_there() {
    let folder = Folder::new();
    folder.write("flat.obj", format!("{}f 1 1 2\n", crate::SHEETS));
    let report = folder.json("inspect flat.obj --json");
    assert_eq!(
        ["triangles", "degenerate_triangles", "nodes", "depth"].map(|key| report[key].as_u64()),
        [3, 1, 1, 1].map(Some)
    );
    assert!(report["sah_cost"].as_f64() > Some(0.0));

    folder.run("bake flat.obj -o flat.bvh");
    assert_eq!(report["flash_bytes"], folder.read("flat.bvh").len());
    let city = folder.json("inspect city:20k --json");
    assert!(
        city["instances"].as_u64() > Some(1000)
            && city["triangles"].as_u64() > city["stored_triangles"].as_u64()
    );
}

#[test]
fn verify_passes_sound_scenes_and_no_damaged_image() {
    let folder = Folder::new();
    folder.write("line.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n");
    folder.run("verify line.obj");
    for scene in ["room:3k --builder spatial", "knot:1k --scalar fixed --layout compact", "city:20k"] {
        assert!(folder.run(&format!("verify {scene} --samples 20")).contains("the tree is valid"));
    }
    folder.run("bake sheets.obj -o sheets.bvh");
    let mut image = folder.read("sheets.bvh");
    image[200] ^= 1;
    folder.write("sheets.bvh", image);
    folder.assert_refused("verify sheets.bvh", &["sheets.bvh", "corrupt"]);
}

#[test]
fn each_view_is_a_picture_of_its_own() {
    let folder = Folder::new();
    let views = ["shaded", "ao", "normals", "steps", "boxes", "visits", "leaves", "overlap", "instance"];
    let mut seen = BTreeSet::new();
    for scene in views.map(|view| format!("room:3k --view {view}")).into_iter().chain(["swarm".into()]) {
        let pixels = folder.picture(&format!("{scene} --size 160x120"));
        assert_eq!(pixels.len(), 160 * 120 * 3);
        let upper_half: BTreeSet<_> = pixels[..pixels.len() / 2].chunks(3).collect();
        assert!(upper_half.len() > 4, "{scene} is nearly blank");
        assert!(seen.insert(pixels), "{scene} looks like another view");
    }
}
