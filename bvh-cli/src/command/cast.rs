//! `bvh cast`: the hits of a table of rays.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use bvh_core::Ray;
use bvh_core::image::ScalarKind;

use crate::output;
use crate::report::Stats;
use crate::scene::{Coordinate, Scene, Settings, Source, Tracer};
use crate::table::{Table, print_rows};

/// Up to this many triangles, instances are copied into place. Each instance rounds a ray in its own way, so a ray
/// could slip between two that meet exactly; none slips through one mesh.
const MOST_COPIED: u64 = 2_000_000;

#[derive(clap::Args)]
#[command(after_help = "Prints ray,t,triangle, with empty cells for a miss, or with --any ray,hit.

Examples:
  bvh cast level.obj rays.csv > hits.csv
  printf 'ox,oy,oz,dx,dy,dz\\n0,9,0,0,-1,0\\n' | bvh cast terrain -")]
pub(super) struct Cast {
    #[arg(help = super::SCENE)]
    scene: PathBuf,
    /// A table with the columns ox,oy,oz,dx,dy,dz and optionally tmin and tmax, or - for standard input
    #[arg(value_name = "RAYS.csv")]
    rays: PathBuf,
    /// Ask only whether each ray hits anything
    #[arg(long)]
    any: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Cast {
    pub fn run(self, stats: &mut Stats) -> Result<()> {
        let mut source = Source::open(&self.scene)?;
        if source.has_instances() && source.triangle_count() <= MOST_COPIED {
            source = source.into_one_mesh(&self.settings)?;
        }
        match source.scalar(&self.settings) {
            ScalarKind::Float => {
                let rays = self.read()?;
                source.build_float(&self.settings, &mut |scene| self.cast(scene, &rays, stats))
            }
            ScalarKind::Fixed => {
                let rays = self.read()?;
                source.build_fixed(&self.settings, &mut |scene| self.cast(scene, &rays, stats))
            }
        }
    }

    fn cast<S: Coordinate>(&self, scene: Scene<S>, rays: &[Ray<S>], stats: &mut Stats) -> Result<()> {
        let mut tracer = Tracer::new(scene, self.settings.mode, stats);
        if self.any {
            return print_rows(
                "ray,hit",
                rays,
                |rays| tracer.any_hits(rays),
                |row, ray, &hit| {
                    row.cell(ray).cell(u32::from(hit));
                },
            );
        }
        let mut too_far = 0;
        let trace = |rays: &[Ray<S>]| {
            let hits = tracer.closest_hits(rays);
            too_far += hits.iter().flatten().filter(|hit| hit.t >= S::MAX.to_f64()).count();
            hits
        };
        print_rows("ray,t,triangle", rays, trace, |row, ray, hit| {
            row.cell(ray).cell(hit.map(|hit| S::cell(hit.t))).cell(hit.map(|hit| hit.triangle));
        })?;
        if too_far > 0 {
            let scalar = S::KIND;
            output::tell(format_args!(
                "{too_far} hit(s) show the greatest t of {scalar}; use longer directions"
            ));
        }
        Ok(())
    }

    fn read<S: Coordinate>(&self) -> Result<Vec<Ray<S>>> {
        let (table, [ox, oy, oz, dx, dy, dz]) =
            Table::open(&self.rays, ["ox", "oy", "oz", "dx", "dy", "dz"])?;
        let (tmin, tmax) = (table.column("tmin")?, table.column("tmax")?);
        let unlimited = AtomicUsize::new(0);
        let rays = table.rows(|row| {
            let ray = Ray::new(S::point(row, [ox, oy, oz], S::LIMIT)?, S::point(row, [dx, dy, dz], S::MAX)?);
            let (start, end) = (row.optional_number(tmin)?, row.optional_number(tmax)?);
            if let Some(start) = start.filter(|&t| t.is_finite() && t > 0.0) {
                S::within(S::MAX, tmin.name, start)?;
            }
            if end.is_some_and(|t| t.is_finite() && t > S::MAX.to_f64()) {
                unlimited.fetch_add(1, Relaxed);
            }
            Ok(ray.between(start.map_or(S::ZERO, S::nearest), end.map_or(S::UNLIMITED, S::nearest)))
        })?;
        if let count @ 1.. = unlimited.into_inner() {
            let (name, scalar) = (table.name(), S::KIND);
            output::tell(format_args!("{name}: {count} ray(s) have a tmax beyond {scalar}, and so no limit"));
        }
        let mut aimless = rays.iter().enumerate().filter(|(_, ray)| ray.direction == [S::ZERO; 3].into());
        if let Some((first, _)) = aimless.next() {
            let (name, count) = (table.name(), 1 + aimless.count());
            output::tell(format_args!(
                "{name}: {count} ray(s) have a zero direction and miss, first ray {first}"
            ));
        }
        Ok(rays)
    }
}
