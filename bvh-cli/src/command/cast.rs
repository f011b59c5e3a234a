//! `bvh cast`: the hits of a table of rays.

use std::path::PathBuf;

use anyhow::Result;
use bvh_core::Ray;
use bvh_core::image::ScalarKind;

use crate::output;
use crate::report::Stats;
use crate::scene::{Coordinate, Scene, Settings, Source, Tracer};
use crate::table::{Table, print_rows};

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
        let source = Source::open(&self.scene)?;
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
        let rays = table.rows(|row| {
            let ray = Ray::new(S::point(row, [ox, oy, oz], S::LIMIT)?, S::point(row, [dx, dy, dz], S::MAX)?);
            let limit = |column, default| {
                Ok::<_, anyhow::Error>(row.optional_number(column)?.map_or(default, S::nearest))
            };
            Ok(ray.between(limit(tmin, S::ZERO)?, limit(tmax, S::UNLIMITED)?))
        })?;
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
