//! The table of crates in `docs/architecture.md`, against the manifests.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

const PAGE: &str = include_str!("../../../../docs/architecture.md");

#[test]
fn the_table_lists_every_crate_above_those_that_it_depends_on() {
    let rows = PAGE.lines().skip_while(|line| *line != "## Crates").skip_while(|line| !line.starts_with('|'));
    let first_cells = rows.map_while(|row| row.split('|').nth(1));
    let listed: Vec<_> = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folders = fs::read_dir(crates).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(BTreeSet::from_iter(folders), listed.iter().map(Into::into).collect());

    for (position, name) in listed.iter().enumerate() {
        let manifest: toml::Table =
            fs::read_to_string(crates.join(name).join("Cargo.toml")).unwrap().parse().unwrap();
        let used = manifest.get("dependencies").and_then(toml::Value::as_table);
        for other in used.iter().flat_map(|it| it.keys()).filter_map(|key| key.strip_prefix("tiltyard-")) {
            assert!(listed[position + 1..].contains(&other), "{name} uses {other}, which is not below it");
        }
    }
}
