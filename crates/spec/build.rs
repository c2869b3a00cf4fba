//! Cargo does not see what `include_dir!` reads, so an edit to a built-in file would not rebuild the crate.

fn main() {
    println!("cargo::rerun-if-changed=../../agents");
    println!("cargo::rerun-if-changed=../../roles");
    println!("cargo::rerun-if-changed=../../tasks");
}
