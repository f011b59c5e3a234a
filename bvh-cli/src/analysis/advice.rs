//! What to do about a poor figure, in plain words.

use bvh_core::build::Layout;
use bvh_core::image::ScalarKind;

use super::Census;
use crate::report::Unit;
use crate::scene::Trees;

/// A sentence for each figure that is well beyond what the default build gives on ordinary meshes.
pub(crate) fn advice(trees: &Trees, census: &Census) -> Vec<String> {
    let share = |part: f64| Unit::Share.format(part);
    let of_triangles = |count: u64| count as f64 / census.stored_triangles as f64;
    let (overlap, rounding) = (census.sibling_overlap(), census.quantization_cost());
    // Shares mean little in a tree of a few nodes.
    let is_large = census.stored_triangles >= 256;
    let mut advice = Vec::new();
    if of_triangles(census.degenerate_triangles) > 0.001 {
        let cause = match trees.scalar {
            ScalarKind::Float => "Remove them when you export",
            ScalarKind::Fixed => "Remove them, or scale the mesh up if rounding to 1/65536 flattened them",
        };
        let count = Unit::Count.format(census.degenerate_triangles as f64);
        advice.push(format!(
            "{count} triangle(s) have no area. They take memory and no ray hits them. {cause}."
        ));
    }
    if is_large && of_triangles(census.slivers) > 0.2 {
        advice.push(format!(
            "{} of the triangles are long, thin and slanted, so their boxes are mostly empty. Try --builder \
             spatial, or cut them shorter.",
            share(of_triangles(census.slivers))
        ));
    }
    if is_large && overlap > 0.25 {
        advice.push(format!(
            "Siblings overlap by {}, so rays enter several where one would do. `render --view overlap` shows \
             where. Look for duplicated geometry, or try --builder spatial.",
            share(overlap)
        ));
    }
    if is_large && rounding > 0.25 {
        advice.push(format!(
            "Rounding to the grid makes {} of the leaves' area. Make the mesh's finest parts meshes of their own.",
            share(rounding)
        ));
    }
    if is_large && census.lane_occupancy() < 0.7 {
        advice.push(format!(
            "Only {} of the nodes' lanes are used, which wastes memory and steps. Try the default builder and \
             leaf size.",
            share(census.lane_occupancy())
        ));
    }
    let balanced = (census.stored_triangles.max(trees.placements.len() as u64) as f64).log(4.0);
    if trees.top.is_none() && census.depth as f64 > 2.0 * balanced + 4.0 {
        advice.push(format!(
            "The tree is {} levels deep, where about {balanced:.0} would hold it. Its triangles differ widely in \
             size or lie on each other; `render --view steps` shows whether rays pay for it.",
            census.depth
        ));
    }
    if trees.layout == Layout::Fast && trees.bytes() > 64 << 20 {
        let bytes = Unit::Bytes.format(trees.bytes() as f64);
        advice.push(format!(
            "The tree takes {bytes}. If memory is short, --layout compact takes about a quarter."
        ));
    }
    advice
}
