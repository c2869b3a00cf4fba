//! Internal to Tiltyard: rates and intervals.
