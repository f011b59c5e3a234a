//! Contacts on the inner edges of a surface.
//!
//! A triangle alone does not know that the floor goes on past its edge, so it stops a sliding shape like a wall. Meshes
//! keep no list of neighbours, and instances could not, so the tree is asked what else lies at the contact.

use super::surface::Surface;
use crate::{
    math::{Aabb, Body, Contact, Corners, Path, height},
    probe::Scalar,
};

/// The greatest [`height`] of `corners`.
#[inline(never)]
fn greatest_height<S: Scalar>(normal: &[S; 3], from: &[S; 3], corners: &Corners<S>) -> S {
    corners.iter().fold(S::MIN, |greatest, corner| greatest.greater(height(normal, from, corner)))
}

/// The greatest magnitude among `values`.
#[inline(never)]
pub(super) fn extent<S: Scalar>(values: &[S]) -> S {
    values.iter().fold(S::ZERO, |extent, &value| extent.greater(value).greater(S::ZERO.saturating_sub(value)))
}

/// The part of `vector` that lies in the plane across the unit `normal`.
#[inline(never)]
fn in_plane<S: Scalar>(vector: &[S; 3], normal: &[S; 3]) -> [S; 3] {
    let along = height(normal, &[S::ZERO; 3], vector);
    core::array::from_fn(|axis| vector[axis].saturating_sub(S::product(normal[axis], along)))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Smoothing {
    Done,
    /// Nothing has changed, for want of a surface.
    NeedsSearch,
}

/// Gives a `contact` on an inner edge the normal of its face, and lowers the `depth` that it ranks by if need be.
/// `may_touch_more` says whether the shape may already be touching other triangles.
#[inline(never)]
pub(super) fn smooth<S: Scalar, B: Body<S>>(
    surface: Option<&impl Surface<S>>,
    shape: &B,
    path: &Path<S>,
    corners: &Corners<S>,
    may_touch_more: bool,
    (contact, depth): (&mut Contact<S>, &mut S),
) -> Smoothing {
    let Some(mut edge) = Edge::new(shape, path, contact, corners) else { return Smoothing::Done };
    let normal = match (edge.is_along(&edge.face), surface) {
        (true, _) if !(B::HAS_EDGES && may_touch_more) => Some(edge.face),
        (false, _) if !(may_touch_more || edge.is_grazed) => None,
        (_, Some(surface)) => edge.face_normal(surface),
        (_, None) => return Smoothing::NeedsSearch,
    };
    let Some(normal) = normal else { return Smoothing::Done };
    let (is_turned, point, rounding) = (!edge.is_along(&normal), edge.point, edge.rounding);
    contact.normal = normal.into();
    if is_turned && contact.starts_in_contact {
        contact.depth = shape.depth(normal, point).greater(S::ZERO);
        // The face may end beside the shape, so the contact ranks no deeper than it did, and after any real one.
        let is_deeper = contact.depth > depth.saturating_add(rounding);
        *depth = if is_deeper { depth.saturating_sub(rounding) } else { depth.lesser(contact.depth) };
    }
    Smoothing::Done
}

/// The most claims that are tried for one contact.
const MAX_CLAIMS: usize = 4;

/// What a triangle at the contact has to say about its normal. The greatest is tried first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Claim<S> {
    kind: Kind,
    /// Whether the shape is not moving against `normal`. Where blocks meet, their top hides as much as their sides do.
    lets_pass: bool,
    /// Minus how far the shape reaches through the triangle's plane.
    clearance: S,
    normal: [S; 3],
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    /// The contact's normal is all but this triangle's already.
    Agrees,
    /// It lies on the shape's side of the edge, and the touched triangle rises from it.
    LeadsUp,
    /// It lies on the shape's side of the edge, and hides the touched triangle.
    Hides,
}

/// A contact that may be on an edge of its triangle.
struct Edge<'a, S: Scalar, B> {
    shape: &'a B,
    path: &'a Path<S>,
    contact: &'a Contact<S>,
    corners: &'a Corners<S>,
    /// The triangle's own normal, on the shape's side.
    face: [S; 3],
    /// The point of the triangle that reaches farthest along the contact's normal, near the contact.
    point: [S; 3],
    /// How far apart two points may be that are meant to be one.
    rounding: S,
    /// How far the shape may reach through a plane that it is meant to rest on.
    graze: S,
    /// Whether it reaches no further through the triangle's own.
    is_grazed: bool,
}

impl<'a, S: Scalar, B: Body<S>> Edge<'a, S, B> {
    /// `None` if the triangle has no area.
    #[inline(never)]
    fn new(
        shape: &'a B,
        path: &'a Path<S>,
        contact: &'a Contact<S>,
        corners: &'a Corners<S>,
    ) -> Option<Self> {
        let point = contact.point.into();
        let rounding = S::rounding(extent(corners.as_flattened()).greater(extent(&path.ray.origin.into())));
        let graze = rounding.saturating_add(S::product(path.radius, S::FLAT));
        let mut edge =
            Self { shape, path, contact, corners, face: point, point, rounding, graze, is_grazed: false };
        let depth;
        (edge.face, depth) = edge.facing(corners)?;
        edge.is_grazed = depth <= graze;
        Some(edge)
    }

    /// A triangle's normal on the shape's side, and how far the shape reaches through its plane at the contact.
    #[inline(never)]
    fn facing(&self, corners: &Corners<S>) -> Option<([S; 3], S)> {
        let front = Some(S::normalize(S::perpendicular(corners))).filter(|front| *front != [S::ZERO; 3])?;
        // A sliver's normal may be all rounding.
        self.is_level(&front, corners).then_some(())?;
        let [front, back] = [front, front.map(|value| S::ZERO.saturating_sub(value))].map(|normal| {
            let [speed, lean] = [self.path.ray.direction, self.contact.normal]
                .map(|way| height(&normal, &[S::ZERO; 3], &way.into()));
            let depth =
                self.shape.depth(normal, self.point).saturating_sub(S::product(self.contact.t, speed));
            (normal, depth, lean, speed)
        });
        // Where the depths do not tell, or the contact's normal does, that decides, or else the way that it came.
        let is_even = extent(&[front.1.saturating_sub(back.1)]) <= self.rounding
            || extent(&in_plane(&self.contact.normal.into(), &front.0)) <= S::FLAT;
        let is_back = if is_even { (front.2, back.3) < (back.2, front.3) } else { back.1 < front.1 };
        Some(if is_back { (back.0, back.1) } else { (front.0, front.1) })
    }

    /// The normal of the face that the contact belongs to, if it is on an inner edge.
    fn face_normal(&mut self, surface: &impl Surface<S>) -> Option<[S; 3]> {
        self.move_to_rim();
        let mut refused = None;
        for _ in 0..MAX_CLAIMS {
            let mut best = None;
            self.for_each_at(surface, self.point, |corners| {
                // Ranked by values alone, so that the order of the search does not matter.
                if let claim @ Some(_) = self.claim(corners)
                    && claim > best
                    && (refused.is_none() || claim < refused)
                {
                    best = claim;
                }
            });
            if self.holds(surface, &best?) {
                return best.map(|claim| claim.normal);
            }
            refused = best;
        }
        None
    }

    /// Shows `visit` the triangles that come within a graze of `point`.
    #[inline(always)]
    fn for_each_at(&self, surface: &impl Surface<S>, point: [S; 3], mut visit: impl FnMut(&Corners<S>)) {
        let around = Aabb::new(point, point).grown(self.graze);
        surface.search_box(&around, &mut |corners| {
            if Aabb::around(*corners).overlaps(&around)
                && S::closest_point(point, corners).0 <= S::square(self.graze)
            {
                visit(corners);
            }
        });
    }

    /// A shape that reaches through a face's plane has sunk into that face only if the surface goes on to where the shape
    /// is deepest. Otherwise it is beside the face, and has met a real edge or corner.
    #[inline(always)]
    fn holds(&self, surface: &impl Surface<S>, claim: &Claim<S>) -> bool {
        let (normal, depth) = (&claim.normal, S::ZERO.saturating_sub(claim.clearance));
        if claim.kind != Kind::Hides || depth <= self.graze {
            return true;
        }
        let (foot, step): (_, [S; 3]) = (self.shape.foot(*normal), self.path.ray.direction.into());
        let lifted = core::array::from_fn(|axis| {
            foot[axis]
                .saturating_add(S::product(step[axis], self.contact.t))
                .saturating_add(S::product(normal[axis], depth))
        });
        let mut is_covered = false;
        self.for_each_at(surface, lifted, |corners| is_covered |= self.is_level(normal, corners));
        is_covered
    }

    /// Whether a triangle lies across `normal`.
    #[inline(never)]
    fn is_level(&self, normal: &[S; 3], corners: &Corners<S>) -> bool {
        extent(&corners.map(|corner| height(normal, &corners[0], &corner))) <= self.slack(corners)
    }

    /// Whether the contact's normal is `normal` but for rounding.
    fn is_along(&self, normal: &[S; 3]) -> bool {
        extent(&in_plane(&self.contact.normal.into(), normal)) <= S::rounding(S::ONE)
    }

    /// A shape that has sunk in touches the triangle anywhere, not only where that holds it back.
    #[inline(never)]
    fn move_to_rim(&mut self) {
        let (normal, mut rim) = (self.contact.normal.into(), *self.corners);
        let greatest = greatest_height(&normal, &self.point, self.corners);
        let is_behind =
            |corner: &[S; 3], slack| greatest.saturating_sub(height(&normal, &self.point, corner)) > slack;
        if let Some(&foremost) = self.corners.iter().find(|corner| !is_behind(corner, S::ZERO)) {
            rim.iter_mut()
                .filter(|corner| is_behind(corner, self.slack(self.corners)))
                .for_each(|corner| *corner = foremost);
            self.point = S::closest_point(self.point, &rim).1;
        }
    }

    /// How far a triangle's corners may be off a plane that they are meant to lie in.
    #[inline(never)]
    fn slack(&self, corners: &Corners<S>) -> S {
        self.rounding.saturating_add(S::product(Aabb::around(*corners).longest_side(), S::FLAT))
    }

    /// The claim of a triangle at the contact.
    #[inline(never)]
    fn claim(&self, corners: &Corners<S>) -> Option<Claim<S>> {
        let (normal, depth) = self.facing(corners)?;
        let aside = in_plane(&self.contact.normal.into(), &normal);
        let hides = greatest_height(&normal, &self.point, self.corners) <= self.slack(self.corners);
        let reach = || greatest_height(&S::normalize(aside), &self.point, corners);
        let (kind, normal) = match hides {
            _ if extent(&aside) <= S::FLAT => hides.then_some((Kind::Agrees, normal))?,
            _ if reach() <= self.slack(corners).saturating_add(self.rounding) => return None,
            true => (Kind::Hides, normal),
            false => self.is_grazed.then_some((Kind::LeadsUp, self.face))?,
        };
        let approach = height(&normal, &S::normalize(self.path.ray.direction.into()), &[S::ZERO; 3]);
        let lets_pass = self.path.ray.tmax == S::ZERO || approach <= S::FLAT;
        Some(Claim { kind, lets_pass, clearance: S::ZERO.saturating_sub(depth), normal })
    }
}
