//! Internal to Tiltyard. Owns the step from a shell call to its programs and tactics.
