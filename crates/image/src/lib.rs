//! Internal to Tiltyard. Owns root file systems from OCI images.
