//! The parts of a glTF 2.0 document that concern geometry. Nothing else in it is looked at.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use glam::{DAffine3, DMat4, DQuat, DVec3};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::json::objects;
use crate::files::text::quoted;

/// Accessors by the name of the attribute that they hold.
pub(super) type Attributes = BTreeMap<String, usize>;

objects! {
    struct Document {
        asset: Asset = "asset",
        extensions_required: Vec<String> = "extensionsRequired",
        pub scene: Option<usize> = "scene",
        pub scenes: Vec<Scene> = "scenes",
        pub nodes: Vec<Node> = "nodes",
        pub meshes: Vec<Mesh> = "meshes",
        pub skins: Vec<Skin> = "skins",
        pub accessors: Vec<Accessor> = "accessors",
        pub buffer_views: Vec<BufferView> = "bufferViews",
        pub buffers: Vec<Buffer> = "buffers",
    }

    /// What the documents of all versions have in common.
    struct AnyVersion {
        asset: Asset = "asset",
    }

    struct Asset {
        version: Value = "version",
        min_version: Value = "minVersion",
    }

    struct Scene {
        pub nodes: Vec<usize> = "nodes",
    }

    struct Node {
        pub children: Vec<usize> = "children",
        pub mesh: Option<usize> = "mesh",
        pub skin: Option<usize> = "skin",
        pub weights: Option<Vec<f64>> = "weights",
        pub extensions: NodeExtensions = "extensions",
        matrix: Option<Box<[f64; 16]>> = "matrix",
        translation: [f64; 3] = "translation",
        rotation: Option<[f64; 4]> = "rotation",
        scale: Option<[f64; 3]> = "scale",
    }

    struct NodeExtensions {
        pub instancing: Option<Instancing> = "EXT_mesh_gpu_instancing",
        visibility: Visibility = "KHR_node_visibility",
    }

    struct Instancing {
        pub attributes: Attributes = "attributes",
    }

    struct Visibility {
        visible: Option<bool> = "visible",
    }

    struct Mesh {
        pub primitives: Vec<Primitive> = "primitives",
        pub weights: Vec<f64> = "weights",
    }

    struct Primitive {
        pub attributes: Attributes = "attributes",
        pub indices: Option<usize> = "indices",
        pub mode: Option<u32> = "mode",
        pub targets: Vec<Attributes> = "targets",
        pub extensions: BTreeMap<String, IgnoredAny> = "extensions",
    }

    struct Skin {
        pub joints: Vec<usize> = "joints",
        pub inverse_bind_matrices: Option<usize> = "inverseBindMatrices",
    }

    struct Accessor {
        pub buffer_view: Option<usize> = "bufferView",
        pub byte_offset: u64 = "byteOffset",
        pub component_type: u32 = "componentType",
        pub normalized: bool = "normalized",
        pub count: u64 = "count",
        pub shape: String = "type",
        pub sparse: Option<Box<Sparse>> = "sparse",
    }

    struct Sparse {
        pub count: u64 = "count",
        pub indices: Accessor = "indices",
        pub values: Accessor = "values",
    }

    struct BufferView {
        pub buffer: usize = "buffer",
        pub byte_offset: usize = "byteOffset",
        pub byte_length: usize = "byteLength",
        pub byte_stride: usize = "byteStride",
    }

    struct Buffer {
        pub uri: Option<String> = "uri",
    }
}

impl Document {
    /// Reads a document whose version and required extensions allow its geometry to be read rightly.
    pub fn parse(json: &str) -> Result<Self> {
        let document: Self = match serde_json::from_str(json) {
            Ok(document) => document,
            Err(error) => {
                serde_json::from_str(json).map_or(Ok(()), |any: AnyVersion| any.asset.check_version())?;
                return Err(error).context("this is not valid glTF 2.0");
            }
        };
        document.asset.check_version()?;
        if let Some(name) = document.extensions_required.iter().find(|name| !is_readable(name)) {
            bail!("the required extension {} is not supported; export without it", name.escape_debug());
        }
        Ok(document)
    }
}

impl Asset {
    /// Later minor versions only add to 2.0, unless the file says that it needs them.
    fn check_version(&self) -> Result<()> {
        for (version, accepted) in [(&self.version, ["2"].as_slice()), (&self.min_version, &["2", "0"])] {
            let text = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
            ensure!(
                version.is_null() || text.split('.').zip(accepted).all(|(part, accepted)| part == *accepted),
                "glTF version {} is not supported; only 2.0 is",
                quoted(&text)
            );
        }
        Ok(())
    }
}

/// Whether the extension is one that is read here, or is about something other than the triangles.
fn is_readable(extension: &str) -> bool {
    const READ: &str = "mesh_quantization mesh_gpu_instancing node_visibility";
    const LOOKS: &str = "material texture light image technique shader sampler variant _packing _blend _pbr \
                         _outline edge_visibility render_order environment _sky camera displaymapping billboard _lod";
    const BEHAVIOUR: &str = "audio animation interactivity behavior selectability hoverability physics collider \
                             collision implicit_shapes articulation haptic _media _seat _link spawn_point vehicle \
                             personality character avatar vrm hubs_components";
    const DESCRIPTION: &str =
        "xmp metadata features bim_data manifold ngon_encoding single_root geopose anchor";
    let name = extension.to_lowercase();
    [READ, LOOKS, BEHAVIOUR, DESCRIPTION]
        .iter()
        .flat_map(|topics| topics.split(' '))
        .any(|topic| name.contains(topic))
}

/// The object that an index in the document refers to.
pub(super) fn look_up<'a, T>(objects: &'a [T], index: usize, what: &str) -> Result<&'a T> {
    objects.get(index).with_context(|| format!("there is no {what} {index}: the file has {}", objects.len()))
}

impl Node {
    /// A node that shows a mesh where it is.
    pub fn showing(mesh: usize) -> Self {
        Self { mesh: Some(mesh), ..Self::default() }
    }

    /// Whether the node hides itself and all below it.
    pub fn hides(&self) -> bool {
        self.extensions.visibility.visible == Some(false)
    }

    /// From the node's coordinates to its parent's.
    pub fn transform(&self) -> DAffine3 {
        match &self.matrix {
            Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
            None => compose(self.translation, self.rotation, self.scale),
        }
    }
}

/// Scale, then rotation, then translation. The rotation is normalised, as files round it.
pub(super) fn compose(
    translation: [f64; 3],
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
) -> DAffine3 {
    let rotation = rotation.map(DQuat::from_array).filter(|rotation| rotation.length() > 0.0);
    DAffine3::from_scale_rotation_translation(
        scale.map_or(DVec3::ONE, DVec3::from),
        rotation.map_or(DQuat::IDENTITY, DQuat::normalize),
        translation.into(),
    )
}
