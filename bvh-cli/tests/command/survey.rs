//! Scenes far from the origin answer as they would at it, in their own coordinates.

use bvh_suite::Random;
use glam::{DVec3, dvec3};
use serde_json::json;

use crate::scenes::ground;
use crate::{Folder, numbers};

const SITE: DVec3 = dvec3(412_345.678, 871.25, -5_612_340.123);

fn cells(point: DVec3) -> String {
    format!("{},{},{}", point.x, point.y, point.z)
}

/// Writes slanted rays down onto the ground at `corner`, and their origins as points.
fn write_queries(folder: &Folder, corner: DVec3) {
    let mut random = Random::new(5);
    let mut near = |low, high| f64::from(random.between(low, high));
    let starts: Vec<_> = (0..200).map(|_| corner + dvec3(near(-0.2, 1.4), 0.5, near(-0.2, 1.4))).collect();
    let rows = |rest: &str| starts.iter().map(|&start| cells(start) + rest).collect::<String>();
    folder.write("rays.csv", "ox,oy,oz,dx,dy,dz\n".to_owned() + &rows(",0.125,-1,0.25\n"));
    folder.write("points.csv", "x,y,z\n".to_owned() + &rows("\n"));
}

/// Each ray's `t` and triangle, and each point's distance and closest point less `corner`.
fn answers(folder: &Folder, scene: &str, corner: DVec3) -> Vec<f64> {
    write_queries(folder, corner);
    let mut all = numbers(&folder.run_quietly(&format!("cast {scene} rays.csv"))).concat();
    for row in numbers(&folder.run_quietly(&format!("nearest {scene} points.csv"))) {
        all.push(row[1]);
        all.extend((DVec3::from_slice(&row[3..]) - corner).to_array());
    }
    all
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < 3e-4, "{what}: {found} is not {expected}");
    }
}

#[test]
fn every_format_scalar_and_image_answers_as_at_the_origin() {
    let folder = Folder::new();
    folder.write_mesh("home.obj", &ground(6, DVec3::ZERO));
    let expected = answers(&folder, "home.obj", DVec3::ZERO);
    for name in ["site.obj", "site.off", "site.stl", "site.ply"] {
        folder.write_mesh(name, &ground(6, SITE));
    }
    folder.write("stray.obj", [b"v 0 0 0\n".to_vec(), folder.read("site.obj")].concat());
    let moved = json!([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, SITE.x, SITE.y, SITE.z, 1]);
    folder.write_gltf("placed", &ground(6, DVec3::ZERO), json!([{"mesh": 0, "matrix": moved}]));
    let twice = json!([{"translation": SITE.to_array(), "children": [1, 2]}, {"mesh": 0}, {"mesh": 0, "translation": [0, -9, 0]}]);
    folder.write_gltf("shared", &ground(6, DVec3::ZERO), twice);
    for scene in ["site.obj", "site.off", "site.stl", "site.ply", "stray.obj", "placed.gltf", "shared.gltf"] {
        for scalar in ["f32", "fixed"] {
            let scene = format!("{scene} --scalar {scalar}");
            assert_close(&answers(&folder, &scene, SITE), &expected, &scene);
        }
    }
    for (baked, used) in
        [("--byte-order big", ""), ("--scalar fixed", ""), ("--layout compact", "--scalar fixed")]
    {
        folder.run(&format!("bake stray.obj -o site.bvh {baked}"));
        assert_close(&answers(&folder, &format!("site.bvh {used}"), SITE), &expected, baked);
        folder.run("bake site.bvh -o again.bvh --builder sweep");
        assert_close(&answers(&folder, "again.bvh", SITE), &expected, baked);
    }
    let outlier = [DVec3::ZERO, DVec3::X * 1e4, DVec3::Y * 1e4];
    folder.write_mesh("outlier.obj", &[ground(6, SITE), vec![outlier]].concat());
    assert_close(&answers(&folder, "outlier.obj", SITE), &expected, "an outlier");
}

#[test]
fn whole_numbers_far_away_do_not_round_the_queries() {
    let (folder, corner) = (Folder::new(), dvec3(3e6, 0.0, 4e6));
    let sheet = |corner| [[corner, corner + DVec3::Z, corner + DVec3::X]];
    folder.write_mesh("home.obj", &sheet(DVec3::ZERO));
    let expected = answers(&folder, "home.obj", DVec3::ZERO);
    folder.write_mesh("site.obj", &sheet(corner));
    assert!(folder.run("bake site.obj -o site.bvh").contains(" 0,0,0\n"));
    assert_close(&answers(&folder, "site.bvh", corner), &expected, "an image with no origin");
    let back = json!([{"mesh": 0, "translation": [-3e6, 0, -4e6]}, {"mesh": 0, "translation": [-3e6, 0, -3_999_990]}]);
    folder.write_gltf("back", &sheet(corner), back);
    assert_close(&answers(&folder, "back.gltf", DVec3::ZERO), &expected, "a far mesh that is placed near");
}

#[test]
fn a_ray_from_afar_keeps_its_aim_and_its_limits() {
    let (folder, triangles) = (Folder::new(), ground(6, SITE));
    folder.write_mesh("site.obj", &triangles);
    let start = dvec3(1.5, 4e6, 0.25);
    let ray = |limits: &str, [a, b, c]: [DVec3; 3]| {
        format!("{},{},{limits}\n", cells(start), cells((a + b + c) / 3.0 - start))
    };
    for (limits, hits) in
        [("0,inf", true), ("0.99999999,1.00000001", true), ("0,0.99999999", false), ("1.00000001,2", false)]
    {
        let rays: String = triangles.iter().map(|&triangle| ray(limits, triangle)).collect();
        folder.write("rays.csv", format!("ox,oy,oz,dx,dy,dz,tmin,tmax\n{rays}"));
        for (n, row) in numbers(&folder.run_quietly("cast site.obj rays.csv")).iter().enumerate() {
            let is_right =
                if hits { (row[1] - 1.0).abs() < 1e-11 && row[2] == n as f64 } else { row[1] == -1.0 };
            assert!(is_right, "{limits}: {row:?}");
        }
    }
}

#[test]
fn pictures_and_reports_are_in_the_files_coordinates() {
    let folder = Folder::new();
    let picture = |corner: DVec3| {
        folder.write_mesh("site.ply", &ground(6, corner));
        let (eye, target) = (cells(corner + dvec3(0.3, 1.1, 1.9)), cells(corner + dvec3(0.6, 0.0, 0.5)));
        folder.picture(&format!("site.ply --view normals --size 64x48 --eye {eye} --target {target}"))
    };
    let (home, site) = (picture(DVec3::ZERO), picture(SITE));
    assert!(home.iter().zip(&site).filter(|(a, b)| a.abs_diff(**b) > 1).count() < 30);
    for scalar in ["f32", "fixed"] {
        let report = folder.json(&format!("inspect site.ply --json --scalar {scalar}"));
        assert_close(&[0, 1, 2].map(|axis| report["min"][axis].as_f64().unwrap()), &SITE.to_array(), "min");
        assert_eq!(report["degenerate_triangles"], 0);
        folder.run_quietly(&format!("verify site.ply --samples 50 --scalar {scalar}"));
        folder.run_quietly(&format!("bench rays --scene site.ply --rays 256 --repeats 1 --scalar {scalar}"));
    }
}

#[test]
fn bake_moves_the_origin_only_to_keep_detail_and_says_so() {
    let folder = Folder::new();
    let origin = |corner: DVec3, options: &str| {
        folder.write_mesh("level.obj", &ground(6, corner));
        let (report, messages) = folder.outputs(&format!("bake level.obj -o level.bvh {options}"));
        let origin = DVec3::from(bvh_core::image::origin(&folder.read("level.bvh")).unwrap());
        assert!(report.contains(&cells(origin)), "{report}");
        (origin, messages)
    };
    for (x, options) in [(1000.1, "--scalar fixed"), (9000.1, "")] {
        assert_eq!(origin(DVec3::X * x, options), (DVec3::ZERO, String::new()));
    }
    for (corner, options) in [(SITE, ""), (SITE, "--scalar fixed"), (DVec3::X * 1500.0, "--scalar fixed")] {
        let (origin, messages) = origin(corner, options);
        assert!(origin.distance(corner) < 4.0 && messages.contains(&cells(origin)), "{messages}");
    }
    let chosen = dvec3(412_300.5, 0.0, -5_612_000.0);
    assert_eq!(origin(SITE, &format!("--origin {}", cells(chosen))), (chosen, String::new()));
    assert!(origin(SITE, "--origin 0,0,0").1.contains("loses detail of 72 triangle"));
    folder.assert_refused("bake level.obj -o level.bvh --origin 0,0,0 --scalar fixed", &["beyond the range"]);
}

#[test]
fn detail_that_no_origin_can_keep_is_told() {
    let folder = Folder::new();
    folder.write_mesh("two.obj", &[ground(3, SITE), ground(2, -SITE)].concat());
    folder.write_mesh("dust.obj", &[[DVec3::ZERO, DVec3::X * 3e-6, DVec3::Y * 3e-6]]);
    write_queries(&folder, SITE);
    for command in ["cast two.obj rays.csv", "bake two.obj -o two.bvh", "inspect dust.obj --scalar fixed"] {
        assert!(folder.outputs(command).1.contains("loses detail"), "{command}");
    }
    folder.write_mesh("spike.obj", &[ground(3, SITE), vec![[DVec3::ZERO, SITE, SITE + DVec3::X]]].concat());
    folder.write("afar.csv", format!("ox,oy,oz,dx,dy,dz\n0,9,0,{}\n", cells(SITE)));
    assert!(folder.outputs("cast spike.obj afar.csv").1.contains("blurs their aim"));
    folder.assert_refused("cast two.obj rays.csv --scalar fixed", &["two.obj", "beyond the range of Q16.16"]);
}
