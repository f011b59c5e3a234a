//! `bvh bake`: an image for firmware.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bvh_core::image::{ByteOrder, HEAVY_QUERY_STACK_BYTES, QUERY_STACK_BYTES};
use glam::DVec3;

use super::access::{Access, Kind};
use crate::output;
use crate::report::{self, Figure, Stats, Unit};
use crate::scene::{Settings, one_of, parse_point, show_point};

#[derive(clap::Args)]
#[command(
    after_help = "An image holds one mesh, so instances are copied into place. Its coordinates count from the origin
that is printed, and stored in it.

Examples:
  bvh bake level.obj -o level.bvh
  bvh bake level.obj -o level.bvh --intent small-chip --scalar fixed --byte-order big
  bvh bake site.ply -o site.bvh --origin 500000,5400000,100"
)]
pub(super) struct Bake {
    #[arg(help = super::SCENE)]
    pub scene: PathBuf,
    /// The image to write
    #[arg(short, long, value_name = "OUT.bvh")]
    output: PathBuf,
    /// That of the processor that will query the image
    #[arg(long, alias = "endian", value_name = "ORDER", default_value = "little", ignore_case = true)]
    #[arg(value_parser = one_of([ByteOrder::Little, ByteOrder::Big], order_name))]
    byte_order: ByteOrder,
    /// The point of the scene that is the image's zero [default: 0,0,0, unless the scene loses detail or is out of
    /// range there]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    origin: Option<DVec3>,
    #[command(flatten)]
    settings: Settings,
}

fn order_name(order: ByteOrder) -> &'static str {
    match order {
        ByteOrder::Little => "little",
        ByteOrder::Big => "big",
    }
}

impl Bake {
    pub fn run(self, access: &mut Access, stats: &mut Stats) -> Result<()> {
        let is_mesh = Kind::of_name(&self.output) == Some(Kind::Mesh);
        ensure!(!is_mesh, "{}: this names a mesh file; end it in .bvh", self.output.display());
        let file = access.output(&self.output, Kind::Image)?;
        let source = access.scene(&self.scene)?;
        let old_origin = source.origin;
        let (source, loss) = source.for_baking(&self.settings, self.origin)?;
        let (image, scalar) = source.build(&self.settings, |scene| {
            stats.build_seconds = scene.trees.build_seconds;
            Ok((scene.trees.meshes[0].image(self.byte_order, source.origin)?, scene.trees.scalar))
        })?;
        file.write(&image)?;
        let (bytes, triangles) = (image.len(), source.triangle_count());
        let figures = [
            Figure::label("origin", &show_point(source.origin)),
            Figure::new("rounding", "largest rounding", Unit::Number, loss.largest_rounding),
            Figure::new("distorted", "triangles that it distorts", Unit::Count, loss.distorted),
            Figure::new("collapsed", "triangles that it collapses", Unit::Count, loss.collapsed),
            Figure::new("triangles", "triangles", Unit::Count, triangles),
            Figure::new("bytes", "size in bytes", Unit::Count, bytes),
            Figure::new(
                "bytes_per_triangle",
                "bytes a triangle",
                Unit::Number,
                bytes as f64 / triangles as f64,
            ),
            Figure::new(
                "stack_bytes",
                "stack for a ray or an overlap, in bytes",
                Unit::Count,
                QUERY_STACK_BYTES,
            ),
            Figure::new(
                "heavy_stack_bytes",
                "stack for a sweep, in bytes",
                Unit::Count,
                HEAVY_QUERY_STACK_BYTES,
            ),
        ];
        let name = output::printable(&self.output.display().to_string());
        if self.origin.is_none() && source.origin != old_origin {
            let origin = show_point(source.origin);
            output::tell(format_args!(
                "{name}: the origin is {origin}, which firmware must subtract from its queries"
            ));
        }
        if file.is_standard_output() {
            // A report would damage the image.
            return Ok(());
        }
        output::print(format!("{name}: {scalar}, {}\n{}", self.byte_order, report::list(&figures)))
    }
}
