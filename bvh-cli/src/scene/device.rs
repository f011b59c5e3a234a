//! `--device`: what the command asks of a GPU. Only the `gpu` feature has one to give.

use std::fmt::Display;

use anyhow::{Context, Result, ensure};
use bvh_core::build::{BuildOptions, Builder, Layout};
use bvh_core::image::ScalarKind;

use super::{Mode, Scene, Settings, Source, Work};
use crate::output;

cfg_select! {
    feature = "gpu" => {
        use super::gpu::open;
        use bvh_gpu::BUILD_OPTIONS;
    }
    _ => {
        const BUILD_OPTIONS: BuildOptions = BuildOptions::FAST_TRACE;

        fn open() -> Result<&'static dyn Gpu> {
            anyhow::bail!(
                "--device gpu: this build lacks the `gpu` feature; install one that has it with \
                 `cargo install --path bvh-cli --features gpu`, or use --device cpu"
            )
        }
    }
}

/// Where rays are traced.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Device {
    #[default]
    Cpu,
    Gpu,
}

/// An open adapter. It is shown as its name.
pub(crate) trait Gpu: Display + Sync {
    fn is_software(&self) -> bool;
    /// An LBVH in the fast layout.
    fn build(&self, vertices: &[[f32; 3]], triangles: &[[u32; 3]]) -> Result<Box<dyn GpuTree>>;
    /// Uploads `scene`, and lends `work` one that traces its rays there.
    fn lend(&self, scene: Scene, work: &mut Work<f32>) -> Result<()>;
}

/// A tree that a GPU has built.
pub(crate) trait GpuTree: Send + Sync {
    /// Does `job` once more, and gives the device's time for it.
    fn time(&self, job: GpuJob) -> Result<f64>;
    fn image(&self) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy)]
pub(crate) enum GpuJob {
    Build,
    Refit,
}

impl Device {
    /// The settings that suit a tree which is traced here.
    pub(super) fn build_options(self) -> BuildOptions {
        match self {
            Self::Cpu => BuildOptions::FAST_TRACE,
            Self::Gpu => BUILD_OPTIONS,
        }
    }
}

impl Settings {
    /// The GPU, if one is asked for. The first call opens it and names it to the user.
    pub fn gpu(&self) -> Result<Option<&'static dyn Gpu>> {
        if self.device == Device::Cpu {
            return Ok(None);
        }
        ensure!(
            self.mode == Mode::Batch,
            "a GPU takes rays only in batches; leave out --mode single or --device gpu"
        );
        ensure!(
            self.number.scalar != Some(ScalarKind::Fixed),
            "a GPU computes only in f32; leave out --scalar fixed or --device gpu"
        );
        open().map(Some)
    }

    fn asks_for_gpu_build(&self) -> bool {
        self.device == Device::Gpu && self.build_options(None).builder() == Builder::Lbvh
    }
}

impl Scene<'_> {
    /// Lends `work` this scene, with its rays sent to the settings' device.
    pub fn on_device<T>(self, settings: &Settings, mut work: impl FnMut(Scene) -> Result<T>) -> Result<T> {
        let Some(gpu) = settings.gpu()? else { return work(self) };
        let mut result = None;
        gpu.lend(self, &mut |scene| work(scene).map(|value| result = Some(value)))?;
        result.context("the scene was not uploaded")
    }
}

impl Source {
    /// Whether the GPU's builder is asked for, and can make the tree that is wanted.
    pub fn is_built_on_gpu(&self, settings: &Settings) -> bool {
        settings.asks_for_gpu_build()
            && self.options(settings).layout() == Layout::Fast
            && !settings.tunes_the_builder()
    }

    /// Opens the device, and tells the user what it will do otherwise than they may expect.
    pub(super) fn announce_device(&self, settings: &Settings) -> Result<()> {
        let (name, has_gpu) = (&self.name, settings.gpu()?.is_some());
        if settings.asks_for_gpu_build() && !self.is_built_on_gpu(settings) {
            output::tell(format_args!(
                "{name}: the CPU builds this tree, since the GPU's builder makes only the fast layout and has no settings"
            ));
        }
        if has_gpu && self.scalar(settings) == ScalarKind::Fixed {
            output::tell(format_args!("{name}: the image is in Q16.16, which a GPU rounds to f32"));
        }
        Ok(())
    }
}
