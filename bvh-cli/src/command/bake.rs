//! `bvh bake`: an image for firmware.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bvh_core::image::{ByteOrder, HEAVY_QUERY_STACK_BYTES, QUERY_STACK_BYTES};

use crate::files::EXTENSIONS;
use crate::output::{self, OutputFile};
use crate::report::{self, Figure, Stats, Unit};
use crate::scene::{Settings, Source, one_of};

#[derive(clap::Args)]
#[command(after_help = "An image holds one mesh, so instances are copied into place.

Examples:
  bvh bake level.obj -o level.bvh
  bvh bake level.obj -o level.bvh --intent small-chip --scalar fixed --byte-order big")]
pub(super) struct Bake {
    #[arg(help = super::SCENE)]
    scene: PathBuf,
    /// The image to write
    #[arg(short, long, value_name = "OUT.bvh")]
    output: PathBuf,
    /// That of the processor that will query the image
    #[arg(long, alias = "endian", value_name = "ORDER", default_value = "little", ignore_case = true)]
    #[arg(value_parser = one_of([ByteOrder::Little, ByteOrder::Big], order_name))]
    byte_order: ByteOrder,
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
    pub fn run(self, stats: &mut Stats) -> Result<()> {
        let file = OutputFile::new(&self.output)?;
        let is_mesh =
            |format: &&str| self.output.extension().is_some_and(|end| end.eq_ignore_ascii_case(format));
        ensure!(
            !EXTENSIONS.iter().any(is_mesh),
            "{}: this names a mesh file; end it in .bvh",
            self.output.display()
        );
        let source = Source::open(&self.scene)?.into_one_mesh(&self.settings)?;
        let (image, scalar) = source.build(&self.settings, |scene| {
            stats.build_seconds = scene.trees.build_seconds;
            Ok((scene.trees.meshes[0].image(self.byte_order), scene.trees.scalar))
        })?;
        file.write(&image)?;
        let (bytes, triangles) = (image.len(), source.triangle_count());
        let figures = [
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
        output::print(format!("{name}: {scalar}, {}\n{}", self.byte_order, report::list(&figures)))
    }
}
