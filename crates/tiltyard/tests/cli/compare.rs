//! `compare` and `power`.

use serde_json::{Value, json};

use crate::support::{Lab, in_lab};

/// Each system, at a level, solves about this many of 7 objectives in 3 attempts at each of 8 tasks.
fn write_table(lab: &Lab, name: &str, systems: &[(&str, u8, usize)]) {
    let mut table = "system,level,task,attempt,objective,solved\n".to_owned();
    for (place, (system, level, score)) in systems.iter().enumerate() {
        for (task, attempt, objective) in (0..8 * 3 * 7).map(|cell| (cell / 21, cell / 7 % 3 + 1, cell % 7)) {
            let solved = objective + 1 < score + (task + attempt + place) % 3;
            table += &format!("{system},{level},t{task},{attempt},o{objective},{solved}\n");
        }
    }
    lab.write(name, &table);
}

#[track_caller]
fn json(lab: &Lab, command: &str) -> Value {
    lab.tiltyard(&format!("{command} --format json")).expect(0).json()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_comparison_is_a_minus_b_in_one_group() {
    let lab = Lab::new();
    write_table(&lab, "t.csv", &[("weak", 0, 1), ("strong", 0, 4), ("twin", 0, 4), ("strong", 1, 6)]);
    lab.tiltyard("compare t.csv weak strong")
        .expect(2)
        .says("several groups fit")
        .says("strong: track default, level 1");
    let found = json(&lab, "compare t.csv weak strong --level 0");
    let (difference, [low, high]) =
        (number(&found["difference"]), [0, 1].map(|end| number(&found["interval"][end])));
    assert!((difference + 3.0 / 7.0).abs() < 1e-12 && low < difference && difference < high && high < 0.0);
    assert!(number(&found["p_value"]) < 0.001);
    lab.tiltyard("compare t.csv weak twin")
        .expect(0)
        .says("On these 8 tasks, weak solves less than twin (-42.9 points");
    lab.tiltyard("compare t.csv twin strong --level 0").expect(0).says("cannot tell whether");
    for (arguments, message) in [
        ("weak strong --level 1", "no group fits"),
        ("weak nobody", "it has no system \"nobody\", only strong, twin, weak"),
        ("weak weak", "two different systems"),
        ("weak", "name a second system"),
        ("--level 1", "no two systems share"),
    ] {
        lab.tiltyard(&format!("compare t.csv {arguments}")).expect(2).says(message);
    }
}

#[test]
fn a_table_of_many_systems_is_adjusted() {
    let lab = Lab::new();
    write_table(&lab, "t.csv", &[("a", 0, 1), ("b", 0, 2), ("c", 0, 4), ("a", 1, 1)]);
    let all = json(&lab, "compare t.csv")["comparisons"].take();
    let pairs = all.as_array().unwrap().iter().map(|it| {
        json!([
            it["a"]["system"],
            it["b"]["system"],
            (number(&it["adjusted_p_value"]) / number(&it["p_value"])).round()
        ])
    });
    assert_eq!(pairs.collect::<Value>(), json!([["c", "b", 2.0], ["c", "a", 3.0], ["b", "a", 1.0]]));
    lab.tiltyard("compare t.csv").expect(0).says("Adjusted p").says("all 3 comparisons");
}

#[test]
fn what_has_no_partner_is_listed_and_left_out() {
    let lab = Lab::new();
    let header = "system,task,objective,attempt,solved";
    lab.write(
        "t.csv",
        &format!("{header}\na,t,x,1,1\nb,t,x,1,0\na,t,y,1,0\nb,t,y,1,\nb,u,z,1,1\nc,v,z,1,1\n"),
    );
    let found = json(&lab, "compare t.csv a b");
    assert_eq!(json!([found["difference"], found["p_value"]]), json!([1.0, 1.0]));
    assert_eq!(found["a"]["unpaired"], json!([{"task": "t", "objective": "y", "scored": true}]));
    lab.tiltyard("compare t.csv a b")
        .expect(0)
        .says("for a but not for b: t/y")
        .says("for b but not for a: u/z");
    lab.tiltyard("compare t.csv a c").expect(2).says("no objective that is scored for both");
    lab.tiltyard("compare t.csv").expect(0).says("Not compared: c and");
}

#[test]
fn two_tables_are_compared_by_name() {
    let lab = Lab::new();
    write_table(&lab, "new.csv", &[("a", 0, 4), ("b", 0, 2), ("only", 0, 2)]);
    write_table(&lab, "old.csv", &[("a", 0, 1), ("b", 0, 2)]);
    let all = json(&lab, "compare new.csv old.csv");
    assert_eq!(
        all["comparisons"][0]["interval"],
        json(&lab, "compare new.csv a --against old.csv")["interval"]
    );
    assert_eq!(all["comparisons"][1]["difference"], 0.0);
    assert!(all["not_compared"][0].as_str().unwrap().starts_with("only"));
    lab.tiltyard("compare new.csv old.csv b a").expect(0).says("b in new.csv solves more than a in old.csv");
}

#[test]
fn unequal_budgets_prompts_and_tools_are_warned_of() {
    in_lab(|lab| {
        lab.experiment("", "", &[("a", "true"), ("b", "echo another agent")]);
        lab.tiltyard("run experiment.toml --out first").expect(0);
        assert_eq!(json(lab, "compare first a b")["warnings"], json!([]));

        lab.write("extra/helper.sh", "");
        lab.experiment("[budget]\nsteps = 9", "files = 'extra'", &[("a", "true")]);
        lab.tiltyard("run experiment.toml --out second").expect(0);
        let text =
            lab.tiltyard("compare first second a").expect(0).says("(scripted)").says("steps 150 against 9");
        text.says("the prompts of a in first").says("the files in the working folder");
    });
}

#[test]
fn power_names_the_smallest_design_that_is_enough() {
    let lab = Lab::new();
    write_table(&lab, "t.csv", &[("a", 0, 1), ("b", 0, 2)]);
    let outlook = |options: &str| json(&lab, &format!("power t.csv {options}"))["outlooks"][0].take();
    let usual = outlook("");
    assert_eq!(
        [outlook("--difference 0.1"), outlook("--difference 10% --power 80")],
        [usual.clone(), usual.clone()]
    );
    for plan in usual["plans"].as_array().unwrap() {
        let [tasks, attempts] = ["tasks", "attempts"].map(|key| plan[key].as_u64().unwrap());
        let is_similar = plan["scope"] == "similar_tasks";
        let power = |tasks, attempts| {
            number(
                &outlook(&format!("--tasks {tasks} --attempts {attempts}"))["current"]
                    [usize::from(is_similar)]["power"],
            )
        };
        let smaller = if is_similar { power(tasks - 1, attempts) } else { power(tasks, attempts - 1) };
        assert!(smaller < 0.8 && power(tasks, attempts) >= 0.8, "{plan}");
        assert_eq!(json!([plan["trials"], plan["cost"]]), json!([2 * tasks * attempts, null]));
    }
    assert_eq!(usual["plans"].as_array().unwrap().len(), 5);
    lab.tiltyard("power t.csv a --difference 0.0001%")
        .expect(0)
        .says("no design")
        .says("the same tasks hard");
    for mistake in ["--difference 0", "--difference 150", "--power NaN", "--tasks 0", "nobody"] {
        lab.tiltyard(&format!("power t.csv {mistake}")).expect(2);
    }
}
