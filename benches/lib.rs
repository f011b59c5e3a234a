//! Criterion benchmarks of the libraries.
