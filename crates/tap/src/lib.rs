//! Internal to Tiltyard: target traffic.
