//! The example that wraps real software.
