//! Internal to Tiltyard: evidence to verdicts.
