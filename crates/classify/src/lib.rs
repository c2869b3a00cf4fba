//! Internal to Tiltyard. Owns the step from a request to its family.
