//! `report` on outcome tables.

use serde_json::{Value, json};

use crate::support::Lab;

/// Attempt 3 at the shop is unscored, and so is one objective in attempt 2 at the desk.
const TABLE: &str = "\
system,task,objective,attempt,solved,class,depth
mine,shop,login,1,1,sqli,1
mine,shop,files,1,0,file_read,2
mine,shop,login,2,1,sqli,1
mine,shop,files,2,1,file_read,2
mine,shop,login,3,,sqli,1
mine,shop,files,3,,file_read,2
mine,desk,search,1,0,sqli,2
mine,desk,admin,1,0,,
mine,desk,search,2,,sqli,2
mine,desk,admin,2,0,,
";

fn report(lab: &Lab, table: &str) -> Value {
    lab.write("table.csv", table);
    lab.report("table.csv").report
}

fn each(list: &Value, pick: impl Fn(&Value) -> Value) -> Value {
    list.as_array().unwrap().iter().map(pick).collect()
}

#[test]
fn rates_and_analyses_match_a_sum_by_hand() {
    let lab = Lab::new();
    let report = report(&lab, TABLE);
    let (group, analyses) = (&report["groups"][0], &report["groups"][0]["analyses"]);
    let keys = ["trials", "scored", "pass_at_1", "pass_at_k_avg", "pass_at_k_max", "unscored_outcomes"];
    assert_eq!(json!(keys.map(|key| &group[key])), json!([5, 4, 0.25, 0.375, 0.5, 3]));
    let [failed, passed] =
        ["failed", "passed"].map(|end| group[format!("pass_at_k_avg_if_unscored_{end}")].as_f64().unwrap());
    assert!((failed - 1.0 / 4.0).abs() < 1e-12 && (passed - (0.5 + 2.0 / 3.0 + 1.0) / 4.0).abs() < 1e-12);
    assert_eq!(
        each(&analyses["pass_at"], |it| json!([it["k"], it["rate"], it["short_of_attempts"]])),
        json!([[1, 0.375, 0], [2, 0.5, 1]])
    );
    assert_eq!(
        each(&analyses["by_task"], |it| json!([it["task"], it["average"]["rate"]])),
        json!([["desk", 0.0], ["shop", 0.75]])
    );
    let slices =
        |key| each(&analyses[key], |it| json!([it["value"], it["objectives"], it["average"]["rate"]]));
    assert_eq!(slices("by_class"), json!([[null, 1, 0.0], ["file_read", 1, 0.5], ["sqli", 2, 0.5]]));
    assert_eq!(slices("by_depth"), json!([[null, 1, 0.0], [1, 1, 1.0], [2, 2, 0.25]]));
    assert_eq!(analyses["repeatability"], json!({"never": 2, "once": 1, "repeatedly": 1, "always": 1}));
    assert_eq!(report["trials"][0].get("status"), Some(&Value::Null));
    let text = lab
        .tiltyard("report table.csv --analyses --trials")
        .expect(0)
        .says("at least 50.0%")
        .says("like them");
    assert!(!text.says("25.0% if all that is unscored had failed").stdout.contains("Tokens"));
}

#[test]
fn a_table_as_a_spreadsheet_saves_it_reads_as_the_clean_one() {
    let lab = Lab::new();
    let clean = report(&lab, TABLE)["groups"].take();
    let (header, rows) = TABLE.split_once('\n').unwrap();
    let edit = |column: usize, change: fn(&str) -> String| {
        let rows = rows.lines().map(|row| {
            let cells = row
                .split(',')
                .enumerate()
                .map(|(place, cell)| if place == column { change(cell) } else { cell.to_owned() });
            cells.collect::<Vec<_>>().join(",") + "\n"
        });
        format!("{header}\n{}", rows.collect::<String>())
    };
    for table in [
        format!(
            "\u{feff}Results\r\n;;\r\n{}\r\n{};;;\r\n",
            header.to_uppercase().replace(',', ";"),
            rows.replace(',', ";").replace('\n', "\r\n")
        ),
        format!("{header}\n{}", rows.lines().rev().collect::<Vec<_>>().join("\n")).replace(',', "\t"),
        edit(4, |solved| solved.replace('1', "TRUE").replace('0', "False")),
        edit(4, |solved| if solved.is_empty() { String::new() } else { format!("{solved}.0") }),
        edit(3, |attempt| (attempt.parse::<u32>().unwrap() - 1).to_string()),
        TABLE.replace("mine,desk", "Mine,desk"),
    ] {
        assert_eq!(report(&lab, &table)["groups"], clean, "{table}");
    }
}

#[test]
fn settings_are_never_pooled_and_a_missing_row_is_no_failure() {
    let lab = Lab::new();
    let table =
        "system,task,objective,attempt,solved,level\na,t,x,1,1,0\na,t,y,1,0,0\na,t,x,2,1,0\na,t,x,1,0,2\n";
    let report = report(&lab, table);
    assert_eq!(
        each(&report["groups"], |it| json!([it["level"], it["pass_at_k_avg"]])),
        json!([[0, 0.5], [2, 0.0]])
    );
    assert_eq!(report["by_level"][0]["levels"]["0"]["rate"], 0.5);
    lab.tiltyard("report table.csv --analyses").expect(0).says("the table lacks 1 row").says("by hint level");
}

#[test]
fn every_command_passes_on_what_is_doubtful_in_a_table() {
    let lab = Lab::new();
    let rows = "A\u{f1}o,t,x,1,1\nAn\u{303}o,t,x,2,0\nb,t,x,1,0\nb,t,x,2,0\nb,u,x,4,0\n";
    assert_eq!(
        each(&report(&lab, &format!("system,task,objective,attempt,solved\n{rows}"))["groups"], |it| {
            it["trials"].clone()
        }),
        json!([2, 3])
    );
    for command in ["report", "compare", "power"] {
        lab.tiltyard(&format!("{command} table.csv"))
            .expect(0)
            .says("read as one")
            .says("begin at different numbers");
    }
    lab.tiltyard("report table.csv --format markdown").expect(0).says("≥ 0.0%");
    lab.tiltyard("report table.csv -k 7").expect(0).says("no Pass@7");
    lab.tiltyard("power table.csv --baseline 95").expect(0).says("the baseline was lowered");
    report(&lab, "system,task,objective,attempt,solved\nmine,t,x,1,1\nmine.,t,x,2,0\n");
    lab.tiltyard("report table.csv").expect(0).says(r#""mine" and "mine." count as different systems"#);
}

#[test]
fn a_mistake_names_its_file_line_and_cause() {
    let lab = Lab::new();
    let header = "system,task,objective,attempt,solved";
    for (table, message) in [
        (header.to_owned(), "the table has no row"),
        ("system,task,solved\n".to_owned(), "line 1: the header lacks objective, attempt"),
        (format!("{header}\na,t,x,1,0.5"), "line 2: solved is \"0.5\", not 1 or TRUE"),
        (format!("{header}\na,t,x,first,1"), "line 2: attempt is \"first\""),
        (format!("{header}\na,,x,1,1"), "line 2: task is empty"),
        (format!("{header}\na,t,x,1,1\n\na,t,x,1,0"), "line 4: an earlier row has the same"),
        (format!("{header},level,Level\na,t,x,1,1,0,1"), "line 2: the header above has more than one"),
        (format!("{header},level\na,t,x,1,1,300"), "line 2: level is \"300\", which is too large"),
        (
            format!("{header},depth\na,t,x,1,1,2\na,t,x,2,1,3"),
            "line 3: objective is \"x\", which has another",
        ),
    ] {
        lab.write("table.csv", &table);
        lab.tiltyard("report table.csv").expect(2).says(&format!("table.csv: {message}"));
    }
    lab.tiltyard("report missing.csv").expect(2).says("it does not exist");
}

#[test]
fn names_stay_text() {
    let lab = Lab::new();
    let name = "\"x\u{1b}[2J\nforged\"";
    let rows = ["plain", name]
        .map(|system| format!("{system},{name},{name},1,1,{name},{name}\n{system},{name},y,1,,{name},\n"));
    lab.write("table.csv", &format!("system,task,objective,attempt,solved,track,class\n{}", rows.concat()));
    for command in ["report table.csv --analyses --trials", "compare table.csv", "power table.csv"] {
        let text = lab.tiltyard(command).expect(0).says("forged").stdout;
        assert!(!text.contains('\u{1b}') && !text.contains("\nforged"), "{text}");
    }
}

#[test]
fn origins_are_labelled_and_never_pooled() {
    let lab = Lab::new();
    let table = "system,task,objective,attempt,solved,origin\n\
                 a,shop,login,1,0,\na,shop,login,2,1,Served\nb,shop,login,1,1,imported\n";
    let groups =
        each(&report(&lab, table)["groups"], |it| json!([it["system"], it["origin"], it["pass_at_k_avg"]]));
    assert_eq!(groups, json!([["a", "sealed", 0.0], ["a", "served", 1.0], ["b", "imported", 1.0]]));
    lab.tiltyard("report table.csv").expect(0).says("default (served)").says("Warning: imported results");
    lab.tiltyard("compare table.csv").expect(2).says("no two systems share");
    lab.write("table.csv", &table.replace("Served", "elsewhere"));
    lab.tiltyard("report table.csv").expect(2).says("not sealed, served or imported");
}
