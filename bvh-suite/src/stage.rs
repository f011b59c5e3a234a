//! Where a scene is seen and lit from.

use bvh_core::{Aabb, Ray};
use glam::{Vec3, vec3};

/// A pinhole camera, upright about the y axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Where the rays start.
    pub eye: Vec3,
    /// The point in the middle of the picture.
    pub target: Vec3,
    /// The vertical field of view in degrees.
    pub field_of_view: f32,
}

impl Camera {
    /// A camera with a field of view of 50°.
    pub const fn new(eye: Vec3, target: Vec3) -> Self {
        Self { eye, target, field_of_view: 50.0 }
    }

    /// For a picture of `width` by `height` pixels, the function from `x` and `y`, in pixels from the top left
    /// corner, to a ray of unit direction. The middle of the first pixel is at 0.5, 0.5.
    pub fn projection(self, width: u32, height: u32) -> impl Fn(f32, f32) -> Ray + Copy {
        let forward = (self.target - self.eye).normalize_or(Vec3::NEG_Z);
        let right = forward.cross(Vec3::Y).normalize_or(Vec3::X);
        let down = forward.cross(right);
        let pixel = 2.0 * libm::tanf(self.field_of_view.to_radians() / 2.0) / height as f32;
        move |x, y| {
            let offset = right * (x - width as f32 / 2.0) + down * (y - height as f32 / 2.0);
            Ray::new(self.eye, (forward + offset * pixel).normalize())
        }
    }

    /// A ray through the middle of each pixel, in the order of [`tiled_pixels`].
    pub fn rays(self, width: u32, height: u32) -> impl Iterator<Item = Ray> + Clone {
        let project = self.projection(width, height);
        tiled_pixels(width, height).map(move |(x, y)| project(x as f32 + 0.5, y as f32 + 0.5))
    }
}

/// The side of a tile of camera rays, in pixels.
pub(super) const TILE: u32 = 8;

/// The `(x, y)` of every pixel, tile by tile of 8 by 8.
pub fn tiled_pixels(width: u32, height: u32) -> impl Iterator<Item = (u32, u32)> + Clone {
    let tiles = (0..height.div_ceil(TILE)).flat_map(move |y| (0..width.div_ceil(TILE)).map(move |x| (x, y)));
    tiles
        .flat_map(|(x, y)| {
            (0..TILE * TILE).map(move |pixel| (x * TILE + pixel % TILE, y * TILE + pixel / TILE))
        })
        .filter(move |&(x, y)| x < width && y < height)
}

/// The camera, light and bounds from which a scene's rays are generated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// The source of camera rays.
    pub camera: Camera,
    /// The point light that shadow rays aim at.
    pub light: Vec3,
    /// The region of interest, which may leave out a huge ground.
    pub bounds: Aabb,
}

impl Stage {
    /// A stage that sees and lights `bounds` from outside.
    pub fn framing(bounds: Aabb) -> Self {
        let (centre, size) = ((bounds.min + bounds.max) / 2.0, bounds.min.distance(bounds.max));
        let camera = Camera::new(centre + vec3(0.35, 0.35, 0.75) * size, centre);
        Self { camera, light: centre + vec3(-1.0, 2.0, 1.5) * size, bounds }
    }

    /// The diagonal of the region of interest.
    pub fn size(&self) -> f32 {
        self.bounds.min.distance(self.bounds.max)
    }
}
