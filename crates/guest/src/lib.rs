//! Internal to Tiltyard: what runs on every host.
