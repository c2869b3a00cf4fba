//! `bias`.
