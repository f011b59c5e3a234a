//! No run destroys a file that it was given, and no scene reads outside its folder.

use std::fs::{self, File};

use glam::DVec3;
use serde_json::json;

use crate::scenes::{gltf, ground};
use crate::{Folder, assert_failed};

const RAYS: &str = "ox,oy,oz,dx,dy,dz\n1,1,-1,0,0,1\n";

fn filled() -> Folder {
    let folder = Folder::new();
    folder.write("rays.txt", RAYS);
    folder.write("boxes.csv", "frame,id,min_x,min_y,min_z,max_x,max_y,max_z\n0,1,0,0,0,1,1,1\n");
    folder.write("run.json", r#"{"results": [{"benchmark": "rays", "seconds": 1}]}"#);
    folder.write_mesh("other.ply", &ground(1, DVec3::ZERO));
    folder.write_gltf("level", &ground(1, DVec3::ZERO), json!([{"mesh": 0}]));
    folder.run("bake sheets.obj -o sheets.bvh");
    fs::create_dir(folder.0.join("sub")).unwrap();
    folder
}

/// Checks that each run is refused with its word, and changes no file.
#[track_caller]
fn assert_harmless(folder: &Folder, runs: &[(&str, &str)]) {
    let files = || {
        let paths = folder.0.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (fs::read(&path).ok(), path)).collect::<std::collections::BTreeSet<_>>()
    };
    let before = files();
    for (arguments, word) in runs {
        folder.assert_refused(arguments, &[word]);
        assert!(files() == before, "{arguments}");
    }
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = filled();
    fs::hard_link(folder.0.join("rays.txt"), folder.0.join("twin")).unwrap();
    assert_harmless(
        &folder,
        &[
            ("cast sheets.obj rays.txt --stats sub/../sheets.obj", "an input"),
            ("cast sheets.obj rays.txt --stats twin", "an input"),
            ("render sheets.obj -o ./sheets.obj", "an input"),
            ("render boxes.csv -o boxes.csv", "an input"),
            ("bake sheets.bvh -o sheets.bvh --layout compact", "an input"),
            ("bake level.gltf -o level.bin", "an input"),
            ("bench rays --scene level.gltf --stats level.bin", "an input"),
            ("bench collide --boxes boxes.csv --stats boxes.csv", "an input"),
            ("compare run.json run.json --stats run.json", "an input"),
            ("bake sheets.obj -o new.bvh --stats sub/../new.bvh", "same file"),
            ("bake sheets.obj -o sheets.bvh --stats sheets.bvh", "sheets.bvh"),
        ],
    );
    let rays = || File::options().read(true).append(true).open(folder.0.join("rays.txt")).unwrap();
    assert_failed(folder.command("cast sheets.obj - --stats rays.txt").stdin(rays()), &["standard input"]);
    assert_failed(folder.command("cast sheets.obj rays.txt").stdout(rays()), &["standard output"]);
    assert_eq!(folder.read("rays.txt"), RAYS.as_bytes());
    let printed = File::create(folder.0.join("hits")).unwrap();
    assert_failed(folder.command("cast sheets.obj rays.txt --stats hits").stdout(printed), &["prints to"]);
}

#[test]
fn no_file_is_replaced_by_another_kind() {
    assert_harmless(
        &filled(),
        &[
            ("inspect --stats other.ply sheets.obj", "a mesh"),
            ("inspect --stats rays.txt sheets.obj", "a table"),
            ("inspect --stats sheets.bvh sheets.obj", "a baked image"),
            ("inspect --stats run.json sheets.obj", "a saved run"),
            ("render -o level.gltf sheets.obj", "a mesh"),
            ("bake -o boxes.csv sheets.obj", "a table"),
        ],
    );
}

#[test]
fn a_run_replaces_its_own_earlier_output() {
    let folder = Folder::new();
    for (command, scene) in [("bake", "knot:500"), ("render --size 8x8", "knot:500")] {
        let _absent = fs::remove_file(folder.0.join("out"));
        folder.run(&format!("{command} sheets.obj -o out --stats times.csv"));
        let first = folder.read("out");
        folder.run(&format!("{command} {scene} -o out --stats times.csv"));
        assert_ne!(folder.read("out"), first);
    }
    assert_eq!(folder.0.read_dir().unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_streams_are_written_to() {
    let folder = filled();
    for (target, link) in
        [("sheets.obj", "link.png"), ("other.ply", "other"), ("new.bvh", "dangling"), ("loop", "loop")]
    {
        std::os::unix::fs::symlink(target, folder.0.join(link)).unwrap();
    }
    assert_harmless(
        &folder,
        &[
            ("render sheets.obj -o link.png", "an input"),
            ("render sheets.obj -o other", "a mesh"),
            ("bake sheets.obj -o new.bvh --stats dangling", "same file"),
            ("bake sheets.obj -o loop", "loop"),
        ],
    );
    folder.run("bake sheets.obj -o /dev/null --stats /dev/null");
    let printed = |arguments: &str| {
        let file = File::create(folder.0.join("printed")).unwrap();
        assert!(folder.command(arguments).stdout(file).status().unwrap().success());
        folder.read("printed")
    };
    assert_eq!(printed("bake sheets.obj -o /dev/stdout"), folder.read("sheets.bvh"));
    assert!(
        printed("cast sheets.obj rays.txt --stats /dev/stdout").starts_with(b"ray,t,triangle\n0,1.0,0\n{")
    );
}

#[test]
fn a_scene_reads_only_within_its_folder_unless_allowed() {
    let folder = filled();
    let absolute = folder.0.join("level.bin").display().to_string();
    let mut outside = vec![
        "../level.bin".to_owned(),
        "%2e%2E/level.bin".to_owned(),
        "..%2flevel.bin".to_owned(),
        "deep\\..\\..\\level.bin".to_owned(),
        "..%5Clevel.bin".to_owned(),
        absolute.replace('/', "%2F"),
        format!("FILE://{absolute}"),
        absolute,
    ];
    fs::create_dir(folder.0.join("sub/deep")).unwrap();
    folder.write("sub/deep/a..b c.bin", folder.read("level.bin"));
    let mut inside = vec!["deep/a..b%20c.bin", ".\\deep\\a..b c.bin"];
    #[cfg(unix)]
    {
        for (target, link) in [("../level.bin", "out.bin"), ("..", "up"), ("deep/a..b c.bin", "in.bin")] {
            std::os::unix::fs::symlink(target, folder.0.join("sub").join(link)).unwrap();
        }
        outside.extend(["out.bin", "up/level.bin"].map(String::from));
        inside.push("in.bin");
    }
    for uri in outside {
        folder.write("sub/scene.gltf", gltf(2, json!([]), &uri));
        folder.assert_refused("bake sub/scene.gltf -o leak.bvh", &[&uri, "--allow-outside-files"]);
        assert_eq!(folder.json("inspect sub/scene.gltf --json --allow-outside-files")["triangles"], 2);
    }
    for uri in inside {
        folder.write("sub/scene.gltf", gltf(2, json!([]), uri));
        assert_eq!(folder.json("inspect sub/scene.gltf --json")["triangles"], 2);
    }
    assert!(!folder.0.join("leak.bvh").exists());
}
