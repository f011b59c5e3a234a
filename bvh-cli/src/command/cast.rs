//! `bvh cast`: the hits of a table of rays.

use std::path::PathBuf;

use anyhow::Result;
use bvh_core::Ray;
use bvh_core::image::ScalarKind;
use glam::DVec3;
use rayon::prelude::*;

use super::access::Access;
use crate::output;
use crate::report::Stats;
use crate::scene::{COARSE, Coordinate, Device, Purpose, Scene, SceneHit, Settings, TableRay, Tracer};
use crate::table::{Column, Real, Row, Table, print_rows};

#[derive(clap::Args)]
#[command(after_help = "Prints ray,t,triangle, with empty cells for a miss, or with --any ray,hit.

Examples:
  bvh cast level.obj rays.csv > hits.csv
  printf 'ox,oy,oz,dx,dy,dz\\n0,9,0,0,-1,0\\n' | bvh cast terrain -")]
pub(super) struct Cast {
    #[arg(help = super::SCENE)]
    pub scene: PathBuf,
    /// A table with the columns ox,oy,oz,dx,dy,dz and optionally tmin and tmax, or - for standard input
    #[arg(value_name = "RAYS.csv")]
    pub rays: PathBuf,
    /// Ask only whether each ray hits anything
    #[arg(long)]
    any: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Cast {
    pub fn run(self, access: &Access, stats: &mut Stats) -> Result<()> {
        let source = access.scene(&self.scene)?.centred(&self.settings, Purpose::Answers)?;
        let (mut table, [ox, oy, oz, dx, dy, dz]) =
            Table::open(&self.rays, ["ox", "oy", "oz", "dx", "dy", "dz"])?;
        let (tmin, tmax) = (table.column("tmin")?, table.column("tmax")?);
        let columns = Columns { start: [ox, oy, oz], direction: [dx, dy, dz], tmin, tmax };
        match source.scalar(&self.settings) {
            ScalarKind::Fixed if self.settings.device == Device::Cpu => {
                source.build_fixed(&self.settings, &mut |scene| self.cast(scene, &mut table, &columns, stats))
            }
            _ => source.trace(&self.settings, |scene| self.cast(scene, &mut table, &columns, stats)),
        }
    }

    fn cast<S: Coordinate>(
        &self,
        scene: Scene<S>,
        table: &mut Table,
        columns: &Columns,
        stats: &mut Stats,
    ) -> Result<()> {
        let (bounds, origin) = (scene.trees.bounds(), scene.source.origin);
        let extent = bounds.min.abs().max(bounds.max.abs()).max_element().into();
        let tracer = Tracer::new(scene, self.settings.mode, stats);
        let mut caster =
            Caster { tracer, extent, count: 0, zero_direction: Tally::default(), blurred: Tally::default() };
        let read = |row: &Row| columns.read::<S>(row, origin);
        if self.any {
            print_rows(
                "ray,hit",
                table,
                read,
                |inputs| caster.any_hits(inputs),
                |row, ray, &hit| {
                    row.cell(ray).cell(u32::from(hit));
                },
            )
        } else {
            print_rows(
                "ray,t,triangle",
                table,
                read,
                |inputs| caster.closest_hits(inputs),
                |row, ray, hit| {
                    row.cell(ray).cell(hit.map(|hit| hit.0)).cell(hit.map(|hit| hit.1));
                },
            )
        }?;
        caster.zero_direction.tell(table.name(), "have a zero direction and miss");
        caster.blurred.tell(table.name(), "start so far from most of the scene that f32 blurs their aim");
        Ok(())
    }
}

struct Columns {
    start: [Column; 3],
    direction: [Column; 3],
    tmin: Column,
    tmax: Column,
}

impl Columns {
    fn read<S: Coordinate>(&self, row: &Row, origin: DVec3) -> Result<TableRay> {
        let start = S::point(row, self.start, S::REACH, origin)?;
        let direction = S::point(row, self.direction, S::MAX, DVec3::ZERO)?;
        let tmin = row.optional_number(self.tmin)?.unwrap_or(0.0);
        if tmin.is_finite() && tmin > 0.0 {
            S::within(S::MAX, self.tmin.name, tmin, 0.0)?;
        }
        Ok(TableRay {
            start,
            direction,
            tmin,
            tmax: row.optional_number(self.tmax)?.unwrap_or(f64::INFINITY),
        })
    }
}

/// Answers a table's rays. Those whose `t` the scalar cannot hold are traced again, with a longer direction.
struct Caster<'a, S: Coordinate> {
    tracer: Tracer<'a, S>,
    /// How far the scene extends from its origin.
    extent: f64,
    /// The rays so far.
    count: u64,
    /// Rays with no direction.
    zero_direction: Tally,
    /// Rays whose origin is still coarsely rounded, since the scene is too wide to advance it nearer to zero.
    blurred: Tally,
}

#[derive(Default)]
struct Tally {
    first: Option<u64>,
    count: u64,
}

impl Tally {
    fn add(&mut self, ray: u64) {
        self.first.get_or_insert(ray);
        self.count += 1;
    }

    fn tell(&self, table: &str, what: &str) {
        if let Some(first) = self.first {
            output::tell(format_args!("{table}: {} ray(s) {what}, first ray {first}", self.count));
        }
    }
}

impl<S: Coordinate> Caster<'_, S> {
    /// Each hit's `t` and triangle.
    fn closest_hits(&mut self, inputs: &[TableRay]) -> Result<Vec<Option<(Real, u64)>>> {
        let rays = self.rays(inputs);
        let mut hits = self.tracer.closest_hits(&rays);
        let (again, rays) =
            self.lengthened(inputs, |n| hits[n].is_some_and(|hit| hit.t.abs() >= S::MAX.to_f64()));
        for ((n, factor), hit) in again.into_iter().zip(self.tracer.closest_hits(&rays)) {
            hits[n] = hit.map(|hit| SceneHit { t: hit.t * factor, ..hit });
        }
        let cells = |(input, hit): (&TableRay, Option<SceneHit>)| {
            hit.map(|hit| (S::cell(input.t_offset::<S>(self.extent), hit.t), hit.triangle))
        };
        self.tracer.scene.queries.check()?;
        Ok(inputs.iter().zip(hits).map(cells).collect())
    }

    fn any_hits(&mut self, inputs: &[TableRay]) -> Result<Vec<bool>> {
        let rays = self.rays(inputs);
        let mut hits = self.tracer.any_hits(&rays);
        let is_beyond = |t: f64| t.is_finite() && t.abs() > S::MAX.to_f64();
        let (again, rays) =
            self.lengthened(inputs, |n| hits[n] && (is_beyond(inputs[n].tmin) || is_beyond(inputs[n].tmax)));
        for ((n, _), hit) in again.into_iter().zip(self.tracer.any_hits(&rays)) {
            hits[n] = hit;
        }
        self.tracer.scene.queries.check().map(|()| hits)
    }

    fn rays(&mut self, inputs: &[TableRay]) -> Vec<Ray<S>> {
        let extent = self.extent;
        let rays: Vec<Ray<S>> = inputs.par_iter().with_min_len(4096).map(|input| input.ray(extent)).collect();
        let is_moved = self.tracer.scene.source.origin != DVec3::ZERO;
        for (number, ray) in (self.count..).zip(&rays) {
            if ray.direction == [S::ZERO; 3].into() {
                self.zero_direction.add(number);
            } else if is_moved && S::rounding_at(S::to_dvec3(ray.origin).abs().max_element()) > COARSE {
                self.blurred.add(number);
            }
        }
        self.count += rays.len() as u64;
        rays
    }

    /// The indices that are `chosen`, each with its scale factor for `t`, and their lengthened rays.
    fn lengthened(
        &self,
        inputs: &[TableRay],
        chosen: impl Fn(usize) -> bool,
    ) -> (Vec<(usize, f64)>, Vec<Ray<S>>) {
        let lengthened = |n: usize| {
            let (input, factor) = inputs[n].lengthened::<S>();
            ((n, factor), input.ray(self.extent))
        };
        (0..inputs.len()).filter(|&n| chosen(n)).map(lengthened).unzip()
    }
}
