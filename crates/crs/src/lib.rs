//! Internal to Tiltyard. Owns the evaluation of a copy of the Core Rule Set.
