//! `classify`.
