//! Internal to Tiltyard: the practice targets.
