//! What the instances at one spot of a ray make of it together.

use super::{
    SeamResolver,
    outline::{Outline, Spot, across, turn},
};
use crate::{
    math::{
        Aabb, Corners, Passage,
        float::{Triple, Wide},
        mix,
    },
    probe::{BoxProbe, GO_ON},
    scene::record::SEAMS,
    walk::StepCounter,
};

/// The triangles within this many radii of a spot are looked at.
pub(super) const RADII: f64 = 3.0;
/// Points around a spot, in radii. They are beyond any gap or overlap there, unless they lie along it.
const RING: [[f32; 2]; 7] =
    [[1.9, 0.62], [0.7, 1.87], [-1.03, 1.71], [-1.98, 0.27], [-1.44, -1.38], [0.18, -1.99], [1.67, -1.1]];

/// A ray within this many radii of a rim is on it.
const ON_RIM_RADII: f64 = 1.0 / 65536.0;
/// An instance ends at a spot if it has a boundary within this many radii.
const BOUNDARY_RADII: f64 = 2.0;

/// The seam, the `t` and the index of an instance that is hit. The least speaks for all at a spot: a wider seam always
/// knows of a narrower one, but not the other way round.
type Rank = (f32, f32, usize);

/// The directions from the ray to the nearest points of some triangles.
#[derive(Clone, Copy, Default)]
enum Wedge {
    #[default]
    Empty,
    /// They lie between these two, anticlockwise and less than a right angle apart. So the ray is free to leave all the
    /// triangles behind, the opposite way.
    Acute([Wide; 2]),
    Surrounding,
}

impl Wedge {
    #[inline(never)]
    fn add(&mut self, way: Wide) {
        *self = match *self {
            Self::Empty if across(way, way) > 0.0 => Self::Acute([way; 2]),
            Self::Acute([first, last]) if across(first, way) > 0.0 && across(last, way) > 0.0 => {
                Self::Acute([
                    if turn(first, way) < 0.0 { way } else { first },
                    if turn(last, way) > 0.0 { way } else { last },
                ])
            }
            _ => Self::Surrounding,
        };
    }

    fn join(&mut self, other: &Self) {
        match other {
            Self::Empty => {}
            Self::Acute(ways) => ways.iter().for_each(|&way| self.add(way)),
            Self::Surrounding => *self = Self::Surrounding,
        }
    }
}

/// One instance at the spot.
#[derive(Default)]
struct Part {
    /// A bit for each point of the [`RING`] that an odd number of its triangles cover.
    cover: u8,
    /// Whether it turns away from the spot's surface, or from the ray.
    is_bent: bool,
    /// The exclusive or of the hashes of the edges here. Shared ones cancel, so it is zero unless the instance ends here.
    boundary: u32,
    /// Whether its own test has the ray's line cross it here, and the first such hit between the ray's limits.
    is_crossed: bool,
    hit: Option<Rank>,
    /// The triangles that the ray misses.
    missed: Wedge,
}

/// All the instances at the spot.
#[derive(Default)]
pub(super) struct Survey {
    /// Those that end here: how many, whether the one asked about is among them, and what they make together.
    open: u32,
    is_own_open: bool,
    is_own_hit: bool,
    cover: u8,
    is_bent: bool,
    first_hit: Option<Rank>,
    /// Whether the ray's line crosses one of those, or the one asked about.
    is_crossed: bool,
    /// Those that it does not cross: how many, and what they make together.
    missed: u32,
    wedge: Wedge,
}

fn first(a: Option<Rank>, b: Option<Rank>) -> Option<Rank> {
    if a.is_none() || b.is_some() && b < a { b } else { a }
}

impl Survey {
    /// Its passage, if the ray has slipped through between instances. Between closed ones it has entered nothing.
    pub(super) fn gap(&self) -> Option<Passage> {
        let is_gap = !self.is_crossed && self.missed > 1 && matches!(self.wedge, Wedge::Surrounding);
        is_gap.then_some(if self.open > 0 { Passage::Crossing } else { Passage::Touch })
    }

    /// If the instance asked about ends here and so does another: the one whose hit counts, and the ray's passage.
    pub(super) fn seam(&self) -> Option<(usize, Passage)> {
        // From a low angle, whole triangles may be thinner than the ring.
        let is_covered = !self.is_bent || 2 * self.cover.count_ones() as usize > RING.len();
        let hit = self.first_hit.filter(|_| self.is_own_open && self.is_own_hit && self.open > 1)?;
        Some((hit.2, if is_covered { Passage::Crossing } else { Passage::Touch }))
    }

    #[inline(never)]
    fn add(&mut self, part: &Part, is_own: bool) {
        if part.boundary != 0 {
            (self.open, self.cover, self.is_bent) =
                (self.open + 1, self.cover ^ part.cover, self.is_bent | part.is_bent);
            (self.is_own_open, self.first_hit) = (self.is_own_open | is_own, first(self.first_hit, part.hit));
        }
        self.is_own_hit |= is_own && part.hit.is_some();
        if part.is_crossed {
            self.is_crossed |= is_own || part.boundary != 0;
        } else if !matches!(part.missed, Wedge::Empty) {
            self.missed += 1;
            self.wedge.join(&part.missed);
        }
    }
}

impl<C: StepCounter> SeamResolver<'_, '_, C> {
    /// Looks at all that is around `spot`, which is on the instance at `own`.
    #[inline(never)]
    pub(super) fn survey(&self, spot: &Spot, own: usize) -> Survey {
        let (bounds, mut survey) = (self.world.bounds(spot, RADII), Survey::default());
        self.scene.tree.search(&mut BoxProbe::new(&bounds), |_, item, _| {
            let index = item.handle.index();
            if index != own && bounds.overlaps(&item.bounds) {
                self.survey_instance(spot, (index, own), &bounds.intersection(&item.bounds), &mut survey);
            }
            GO_ON
        });
        // It takes two to make a seam.
        if survey.open + survey.missed > 0
            && let Some(item) = self.scene.tree.item_at(own)
        {
            self.survey_instance(spot, (own, own), &bounds.intersection(&item.bounds), &mut survey);
        }
        survey
    }

    #[inline(never)]
    fn survey_instance(
        &self,
        spot: &Spot,
        (index, own): (usize, usize),
        bounds: &Aabb,
        survey: &mut Survey,
    ) -> Option<()> {
        let (inside, own_seam) = (self.enter(index)?, self.scene.instances.open(own)?.1.seam);
        let seam = inside.placement.seam;
        let (probe, mut part) = (BoxProbe::new(&inside.placement.box_to_local(bounds)), Part::default());
        inside.mesh.counted_by(self.scene.tree.counter).enumerate(
            &probe,
            |leaf, _| leaf.lanes(),
            |_, corners| {
                let outline = self.world.outline(inside.placement, corners);
                if spot.distance(&outline) <= RADII && self.admits(&inside, corners) {
                    part.cover ^= cover(spot, &outline);
                    part.is_bent |= !spot.is_continued_by(&outline);
                    part.boundary ^= edges(spot, &outline, corners, seam.max(own_seam));
                    match inside.crossing(corners) {
                        Some(t) if spot.distance_along(outline.depth()) <= RADII => {
                            let hit = (self.ray.tmin <= t && t <= self.ray.tmax).then_some((seam, t, index));
                            (part.is_crossed, part.hit) = (true, first(part.hit, hit));
                        }
                        None if spot.is_next_to(&outline) => part.missed.add(way_to(&outline, spot)),
                        _ => {}
                    }
                }
                GO_ON
            },
        );
        survey.add(&part, index == own);
        Some(())
    }
}

/// From the ray to a triangle's nearest point; zero if the ray is inside, or so near that the way is all rounding.
#[inline(never)]
fn way_to(outline: &Outline, spot: &Spot) -> Wide {
    let (rim, centre) = (outline.rim(), Triple([0.0; 3]));
    if outline.covers(centre) || rim.is_within(spot.radius * ON_RIM_RADII) { centre } else { rim.point }
}

#[inline(never)]
fn cover(spot: &Spot, outline: &Outline) -> u8 {
    let covers = |&[x, y]: &[f32; 2]| outline.covers(spot.centre + Wide::new([x, y, 0.0]) * spot.radius);
    RING.iter().fold(0, |bits, point| bits << 1 | u8::from(covers(point)))
}

/// What a triangle adds to [`Part::boundary`]. Its neighbours come to the same verdict and hash for an edge.
#[inline(never)]
fn edges(spot: &Spot, outline: &Outline, corners: &Corners<f32>, seam: f32) -> u32 {
    let mut hashes = 0;
    for ends in [[0, 1], [1, 2], [2, 0]] {
        let [from, to] = if corners[ends[0] % 3] < corners[ends[1] % 3] { ends } else { [ends[1], ends[0]] }
            .map(|at| at % 3);
        if corners[from] != corners[to]
            && spot.has_edge(
                &outline.edge(from, to),
                BOUNDARY_RADII,
                BOUNDARY_RADII * SEAMS * f64::from(seam),
            )
        {
            // Adding zero makes the two zeros one.
            hashes ^= corners[from]
                .iter()
                .chain(&corners[to])
                .fold(1, |hash, value| mix(hash, (value + 0.0).to_bits()));
        }
    }
    hashes
}
