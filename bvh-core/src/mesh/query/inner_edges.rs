//! Correcting the normals of contacts on inner edges: Bullet's *internal edges*, the edges that Jolt does not count as
//! *active*, and the cause of Box2D's *ghost collisions*.
//!
//! A triangle alone does not know that the floor goes on past its edge. So a shape that slides over the floor meets that
//! edge like a wall, with a normal that is not the floor's. Those engines store each edge's neighbours. Meshes here do not,
//! and instances could not, so the tree is searched instead:
//!
//! 1. Find the triangles that pass through the contact point.
//! 2. Each may propose a normal. Chiefly, a neighbour on the shape's side of the edge proposes its own, if the touched
//!    triangle does not rise above its plane.
//! 3. The best proposal that passes a check replaces the contact's normal. With none, the edge is a real one.

use super::surface::Surface;
use crate::{
    math::{Aabb, Contact, Corners, Path, SealedSweep, height},
    probe::Scalar,
};

/// The greatest [`height`] of `corners`.
#[inline(never)]
fn max_height<S: Scalar>(normal: &[S; 3], from: &[S; 3], corners: &Corners<S>) -> S {
    corners.iter().fold(S::MIN, |max, corner| max.greater(height(normal, from, corner)))
}

/// The greatest magnitude among `values`.
#[inline(never)]
pub(super) fn max_abs<S: Scalar>(values: &[S]) -> S {
    values.iter().fold(S::ZERO, |max, &value| max.greater(value).greater(S::ZERO.saturating_sub(value)))
}

/// The part of `vector` that lies in the plane perpendicular to the unit `normal`.
#[inline(never)]
fn in_plane<S: Scalar>(vector: &[S; 3], normal: &[S; 3]) -> [S; 3] {
    let along = height(normal, &[S::ZERO; 3], vector);
    core::array::from_fn(|axis| vector[axis].saturating_sub(S::product(normal[axis], along)))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Correction {
    Done,
    /// Nothing has changed yet: the neighbours must be searched, and no surface was given.
    NeedsSearch,
}

/// Whether the shape may already be touching other triangles at a contact.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OtherContacts {
    None,
    Possible,
}

/// Gives a `contact` on an inner edge the normal of its face, and lowers the `penetration` that it ranks by if need be.
#[inline(never)]
pub(super) fn correct_normal<S: Scalar, B: SealedSweep<S>>(
    surface: Option<&impl Surface<S>>,
    shape: &B,
    path: &Path<S>,
    corners: &Corners<S>,
    others: OtherContacts,
    (contact, penetration): (&mut Contact<S>, &mut S),
) -> Correction {
    let Some(mut edge) = EdgeContact::new(shape, path, contact, corners) else { return Correction::Done };
    let may_touch_more = others == OtherContacts::Possible;
    let normal = match (edge.is_along(&edge.face), surface) {
        (true, _) if !(B::HAS_EDGES && may_touch_more) => Some(edge.face),
        (false, _) if !(may_touch_more || edge.rests) => None,
        (_, Some(surface)) => edge.face_normal(surface),
        (_, None) => return Correction::NeedsSearch,
    };
    let Some(normal) = normal else { return Correction::Done };
    let (has_changed, point, rounding) = (!edge.is_along(&normal), edge.point, edge.rounding);
    contact.normal = normal.into();
    if has_changed && contact.starts_in_contact {
        contact.depth = shape.penetration(normal, point).greater(S::ZERO);
        // The face may end beside the shape, so the contact ranks no deeper than it did, and after any real one.
        let is_deeper = contact.depth > penetration.saturating_add(rounding);
        *penetration =
            if is_deeper { penetration.saturating_sub(rounding) } else { penetration.lesser(contact.depth) };
    }
    Correction::Done
}

/// The most proposals that are checked for one contact.
const MAX_PROPOSALS: usize = 4;

/// The normal that a triangle at the contact proposes. Proposals compare field by field, and the greatest is the best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Proposal<S> {
    kind: Kind,
    /// Whether the shape is not moving against `normal`. Where two blocks meet, their tops and their sides both hide the
    /// edge, and this prefers the one that lets the shape go on.
    allows_motion: bool,
    /// The shape's penetration of the triangle's plane, negated.
    clearance: S,
    normal: [S; 3],
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    /// The contact's normal is already this triangle's, or very nearly.
    Agrees,
    /// It lies on the shape's side of the edge, and the touched triangle rises from it. It proposes that ramp's normal.
    LeadsUp,
    /// It lies on the shape's side of the edge, and the touched triangle does not rise above its plane.
    Hides,
}

/// A contact that may be on an edge of its triangle.
struct EdgeContact<'a, S: Scalar, B> {
    shape: &'a B,
    path: &'a Path<S>,
    contact: &'a Contact<S>,
    corners: &'a Corners<S>,
    /// The triangle's own normal, on the shape's side.
    face: [S; 3],
    /// The contact's point, and after [`Self::move_to_edge`] the nearest one on the edge or corner that stops the shape.
    point: [S; 3],
    /// How far apart two points may be that are meant to be one.
    rounding: S,
    /// How far the shape may penetrate a plane that it is meant to rest on.
    tolerance: S,
    /// Whether it penetrates the triangle's own plane by no more than that.
    rests: bool,
}

impl<'a, S: Scalar, B: SealedSweep<S>> EdgeContact<'a, S, B> {
    /// `None` if the triangle has no area.
    #[inline(never)]
    fn new(
        shape: &'a B,
        path: &'a Path<S>,
        contact: &'a Contact<S>,
        corners: &'a Corners<S>,
    ) -> Option<Self> {
        let point = contact.point.into();
        let rounding = S::rounding(max_abs(corners.as_flattened()).greater(max_abs(&path.ray.origin.into())));
        let tolerance = rounding.saturating_add(S::product(path.radius, S::FLAT));
        let mut edge =
            Self { shape, path, contact, corners, face: point, point, rounding, tolerance, rests: false };
        let penetration;
        (edge.face, penetration) = edge.facing(corners)?;
        edge.rests = penetration <= tolerance;
        Some(edge)
    }

    /// A triangle's normal on the shape's side, and the shape's penetration of its plane at the contact.
    #[inline(never)]
    fn facing(&self, corners: &Corners<S>) -> Option<([S; 3], S)> {
        let front = Some(S::normalize(S::perpendicular(corners))).filter(|front| *front != [S::ZERO; 3])?;
        // A sliver's normal may be all rounding.
        self.is_perpendicular(&front, corners).then_some(())?;
        let [front, back] = [front, front.map(|value| S::ZERO.saturating_sub(value))].map(|normal| {
            let [speed, cosine] = [self.path.ray.direction, self.contact.normal]
                .map(|vector| height(&normal, &[S::ZERO; 3], &vector.into()));
            let penetration =
                self.shape.penetration(normal, self.point).saturating_sub(S::product(self.contact.t, speed));
            (normal, penetration, cosine, speed)
        });
        // The shape is on the side with less penetration. On a tie, or if the contact's normal is this triangle's, that
        // normal decides, and then the direction of motion.
        let is_tie = max_abs(&[front.1.saturating_sub(back.1)]) <= self.rounding
            || max_abs(&in_plane(&self.contact.normal.into(), &front.0)) <= S::FLAT;
        let is_back = if is_tie { (front.2, back.3) < (back.2, front.3) } else { back.1 < front.1 };
        Some(if is_back { (back.0, back.1) } else { (front.0, front.1) })
    }

    /// The normal of the face that the contact belongs to, if it is on an inner edge.
    fn face_normal(&mut self, surface: &impl Surface<S>) -> Option<[S; 3]> {
        self.move_to_edge();
        let mut refused = None;
        for _ in 0..MAX_PROPOSALS {
            let mut best = None;
            self.for_each_at(surface, self.point, |corners| {
                // Ranked by values alone, so that the order of the search does not matter.
                if let proposal @ Some(_) = self.proposal(corners)
                    && proposal > best
                    && (refused.is_none() || proposal < refused)
                {
                    best = proposal;
                }
            });
            if self.is_confirmed(surface, &best?) {
                return best.map(|proposal| proposal.normal);
            }
            refused = best;
        }
        None
    }

    /// Shows `visit` the triangles that come within the tolerance of `point`.
    #[inline(always)]
    fn for_each_at(&self, surface: &impl Surface<S>, point: [S; 3], mut visit: impl FnMut(&Corners<S>)) {
        let around = Aabb::new(point, point).grown(self.tolerance);
        surface.search_box(&around, &mut |corners| {
            if Aabb::around(*corners).overlaps(&around)
                && S::closest_point(point, corners).0 <= S::square(self.tolerance)
            {
                visit(corners);
            }
        });
    }

    /// A shape that penetrates a face's plane has sunk into that face only if the surface goes on to where the shape is
    /// deepest. Otherwise it is beside the face, and has met a real edge or corner.
    #[inline(always)]
    fn is_confirmed(&self, surface: &impl Surface<S>, proposal: &Proposal<S>) -> bool {
        let (normal, penetration) = (&proposal.normal, S::ZERO.saturating_sub(proposal.clearance));
        if proposal.kind != Kind::Hides || penetration <= self.tolerance {
            return true;
        }
        let (deepest, step): (_, [S; 3]) =
            (self.shape.support_point(*normal), self.path.ray.direction.into());
        let lifted = core::array::from_fn(|axis| {
            deepest[axis]
                .saturating_add(S::product(step[axis], self.contact.t))
                .saturating_add(S::product(normal[axis], penetration))
        });
        let mut is_covered = false;
        self.for_each_at(surface, lifted, |corners| is_covered |= self.is_perpendicular(normal, corners));
        is_covered
    }

    /// Whether a triangle is perpendicular to `normal`.
    #[inline(never)]
    fn is_perpendicular(&self, normal: &[S; 3], corners: &Corners<S>) -> bool {
        max_abs(&corners.map(|corner| height(normal, &corners[0], &corner))) <= self.slack(corners)
    }

    /// Whether the contact's normal is `normal` but for rounding.
    fn is_along(&self, normal: &[S; 3]) -> bool {
        max_abs(&in_plane(&self.contact.normal.into(), normal)) <= S::rounding(S::ONE)
    }

    /// The contact point of a shape that has sunk in may be anywhere in the overlap. This moves it to the part of the
    /// triangle that lies farthest along the contact's normal.
    #[inline(never)]
    fn move_to_edge(&mut self) {
        let (normal, mut edge) = (self.contact.normal.into(), *self.corners);
        let max = max_height(&normal, &self.point, self.corners);
        let is_behind =
            |corner: &[S; 3], slack| max.saturating_sub(height(&normal, &self.point, corner)) > slack;
        if let Some(&foremost) = self.corners.iter().find(|corner| !is_behind(corner, S::ZERO)) {
            edge.iter_mut()
                .filter(|corner| is_behind(corner, self.slack(self.corners)))
                .for_each(|corner| *corner = foremost);
            self.point = S::closest_point(self.point, &edge).1;
        }
    }

    /// How far a triangle's corners may be off a plane that they are meant to lie in.
    #[inline(never)]
    fn slack(&self, corners: &Corners<S>) -> S {
        self.rounding.saturating_add(S::product(Aabb::around(*corners).longest_side(), S::FLAT))
    }

    /// What a triangle at the contact proposes, if anything.
    #[inline(never)]
    fn proposal(&self, corners: &Corners<S>) -> Option<Proposal<S>> {
        let (normal, penetration) = self.facing(corners)?;
        let aside = in_plane(&self.contact.normal.into(), &normal);
        let hides = max_height(&normal, &self.point, self.corners) <= self.slack(self.corners);
        let overhang = || max_height(&S::normalize(aside), &self.point, corners);
        let (kind, normal) = match hides {
            _ if max_abs(&aside) <= S::FLAT => hides.then_some((Kind::Agrees, normal))?,
            _ if overhang() <= self.slack(corners).saturating_add(self.rounding) => return None,
            true => (Kind::Hides, normal),
            false => self.rests.then_some((Kind::LeadsUp, self.face))?,
        };
        let approach = height(&normal, &S::normalize(self.path.ray.direction.into()), &[S::ZERO; 3]);
        let allows_motion = self.path.ray.tmax == S::ZERO || approach <= S::FLAT;
        Some(Proposal { kind, allows_motion, clearance: S::ZERO.saturating_sub(penetration), normal })
    }
}
