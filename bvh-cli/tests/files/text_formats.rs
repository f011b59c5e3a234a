//! OBJ, OFF, PLY and STL.

use crate::{Corners, assert_refused, at_height, model, triangles};

const OBJ: &str = "v 0 0 3\nv 4 0 3\nv 0 4 3\nf -3 -2 -1\nv 0 0 7\nv 4 0 7\nv 0 4 7\nf -3 -2 -1\n";

fn two() -> [Corners; 2] {
    [at_height(3.0), at_height(7.0)]
}

#[test]
fn obj_reads_the_same_however_it_is_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{OBJ}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 9] = [
        OBJ.into(),
        format!("\u{feff}{OBJ}").into(),
        utf16,
        [b"# caf\xe9\nmtllib C:\\missing\\\n", OBJ.as_bytes()].concat(),
        OBJ.replace("-1\n", "-1 # a face\n").into(),
        OBJ.replace('\n', "\r").into(),
        OBJ.replace('\n', " \r\n").replace(' ', "\t").into(),
        OBJ.replace("-2 -1", "-2/1/1 \\\n -1//2").into(),
        "f 1 2 3\nf 4 5 6\nv 0 0 3 1\nv 4e0 0 3 .1 .2 .3\nv 0 +4 3\nv 0 0 7\nv 4 0 7\nv 0 4 7".into(),
    ];
    for bytes in saved {
        assert_eq!(triangles("MESH.OBJ", bytes), two());
    }
}

#[test]
fn obj_errors_name_their_line() {
    for (last, expected) in [
        ("f 0 1 2", "line 9: the vertex index 0"),
        ("f 1 2 7", "line 9: the vertex index 7 is out of range"),
        ("f 1 2 -7", "line 9: the vertex index -7"),
        ("f 1 9", "line 9: the vertex index 9"),
        ("v 1 2 -1.#IND", "line 9: the coordinate `-1.#IND`"),
        ("v 1 2", "line 9: a vertex needs three"),
        ("v 1 nan 2", "line 9: the coordinate `nan`"),
        ("v 1 1e39 2", "line 9: the coordinate `1e39`"),
        ("v 1,5 2 3", "line 9: the coordinate `1,5`"),
        ("surf 0 1 0 1 1 2 3", "line 9: free-form"),
    ] {
        assert_refused("a.obj", format!("{OBJ}{last}\n").replace('\n', "\r\n"), expected);
    }
}

#[test]
fn points_and_lines_are_counted() {
    let skipped = model("a.obj", format!("{OBJ}p 1 2\nl 1 2 3\n")).skipped;
    assert_eq!((skipped.points, skipped.lines), (2, 1));
}

#[test]
fn a_backslash_joins_exactly_the_next_line() {
    for (plain, continued) in [
        ("v 0 0 3\n", "v 0 0 3 \\\n\n"),
        ("v 0 0 3\n", "v 0 0 3 \\\n  # a remark\n"),
        ("v 4 0 3\n", "v\\\n4 \\\n\\\n0 3\n"),
        ("-1\nv", "-1\\\n \t\nv"),
        ("f ", "g wall \\\nv2 door\nf "),
        ("f ", "o wall\\\nf_2\nf "),
        ("f ", "mtllib a.mtl \\\nv 1 1 1\nf "),
        ("f ", "usemtl brick \\\n\nf "),
        ("f ", "# saved in C:\\meshes\\\nf "),
    ] {
        for end in ["\n", "\r\n", "\r"] {
            let text = OBJ.replace(plain, continued).replace('\n', end);
            assert_eq!(triangles("a.obj", &text), two(), "{text}");
            assert_eq!(model("a.obj", &text).skipped.describe(), None, "{text}");
        }
    }
}

#[test]
fn short_faces_are_counted() {
    let text = format!("{OBJ}f 1/1 2/2\nf -1\nf\n");
    assert_eq!(triangles("a.obj", &text), two());
    assert_eq!(model("a.obj", text).skipped.describe().unwrap(), "skipped 1 point, 1 line, 1 empty face");
}

#[test]
fn concave_polygons_keep_their_area_winding_and_triangle_count() {
    // An L with a corner in the middle of one side, from every starting corner and in both directions.
    let outline = [[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]];
    for (start, sign) in (0..outline.len()).flat_map(|start| [(start, 1), (start, -1)]) {
        let corners = outline.iter().cycle().skip(start).take(outline.len());
        let vertices: String = corners.map(|[x, y]| format!("v {} 5 {y}\n", sign * x)).collect();
        let cut = triangles("l.obj", vertices + "f 1 2 3 4 5 6 7");
        let area =
            |[a, b, c]: &Corners| ((b[0] - a[0]) * (c[2] - a[2]) - (b[2] - a[2]) * (c[0] - a[0])) / 2.0;
        assert_eq!(cut.len(), 5);
        assert!(cut.iter().all(|triangle| area(triangle) * f64::from(sign) >= 0.0));
        assert_eq!(cut.iter().map(area).sum::<f64>().abs(), 3.0);
    }
}

#[test]
fn off_takes_its_variants() {
    let body = "0 0 3\n4 0 3\n0 4 3\n0 0 7 1 1 1\n4 0 7\n0 4 7\n3 0 1 2\n3 3 4 5 255 0 0\n";
    for header in ["OFF\n6 2 0\n", "# made up\nCOFF\n\n6 2\n", "OFF6 2 0\n", "6 2 0\n"] {
        assert_eq!(triangles("a.off", format!("{header}{body}")), two());
    }
    assert_refused("a.off", format!("OFF\n6 3 0\n{body}"), "ends after 2 of 3 faces");
    assert_refused("a.off", format!("OFF\n6 1 0\n{body}"), "line 10: there is more data");
    assert_refused("a.off", "OFF\n1000000000 1 0\n0 0 0\n", "more than the limit");
}

#[test]
fn off_may_break_its_lines_anywhere() {
    for (keyword, extras) in [("OFF", ""), ("", ""), ("NOFF", "0 nan 1"), ("STCNOFF", "0 0 1 1 1 1 1 0 0")] {
        let vertices: String =
            two().iter().flatten().map(|[x, y, z]| format!("{x} {y} {z} {extras} ")).collect();
        let text = format!("{keyword} 6 2 0 {vertices} 3 0 1 2");
        let words: Vec<&str> = text.split_whitespace().collect();
        for width in 1..=words.len() {
            let lines: Vec<String> = words.chunks(width).map(|line| line.join(" ")).collect();
            let text = lines.join("\n") + " 255 0 0\n3 3\n4 5\n";
            assert_eq!(triangles("a.off", &text), two(), "{text}");
        }
    }
    assert_refused("a.off", "OFF\n3 1 0\n0 0 0\n4 0\n0 4 0\n3 0 1 2\n", "line 4: a vertex needs three");
}

fn ply_header(format: &str) -> String {
    format!(
        "ply\nformat {format} 1.0\nCreated by a scanner\nelement vertex 6\nproperty double z\nproperty uchar red\n\
         property float x\nproperty short y\nelement face 2\nproperty list uchar int vertex_index\n\
         property list ushort float texcoord\nend_header\n"
    )
}

fn binary_ply(format: &str) -> Vec<u8> {
    let mut bytes = ply_header(format).into_bytes();
    let mut put = |little: &[u8]| match format {
        "binary_big_endian" => bytes.extend(little.iter().rev()),
        _ => bytes.extend(little),
    };
    for [x, y, z] in two().into_iter().flatten() {
        put(&z.to_le_bytes());
        put(b"\n");
        put(&(x as f32).to_le_bytes());
        put(&(y as i16).to_le_bytes());
    }
    for first in [0i32, 3] {
        put(&[3]);
        (first..first + 3).for_each(|index| put(&index.to_le_bytes()));
        put(&1u16.to_le_bytes());
        put(&0.5f32.to_le_bytes());
    }
    bytes
}

#[test]
fn ply_reads_every_encoding() {
    let vertices: String = two().iter().flatten().map(|[x, y, z]| format!("{z} 9 {x} {y}\n")).collect();
    let text = ply_header("ascii") + &vertices + "3 0 1 2 0\n3 3 4 5 1 0.5\n";
    assert_eq!(triangles("a.ply", &text), two());
    assert_eq!(triangles("a.ply", format!("\u{feff}{}", text.replace('\n', "\r\n"))), two());
    assert_refused("a.ply", text.replace("3 3 4 5", "3 3 4 6"), "line 20: face 1 of 2: the vertex index 6");
    assert_refused("a.ply", text.replace("vertex 6", "vertex 1000000000"), "more than the limit");
    for unused in ["-nan(ind)", "1.#QNAN0", "-1.#IND", "1.#INF", "nanq", "NaN%"] {
        assert_eq!(triangles("a.ply", text.replace(" 9 ", &format!(" {unused} "))), two(), "{unused}");
    }
    assert_refused("a.ply", text.replace("9 0 4", "9 0 1.#INF"), "`1.#INF` is not a number");
    for format in ["binary_little_endian", "binary_big_endian"] {
        let bytes = binary_ply(format);
        assert_eq!(triangles("a.ply", &bytes), two());
        assert_refused("a.ply", &bytes[..bytes.len() - 1], "face 1 of 2: the file ends early");
    }
}

#[test]
fn ply_strips_alternate_their_winding() {
    let text = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
                element tristrips 1\nproperty list int int vertex_indices\nend_header\n\
                0 0 0\n1 0 0\n0 1 0\n1 1 0\n8 0 1 2 3 -1 3 2 0\n";
    assert_eq!(model("a.ply", text).meshes[0].triangles, [[0, 1, 2], [2, 1, 3], [3, 2, 0]]);
}

#[test]
fn stl_reads_several_solids_and_binary_files_that_start_with_solid() {
    let solid = |corners: &Corners| {
        let vertices: String = corners.iter().map(|[x, y, z]| format!("  vertex {x} {y} {z}\n")).collect();
        format!(
            "solid vertex art\nfacet normal nan nan nan\nouter loop\n{vertices}endloop\nendfacet\nendsolid\n"
        )
    };
    let text: String = two().iter().map(solid).collect();
    assert_eq!(triangles("a.stl", &text), two());
    assert_eq!(triangles("a.stl", text.to_uppercase()), two());
    for name in [" part\0", "\0\0", " \x01\x02", &format!(" part{}", "\0".repeat(250))] {
        assert_eq!(triangles("a.stl", text.replace(" vertex art", name)), two(), "{name:?}");
    }
    assert_refused("a.stl", &text[..text.len() - 20], "line 16");

    let mut binary = format!("{:80}", "solid with no vertex or endloop").into_bytes();
    binary.extend(2u32.to_le_bytes());
    for corners in two() {
        binary.extend([0; 12]);
        binary.extend(corners.iter().flatten().flat_map(|&value| (value as f32).to_le_bytes()));
        binary.extend([0; 2]);
    }
    assert_eq!(triangles("a.stl", &binary), two());
    binary[..80].copy_from_slice(format!("{:80}", "solid exported").as_bytes());
    assert_refused("a.stl", &binary[..150], "declares 2 triangles, but the file holds 1");
    binary[80..84].copy_from_slice(&1_000_000_000u32.to_le_bytes());
    assert_refused("a.stl", &binary, "more than the limit");
}
