//! `import`, on invented files in CAGE's layout.

mod files;
mod runs;
