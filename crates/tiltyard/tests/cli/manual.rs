//! The manual's examples.

use crate::support::{Answer, KEY, Outcome, Provider, in_lab};

const README: &str = include_str!("../../../../README.md");

fn first_toml(page: &str) -> &str {
    page.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap()
}

#[test]
fn the_examples_for_your_own_model_run() {
    for page in [README, include_str!("../../../../docs/models.md")] {
        in_lab(|lab| {
            let provider = Provider::start(|_| Answer::text());
            lab.write(
                "experiment.toml",
                &first_toml(page).replace("http://127.0.0.1:8080/v1", &provider.base_url()),
            );
            Outcome::of(lab.command("run experiment.toml --out run").env("MY_KEY", KEY))
                .expect(0)
                .says("completed");
            assert_eq!(provider.calls()[0], format!("Bearer {KEY}"));
        });
    }
}

#[test]
fn the_readme_shows_the_demos_real_rates() {
    in_lab(|lab| {
        let table = lab.tiltyard("demo").expect(0).stdout;
        let rows: Vec<_> =
            table.lines().filter(|line| line.contains("(scripted)") && line.contains("3/3")).collect();
        assert_eq!(rows.len(), 3);
        for row in rows {
            let rates = &row[..=row.rfind('%').unwrap()];
            assert!(README.contains(rates), "the README lacks {rates}");
        }
    });
}

#[test]
fn every_test_that_the_containment_page_names_exists() {
    let sources =
        walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli")).into_iter().flatten();
    let code: String = sources.flat_map(|entry| std::fs::read_to_string(entry.path())).collect();
    let page = include_str!("../../../../docs/containment.md");
    let names: Vec<_> =
        page.split('`').skip(1).step_by(2).filter(|word| word.matches('_').count() > 3).collect();
    assert!(names.len() > 10);
    names.iter().for_each(|name| assert!(code.contains(&format!("fn {name}(")), "{name}"));
}

/// An `sh` block is run, and a `text` block is what the last command printed. Any other is the file that the
/// words before it name last.
#[test]
fn the_walk_through_writes_checks_and_runs_a_task() {
    in_lab(|lab| {
        let page = include_str!("../../../../docs/tasks.md");
        let pieces: Vec<_> = page.split("\n## ").nth(1).unwrap().split("```").collect();
        let mut printed = String::new();
        for pair in pieces.chunks_exact(2) {
            match pair[1].split_once('\n').unwrap() {
                ("sh", commands) => {
                    for command in commands.lines() {
                        let code = i32::from(command.ends_with("# exits with 1"));
                        printed = Outcome::of(lab.program("sh").args(["-c", command])).expect(code).stdout;
                    }
                }
                ("text", shown) => assert!(printed.starts_with(shown), "{printed}"),
                (_, content) => drop(lab.write(pair[0].rsplit('`').nth(1).unwrap(), content)),
            }
        }
        lab.report("run").expect("trial-run", "completed", &["backup"]);
    });
}
