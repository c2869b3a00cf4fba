//! Internal to Tiltyard: model traffic.
