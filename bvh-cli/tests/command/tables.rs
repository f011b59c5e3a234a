//! `cast`, `nearest` and `collide`: tables in, tables out.

use std::{collections::BTreeSet, f64::consts::FRAC_PI_2, fmt::Write};

use bvh_core::{
    build::Builder,
    glam::{DAffine3, DMat4, DQuat, DVec3},
};
use bvh_suite::Random;
use serde_json::json;

use crate::Folder;

/// From below, from above with a long direction, past the edge, starting late, ending early, and through a corner.
const RAYS: &str = "ox,oy,oz,dx,dy,dz,tmin,tmax\n1,1,-1.5,0,0,1,0,inf\n1,1,5,0,0,-4,0,inf\n3,3,-1,0,0,1,0,inf\n\
                    1,1,-1.5,0,0,1,2,inf\n1,1,-1.5,0,0,1,0,1\n4,0,-0.25,0,0,1,0,inf\n";
const HITS: &str = "ray,t,triangle\n0,1.5,0\n1,0.75,1\n2,,\n3,3.5,1\n4,,\n5,0.25,0\n";

#[test]
fn every_setting_and_a_baked_image_give_the_same_hits() {
    let folder = Folder::new();
    folder.write("rays.csv", RAYS);
    let builders = Builder::ALL.map(|builder| format!("--builder {}", builder.name()));
    let others =
        ["--layout compact", "--scalar fixed", "--scalar fixed --intent small-chip", "--vector plain"];
    for tree in builders.iter().map(String::as_str).chain(others) {
        folder.run(&format!("bake sheets.obj -o sheets.bvh {tree}"));
        for scene in [&format!("sheets.obj {tree}"), "sheets.bvh --mode single --threads 1"] {
            assert_eq!(folder.run(&format!("cast {scene} rays.csv")), HITS, "{scene}");
            let any = folder.run(&format!("cast {scene} rays.csv --any"));
            assert_eq!(any, "ray,hit\n0,1\n1,1\n2,0\n3,1\n4,0\n5,1\n", "{scene}");
        }
    }
}

#[test]
fn tables_as_people_save_them_read_like_clean_ones() {
    let folder = Folder::new();
    let utf16 = "\u{feff}".encode_utf16().chain(RAYS.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", RAYS.replace('\n', "\r\n")),
        RAYS.replace('\n', "\r"),
        RAYS.replace(',', "   ").replace('\n', " \n  "),
        RAYS.to_uppercase().replace(',', "\t"),
        RAYS.replace(',', ";").replace('.', ","),
        format!("Rays of the day,,\n\n{}", RAYS.replace('\n', "\n,,,,,,,\n")),
        RAYS.replace(',', ", ").trim_end().to_owned(),
    ];
    for table in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        folder.write("rays.csv", &table);
        assert_eq!(folder.run("cast sheets.obj rays.csv"), HITS, "{}", String::from_utf8_lossy(&table));
    }
    let piped = std::fs::File::open(folder.0.join("rays.csv")).unwrap();
    assert_eq!(folder.command("cast sheets.obj -").stdin(piped).output().unwrap().stdout, HITS.as_bytes());
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_cause() {
    let folder = Folder::new();
    let (rays, boxes) = ("ox,oy,oz,dx,dy,dz\n", "frame,id,min_x,min_y,min_z,max_x,max_y,max_z\n");
    for (command, table, words) in [
        ("cast sheets.obj", format!("{rays}0,0,0,0,0,1\n1,1,x,0,0,1\n"), ["line 3", "oz"]),
        ("cast sheets.obj", format!("{rays}1,1,NaN,0,0,1\n"), ["line 2", "oz"]),
        ("cast sheets.obj", "ox,oy,oz,dx,dy\n".into(), ["line 1", "dz"]),
        ("cast sheets.obj --scalar fixed", format!("{rays}1e6,0,0,0,0,1\n"), ["line 2", "ox"]),
        ("nearest sheets.obj", "x,y,z\n1,2,3,4\n".into(), ["line 2", "4 cells"]),
        ("nearest sheets.obj", "x,y,z,name\n1,1,7,\"a\n2,1,7,b\n".into(), ["line 2", "quote"]),
        ("collide", format!("{boxes}0,1,2,0,0,1,1,1\n"), ["line 2", "min_x"]),
        ("collide", format!("{boxes}5,1,0,0,0,1,1,1\n4,1,0,0,0,1,1,1\n"), ["line 3", "frame"]),
    ] {
        folder.write("table.csv", table);
        folder.assert_refused(&format!("{command} table.csv"), &["table.csv", words[0], words[1]]);
    }
}

#[test]
fn no_ray_slips_between_tiles_that_share_a_mesh() {
    let (folder, mut random) = (Folder::new(), Random::new(3));
    let corners = [[0_f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 1.0]];
    folder.write("tile.bin", corners.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
    let tiles = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0, 1]}],
        "nodes": [{"mesh": 0, "translation": [-1, 0, 0]}, {"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 48}], "buffers": [{"uri": "tile.bin", "byteLength": 48}],
    });
    folder.write("tiles.gltf", tiles.to_string());
    let rays = (0..500).map(|_| random.between(-1.0, 1.0)).map(|x| format!("{x},3,0.5,{},-3,0\n", -x));
    folder.write("rays.csv", format!("ox,oy,oz,dx,dy,dz\n{}", rays.collect::<String>()));
    assert_eq!(folder.run("cast tiles.gltf rays.csv --any").matches(",1\n").count(), 500);
}

#[test]
fn no_ray_leaves_a_turned_room_of_tiles() {
    let (folder, mut random) = (Folder::new(), Random::new(4));
    let tile = [[[0, 0], [0, 1], [1, 0]], [[1, 0], [0, 1], [1, 1]]]
        .map(|corners| corners.map(|[x, z]| DVec3::new(x.into(), 0.0, z.into())));
    let turns = [0.0, 1.0, 2.0, 3.0].map(|quarters| DQuat::from_rotation_x(quarters * FRAC_PI_2));
    let walls = Vec::from_iter(
        turns.into_iter().chain([1.0, -1.0].map(|way| DQuat::from_rotation_z(way * FRAC_PI_2))),
    );
    for (side, far) in [(4, 0.0), (30, 0.0), (4, 1e3), (30, 1e3), (4, 5e3), (4, 2e4), (4, 5.4e6)] {
        let room =
            DAffine3::from_rotation_translation(DQuat::from_rotation_y(0.5), DVec3::new(far, 0.0, far));
        let corner =
            |at: u32| DVec3::new((at % side).into(), 0.0, (at / side).into()) - f64::from(side) / 2.0;
        let place = |wall, at| room * DAffine3::from_quat(wall) * DAffine3::from_translation(corner(at));
        let tiles =
            Vec::from_iter(walls.iter().flat_map(|&wall| (0..side * side).map(move |at| place(wall, at))));
        // Games write `f32`, and surveyors `f64`.
        let written = |matrix: DMat4| if far < 1e5 { matrix.as_mat4().as_dmat4() } else { matrix };
        let node = |tile: &DAffine3| json!({"mesh": 0, "matrix": written((*tile).into()).to_cols_array()});
        folder.write_gltf("room", &tile, tiles.iter().map(node).collect());
        let mut rays = String::from("ox,oy,oz,dx,dy,dz\n");
        for _ in 0..2000 {
            let eye = room.transform_point3(random.direction().as_dvec3() * 1.5);
            let along = DVec3::X * f64::from(random.between(-0.2, 1.0).max(0.0));
            let way = tiles[random.below(tiles.len() as u32) as usize].transform_point3(along) - eye;
            writeln!(rays, "{},{},{},{},{},{}", eye.x, eye.y, eye.z, way.x, way.y, way.z).unwrap();
        }
        folder.write("rays.csv", rays);
        folder.run("bake room.gltf -o room.bvh");
        for scene in ["room.gltf", "room.gltf --scalar fixed", "room.bvh"] {
            let (what, cast) = (format!("{scene}: {side} at {far}"), format!("cast {scene} rays.csv"));
            assert_eq!(folder.run(&cast).matches(",,").count(), 0, "{what}");
            assert_eq!(folder.run(&format!("{cast} --any")).matches(",1\n").count(), 2000, "{what}");
        }
    }
}

#[test]
fn nearest_gives_the_distance_the_triangle_and_the_point() {
    let folder = Folder::new();
    folder.write("points.csv", "z,y,x\n2.5,1,1\n-4,-3,2\n");
    for scalar in ["f32", "fixed"] {
        let table = folder.run(&format!("nearest sheets.obj points.csv --scalar {scalar}"));
        let (header, rows) = table.split_once('\n').unwrap();
        let numbers: Vec<f64> =
            rows.split_terminator([',', '\n']).map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(header, "point,distance,triangle,x,y,z");
        assert_eq!(numbers, [0.0, 0.5, 1.0, 1.0, 1.0, 2.0, 1.0, 5.0, 0.0, 2.0, 0.0, 0.0]);
    }
}

/// A table of boxes on a lattice whose coordinates `place` gives, from the frame, the body and a whole number; and its
/// events by brute force.
fn lattice(place: impl Fn(u32, usize, u32) -> f64) -> (String, BTreeSet<String>) {
    const IDS: usize = 30;
    let mut random = Random::new(7);
    let id = |body: usize| u32::MAX - 1000 * body as u32;
    let mut table = String::from("frame,id,min_x,min_y,min_z,max_x,max_y,max_z,static\n");
    let (mut bodies, mut pairs, mut events) = ([None; IDS], BTreeSet::new(), BTreeSet::new());
    for frame in 0..240 {
        // Busy frames and quiet ones are made exact in different ways.
        for _ in 0..if frame % 4 == 0 { 24 } else { 1 } {
            let body = random.below(IDS as u32) as usize;
            if bodies[body].take().is_some() && random.chance(0.3) {
                writeln!(table, "{frame},{},,,,,,,", id(body)).unwrap();
                continue;
            }
            let (corner, fixed) = ([0; 3].map(|_| random.below(4)), random.below(2));
            let [min, max] = [0, 1].map(|end| corner.map(|step| place(frame, body, step + end)));
            let cells = [min, max].as_flattened().iter().map(f64::to_string).collect::<Vec<_>>().join(",");
            writeln!(table, "{frame},{},{cells},{fixed}", id(body)).unwrap();
            bodies[body] = Some(((min, max), fixed));
        }
        let meet = |&(a, b): &(usize, usize)| {
            bodies[a].zip(bodies[b]).is_some_and(|((a, first), (b, second))| {
                first + second < 2 && (0..3).all(|axis| a.0[axis] <= b.1[axis] && b.0[axis] <= a.1[axis])
            })
        };
        let now: BTreeSet<_> = (0..IDS).flat_map(|a| (0..a).map(move |b| (a, b))).filter(meet).collect();
        for (event, changed) in [("begin", &now - &pairs), ("end", &pairs - &now)] {
            events.extend(changed.into_iter().map(|(a, b)| format!("{frame},{event},{},{}", id(a), id(b))));
        }
        pairs = now;
    }
    (table, events)
}

#[track_caller]
fn assert_events(folder: &Folder, scalars: &[&str], place: impl Fn(u32, usize, u32) -> f64) {
    let (table, events) = lattice(place);
    folder.write("boxes.csv", table);
    assert!(events.len() > 200);
    for scalar in scalars {
        let printed = folder.run_quietly(&format!("collide boxes.csv --scalar {scalar} --stats stats.json"));
        let mut rows: Vec<_> = printed.strip_prefix("frame,event,a,b\n").unwrap().lines().collect();
        rows.sort_unstable();
        assert!(rows.into_iter().eq(&events), "{scalar}");
        folder.run(&format!("bench collide --boxes boxes.csv --repeats 1 --scalar {scalar}"));
    }
}

#[test]
fn collide_prints_what_brute_force_finds() {
    let folder = Folder::new();
    assert_events(&folder, &["f32", "fixed"], |_, _, step| step.into());
    let stats: serde_json::Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    assert_eq!(stats["frame_seconds"].as_array().unwrap().len(), 240);
}

#[test]
fn collide_is_exact_wherever_the_boxes_are() {
    let (folder, both) = (Folder::new(), &["f32", "fixed"]);
    assert_events(&folder, both, |_, _, step| 5_400_000.3 + 0.01 * f64::from(step));
    assert_events(&folder, both, |_, body, step| [-7e8, -0.25, 5.4e6][body % 3] + 0.2 * f64::from(step));
    assert_events(&folder, both, |frame, _, step| f64::from(frame / 4) * 1e6 + 0.2 * f64::from(step));
    // Boxes larger than the range of Q16.16, with gaps of its smallest step.
    let jitter = |frame: u32, body: usize| f64::from((frame + body as u32) % 3);
    assert_events(&folder, both, |frame, body, step| f64::from(step) * 1e6 + jitter(frame, body) / 65536.0);
    assert_events(&folder, &["f32"], |frame, body, step| f64::from(step) + jitter(frame, body) * 1e-12);
}

#[test]
fn fixed_point_gives_a_t_beyond_its_range() {
    let folder = Folder::new();
    let rays = ["inf", "70000", "65000"].map(|tmax| format!("1,1,-64,0,0,0.0009765625,{tmax}\n")).concat();
    folder.write("rays.csv", format!("ox,oy,oz,dx,dy,dz,tmax\n{rays}"));
    let cast =
        |options: &str| folder.run_quietly(&format!("cast sheets.obj rays.csv --scalar fixed {options}"));
    assert_eq!(cast(""), "ray,t,triangle\n0,65536.0,0\n1,65536.0,0\n2,,\n");
    assert_eq!(cast("--any"), "ray,hit\n0,1\n1,1\n2,0\n");
}

#[test]
fn fixed_point_answers_from_anywhere_in_its_range() {
    let folder = Folder::new();
    folder.write("rays.csv", "ox,oy,oz,dx,dy,dz\n1,1,1027,0,0,-1\n1,1,-32000,0,0,0.5\n");
    let hits = folder.run_quietly("cast sheets.obj rays.csv --scalar fixed");
    assert_eq!(hits, "ray,t,triangle\n0,1025.0,1\n1,64000.0,0\n");
    folder.write("points.csv", "x,y,z\n-24000,0,-32000\n");
    let found = folder.run_quietly("nearest sheets.obj points.csv --scalar fixed");
    assert_eq!(crate::numbers(&found), [[0.0, 40_000.0, 0.0, 0.0, 0.0, 0.0]]);
}

#[test]
fn stats_count_the_work_of_every_ray() {
    let folder = Folder::new();
    folder.write("rays.csv", format!("ox,oy,oz,dx,dy,dz\n{}", "1,1,-1,0,0,1\n".repeat(10)));
    folder.run("cast sheets.obj rays.csv --stats stats.json");
    let stats: serde_json::Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    assert_eq!((&stats["nodes_visited"], &stats["triangles_tested"]), (&10.into(), &20.into()));
    assert!(["seconds", "build_seconds"].iter().all(|key| stats[key].as_f64() > Some(0.0)));
}
