//! Internal to Tiltyard. Owns the metrics of behaviour and bias.
