//! `bvh bench`: choosing benchmarks, and printing their results.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bvh_core::build::{Builder, Layout};
use bvh_core::image::ScalarKind;
use bvh_suite::{City, WorkloadKind};
use clap::ValueEnum;
use serde_json::json;

use super::access::Access;
use crate::bench::{self, Plan, Row};
use crate::collision::Boxes;
use crate::files::limits;
use crate::output;
use crate::report::{self, Figure, Record, SavedRun, Section, Stats, Unit};
use crate::scene::{
    Device, Gpu, Intent, Purpose, Settings, Source, city_named, one_of, parse_count, scalar_name,
};

const SCENES: [&str; 3] = ["room", "knot", "terrain"];
const CPU_RAYS: u64 = 384 * 384;
/// Enough to keep a large GPU busy for longer than it takes to start.
const GPU_RAYS: u64 = 1448 * 1448;
const SOFTWARE_RAYS: u64 = 64 * 64;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  bvh bench
  bvh bench rays --scene level.glb --threads 1 --vector avx2
  bvh bench build --scene terrain:2m --json > run.json
  bvh bench rays build --device gpu
  bvh bench collide --workload pile --bodies 100k
  bvh bench collide --boxes recorded.csv
  bvh bench city --scene city:500k")]
pub(super) struct Bench {
    /// The benchmarks to run [default: rays, build and collide; on a GPU, rays and build]
    #[arg(value_enum, value_name = "BENCHMARK", ignore_case = true)]
    benchmarks: Vec<Benchmark>,
    #[arg(long = "scene", value_name = "SCENE", help = super::SCENE)]
    pub scenes: Vec<PathBuf>,
    /// Print JSON, which `bvh compare` reads
    #[arg(long)]
    json: bool,
    /// Print CSV, which `bvh compare` reads
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// The timed runs after the warm-up [default: 3 to 15, by their length]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    repeats: Option<u32>,
    /// Chooses the random rays and bodies
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The rays of each kind [default: 147456; 2 million on a GPU, and 4096 on a software one]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    rays: Option<u64>,
    /// The collision workloads [default: the first seven]
    #[arg(long = "workload", value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = one_of(WorkloadKind::all(), WorkloadKind::name))]
    workloads: Vec<WorkloadKind>,
    /// A table of boxes to replay, as `bvh collide` takes it
    #[arg(long, value_name = "BOXES.csv")]
    pub boxes: Vec<PathBuf>,
    /// The bodies of each workload
    #[arg(long, value_name = "N", default_value = "10k", value_parser = parse_count)]
    bodies: u64,
    /// The frames of each workload, and of the city
    #[arg(long, value_name = "N", default_value_t = 48, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    frames: u32,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Benchmark {
    /// Each kind of ray: speed, steps and bytes read
    Rays,
    /// Every builder, or the one given: time, memory and the tree's worth
    Build,
    /// A frame of the broad phase, on each workload
    Collide,
    /// Closest points, overlaps, sweeps and all hits
    Queries,
    /// Whole frames of a moving scene: refits against rebuilds
    City,
}

impl Bench {
    pub fn run(self, access: &Access, stats: &mut Stats) -> Result<()> {
        let (benchmarks, gpu) = (self.benchmarks()?, self.settings.gpu()?);
        let usual = gpu.map_or(CPU_RAYS, |gpu| if gpu.is_software() { SOFTWARE_RAYS } else { GPU_RAYS });
        let rays = limits::BENCH_RAYS.check(self.rays.unwrap_or(usual))?;
        let plan = Plan { settings: self.settings, repeats: self.repeats, seed: self.seed, rays };
        let needs_scenes =
            benchmarks.iter().any(|&benchmark| !matches!(benchmark, Benchmark::Collide | Benchmark::City));
        let is_used = |name: &PathBuf| {
            Boxes::named(name).is_some() || name.to_str().is_some_and(|name| name.starts_with("city"))
        };
        if let Some(name) = self.scenes.iter().find(|name| !needs_scenes && !is_used(name)) {
            output::tell(format_args!(
                "{}: passed over, since these benchmarks take no mesh",
                name.display()
            ));
        }
        let sources = self.sources(access, needs_scenes)?;
        let mut run = SavedRun { environment: self.environment(gpu), results: Vec::new() };
        // Tables appear as they are finished, and the first brings the environment with it.
        let mut preamble = report::summary(&run.environment) + "\n";
        run.environment.extend(self.other_settings(&sources, &plan));
        let mut finish = |benchmark, title: &str, rows| {
            let place = gpu.map(|gpu| format!(", traced on {gpu}; steps are counted on the CPU"));
            let title = title.to_owned() + &place.filter(|_| benchmark != "tree").unwrap_or_default();
            let section = Section { benchmark, title, rows };
            run.results.extend(section.records());
            if self.json || self.csv {
                Ok(())
            } else {
                output::print(std::mem::take(&mut preamble) + &section.table())
            }
        };
        for benchmark in benchmarks {
            match benchmark {
                Benchmark::Rays => {
                    let (trees, rays) = trees_and_rays(&sources, &plan, stats)?;
                    finish("tree", "Trees", trees)?;
                    finish("rays", "Rays (work is for one ray; a step is a node or a leaf)", rays)?;
                }
                Benchmark::Build => {
                    let chosen = [self.settings.build_options(None).builder()];
                    let is_chosen = self.settings.builder.is_some() || self.settings.intent.is_some();
                    let builders = if is_chosen { &chosen[..] } else { &Builder::ALL };
                    let rows = each(&sources, |source| bench::builders(source, builders, &plan, stats))?;
                    finish("build", "Builders (steps and speed of camera and bounce rays)", rows)?;
                }
                Benchmark::Collide => {
                    finish("collide", "Broad phase (one thread)", self.collide(&plan, stats)?)?
                }
                Benchmark::City => {
                    if self.settings.number.scalar == Some(ScalarKind::Fixed) {
                        output::tell("city: this benchmark has instances, and so runs in f32");
                    }
                    let mut named =
                        self.scenes.iter().filter_map(|name| city_named(name.to_str()?).transpose());
                    let rows =
                        bench::city(named.next().unwrap_or(Ok(City::STANDARD))?, self.frames, &plan, stats)?;
                    finish(
                        "city",
                        "City (the character's tree is kept in four ways; times are for one frame)",
                        rows,
                    )?;
                }
                Benchmark::Queries => {
                    let rows = each(&sources, |source| {
                        source.build(&self.settings, |scene| {
                            plan.check_step_budget(scene)?;
                            bench::queries(scene, &plan, stats)
                        })
                    })?;
                    finish("queries", "Queries (radius: a hundredth of the scene)", rows)?;
                }
            }
        }
        match (self.json, self.csv) {
            (true, _) => output::print(report::json(&run)?),
            (_, true) => output::print(run.to_csv()?),
            _ => Ok(()),
        }
    }

    fn benchmarks(&self) -> Result<&[Benchmark]> {
        const ON_GPU: &[Benchmark] = &[Benchmark::Rays, Benchmark::Build];
        let (given, is_cpu) = (&self.benchmarks[..], self.settings.device == Device::Cpu);
        let has_boxes = !self.workloads.is_empty()
            || !self.boxes.is_empty()
            || self.scenes.iter().any(|name| Boxes::named(name).is_some());
        ensure!(
            is_cpu || !has_boxes && given.iter().all(|benchmark| ON_GPU.contains(benchmark)),
            "a GPU runs only `bench rays` and `bench build`, on meshes; leave out --device gpu for the others"
        );
        Ok(match given {
            [] if is_cpu => &[Benchmark::Rays, Benchmark::Build, Benchmark::Collide],
            [] => ON_GPU,
            _ => given,
        })
    }

    /// The meshes among `--scene`, or if there are none and some are needed, the built-in ones.
    fn sources(&self, access: &Access, are_needed: bool) -> Result<Vec<Source>> {
        if !are_needed {
            return Ok(Vec::new());
        }
        let mut names: Vec<&Path> = self.scenes.iter().map(PathBuf::as_path).collect();
        names.retain(|name| Boxes::named(name).is_none());
        if names.is_empty() {
            names = SCENES.map(Path::new).into();
        }
        names.into_iter().map(|name| access.scene(name)?.centred(&self.settings, Purpose::Trees)).collect()
    }

    fn collide(&self, plan: &Plan, stats: &mut Stats) -> Result<Vec<Row>> {
        let mut chosen: Vec<Boxes> = self.workloads.iter().copied().map(Boxes::Workload).collect();
        chosen.extend(self.scenes.iter().filter_map(|name| Boxes::named(name)));
        chosen.extend(self.boxes.iter().map(|path| Boxes::Table(path)));
        if chosen.is_empty() {
            chosen = WorkloadKind::STANDARD.map(Boxes::Workload).into();
        }
        let progress = output::progress("colliding", chosen.len());
        let scalar = self.settings.number.scalar.unwrap_or(ScalarKind::Float);
        let row = |boxes: Boxes| {
            bench::collide(&boxes.script(scalar, self.bodies, self.frames, self.seed)?, plan, stats)
        };
        progress.wrap_iter(chosen.into_iter()).map(row).collect()
    }

    fn environment(&self, gpu: Option<&dyn Gpu>) -> Record {
        let mut environment = report::environment();
        environment.insert("mode".into(), format!("{:?}", self.settings.mode).to_lowercase().into());
        environment.insert("seed".into(), self.seed.into());
        environment.insert("device".into(), if gpu.is_some() { "gpu" } else { "cpu" }.into());
        environment.extend(gpu.map(|gpu| ("adapter".into(), gpu.to_string().into())));
        environment
    }

    /// The settings that only a saved run records, with the defaults filled in.
    fn other_settings(&self, sources: &[Source], plan: &Plan) -> Record {
        let Self { settings, .. } = self;
        let options = settings.build_options(None);
        let has_image = sources.iter().any(Source::is_baked);
        let or_baked = |name, is_given: bool| if has_image && !is_given { "as baked" } else { name };
        let intent = settings.intent.unwrap_or(Intent::FastTrace).to_possible_value();
        let scalar = settings.number.scalar;
        let record = json!({
            "intent": intent.as_ref().map(|intent| intent.get_name()),
            "builder": or_baked(options.builder().name(), settings.shapes_the_tree()),
            "layout": or_baked(options.layout().name(), settings.layout.is_some() || options.layout() == Layout::Compact),
            "scalar": or_baked(scalar_name(scalar.unwrap_or(ScalarKind::Float)), scalar.is_some()),
            "leaf_size": options.leaf_size(),
            "bins": options.bins(),
            "max_depth": options.max_depth(),
            "node_cost": options.costs().0,
            "block_cost": options.costs().1,
            "split_budget": options.split_budget(),
            "reinsertion": options.reinsertion(),
            "repeats": self.repeats,
            "rays": plan.rays,
            "workload_bodies": self.bodies,
            "frames": self.frames,
        });
        record.as_object().cloned().unwrap_or_default()
    }
}

fn each(sources: &[Source], rows: impl FnMut(&Source) -> Result<Vec<Row>>) -> Result<Vec<Row>> {
    Ok(sources.iter().map(rows).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// A row for each scene's tree, and the rows of its rays.
fn trees_and_rays(sources: &[Source], plan: &Plan, stats: &mut Stats) -> Result<(Vec<Row>, Vec<Row>)> {
    let (mut trees, progress) = (Vec::new(), output::progress("tracing", sources.len()));
    let rays = each(sources, |source| {
        source.trace(&plan.settings, |scene| {
            stats.build_seconds += scene.trees.build_seconds;
            trees.push(vec![
                Figure::label("scene", &source.name),
                Figure::new("triangles", "triangles", Unit::Count, source.triangle_count()),
                Figure::label("scalar", scalar_name(scene.trees.scalar)),
                Figure::label("layout", scene.trees.layout.name()),
                Figure::new("first_build_seconds", "first build", Unit::Seconds, scene.trees.build_seconds),
                Figure::new("bytes", "memory", Unit::Bytes, scene.trees.bytes()),
            ]);
            bench::rays(scene, plan, stats).inspect(|_| progress.inc(1))
        })
    })?;
    Ok((trees, rays))
}
