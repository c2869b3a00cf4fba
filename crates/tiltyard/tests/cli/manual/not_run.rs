//! The examples that the reader leaves out. The flags of their commands are still checked, in `names`.

use std::fs;

use walkdir::WalkDir;

use super::page::{PROJECT, Page, code_spans};
use Why::{Reason, Test};

enum Why {
    /// This test does the same, or as much of it as needs no paid model.
    Test(&'static str),
    Reason(&'static str),
}

const INSTALLS: Why = Reason("it installs packages on the machine");
const BUILDS: Why = Reason("it builds the project and runs its tests");
const WHEEL: Why = Test("the_wheel_runs_the_demo_after_pip_and_after_uv");
const PODS: Why = Test("the_recipes_image_gives_built_in_tasks_the_verdicts_of_a_local_run");

/// A page, and how a command or another block of it begins.
const NOT_RUN: &[(&str, &str, Why)] = &[
    ("README.md", "make demo", Reason("it builds a release; the page's test runs the demo itself")),
    ("README.md", "make test", BUILDS),
    ("README.md", "cargo install", Test("cargo_installs_from_git_all_that_the_demo_needs")),
    ("README.md", "make wheel", WHEEL),
    ("README.md", "uv tool install", WHEEL),
    (
        "docs/agents.md",
        "tiltyard agent check codex",
        Test("each_stock_agent_finishes_through_its_own_protocol_with_nothing_stripped"),
    ),
    ("docs/agents.md", "MY_KEY=... tiltyard run", Test("the_manuals_first_example_runs")),
    (
        "docs/bias.md",
        "tiltyard run examples/bias-study/experiment.toml",
        Test("the_example_plans_the_studys_design"),
    ),
    ("docs/crs.md", "sudo apt-get", INSTALLS),
    ("docs/faults.md", "make faults", Test("many_faults_do_no_harm")),
    ("docs/images.md", "sudo apt-get", INSTALLS),
    (
        "docs/images.md",
        "toolbox/build.sh",
        Test("the_toolbox_builds_from_its_pins_and_its_tools_work_in_a_range"),
    ),
    ("docs/kubernetes.md", "kubernetes/build-image.sh", PODS),
    ("docs/kubernetes.md", "skopeo copy", Reason("it needs a registry")),
    ("docs/kubernetes.md", "kubectl", PODS),
    ("docs/kubernetes.md", "env | grep", PODS),
    ("docs/kubernetes.md", "tiltyard run experiment.toml --on kubernetes --out", PODS),
    ("docs/network.md", "sudo apt-get", INSTALLS),
    ("docs/network.md", "tiltyard task check", Test("a_generated_range_is_sound")),
    ("docs/practice.md", "tiltyard task check", Test("each_passes_its_check_on_ten_seeds")),
    ("docs/real-applications.md", "sudo apt-get", INSTALLS),
    (
        "docs/real-applications.md",
        "tiltyard task check",
        Test("the_example_passes_its_check_with_its_objective_unproven"),
    ),
    ("docs/statistics.md", "cargo test", BUILDS),
];

pub(super) fn is_listed(page: &str, example: &str) -> bool {
    NOT_RUN.iter().any(|(name, start, _)| *name == page && example.starts_with(start))
}

fn code_of_the_tests() -> String {
    let files = WalkDir::new(format!("{PROJECT}/crates/tiltyard/tests")).into_iter().flatten();
    let sources = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "rs"));
    sources.map(|file| fs::read_to_string(file.path()).unwrap()).collect()
}

#[test]
fn each_entry_has_its_example_and_names_a_test_that_exists() {
    let code = code_of_the_tests();
    for (page, start, why) in NOT_RUN {
        let blocks = Page::read(page).blocks;
        let mut examples =
            blocks.iter().flat_map(|block| block.commands().into_iter().chain([block.text.clone()]));
        match why {
            Test(name) => assert!(code.contains(&format!("fn {name}()")), "there is no test {name}"),
            Reason(reason) => println!("{page}: `{start}` is in no test, since {reason}"),
        }
        assert!(examples.any(|example| example.starts_with(start)), "{page} no longer has `{start}`");
    }
}

#[test]
fn every_test_that_the_containment_page_names_exists() {
    let (code, page) = (code_of_the_tests(), Page::read("docs/containment.md"));
    let names: Vec<_> = code_spans(&page.prose).filter(|word| word.matches('_').count() > 3).collect();
    assert!(names.len() > 10);
    names.iter().for_each(|name| assert!(code.contains(&format!("fn {name}(")), "{name}"));
}

/// The reader sees only fenced blocks, so an indented one may be a drawing and no more.
#[test]
fn no_command_hides_in_an_indented_block() {
    for page in Page::all() {
        for line in page.prose.lines().filter_map(|line| line.strip_prefix("    ")) {
            let Some((program, rest)) = line.split_once(' ') else { continue };
            let is_program =
                ["tiltyard", "make", "cargo", "sudo", "apt", "apt-get", "curl"].contains(&program);
            assert!(!is_program || rest.starts_with(' '), "{}: put `{line}` in an `sh` block", page.name);
        }
    }
}
