//! `bvh render`: a picture.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bvh_core::Ray;
use bvh_core::image::ScalarKind;
use bvh_suite::Camera;
use glam::{DVec3, Vec3};

use super::access::{Access, Kind};
use crate::collision::{Boxes, Ledger};
use crate::files::limits;
use crate::output;
use crate::picture::{Bodies, Canvas, Film, View};
use crate::report::Stats;
use crate::scene::{Device, Purpose, Scene, Settings, Tracer, parse_count, parse_point};

#[derive(clap::Args)]
#[command(
    after_help = "SCENE may also be a collision workload or a .csv table of boxes, whose overlapping bodies are marked.

Examples:
  bvh render room -o room.png --size 1280x720 --samples 16
  bvh render level.glb -o steps.png --view steps --eye 3,1.5,1.4 --target -4,1.5,-2
  bvh render level.glb -o boxes.png --view boxes --level 4
  bvh render swarm -o swarm.png --frame 20"
)]
pub(super) struct Render {
    #[arg(help = super::SCENE)]
    pub scene: PathBuf,
    /// The picture to write
    #[arg(short, long, value_name = "OUT.png")]
    output: PathBuf,
    /// What to show
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    view: View,
    /// The depth of the boxes that are drawn; the root's is 0
    #[arg(long, value_name = "DEPTH", default_value_t = 3)]
    level: u8,
    /// The frame of a workload or a table of boxes [default: a workload's first, a table's last]
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// The size of a workload
    #[arg(long, value_name = "N", default_value = "400", value_parser = parse_count)]
    bodies: u64,
    #[command(flatten)]
    shot: Shot,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Camera options")]
struct Shot {
    /// In pixels
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "800x600", value_parser = parse_size)]
    size: (u32, u32),
    /// Rays for each pixel of the shaded and ao views
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=4096))]
    samples: u32,
    /// Where the camera is [default: where it frames an object, or inside an interior]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    eye: Option<DVec3>,
    /// What the camera looks at; y is up
    #[arg(long, alias = "look-at", value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    target: Option<DVec3>,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", value_parser = parse_angle)]
    fov: Option<f32>,
    /// Where the light is
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    light: Option<DVec3>,
}

impl Render {
    pub fn run(self, access: &mut Access, stats: &mut Stats) -> Result<()> {
        let file = access.output(&self.output, Kind::Picture)?;
        let (name, bodies) = (self.scene.display().to_string(), self.bodies()?);
        let source = match &bodies {
            Some(bodies) => {
                bodies.source(&name).with_context(|| format!("{name}: there is no body in that frame"))?
            }
            None => access.scene(&self.scene)?,
        };
        let source = source.centred(&self.settings, Purpose::Answers)?;
        if self.settings.device == Device::Gpu && matches!(self.view, View::Steps | View::Visits) {
            output::tell("this view's visits are counted on the CPU, in the same tree");
        }
        let canvas: Canvas = source.trace(&self.settings, |scene| {
            let (film, tracer) =
                (self.shot.film(scene, self.view)?, &mut Tracer::new(scene, self.settings.mode, stats));
            Ok(match &bodies {
                Some(bodies) if self.view == View::Shaded => bodies.draw(&film, tracer),
                _ => self.view.draw(&film, tracer, self.level.into()),
            })
        })?;
        file.write(&canvas.to_png()?)
    }

    /// The bodies after the chosen frame, if the scene is a workload or a table of boxes.
    fn bodies(&self) -> Result<Option<Bodies>> {
        let Some(boxes) = Boxes::named(&self.scene) else { return Ok(None) };
        let frames = u32::try_from(self.frame.unwrap_or(0)).unwrap_or(u32::MAX).saturating_add(1);
        let script = boxes.script(ScalarKind::Float, self.bodies, frames, 1)?;
        let (mut ledger, mut number) = (Ledger::new(script.ids.len()), 0);
        script.replay(self.frame.unwrap_or(u64::MAX), &mut |frame, changes, _| {
            ledger.record(frame, changes);
            number = frame.number;
            Ok(())
        })?;
        Ok(Some(Bodies::new(&ledger, number)))
    }
}

impl Shot {
    fn film(&self, scene: Scene, view: View) -> Result<Film> {
        let (width, height) = self.size;
        let rays_a_pixel = if matches!(view, View::Shaded | View::Ao) { 4 * self.samples } else { 1 };
        scene.check_step_budget(u64::from(width) * u64::from(height) * u64::from(rays_a_pixel), "--size")?;
        let local = |point: Option<DVec3>| point.map(|point| (point - scene.source.origin).as_vec3());
        let mut stage = scene.stage(width as f32 / height as f32, |camera| Camera {
            eye: local(self.eye).unwrap_or(camera.eye),
            target: local(self.target).unwrap_or(camera.target),
            field_of_view: self.fov.or(self.eye.map(|_| 55.0)).unwrap_or(camera.field_of_view),
        });
        stage.light = local(self.light).unwrap_or(stage.light);
        let Camera { eye, target, .. } = stage.camera;
        ensure!(eye != target || self.eye.or(self.target).is_none(), "--eye and --target are the same point");
        ensure!(
            scene.trees.can_start(&Ray::new(eye, Vec3::X)),
            "{}: the camera is beyond the range of {}; put it nearer with --eye",
            scene.source.name,
            scene.trees.scalar
        );
        Ok(Film { width, height, samples: self.samples, stage })
    }
}

fn parse_size(text: &str) -> Result<(u32, u32)> {
    let side = |side: &str| side.trim().parse::<u32>().ok().filter(|side| (1..=1 << 16).contains(side));
    let size = text.split_once(['x', 'X', ',']).and_then(|(width, height)| side(width).zip(side(height)));
    let (width, height) = size.context("a size looks like 800x600, with sides from 1 to 65536")?;
    limits::PIXELS.check(u64::from(width) * u64::from(height))?;
    Ok((width, height))
}

fn parse_angle(text: &str) -> Result<f32> {
    text.parse().ok().filter(|&angle| 0.0 < angle && angle < 180.0).context("an angle is between 0 and 180")
}
