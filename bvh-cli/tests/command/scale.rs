//! Input that is larger than the memory or the time at hand.

use glam::DVec3;
use serde_json::json;

use crate::Folder;
use crate::scenes::ground;

#[cfg(target_os = "linux")]
fn capped(folder: &Folder, mebibytes: u32, arguments: &str) -> std::process::Command {
    let mut command = std::process::Command::new("sh");
    let script = format!("ulimit -v {} && exec \"$0\" {arguments}", mebibytes << 10);
    command.current_dir(&folder.0).args(["-c", &script, env!("CARGO_BIN_EXE_bvh")]);
    command
}

#[cfg(target_os = "linux")]
#[test]
fn too_little_memory_gives_one_message() {
    let folder = Folder::new();
    let boxes: String = (0..6000).map(|id| format!("0,{id},0,0,0,1,1,1\n")).collect();
    folder.write("equal.csv", format!("frame,id,min_x,min_y,min_z,max_x,max_y,max_z\n{boxes}"));
    for (arguments, name) in [
        ("collide equal.csv --threads 2", "equal.csv"),
        ("inspect terrain:9m --threads 2", "terrain:9m"),
        ("render sheets.obj -o big.png --size 8000x8000 --threads 2", "sheets.obj"),
        ("inspect sheets.obj --threads 500", "sheets.obj"),
    ] {
        crate::assert_failed(&mut capped(&folder, 120, arguments), &[name, "not enough memory"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_table_larger_than_memory_is_streamed() {
    use std::io::Write;
    use std::process::Stdio;
    const ROWS: usize = 1_200_000;
    let folder = Folder::new();
    let hits = std::fs::File::create(folder.0.join("hits.csv")).unwrap();
    let mut command = capped(&folder, 200, "cast sheets.obj - --any --threads 2");
    let mut child = command.stdin(Stdio::piped()).stdout(hits).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let rows = format!("1,1,-1,0,0,1,{0}\n9,1,-1,0,0,1,{0}\n", "x".repeat(180)).repeat(500);
    input.write_all(b"ox,oy,oz,dx,dy,dz,remark\n").unwrap();
    (0..ROWS / 1000).for_each(|_| input.write_all(rows.as_bytes()).unwrap());
    drop(input);
    assert!(child.wait().unwrap().success());
    let expected = (0..ROWS).map(|ray| format!("{ray},{}", 1 - ray % 2));
    assert!(String::from_utf8(folder.read("hits.csv")).unwrap().lines().skip(1).eq(expected));
}

#[test]
fn a_long_table_keeps_its_rows_and_its_line_numbers() {
    const ROWS: usize = 20_000;
    let (folder, filler) = (Folder::new(), "é".repeat(150));
    for (row, lines) in [
        (format!("1,1,3,{filler}\r\n"), 1),
        (format!("1,1,3,\"{filler}\r\n9,9,9,\"\"\"\r\n\r\n"), 3),
        (format!("1,1,3,{filler}\r"), 1),
    ] {
        let table = format!("x,y,z,remark\n{}", row.repeat(ROWS));
        folder.write("points.csv", &table);
        let printed = folder.run("nearest sheets.obj points.csv");
        assert!(printed.lines().skip(1).eq((0..ROWS).map(|point| format!("{point},1.0,1,1.0,1.0,2.0"))));
        folder.write("points.csv", table + "1,1,three\n");
        folder.assert_refused("nearest sheets.obj points.csv", &[&format!("line {}:", 2 + lines * ROWS)]);
    }
}

/// Brute force over all triangles would not end, so that this ends is the test.
#[test]
fn billions_of_instanced_triangles_are_answered_or_refused() {
    let (folder, tile) = (Folder::new(), ground(224, DVec3::ZERO));
    let nodes = |apart: u32| {
        (0..50_000)
            .map(|n| json!({"mesh": 0, "translation": [n % 250 * apart, 0, n / 250 * apart]}))
            .collect()
    };
    folder.write_gltf("field", &tile, nodes(50));
    assert!(folder.run("verify field.gltf").contains("closest points agree"));
    assert_eq!(folder.json("inspect field.gltf --json")["triangles"], 50_000 * tile.len() as u64);
    for command in ["bake field.gltf -o field.bvh", "verify field.gltf --scalar fixed"] {
        folder.assert_refused(command, &["field.gltf", "limit"]);
    }
    folder.write_gltf("pile", &tile, nodes(0));
    assert!(folder.run("verify pile.gltf").contains("closest points agree"));
    for command in ["render pile.gltf -o pile.png", "bench --scene pile.gltf"] {
        folder.assert_refused(command, &["pile.gltf", "in one place"]);
    }
}
