//! glTF and GLB.

use serde_json::{Value, json};

use crate::{assert_refused, at_height, model, triangles};

/// One triangle at height 0, with accessors for everything else that the tests attach to it.
fn document() -> Value {
    let floats = |offset, count, shape| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": shape});
    json!({
        "asset": {"version": "2.0"},
        "extensionsRequired": ["KHR_materials_pbrSpecularGlossiness", "KHR_texture_basisu"],
        "images": [{"uri": "absent.png"}],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            floats(0, 3, "VEC3"),
            {"bufferView": 1, "componentType": 5121, "count": 3, "type": "SCALAR"},
            floats(48, 2, "VEC3"),
            {"bufferView": 2, "componentType": 5121, "count": 3, "type": "VEC4"},
            {"bufferView": 2, "byteOffset": 12, "componentType": 5121, "normalized": true, "count": 3, "type": "VEC4"},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": 72},
            {"buffer": 0, "byteOffset": 72, "byteLength": 4},
            {"buffer": 0, "byteOffset": 76, "byteLength": 24},
        ],
        "buffers": [{"byteLength": 100}],
    })
}

fn glb(document: &Value) -> Vec<u8> {
    let floats = [0f32, 0., 0., 4., 0., 0., 0., 4., 0., 4., 4., 0., 0., 0., 3., 0., 0., 7.];
    let mut data: Vec<u8> = floats.iter().flat_map(|value| value.to_le_bytes()).collect();
    data.extend([0, 1, 2, 3].into_iter().chain([0; 12]).chain([255, 0, 0, 0].repeat(3)));
    let text = document.to_string();
    let text = format!("{text:0$}", text.len().next_multiple_of(4));
    let word = |value: usize| (value as u32).to_le_bytes();
    let header = [*b"glTF", word(2), word(28 + text.len() + data.len()), word(text.len()), *b"JSON"];
    [header.as_flattened(), text.as_bytes(), &word(data.len()), b"BIN\0", &data].concat()
}

fn changed(change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut document = document();
    change(&mut document);
    glb(&document)
}

#[test]
fn nodes_compose_and_share_their_mesh() {
    let bytes = changed(|document| {
        document["nodes"] = json!([
            {"translation": [0, 0, 1], "scale": [1, 1, 2], "children": [2, 1]},
            {"mesh": 0, "matrix": [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,3,1]},
            {"mesh": 0, "translation": [0, 0, 1]},
            {"mesh": 0, "name": "in no scene"},
        ]);
    });
    assert_eq!(model("a.glb", &bytes).meshes.len(), 1);
    assert_eq!(triangles("a.glb", bytes), [at_height(3.0), at_height(7.0)]);
}

#[test]
fn a_mirror_keeps_front_faces() {
    let bytes = changed(|document| document["nodes"][0]["scale"] = json!([-1, 1, 1]));
    assert_eq!(triangles("a.glb", bytes), [[[0.0; 3], [0.0, 4.0, 0.0], [-4.0, 0.0, 0.0]]]);
}

#[test]
fn strips_and_fans_are_triangles_and_lines_are_counted() {
    let bytes = changed(|document| {
        document["accessors"][0]["count"] = json!(4);
        let primitives = [5, 6, 1, 0].map(|mode| json!({"attributes": {"POSITION": 0}, "mode": mode}));
        document["meshes"][0]["primitives"] = json!(primitives);
    });
    let model = model("a.glb", bytes);
    assert_eq!(model.meshes[0].triangles, [[0, 1, 2], [1, 3, 2], [5, 6, 4], [6, 7, 4]]);
    assert_eq!((model.skipped.points, model.skipped.lines), (4, 2));
}

#[test]
fn gpu_instances_sparse_morphs_and_skins_place_the_triangles() {
    let instanced = changed(|document| {
        document["nodes"][0]["extensions"] =
            json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}});
    });
    assert_eq!(triangles("a.glb", instanced), [at_height(3.0), at_height(7.0)]);

    let morphed = changed(|document| {
        let indices = json!({"bufferView": 1, "byteOffset": 1, "componentType": 5121});
        let sparse = json!({"count": 1, "indices": indices, "values": {"bufferView": 0, "byteOffset": 48}});
        document["accessors"][2] =
            json!({"componentType": 5126, "count": 3, "type": "VEC3", "sparse": sparse});
        document["meshes"][0]["primitives"][0]["targets"] = json!([{"POSITION": 2}]);
        document["meshes"][0]["weights"] = json!([0.5]);
    });
    assert_eq!(triangles("a.glb", morphed), [[[0.0; 3], [4.0, 0.0, 1.5], [0.0, 4.0, 0.0]]]);

    let skinned = changed(|document| {
        document["nodes"] =
            json!([{"mesh": 0, "skin": 0, "translation": [9, 9, 9]}, {"translation": [0, 0, 3]}]);
        document["skins"] = json!([{"joints": [1]}]);
        document["meshes"][0]["primitives"][0]["attributes"] =
            json!({"POSITION": 0, "JOINTS_0": 3, "WEIGHTS_0": 4});
    });
    assert_eq!(triangles("a.glb", skinned), [at_height(3.0)]);
}

/// A text document with no indices, whose buffer is at `uri`.
fn with_buffer(uri: &str) -> String {
    let mut document = document();
    document["meshes"][0]["primitives"][0] = json!({"attributes": {"POSITION": 0}});
    document["bufferViews"][0]["byteLength"] = json!(36);
    document["buffers"][0]["uri"] = json!(uri);
    document.to_string()
}

const BASE64: &str = "AAAAAAAAAAAAAAAAAACAQAAAAAAAAAAAAAAAAAAAgEAAAAAA";

#[test]
fn embedded_buffers_are_read() {
    let zeros = |count| "%00".repeat(count);
    for uri in [
        format!("data:application/octet-stream;base64,{BASE64}"),
        format!("Data:Application/GLTF-Buffer;charset=x;BASE64,{BASE64}AA=="),
        format!("data:;base64,{}%2b%2Fw%3d", BASE64.replace('Q', "%51")),
        format!("data:;base64,{}", BASE64.replace('Q', "Q\r\n")),
        format!("data:application/octet-stream,{}%80@{}%80@{}", zeros(14), zeros(14), zeros(4)),
    ] {
        assert_eq!(triangles("a.gltf", with_buffer(&uri)), [at_height(0.0)], "{uri}");
    }
    assert_refused("a.gltf", with_buffer("not%20here.bin"), "there is no file not here.bin");
}

#[test]
fn integers_may_be_decimals_and_the_last_of_two_keys_counts() {
    let text = with_buffer(&format!("data:;base64,{BASE64}"));
    for (plain, other) in [
        (":0", ":0.0"),
        ("[0]", "[0e0]"),
        (":3,", ":30E-1,"),
        ("5126", "5.126e3"),
        (r#""count":"#, r#""count":99,"count":"#),
        (r#""mesh":0"#, r#""translation":[1,1,1],"mesh":7,"mesh":0,"translation":[0,0,0]"#),
        (r#""POSITION":"#, r#""POSITION":9,"POSITION":"#),
        (r#""meshes":"#, r#""meshes":[],"meshes":"#),
    ] {
        assert!(text.contains(plain));
        assert_eq!(triangles("a.gltf", text.replace(plain, other)), [at_height(0.0)], "{other}");
    }
    assert_refused("a.gltf", text.replace(":3,", ":3.5,"), "3.5 is no index");
    assert_refused("a.gltf", text.replace("[0]", "[-1]"), "-1 is no index");
}

#[test]
fn extensions_that_change_no_geometry_may_be_required() {
    for name in
        ["OMI_physics_body", "KHR_node_hoverability", "MSFT_lod", "EXT_structural_metadata", "VRMC_vrm"]
    {
        let bytes = changed(|document| document["extensionsRequired"] = json!([name]));
        assert_eq!(triangles("a.glb", bytes), [at_height(0.0)]);
    }
}

#[test]
fn hidden_nodes_are_kept_and_counted() {
    let bytes = changed(|document| {
        let visible = |visible: bool| json!({"KHR_node_visibility": {"visible": visible}});
        document["extensionsRequired"] = json!(["KHR_node_visibility"]);
        document["nodes"] = json!([
            {"mesh": 0, "children": [1], "extensions": visible(true)},
            {"children": [2, 3], "extensions": visible(false)},
            {"mesh": 0, "extensions": visible(true)},
            {"mesh": 0},
        ]);
    });
    let model = model("a.glb", bytes);
    assert_eq!((model.triangle_count(), model.hidden), (3, 2));
}

#[test]
fn only_other_major_versions_are_refused() {
    assert_eq!(triangles("a.glb", changed(|d| d["asset"]["version"] = json!("2.7"))), [at_height(0.0)]);
    assert_refused("a.glb", changed(|d| d["asset"]["version"] = json!("20.0")), "version `20.0`");
    assert_refused("a.glb", changed(|d| d["asset"]["minVersion"] = json!("2.1")), "version `2.1`");
    assert_refused("a.gltf", r#"{"meshes": {"box": {}}, "asset": {"version": "1.0"}}"#, "version `1.0`");
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let refused = |expected, change: fn(&mut Value)| assert_refused("a.glb", changed(change), expected);
    refused("KHR_draco_mesh_compression", |d| {
        d["extensionsRequired"] = json!(["KHR_draco_mesh_compression"])
    });
    refused("EXT_meshopt_compression", |d| d["extensionsRequired"] = json!(["EXT_meshopt_compression"]));
    refused("cycle", |d| d["nodes"][0]["children"] = json!([0]));
    refused("more than one parent", |d| d["nodes"] = json!([{"children": [1, 1]}, {"mesh": 0}]));
    refused("there is no mesh 5", |d| d["nodes"][0]["mesh"] = json!(5));
    refused("index 2 is out of range", |d| d["accessors"][0]["count"] = json!(2));
    refused("do not fit", |d| d["accessors"][0]["count"] = json!(7));
    refused("more than the limit", |d| d["accessors"][0]["count"] = json!(1_000_000_000));
    refused("1000000000 instances", |d| {
        d["accessors"][2] = json!({"componentType": 5126, "count": 1_000_000_000, "type": "VEC3"});
        d["nodes"][0]["extensions"] = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}});
    });
    assert_refused("a.glb", &glb(&document())[..200], "cut short");
}
