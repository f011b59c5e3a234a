//! Moving a source to an origin that suits its scalar.

use anyhow::{Context, Result};
use bvh_core::build::Layout;
use bvh_core::image::ScalarKind;
use bvh_core::{Aabb, MeshView};
use glam::DVec3;

use super::origin::{self, SAMPLES};
use super::rounding::{Rounding, largest_rounding};
use super::{Coordinate, Settings, Source};
use crate::files::Bounds;
use crate::output;

/// What a scene is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Query results. An image whose triangles are far from its origin is rebuilt about a nearer one.
    Answers,
    /// Examining the trees. An image is used as it is.
    Trees,
}

/// What baking does to a mesh.
#[derive(Default)]
pub(crate) struct Loss {
    /// The most that a coordinate moves.
    pub largest_rounding: f64,
    /// Triangles whose corners move by more than a sixteenth of their size.
    pub distorted: u64,
    /// Triangles two of whose corners become one.
    pub collapsed: u64,
}

impl Source {
    /// The source about an origin from which queries keep their detail. It tells the user if there is none.
    pub fn centred(self, settings: &Settings, purpose: Purpose) -> Result<Self> {
        self.announce_device(settings)?;
        if self.stage.is_some() || self.image_for(settings).is_some() {
            return Ok(Self { purpose, ..self });
        }
        let (scalar, source) = (self.scalar(settings), self.unbaked()?);
        let shift = source.best_shift(scalar);
        let source = source.shifted(shift, scalar);
        let rounding = Rounding::of(source.model(), scalar);
        if !rounding.is_negligible(source.triangle_count()) {
            rounding.warn(&source, scalar);
        }
        Ok(source)
    }

    /// The source as one mesh about `origin`. By default the origin stays unless that costs detail, since firmware
    /// queries an image in those coordinates. An image that needs no change is kept.
    pub fn for_baking(self, settings: &Settings, origin: Option<DVec3>) -> Result<(Self, Loss)> {
        const FINE: f64 = 1e-3;
        self.announce_device(settings)?;
        if self.image_for(settings).is_some() && origin.is_none_or(|origin| origin == self.origin) {
            return Ok((self, Loss::default()));
        }
        let (scalar, layout, name) =
            (self.scalar(settings), self.options(settings).layout(), self.name.clone());
        let source = self.unbaked()?.remodelled(|model| {
            let mesh = model.flatten().context(name)?;
            // This layout's image stores the vertices.
            Ok(if layout == Layout::Compact { mesh.welded() } else { mesh }.into())
        })?;
        let is_fine = || {
            scalar == ScalarKind::Float
                && largest_rounding(source.model(), scalar) <= FINE
                && Rounding::of(source.model(), scalar).distorted <= source.triangle_count() / 100
        };
        let shift = match origin {
            Some(origin) => origin - source.origin,
            None => Some(source.best_shift(scalar))
                .filter(|&to| to != DVec3::ZERO && !is_fine())
                .unwrap_or_default(),
        };
        let source = source.shifted(shift, scalar);
        let source = Self { origin: origin.unwrap_or(source.origin), ..source };
        let (rounding, count) = (Rounding::of(source.model(), scalar), source.triangle_count());
        let Rounding { distorted, collapsed, .. } = rounding;
        if scalar == ScalarKind::Fixed || !rounding.is_negligible(count) || collapsed > count / 20 {
            rounding.warn(&source, scalar);
            if collapsed > 0 {
                let name = &source.name;
                output::tell(format_args!(
                    "{name}: rounding to {scalar} joins two corners of {collapsed} triangle(s)"
                ));
            }
        }
        let loss = Loss { largest_rounding: largest_rounding(source.model(), scalar), distorted, collapsed };
        Ok((source, loss))
    }

    /// The triangles of this source's image about a better origin, if answers need that.
    pub(super) fn nearer<S: Coordinate>(&self, view: &MeshView<S>) -> Result<Option<Self>> {
        if self.purpose == Purpose::Trees || S::KIND == ScalarKind::Fixed {
            return Ok(None);
        }
        // No part of a scene that is near as a whole can be far.
        let is_near = |bounds: Aabb| {
            let bounds = Bounds::around([bounds.min, bounds.max].map(DVec3::from));
            !origin::is_far(bounds.max_abs(), bounds.size().min(1.0))
        };
        if view.hierarchy().bounds().is_none_or(is_near) {
            return Ok(None);
        }
        let (stride, mut corners) = (self.triangle_count().div_ceil(SAMPLES).next_power_of_two(), Vec::new());
        view.for_each_triangle(|triangle, three| {
            if u64::from(triangle) & (stride - 1) == 0 {
                corners.extend(three.map(S::to_dvec3));
            }
        });
        let shift = origin::robust_centre(&corners);
        (shift != DVec3::ZERO).then(|| Ok(self.out_of_image()?.shifted(shift, S::KIND))).transpose()
    }

    fn best_shift(&self, scalar: ScalarKind) -> DVec3 {
        let fitting =
            (scalar == ScalarKind::Fixed).then(|| origin::within_fixed_reach(&self.model().bounds()));
        fitting.flatten().unwrap_or_else(|| match self.region {
            Some(region) => origin::robust_centre(&region.corners()),
            None => origin::robust_centre(self.samples(SAMPLES.min(self.triangle_count())).as_flattened()),
        })
    }

    fn shifted(mut self, shift: DVec3, scalar: ScalarKind) -> Self {
        if shift != DVec3::ZERO || scalar == ScalarKind::Fixed {
            self.shift(shift);
        }
        self
    }
}
