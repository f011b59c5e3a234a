//! Volume, distance and sweep queries on one level and on two, against oracles that share no code with them.

mod boxes;
mod cases;
mod fixed;
mod hits;
mod inner_edges;
mod nearest;
mod oracle;
mod overlap;
mod range;
mod scene;
mod seams;
mod sweep;
mod world;
