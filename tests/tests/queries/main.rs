//! Volume, distance and sweep queries on one level and on two, against oracles that share no code with them.

mod boxes;
mod cases;
mod fixed;
mod hits;
mod nearest;
mod oracle;
mod overlap;
mod scene;
mod sweep;
mod world;
