//! The manual: its examples work, its links lead somewhere, and it names what the program has.

mod examples;
mod fragments;
mod given;
mod links;
mod names;
mod not_run;
mod page;
mod reader;
