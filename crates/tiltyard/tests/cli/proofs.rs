//! Each kind of proof, and its attribution.
