//! Counts what the instances around one point of a ray do there, to tell a seam from a true edge.
//!
//! - An instance is *open* there if it has an edge that only one of its triangles uses. Two open instances make a seam.
//! - The ray is in a gap if the triangles that it misses surround it, and not if they all lie to one side.
//! - It passes through the surface if that covers most of a small ring of points around it, and else only touches a fold.

use super::{
    ray_space::{Vicinity, WorldTriangle, cross_xy, dot_xy},
    resolver::SeamResolver,
};
use crate::{
    invariant::Invariant,
    math::{
        Aabb, Corners, Passage,
        float::{Triple, Triple64},
        mix,
    },
    probe::{BoxProbe, GO_ON},
    scene::record::SEAMS,
    walk::StepCounter,
};

/// The triangles within this many radii of a vicinity's centre are counted.
pub(super) const RADII: f64 = 3.0;
/// Points around a vicinity's centre, in radii. They are beyond any gap or overlap there, unless they lie along it.
const RING: [[f32; 2]; 7] =
    [[1.9, 0.62], [0.7, 1.87], [-1.03, 1.71], [-1.98, 0.27], [-1.44, -1.38], [0.18, -1.99], [1.67, -1.1]];

/// A ray within this many radii of an edge is on it.
const ON_EDGE_RADII: f64 = 1.0 / 65536.0;
/// An instance is open if it has a boundary within this many radii.
const BOUNDARY_RADII: f64 = 2.0;

/// The seam, the `t` and the index of an instance that is hit. The hit of lowest rank stands for all in a vicinity. The
/// narrowest seam wins, since the vicinity of a wider one always includes it, but not the other way round.
type Rank = (f32, f32, usize);

/// The directions from the ray to the nearest points of some triangles.
#[derive(Clone, Copy, Default)]
enum Cone {
    #[default]
    Empty,
    /// They lie between these two, anticlockwise and less than a right angle apart: all to one side of the ray.
    Acute([Triple64; 2]),
    Surrounding,
}

impl Cone {
    #[inline(never)]
    fn add(&mut self, to: Triple64) {
        *self = match *self {
            Self::Empty if dot_xy(to, to) > 0.0 => Self::Acute([to; 2]),
            Self::Acute([first, last]) if dot_xy(first, to) > 0.0 && dot_xy(last, to) > 0.0 => Self::Acute([
                if cross_xy(first, to) < 0.0 { to } else { first },
                if cross_xy(last, to) > 0.0 { to } else { last },
            ]),
            _ => Self::Surrounding,
        };
    }

    fn join(&mut self, other: &Self) {
        match other {
            Self::Empty => {}
            Self::Acute(vectors) => vectors.iter().for_each(|&vector| self.add(vector)),
            Self::Surrounding => *self = Self::Surrounding,
        }
    }
}

/// One instance in the vicinity.
#[derive(Default)]
struct InstanceTally {
    is_own: bool,
    /// A bit for each point of the [`RING`] that an odd number of its triangles cover.
    cover: u8,
    /// Whether it turns away from the vicinity's surface, or from the ray.
    is_bent: bool,
    /// The exclusive or of the hashes of the edges here. Shared ones cancel, so it is zero unless the instance is open.
    boundary: u32,
    /// Whether its own test has the ray's line cross it here, and the first such hit between the ray's limits.
    is_crossed: bool,
    hit: Option<Rank>,
    /// The triangles that the ray misses.
    missed: Cone,
}

/// All the instances in the vicinity. The *own* one is that whose triangle the vicinity is on.
#[derive(Default)]
pub(super) struct Tally {
    /// The open ones: how many, whether the own one is among them and is hit, and what they make together.
    open: u32,
    is_own_open: bool,
    is_own_hit: bool,
    cover: u8,
    is_bent: bool,
    first_hit: Option<Rank>,
    /// Whether the ray's line crosses an open one, or the own one.
    is_crossed: bool,
    /// Those that it does not cross: how many, and the directions to them.
    missed: u32,
    cone: Cone,
}

fn first(a: Option<Rank>, b: Option<Rank>) -> Option<Rank> {
    if a.is_none() || b.is_some() && b < a { b } else { a }
}

impl Tally {
    /// The ray's passage, if it has slipped through between instances. Between closed ones it has entered nothing.
    pub(super) fn gap(&self) -> Option<Passage> {
        let is_gap = !self.is_crossed && self.missed > 1 && matches!(self.cone, Cone::Surrounding);
        is_gap.then_some(if self.open > 0 { Passage::Crossing } else { Passage::Touch })
    }

    /// If the own instance is open and so is another: the one whose hit counts, and the ray's passage.
    pub(super) fn seam(&self) -> Option<(usize, Passage)> {
        // From a low angle, whole triangles may be thinner than the ring.
        let is_covered = !self.is_bent || 2 * self.cover.count_ones() as usize > RING.len();
        let hit = self.first_hit.filter(|_| self.is_own_open && self.is_own_hit && self.open > 1)?;
        Some((hit.2, if is_covered { Passage::Crossing } else { Passage::Touch }))
    }

    #[inline(never)]
    fn add(&mut self, part: &InstanceTally) {
        let is_own = part.is_own;
        if part.boundary != 0 {
            (self.open, self.cover, self.is_bent) =
                (self.open + 1, self.cover ^ part.cover, self.is_bent | part.is_bent);
            (self.is_own_open, self.first_hit) = (self.is_own_open | is_own, first(self.first_hit, part.hit));
        }
        self.is_own_hit |= is_own && part.hit.is_some();
        if part.is_crossed {
            self.is_crossed |= is_own || part.boundary != 0;
        } else if !matches!(part.missed, Cone::Empty) {
            self.missed += 1;
            self.cone.join(&part.missed);
        }
    }
}

impl<C: StepCounter> SeamResolver<'_, '_, C> {
    /// Counts all that is in `vicinity`, which is on the instance at `own`.
    #[inline(never)]
    pub(super) fn tally(&self, vicinity: &Vicinity, own: usize) -> Tally {
        let (bounds, mut tally) = (self.space.bounds(vicinity, RADII), Tally::default());
        _ = self.scene.tree.search(&mut BoxProbe::new(&bounds), |_, item, _| {
            let index = item.handle.index();
            if index != own && bounds.overlaps(&item.bounds) {
                self.tally_instance(vicinity, [index, own], &bounds.intersection(&item.bounds), &mut tally);
            }
            GO_ON
        });
        // It takes two to make a seam.
        if tally.open + tally.missed > 0
            && let Some(item) = self.scene.tree.item_at(own).asserted()
        {
            self.tally_instance(vicinity, [own, own], &bounds.intersection(&item.bounds), &mut tally);
        }
        tally
    }

    #[inline(never)]
    fn tally_instance(
        &self,
        vicinity: &Vicinity,
        [index, own]: [usize; 2],
        bounds: &Aabb,
        tally: &mut Tally,
    ) {
        let Some(local) = self.enter(index) else { return };
        let Some((_, own_placement)) = self.scene.instances.open(own).asserted() else { return };
        let (seam, own_seam) = (local.placement.seam, own_placement.seam);
        let mut part = InstanceTally { is_own: index == own, ..InstanceTally::default() };
        _ = local.mesh.counted_by(self.scene.tree.counter).enumerate(
            &BoxProbe::new(&local.placement.box_to_local(bounds)),
            |leaf, _| leaf.lanes(),
            |_, corners| {
                let placed = self.space.place(local.placement, corners);
                if vicinity.distance(&placed) <= RADII && self.admits(&local, corners) {
                    part.cover ^= cover(vicinity, &placed);
                    part.is_bent |= !vicinity.is_continued_by(&placed);
                    part.boundary ^= boundary_hash(vicinity, &placed, corners, seam.max(own_seam));
                    match local.crossing(corners) {
                        Some(t) if vicinity.distance_along(placed.z()) <= RADII => {
                            let hit = (self.ray.tmin <= t && t <= self.ray.tmax).then_some((seam, t, index));
                            (part.is_crossed, part.hit) = (true, first(part.hit, hit));
                        }
                        None if vicinity.is_next_to(&placed) => part.missed.add(vector_to(&placed, vicinity)),
                        _ => {}
                    }
                }
                GO_ON
            },
        );
        tally.add(&part);
    }
}

/// From the ray to a triangle's nearest point; zero if the ray is inside, or so near that this is only rounding error.
#[inline(never)]
fn vector_to(placed: &WorldTriangle, vicinity: &Vicinity) -> Triple64 {
    let (edge, zero) = (placed.nearest_edge_point(), Triple([0.0; 3]));
    if placed.covers(zero) || edge.is_within(vicinity.radius * ON_EDGE_RADII) { zero } else { edge.point }
}

#[inline(never)]
fn cover(vicinity: &Vicinity, placed: &WorldTriangle) -> u8 {
    let covers =
        |&[x, y]: &[f32; 2]| placed.covers(vicinity.centre + Triple64::new([x, y, 0.0]) * vicinity.radius);
    RING.iter().fold(0, |bits, point| bits << 1 | u8::from(covers(point)))
}

/// What a triangle adds to [`InstanceTally::boundary`]. Its neighbours come to the same verdict and hash for an edge.
#[inline(never)]
fn boundary_hash(vicinity: &Vicinity, placed: &WorldTriangle, corners: &Corners<f32>, seam: f32) -> u32 {
    let mut hashes = 0;
    for ends in [[0, 1], [1, 2], [2, 0]] {
        let [from, to] = if corners[ends[0] % 3] < corners[ends[1] % 3] { ends } else { [ends[1], ends[0]] }
            .map(|at| at % 3);
        let height = BOUNDARY_RADII * SEAMS * f64::from(seam);
        if corners[from] != corners[to] && vicinity.has_edge(&placed.edge(from, to), BOUNDARY_RADII, height) {
            // Adding zero turns -0.0 into 0.0.
            let values = corners[from].iter().chain(&corners[to]);
            hashes ^= values.fold(1, |hash, value| mix(hash, (value + 0.0).to_bits()));
        }
    }
    hashes
}
