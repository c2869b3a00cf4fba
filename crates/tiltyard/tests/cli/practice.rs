//! The practice applications.
