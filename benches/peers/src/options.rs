//! The command line, which is the same for every comparison.

use std::sync::Once;

use anyhow::{Context, Result, ensure};
use bvh_core::VectorLevel;
use clap::Parser;
use rivals::embree::{Device, Isa};

/// Times this project's libraries beside their peers. Lists are separated by commas.
#[derive(Parser)]
pub struct Options {
    /// Mesh files, folders of them, generated meshes such as room:250k, or `generated` for a range of those
    #[arg(long, value_delimiter = ',', default_value = "generated")]
    pub scene: Vec<String>,
    /// A camera for one mesh file, as NAME=EYE_X,EYE_Y,EYE_Z,TARGET_X,TARGET_Y,TARGET_Z
    #[arg(long)]
    pub camera: Vec<String>,
    /// Only these rows: kinds of ray, queries, edits or workloads
    #[arg(long, value_delimiter = ',')]
    pub case: Vec<String>,
    /// Only these columns, by their whole name or the part before the slash
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<String>,
    /// Numbers of boxes, for `collide` and `edits`
    #[arg(long, value_delimiter = ',', default_value = "1k,10k,100k", value_parser = parse_count)]
    pub bodies: Vec<u32>,
    /// Timed frames of a workload
    #[arg(long, default_value = "64", value_parser = parse_count)]
    pub frames: u32,
    /// Rays in a set; slower queries come in smaller sets, in proportion
    #[arg(long, default_value = "262144", value_parser = parse_count)]
    pub rays: u32,
    /// Runs of each contestant, taken in turns, of which the fastest counts
    #[arg(long, default_value = "3", value_parser = parse_count)]
    pub repeats: u32,
    /// Holds our library and Embree to avx2, sse4.2 or sse2
    #[arg(long)]
    pub level: Option<String>,
    /// Seeds the rays and workloads
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Options {
    /// Reads the command line, selects the vector level and prints what is being compared.
    pub fn start(title: &str) -> Result<Self> {
        let options = Self::parse();
        ensure!(
            rivals::HAS_HOST_FEATURES,
            "the peers lack this CPU's features: build from inside benches/peers"
        );
        if let Some(name) = &options.level {
            let level = VectorLevel::available().find(|level| level.to_string() == *name);
            level.with_context(|| format!("this CPU has no vector level {name}"))?.select();
        }
        println!("\n# {title} ({}, best of {})", VectorLevel::current(), options.repeats);
        Ok(options)
    }

    /// Whether the row called `case` is to be run.
    pub fn wants_case(&self, case: &str) -> bool {
        self.case.is_empty() || self.case.iter().any(|wanted| wanted == case)
    }

    /// Whether the contestant called `name` is to be run.
    pub fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| Self::selects(wanted, name))
    }

    /// Whether `wanted` is a contestant's name or the part of it before the slash.
    pub fn selects(wanted: &str, name: &str) -> bool {
        name.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Embree at our vector level, or a note that it is skipped.
    pub fn embree(&self, threads: usize) -> Option<Device> {
        let isa = match VectorLevel::current() {
            VectorLevel::Sse2 => Isa::Sse2,
            VectorLevel::Sse42 => Isa::Sse42,
            VectorLevel::Avx2 => Isa::Avx2,
            _ => Isa::Best,
        };
        static NOTED: Once = Once::new();
        Device::new(isa, threads)
            .map_err(|reason| NOTED.call_once(|| println!("skipped Embree: {reason}")))
            .ok()
    }
}

/// `peer`, or a note that it is skipped.
pub fn installed<T>(name: &str, peer: Option<T>) -> Option<T> {
    if peer.is_none() {
        println!("skipped {name}: it was missing or did not compile when this program was built");
    }
    peer
}

/// A positive number such as 64, 10k or 1.2m.
pub fn parse_count(text: &str) -> Result<u32> {
    let (digits, unit) = match (text.strip_suffix('k'), text.strip_suffix('m')) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (text, 1.0),
    };
    let count = digits.parse::<f64>().ok().map(|number| (number * unit).round());
    let count = count.filter(|count| (1.0..=1e9).contains(count));
    Ok(count.with_context(|| format!("{text} is not a count from 1 to 1000m"))? as u32)
}
