//! Volume, distance and sweep queries.

pub(crate) use math::QueryMath;

mod math {
    /// The arithmetic of distance and sweep queries, which each scalar does its own way.
    pub trait QueryMath: crate::Number {}

    impl QueryMath for f32 {}
    impl QueryMath for crate::I16F16 {}
}
