//! Two-level scenes: instances of shared meshes.
