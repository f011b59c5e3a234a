//! `bvh nearest`: the closest point of a scene to each point of a table.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bvh_core::image::ScalarKind;
use glam::DVec3;

use super::access::Access;
use crate::report::Stats;
use crate::scene::{Coordinate, Device, Purpose, Scene, Settings, Tracer};
use crate::table::{Column, Table, print_rows};

#[derive(clap::Args)]
#[command(after_help = "Prints point,distance,triangle,x,y,z.

Examples:
  bvh nearest part.stl scan.csv > deviations.csv
  printf 'x,y,z\\n0,2,0\\n' | bvh nearest sphere -")]
pub(super) struct Nearest {
    #[arg(help = super::SCENE)]
    pub scene: PathBuf,
    /// A table with the columns x,y,z, or - for standard input
    #[arg(value_name = "POINTS.csv")]
    pub points: PathBuf,
    #[command(flatten)]
    settings: Settings,
}

impl Nearest {
    pub fn run(self, access: &Access, stats: &mut Stats) -> Result<()> {
        ensure!(self.settings.device == Device::Cpu, "a GPU finds no closest points; leave out --device gpu");
        let source = access.scene(&self.scene)?.centred(&self.settings, Purpose::Answers)?;
        let (mut table, columns) = Table::open(&self.points, ["x", "y", "z"])?;
        match source.scalar(&self.settings) {
            ScalarKind::Float => {
                source.build_float(&self.settings, &mut |scene| self.find(scene, &mut table, columns, stats))
            }
            ScalarKind::Fixed => {
                source.build_fixed(&self.settings, &mut |scene| self.find(scene, &mut table, columns, stats))
            }
        }
    }

    fn find<S: Coordinate>(
        &self,
        scene: Scene<S>,
        table: &mut Table,
        columns: [Column; 3],
        stats: &mut Stats,
    ) -> Result<()> {
        let (mut tracer, origin) = (Tracer::new(scene, self.settings.mode, stats), scene.source.origin);
        print_rows(
            "point,distance,triangle,x,y,z",
            table,
            |row| Ok(S::point(row, columns, S::REACH, origin)?.to_array().map(S::nearest)),
            |points| {
                let mut found = tracer.nearest(points);
                // A distance can be more than the scalar holds.
                for (found, point) in found.iter_mut().zip(points) {
                    if let Some(found) = found.as_mut().filter(|found| found.distance >= S::MAX.to_f64()) {
                        found.distance = DVec3::from(found.point).distance(point.map(S::to_f64).into());
                    }
                }
                Ok(found)
            },
            |row, point, found| {
                row.cell(point).cell(found.map(|found| S::cell(0.0, found.distance)));
                row.cell(found.map(|found| found.triangle));
                for axis in 0..3 {
                    row.cell(found.map(|found| S::cell(origin[axis], found.point[axis])));
                }
            },
        )
    }
}
