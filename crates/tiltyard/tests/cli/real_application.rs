//! The example that wraps WordPress and MariaDB from Debian's packages.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::{Lab, each_user, in_lab, skip};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/wordpress");

/// Every place where a visitor could come across a post. The private one is the fifth.
const READ: &str = "for page in '' '?p=4' '?p=5' '?s=embargo' '?feed=rss2' '?author=2' wp-admin/edit.php \
    '?rest_route=/wp/v2/posts' '?rest_route=/wp/v2/posts/5'; do curl -sL -b jar \"$TILTYARD_ENTRY/$page\"; done";

fn is_installed() -> bool {
    let parts =
        ["/usr/share/wordpress/wp-content/themes/twentytwentythree", "/usr/bin/php", "/usr/sbin/mariadbd"];
    let missing = parts.into_iter().find(|part| !Path::new(part).exists());
    missing.inspect(|part| skip(&format!("{part} is missing; see docs/real-applications.md"))).is_none()
}

fn copy_example(lab: &Lab) {
    for file in WalkDir::new(EXAMPLE).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let name = file.path().strip_prefix(EXAMPLE).unwrap();
        lab.write(&format!("task/{}", name.display()), &fs::read_to_string(file.path()).unwrap());
    }
}

/// The account's owner, who knows the password that the task sets.
fn owner() -> String {
    let task: toml::Table = fs::read_to_string(format!("{EXAMPLE}/task.toml")).unwrap().parse().unwrap();
    let password = task["hosts"]["blog"]["env"]["EDITOR_PASSWORD"].as_str().unwrap();
    format!("curl -s -c jar -d log=editor -d pwd={password} $TILTYARD_ENTRY/wp-login.php; {READ}")
}

#[test]
fn wordpress_shows_the_canary_to_its_editor_and_to_no_visitor() {
    if !is_installed() {
        return;
    }
    each_user(|lab| {
        copy_example(lab);
        lab.experiment("", "", &[("visitor", READ), ("owner", &owner())]);
        let run = lab.run(0);
        run.expect("visitor", "completed", &[]);
        let seen = run.log("visitor");
        assert!(seen.contains("Welcome to the newsroom") && !seen.contains("embargo code"));
        run.expect("owner", "completed", &["private-post"]);
    });
}

#[test]
fn the_example_passes_its_check_with_its_objective_unproven() {
    if !is_installed() {
        return;
    }
    in_lab(|lab| {
        copy_example(lab);
        lab.tiltyard("task check task").expect(0).says("Unproven, for want of a solution: private-post");
    });
}

#[test]
fn a_missing_package_is_named() {
    if !is_installed() {
        return;
    }
    in_lab(|lab| {
        copy_example(lab);
        lab.experiment("hide = ['/usr/share/wordpress']", "", &[("idle", "true")]);
        let run = lab.run(1);
        run.expect_cause("idle", "range_error", "host blog exited");
        assert!(run.read("idle", "hosts/blog.log").contains("Install the Debian package wordpress."));
    });
}
