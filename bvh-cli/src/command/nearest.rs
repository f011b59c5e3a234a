//! `bvh nearest`: the closest point of a scene to each point of a table.

use std::path::PathBuf;

use anyhow::Result;
use bvh_core::image::ScalarKind;

use crate::report::Stats;
use crate::scene::{Coordinate, Scene, Settings, Source, Tracer};
use crate::table::{Table, print_rows};

#[derive(clap::Args)]
#[command(after_help = "Prints point,distance,triangle,x,y,z.

Examples:
  bvh nearest part.stl scan.csv > deviations.csv
  printf 'x,y,z\\n0,2,0\\n' | bvh nearest sphere -")]
pub(super) struct Nearest {
    #[arg(help = super::SCENE)]
    scene: PathBuf,
    /// A table with the columns x,y,z, or - for standard input
    #[arg(value_name = "POINTS.csv")]
    points: PathBuf,
    #[command(flatten)]
    settings: Settings,
}

impl Nearest {
    pub fn run(self, stats: &mut Stats) -> Result<()> {
        let source = Source::open(&self.scene)?;
        match source.scalar(&self.settings) {
            ScalarKind::Float => {
                let points = self.read()?;
                source.build_float(&self.settings, &mut |scene| self.find(scene, &points, stats))
            }
            ScalarKind::Fixed => {
                let points = self.read()?;
                source.build_fixed(&self.settings, &mut |scene| self.find(scene, &points, stats))
            }
        }
    }

    fn read<S: Coordinate>(&self) -> Result<Vec<[S; 3]>> {
        let (table, columns) = Table::open(&self.points, ["x", "y", "z"])?;
        table.rows(|row| S::point(row, columns, S::LIMIT))
    }

    fn find<S: Coordinate>(&self, scene: Scene<S>, points: &[[S; 3]], stats: &mut Stats) -> Result<()> {
        let mut tracer = Tracer::new(scene, self.settings.mode, stats);
        print_rows(
            "point,distance,triangle,x,y,z",
            points,
            |points| tracer.nearest(points),
            |row, point, found| {
                row.cell(point).cell(found.map(|found| S::cell(found.distance)));
                row.cell(found.map(|found| found.triangle));
                for axis in 0..3 {
                    row.cell(found.map(|found| S::cell(found.point[axis])));
                }
            },
        )
    }
}
