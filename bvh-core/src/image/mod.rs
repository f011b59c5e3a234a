//! Baked images: a mesh and its tree as bytes that are queried in place.
