//! Q16.16 rays against nodes and triangles.
