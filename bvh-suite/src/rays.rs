//! The sets of rays that benchmarks trace.

use bvh_core::Ray;
use glam::Vec3;

use super::stage::TILE;
use super::{Random, Stage};

/// A set of rays with its own degree of coherence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RayKind {
    /// From the camera, in tiles of 8 by 8.
    Camera,
    /// From surface points to the light.
    Shadow,
    /// From surface points, as diffuse reflection scatters them.
    Bounce,
    /// Like `Bounce`, but a tenth of the stage long.
    Occlusion,
    /// From anywhere on the stage in any direction.
    Random,
}

impl RayKind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Camera, Self::Shadow, Self::Bounce, Self::Occlusion, Self::Random];

    /// The name used on command lines and in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Shadow => "shadow",
            Self::Bounce => "bounce",
            Self::Occlusion => "occlusion",
            Self::Random => "random",
        }
    }

    /// Whether these rays ask for any hit rather than the closest.
    pub const fn is_any_hit(self) -> bool {
        matches!(self, Self::Shadow | Self::Occlusion)
    }
}

/// A point on a surface, where secondary rays start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SurfacePoint {
    /// Where it is.
    pub position: Vec3,
    /// The unit normal on the side that it was seen from.
    pub normal: Vec3,
}

impl SurfacePoint {
    /// Where `ray` hit at `t` a surface whose `normal` has any length and either sign.
    pub fn new(ray: &Ray, t: f32, normal: Vec3) -> Self {
        let facing = if normal.dot(ray.direction) > 0.0 { -normal } else { normal };
        Self { position: ray.origin + ray.direction * t, normal: facing.normalize_or(Vec3::Y) }
    }
}

impl Stage {
    /// `count` rays of one kind. Shadow, bounce and occlusion rays cycle through `points`, which are meant to be
    /// the hits of the camera rays in order; without points there are none.
    pub fn rays(
        self,
        kind: RayKind,
        count: usize,
        points: &[SurfacePoint],
        seed: u64,
    ) -> impl Iterator<Item = Ray> {
        let side = ((count as u32).isqrt() / TILE).max(1) * TILE;
        let mut camera = self.camera.rays(side, side).cycle();
        let mut points = points.iter().cycle();
        let mut random = Random::keyed(seed, kind as u64);
        (0..count).map_while(move |_| match kind {
            RayKind::Camera => camera.next(),
            RayKind::Shadow => Some(self.shadow_ray(points.next()?)),
            RayKind::Bounce => Some(self.bounce_ray(points.next()?, &mut random)),
            RayKind::Occlusion => Some(self.occlusion_ray(points.next()?, &mut random)),
            RayKind::Random => {
                Some(Ray::new(random.point(self.bounds.min, self.bounds.max), random.direction()))
            }
        })
    }

    /// The ray from `point` that reaches the light at `t = 1`.
    pub fn shadow_ray(&self, point: &SurfacePoint) -> Ray {
        let origin = self.lifted(point);
        Ray::new(origin, self.light - origin).between(0.0, 1.0)
    }

    /// A cosine-distributed ray from `point`.
    pub fn bounce_ray(&self, point: &SurfacePoint, random: &mut Random) -> Ray {
        Ray::new(self.lifted(point), (point.normal + random.direction()).normalize_or(point.normal))
    }

    /// A bounce ray that ends after a tenth of the stage.
    pub fn occlusion_ray(&self, point: &SurfacePoint, random: &mut Random) -> Ray {
        self.bounce_ray(point, random).between(0.0, self.size() / 10.0)
    }

    /// `point` moved off its surface by more than the rounding error of a hit.
    pub fn lifted(&self, point: &SurfacePoint) -> Vec3 {
        point.position + point.normal * (1e-4 * self.size() + 2e-6 * point.position.abs().element_sum())
    }
}
