//! The options that choose a scene's trees and how they are called.

use anyhow::{Context, Result};
use bvh_core::build::{BuildOptions, Builder, Layout};
use bvh_core::image::ScalarKind;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use glam::DVec3;

use super::Device;

/// How rays are handed to the library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Mode {
    /// A slice of rays in one call
    #[default]
    Batch,
    /// One library call a ray
    Single,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Intent {
    FastTrace,
    FastBuild,
    FrequentUpdate,
    SmallChip,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct ScalarOption {
    /// The type of coordinates; `fixed` is Q16.16 [default: f32]
    #[arg(long, ignore_case = true, value_parser = one_of([ScalarKind::Float, ScalarKind::Fixed], scalar_name))]
    pub scalar: Option<ScalarKind>,
}

/// What is left unset is the library's default, or for an image what it was baked with.
#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Tree options")]
pub(crate) struct Settings {
    /// What the tree is for; the options below override it [default: fast-trace]
    #[arg(long, ignore_case = true, value_enum)]
    pub intent: Option<Intent>,
    /// How triangles are grouped [default: binned]
    #[arg(long, ignore_case = true, value_parser = one_of(Builder::ALL, Builder::name))]
    pub builder: Option<Builder>,
    /// `fast` copies triangles into SIMD blocks; `compact` keeps indices into the mesh [default: fast]
    #[arg(long, ignore_case = true, value_parser = one_of(Layout::ALL, Layout::name))]
    pub layout: Option<Layout>,
    #[command(flatten)]
    pub number: ScalarOption,
    /// How rays are handed to the library
    #[arg(long, ignore_case = true, value_enum, default_value_t)]
    pub mode: Mode,
    /// Where rays are traced; a GPU also builds the tree of `--builder lbvh`
    #[arg(long, ignore_case = true, value_enum, default_value_t)]
    pub device: Device,
    /// The most triangles in a leaf
    #[arg(long, value_name = "1..8", value_parser = value_parser!(u8).range(1..=8))]
    leaf_size: Option<u8>,
    /// The bins of the surface-area heuristic on each axis
    #[arg(long, value_name = "2..64", value_parser = value_parser!(u8).range(2..=64))]
    bins: Option<u8>,
    /// The most nodes on a path from the root
    #[arg(long, value_name = "1..32", value_parser = value_parser!(u8).range(1..=bvh_core::MAX_DEPTH as i64))]
    max_depth: Option<u8>,
    /// What the heuristic charges for testing a node
    #[arg(long, value_name = "1..255", value_parser = value_parser!(u8).range(1..))]
    node_cost: Option<u8>,
    /// What it charges for testing a leaf
    #[arg(long, value_name = "1..255", value_parser = value_parser!(u8).range(1..))]
    block_cost: Option<u8>,
    /// The extra references that the spatial builder may make
    #[arg(long, value_name = "PERCENT", value_parser = value_parser!(u8).range(..=100))]
    split_budget: Option<u8>,
    /// Improve the finished tree by moving subtrees, this many times
    #[arg(long, value_name = "PASSES")]
    reinsertion: Option<u8>,
}

impl Settings {
    /// The library's settings, with `layout` unless another was asked for.
    pub fn build_options(&self, layout: Option<Layout>) -> BuildOptions {
        let usual = self.device.build_options();
        let quick = |intent: BuildOptions| {
            usual.with_builder(intent.builder()).with_reinsertion(intent.reinsertion())
        };
        let base = match self.intent {
            None | Some(Intent::FastTrace) => usual,
            Some(Intent::FastBuild) => quick(BuildOptions::FAST_BUILD),
            Some(Intent::FrequentUpdate) => quick(BuildOptions::FREQUENT_UPDATE),
            Some(Intent::SmallChip) => BuildOptions::SMALL_CHIP,
        };
        base.with_builder(self.builder.unwrap_or(base.builder()))
            .with_layout(
                self.layout.or(layout.filter(|_| base.layout() == Layout::Fast)).unwrap_or(base.layout()),
            )
            .with_leaf_size(self.leaf_size.map_or(base.leaf_size(), usize::from))
            .with_bins(self.bins.map_or(base.bins(), usize::from))
            .with_max_depth(self.max_depth.map_or(base.max_depth(), usize::from))
            .with_costs(self.node_cost.unwrap_or(base.costs().0), self.block_cost.unwrap_or(base.costs().1))
            .with_split_budget(self.split_budget.unwrap_or(base.split_budget()))
            .with_reinsertion(self.reinsertion.unwrap_or(base.reinsertion()))
    }

    /// Whether anything is asked of the tree's shape, which an image does not record.
    pub fn shapes_the_tree(&self) -> bool {
        self.intent.is_some() || self.builder.is_some() || self.tunes_the_builder()
    }

    pub(super) fn tunes_the_builder(&self) -> bool {
        let Self { leaf_size, bins, max_depth, node_cost, block_cost, split_budget, reinsertion, .. } = *self;
        let numbers = [leaf_size, bins, max_depth, node_cost, block_cost, split_budget, reinsertion];
        numbers.iter().any(Option::is_some)
    }
}

/// A scalar as `--scalar` names it.
pub(crate) fn scalar_name(scalar: ScalarKind) -> &'static str {
    match scalar {
        ScalarKind::Float => "f32",
        ScalarKind::Fixed => "fixed",
    }
}

/// A parser of an option that takes one of `choices`.
pub(crate) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = T>,
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<T> = choices.into_iter().collect();
    PossibleValuesParser::new(choices.iter().copied().map(name)).try_map(move |given| {
        choices
            .iter()
            .copied()
            .find(|&choice| name(choice).eq_ignore_ascii_case(&given))
            .context("no such value")
    })
}

/// A count such as `5000`, `250k` or `1.2m`.
pub(crate) fn parse_count(text: &str) -> Result<u64> {
    let (digits, unit) = match (text.strip_suffix(['k', 'K']), text.strip_suffix(['m', 'M'])) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (text, 1.0),
    };
    let count =
        digits.parse::<f64>().ok().map(|number| (number * unit).round()).filter(|&count| count >= 1.0);
    Ok(count.with_context(|| format!("`{text}` is not a count such as 5000, 250k or 1.2m"))? as u64)
}

/// A point such as `1,2.5,-3`.
pub(crate) fn parse_point(text: &str) -> Result<DVec3> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let point = numbers.and_then(|numbers| <[f64; 3]>::try_from(numbers).ok()).map(DVec3::from);
    point.filter(|point| point.as_vec3().is_finite()).context("a point is three numbers, such as 1,2.5,-3")
}
