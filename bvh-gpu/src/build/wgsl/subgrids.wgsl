// Which nodes get a subgrid, by the rule of bvh-core's builders. It depends only on the exact boxes, so each refit decides
// anew, and a node's thread comes to the same answer as its parent's.

// The same as in `shape.rs`: the fewest triangles that are worth a subgrid, and the most subgrids on one path.
const SUBGRID_TRIANGLES = 32u;
const MOST_NESTED = 6u;
// Triangles that have no more than this area of their common box each, in cells, are too small for the grid.
const BLURRED_AREA = 64u;
// The longest side, in cells, of a subtree that gains enough from a grid of its own.
const SUBGRID_SIDE = 4096u;

// The grid that a node lies on, and the subgrids on the way to it.
struct Nesting {
    grid: Grid,
    subgrids: u32,
}

// Cells count as cubes of their longest side, since a grid that is coarse along one axis is too coarse.
fn is_blurred(node: u32, grid: Grid) -> bool {
    let cells = (nodes[node].greatest - nodes[node].least) * power_of_two(vec3(-coarsest_exponent(grid)));
    let sides = vec3u(cells) + 1;
    let triangles = nodes[node].triangles;
    return triangles >= SUBGRID_TRIANGLES && all(sides <= vec3(SUBGRID_SIDE))
        && dot(sides, sides.yzx) / BLURRED_AREA <= triangles;
}

// A node's nesting, from its parent's.
fn enter(node: u32, outer: Nesting) -> Nesting {
    if outer.subgrids < MOST_NESTED && is_blurred(node, outer.grid) {
        let grid = grid_over(node_box(node));
        if coarsest_exponent(grid) < coarsest_exponent(outer.grid) {
            return Nesting(grid, outer.subgrids + 1);
        }
    }
    return outer;
}

// Every thread follows its own path from the root, which saves a dispatch for each level.
fn nesting_of(node: u32) -> Nesting {
    var path: array<u32, MAX_DEPTH>;
    var depth = 0u;
    for (var above = node; above != 0; above = nodes[above].parent) {
        path[depth] = above;
        depth++;
    }
    var nesting = Nesting(grid_over(node_box(0)), 0);
    for (; depth > 0; depth--) {
        nesting = enter(path[depth - 1], nesting);
    }
    return nesting;
}
