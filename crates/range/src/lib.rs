//! Internal to Tiltyard: hosts and networks.
