//! Internal to Tiltyard: the life cycle of trials.
