//! `bench`, `compare`, `inspect`, `verify` and `render`.

use std::collections::BTreeSet;

use crate::Folder;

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
        folder.run(&format!("render {scene} -o out.png --size 160x120"));
        let mut reader = png::Decoder::new(std::io::Cursor::new(folder.read("out.png"))).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        assert_eq!((frame.width, frame.height), (160, 120));
        let upper_half: BTreeSet<_> = pixels[..pixels.len() / 2].chunks(3).collect();
        assert!(upper_half.len() > 4, "{scene} is nearly blank");
        assert!(seen.insert(pixels), "{scene} looks like another view");
    }
}
