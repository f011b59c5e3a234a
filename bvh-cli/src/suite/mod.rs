//! Scenes and workloads that need no allocator, shared by the command and by firmware.
