//! `bvh inspect`: a tree's figures, and advice.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bvh_core::image::{HEAVY_QUERY_STACK_BYTES, QUERY_STACK_BYTES};
use bvh_core::mesh;
use glam::DVec3;

use super::access::Access;
use crate::analysis::{Census, advice};
use crate::files::Bounds;
use crate::output;
use crate::report::{self, Figure, Stats, Unit};
use crate::scene::{Purpose, Scene, Settings, Source};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  bvh inspect level.glb
  bvh inspect level.obj --layout compact --scalar fixed --json")]
pub(super) struct Inspect {
    #[arg(help = super::SCENE)]
    pub scene: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Inspect {
    pub fn run(self, access: &Access, stats: &mut Stats) -> Result<()> {
        let source = access.scene(&self.scene)?;
        let bounds = source.bounds_in_file()?;
        let text = source.centred(&self.settings, Purpose::Trees)?.build(&self.settings, |scene| {
            stats.build_seconds = scene.trees.build_seconds;
            scene
                .trees
                .validate()
                .with_context(|| format!("{}: the tree is not valid", scene.source.name))?;
            self.describe(scene, &bounds)
        })?;
        output::print(text)
    }

    fn describe(&self, scene: Scene, bounds: &Bounds) -> Result<String> {
        let census = Census::take(scene.trees);
        let parts = [
            (scene.source.name.as_str(), geometry(scene.source, bounds, &census)),
            ("Tree (valid)", tree(scene, &census)),
            ("Firmware", self.firmware(scene)),
        ];
        let advice = advice(scene.trees, &census);
        if self.json {
            let name = Figure::label("scene", &scene.source.name);
            let mut record = report::record([&name].into_iter().chain(parts.iter().flat_map(|part| &part.1)));
            record.insert("leaves_by_depth".into(), census.leaves_by_depth.into());
            record.insert("leaves_by_size".into(), census.leaves_by_size.into());
            record.insert("advice".into(), advice.into());
            return report::json(&record);
        }
        let mut text: String =
            parts.iter().map(|(title, figures)| report::heading(title) + &report::list(figures)).collect();
        text += &(report::heading("Leaves by depth") + &histogram(&census.leaves_by_depth));
        text += &(report::heading("Leaves by triangles") + &histogram(&census.leaves_by_size));
        text += &report::heading("Advice");
        if advice.is_empty() {
            text += "  No figure is poor.\n";
        }
        text.extend(advice.iter().map(|sentence| format!("  - {sentence}\n")));
        Ok(text.split_off(1))
    }

    fn firmware(&self, Scene { source, trees, .. }: Scene) -> Vec<Figure> {
        let options = self.settings.build_options(Some(trees.layout));
        let sizes = || trees.meshes.iter().map(|part| part.triangles());
        let top = trees.top.as_ref().map_or(0, |top| top.view.bytes());
        let origin = if source.origin == DVec3::ZERO { 0 } else { size_of::<[f64; 3]>() };
        let flash = origin + trees.meshes.iter().map(|part| part.image_bytes()).sum::<usize>();
        let storage = top + sizes().map(|triangles| mesh::bytes(triangles, &options)).sum::<usize>();
        let scratch = mesh::scratch_bytes(sizes().max().unwrap_or(0), &options);
        vec![
            Figure::new("flash_bytes", "flash, baked with the mesh", Unit::Bytes, flash),
            Figure::new("baked_ram_bytes", "RAM, baked", Unit::Bytes, top),
            Figure::new("ram_bytes", "RAM, built on the chip", Unit::Bytes, storage),
            Figure::new("scratch_bytes", "scratch for that build", Unit::Bytes, scratch),
            Figure::new("stack_bytes", "stack for a ray or an overlap", Unit::Bytes, QUERY_STACK_BYTES),
            Figure::new("heavy_stack_bytes", "stack for a sweep", Unit::Bytes, HEAVY_QUERY_STACK_BYTES),
        ]
    }
}

fn geometry(source: &Source, bounds: &Bounds, census: &Census) -> Vec<Figure> {
    let [meshes, instances, hidden] = source.parts();
    vec![
        Figure::new("triangles", "triangles", Unit::Count, source.triangle_count()),
        Figure::new("stored_triangles", "stored triangles", Unit::Count, census.stored_triangles),
        Figure::new("degenerate_triangles", "of which degenerate", Unit::Count, census.degenerate_triangles),
        Figure::new("meshes", "meshes", Unit::Count, meshes),
        Figure::new("instances", "instances", Unit::Count, instances),
        Figure::new("hidden_instances", "of which hidden", Unit::Count, hidden),
        Figure::new("min", "from", Unit::Exact, bounds.min.to_array()),
        Figure::new("max", "to", Unit::Exact, bounds.max.to_array()),
        Figure::new("origin", "origin of the tree", Unit::Exact, source.origin.to_array()),
    ]
}

fn tree(Scene { trees, .. }: Scene, census: &Census) -> Vec<Figure> {
    let each = trees.bytes() as f64 / census.stored_triangles as f64;
    vec![
        Figure::label("scalar", crate::scene::scalar_name(trees.scalar)),
        Figure::label("layout", trees.layout.name()),
        Figure::new("nodes", "nodes", Unit::Count, census.nodes),
        Figure::new("leaves", "leaves", Unit::Count, census.leaves),
        Figure::new("depth", "depth", Unit::Count, census.depth),
        Figure::new("bytes", "memory", Unit::Bytes, trees.bytes()),
        Figure::new("bytes_per_triangle", "bytes a stored triangle", Unit::Number, each),
        Figure::new("sah_cost", "SAH cost", Unit::Number, census.sah_cost),
        Figure::new("lane_occupancy", "lanes in use", Unit::Share, census.lane_occupancy()),
        Figure::new("sibling_overlap", "sibling overlap", Unit::Share, census.sibling_overlap()),
        Figure::new("quantization_cost", "leaf area from rounding", Unit::Share, census.quantization_cost()),
    ]
}

/// A bar for each value from the first that occurs.
fn histogram(counts: &[u64]) -> String {
    const LONGEST_BAR: u64 = 40;
    let max = counts.iter().copied().max().unwrap_or(0).max(1);
    let bar = |(value, &count): (usize, &u64)| {
        let bar = "#".repeat((count * LONGEST_BAR).div_ceil(max) as usize);
        format!("  {value:>2} {:>11}  {bar}", Unit::Count.format(count as f64)).trim_end().to_owned() + "\n"
    };
    counts.iter().enumerate().skip_while(|(_, count)| **count == 0).map(bar).collect()
}
