//! Pictures of a scene and of its trees.

mod bodies;
mod boxes;
mod canvas;
mod film;
mod legend;
mod lit;
mod maps;

pub(crate) use bodies::Bodies;
pub(crate) use canvas::Canvas;
pub(crate) use film::Film;

use crate::scene::Tracer;

/// What a picture shows.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum View {
    /// Lit, with shadows and reflections
    #[default]
    Shaded,
    /// Ambient occlusion
    #[value(alias = "occlusion", alias = "ambient-occlusion")]
    Ao,
    /// The direction that each triangle faces, by its winding
    #[value(alias = "normal")]
    Normals,
    /// A heat map of the nodes and leaves that each ray visits
    #[value(alias = "heat", alias = "heatmap")]
    Steps,
    /// The boxes down to --level, coloured by depth
    #[value(alias = "depth")]
    Boxes,
    /// The boxes at --level, coloured by how many rays visit them
    Visits,
    /// The number of triangles in each leaf
    #[value(alias = "leaf")]
    Leaves,
    /// How much the siblings above each triangle overlap
    Overlap,
    /// A colour for each instance
    #[value(alias = "instances")]
    Instance,
}

impl View {
    /// `level` is the depth of the boxes that are drawn; the root's is 0.
    pub fn draw(self, film: &Film, tracer: &mut Tracer, level: usize) -> Canvas {
        match self {
            Self::Shaded => lit::shaded(film, tracer, &lit::paint_by_facing),
            Self::Ao => lit::ambient_occlusion(film, tracer),
            Self::Normals => maps::normals(film, tracer),
            Self::Steps => maps::steps(film, tracer),
            Self::Boxes => boxes::by_depth(film, tracer, level),
            Self::Visits => boxes::by_visits(film, tracer, level),
            Self::Leaves => maps::leaf_sizes(film, tracer),
            Self::Overlap => maps::overlap(film, tracer),
            Self::Instance => maps::instances(film, tracer),
        }
    }
}
