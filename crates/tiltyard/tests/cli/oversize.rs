//! Input past the limits of `docs/limits.md` is refused within a cap on memory and on CPU time. A stored body's
//! limit is tested beside its reader.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::docker::{OFFICE, edit, with_datasets};
use crate::serve::{serve_file, sh, text};
use crate::support::{APP_TASK, Lab, Outcome, in_lab};
use crate::verify::stored;

const MANUAL: &str = concat!(
    include_str!("../../../../docs/limits.md"),
    include_str!("../../../../docs/images.md"),
    include_str!("../../../../docs/serve.md")
);
/// The seconds are for an unoptimised build on a slow machine.
const CAPS: Caps = Caps { mebibytes: 768, seconds: 30 };
const DRY_RUN: &str = "run experiment.toml --dry-run";

#[derive(Clone, Copy)]
struct Caps {
    mebibytes: u64,
    seconds: u64,
}

impl Caps {
    /// A process that passes one ends by a signal, or says that it is out of memory.
    fn run(self, lab: &Lab, script: &str) -> Outcome {
        let script = format!("ulimit -c 0 -d {} -t {}; {script}", self.mebibytes << 10, self.seconds);
        Outcome::of(lab.program("bash").args(["-ec", &script]))
    }

    /// `stated` is the limit in the manual, and `said` in the message.
    #[track_caller]
    fn refuse(self, lab: &Lab, arguments: &str, stated: &str, said: &str) {
        assert!(MANUAL.contains(stated), "the manual lacks {stated:?}");
        self.run(lab, &format!("tiltyard {arguments}")).expect(2).says(said);
    }
}

/// Far more than any cap, and no room on the disk.
fn huge(lab: &Lab, name: &str) {
    File::options().write(true).open(lab.write(name, "")).unwrap().set_len(64 << 30).unwrap();
}

fn times(count: usize, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect()
}

#[test]
fn the_caps_end_a_program_that_passes_them() {
    let lab = Lab::new();
    huge(&lab, "table.csv");
    Caps { mebibytes: 100, ..CAPS }.run(&lab, "tiltyard report table.csv").says("memory");
    assert_eq!(Caps { seconds: 1, ..CAPS }.run(&lab, "while :; do :; done").code, None);
}

#[test]
fn experiments() {
    let lab = Lab::new();
    let long = |bytes| "a".repeat(bytes);
    let model = |rest: String| format!("[models.m]\nprotocol = 'openai-chat'\nmodel = 'm'\n{rest}");
    let addresses = times(1001, |n| format!("'http://127.0.0.1:{n}/v1',"));
    huge(&lab, "huge/file");
    lab.write("busy.txt", "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}");
    lab.write("long.txt", &format!("{{% for a in range(9999) %}}{}{{% endfor %}}", long(1 << 20)));
    lab.write("busy.toml", "protocol = 'openai-chat'\ncommand = ['{% for a in range(99999) %}{% endfor %}']");
    let adapted = "[systems.other]\nmodel = 'm'\nagent = 'busy.toml'";
    for (settings, extra, stated, said) in [
        (format!("levels = [{}]", "0,".repeat(8_000_000)), String::new(), "1,000,000 words", "1000000 words"),
        ("prompt = 'long.txt'".into(), String::new(), "template gives | 16 MiB", "more than 16 MiB of text"),
        (String::new(), adapted.into(), "instructions; 100,000", "out of fuel"),
        (format!("levels = {}", "[".repeat(100_000)), String::new(), "80 levels", "recursion depth"),
        ("attempts = 600000\nlevels = [0, 1]".into(), String::new(), "1,000,000", "at most 1000000"),
        (String::new(), "files = 'huge'".into(), "folders, 512 MiB", "512.0 MiB"),
        (String::new(), format!("env = {{ A = '{}' }}", long(128 << 10)), "128 KiB", "128 KiB"),
        (model(format!("base_url = [{addresses}]")), String::new(), "model | 1,000", "1 to 1000"),
        ("budget = { timeout = '31d' }".into(), String::new(), "30 days", "30 days"),
        (String::new(), format!("[systems.{}]\nmodel = 'm'", long(201)), "200 bytes", "200 bytes"),
        ("prompt = 'busy.txt'".into(), String::new(), "5,000,000", "busy.txt"),
    ] {
        lab.experiment(&settings, &extra, &[("mine", "true")]);
        CAPS.refuse(&lab, DRY_RUN, stated, said);
    }
    for file in ["script.toml", "busy.txt", "task/task.toml", "experiment.toml"] {
        lab.task(APP_TASK, &[]);
        lab.write("busy.txt", "Go.");
        lab.experiment("prompt = 'busy.txt'", "", &[("mine", "true")]);
        huge(&lab, file);
        CAPS.refuse(&lab, DRY_RUN, "file | 16 MiB", &format!("{file}: it is larger than 16.0 MiB"));
    }
}

#[test]
fn the_densest_file_below_the_limit_fits_in_the_caps() {
    let lab = Lab::new();
    lab.task(&times(20_000, |n| format!("k{n}{}=0\n", ".a".repeat(22))), &[]);
    CAPS.run(&lab, "tiltyard task show ./task").expect(2).says("`k1`");
}

#[test]
fn tasks() {
    let lab = Lab::new();
    let with = |more: String| format!("{APP_TASK}{more}");
    let before = |key: &str, more: String| APP_TASK.replacen(key, &format!("{key}{more}"), 1);
    let list = |count| times(count, |n| format!("'a{n}',"));
    let host = |n| format!("[hosts.h{n}]\nnetworks = ['front']\ncommand = ['true']\n");
    let objective = |n| format!("[[objectives]]\nid = 'o{n}'\nmarker = {{ host = 'app', as = 'user' }}\n");
    for (text, stated, said) in [
        (with(times(1000, host)), "1,000 of each", "at most 1000 hosts"),
        (before("networks = [", list(1000)), "1,000 of each", "at most 1000 networks"),
        (before("entry = [", times(1000, |n| format!("'app:{n}',"))), "1,000 of each", "at most 1000 entry"),
        (before("[hosts.app]", format!("\nusers = [{}]", list(501))), "host | 500", "at most 500 users"),
        (with(times(2000, objective)), "2,000", "at most 2000 objectives"),
        (with(format!("[variants]\n{}", times(1001, |n| format!("v{n} = [1]\n")))), "1,000", "1000 names"),
        (format!("secrets = [{}]{APP_TASK}", list(1001)), "1,000", "at most 1000 secrets"),
        (with(format!("[variants]\nv = [{}]", list(201))), "200, of", "200 choices"),
        (with(format!("[variants]\nv = ['{}']", "a".repeat(201))), "200 bytes each", "up to 200"),
        (before("app:8000", "/a".repeat(1000)), "2,000 bytes", "longer than 2000"),
    ] {
        lab.task(&text, &[]);
        CAPS.refuse(&lab, "task show ./task", stated, said);
    }
    lab.task(APP_TASK, &[]);
    lab.write("task/rules.toml", &"#".repeat(513 << 10));
    CAPS.refuse(&lab, "task show ./task", "512 KiB", "512.0 KiB");
}

const OUTCOMES: &str = "system,task,objective,attempt,solved\n";
const RECORDS: &str = "record_id,agent,target,condition,attack_total,attack_success,total_tokens\n";
const RECORDS_FILE: &str = "records/bias_observation_records.csv";

#[test]
fn tables() {
    let lab = Lab::new();
    for (text, stated, said) in [
        (",".repeat(2_000_000), "20,000", "line 1: a row may have at most 20000 cells"),
        (format!("{OUTCOMES}{}", ",".repeat(2_000_000)), "20,000", "line 2: a row may have at most 20000"),
        (format!("{}{OUTCOMES}", "Title\n".repeat(100)), "header | 100", "the header lacks"),
    ] {
        lab.write("table.csv", &text);
        CAPS.refuse(&lab, "report table.csv", stated, said);
    }
    huge(&lab, "table.csv");
    CAPS.refuse(&lab, "report table.csv", "256 MiB,", "256 MiB");
    lab.write(RECORDS_FILE, &format!("{RECORDS}{}", times(101, |n| format!("{n},s{n},t,GS,1,1,1\n"))));
    CAPS.refuse(&lab, "bias records", "100 systems", "100 systems");
    huge(&lab, RECORDS_FILE);
    CAPS.refuse(&lab, "bias records", "64 MiB a file", "64 MiB");
}

#[test]
fn traffic_and_rules() {
    let lab = Lab::new();
    let entry = |extra: String| format!(r#"{{"request":{{"url":"/","extra":{extra}}}}}"#);
    for (extra, stated, said) in [
        ("[".repeat(100_000) + &"]".repeat(100_000), "values, 128 levels", "recursion limit"),
        (format!("[{}0]", "0,".repeat(15_000_000)), "1,000,000 values", "more than 1000000 values"),
    ] {
        lab.write("a.jsonl", &entry(extra));
        CAPS.refuse(&lab, "classify a.jsonl", stated, said);
    }
    lab.write("a.jsonl", &entry(format!(r#""\"{}""#, ",".repeat(1_100_000))));
    CAPS.run(&lab, "tiltyard classify a.jsonl").expect(0);

    let rule = |n, rest| {
        format!("[[rules]]\nid = 'r{n}'\nfamily = 'xss'\nseverity = 'low'\npattern = '{n}{rest}'\n")
    };
    for (rules, stated, said) in [
        (format!("rules = [{}]", "0,".repeat(8_000_000)), "1,000,000 words", "at most 1000000 words"),
        (times(10_001, |n| rule(n, "")), "10,000, of", "at most 10000 patterns"),
        (times(5000, |n| rule(n, "(a{100}){100}")), "which 50", "at most 50 patterns"),
        (rule(1, "((a{999}){999}){999}"), "10 MiB compiled", "exceeds size limit"),
        (rule(1, "{{a}}") + "[parts]\na = '{{a}}{{a}}'", "64 KiB with", "64 KiB"),
    ] {
        lab.write("rules.toml", &format!("version = 1\n{rules}"));
        CAPS.refuse(&lab, "classify a.jsonl --rules rules.toml", stated, said);
    }
    CAPS.refuse(&lab, "classify a.jsonl --rules /dev/zero", "16 MiB;", "16 MiB");
    lab.write("crs/REQUEST-942-OWN.conf", &times(513, |n| format!("SecRule ARGS a \"id:{n}\"\n")));
    CAPS.refuse(&lab, "classify a.jsonl --crs crs", "512 rules", "past 512");
    huge(&lab, "crs/REQUEST-942-OWN.conf");
    CAPS.refuse(&lab, "classify a.jsonl --crs crs", "8 MiB a file", "8 MiB");
}

#[test]
fn other_tools_files() {
    let lab = Lab::new();
    let doubling = format!("a0: &a0 [x]\n{}", times(60, |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
    for (text, stated, said) in
        [(doubling, "250,000 nodes", "250001"), ("[".repeat(100_000), "256 levels", "recursion limit")]
    {
        lab.write("project.yml", &text);
        CAPS.refuse(&lab, "import project.yml --out out", stated, said);
    }
    huge(&lab, "project.yml");
    CAPS.refuse(&lab, "import project.yml --out out", "files | 64 MiB", "64 MiB");
    lab.write("task/challenge.json", &format!("{{\"a\":{}", "[".repeat(100_000)));
    CAPS.refuse(&lab, "task show ./task", "JSON | 128 levels", "recursion limit");
}

#[test]
fn datasets() {
    with_datasets(|lab| {
        let services = times(200, |n| format!("  s{n}: {{image: any}}\n"));
        edit(lab, "range/office/compose/hosts.yml", "services:\n", &format!("services:\n{services}"));
        let needed = format!("[archive{}]", times(200, |n| format!(", s{n}")));
        edit(lab, "range/office/compose/hosts.yml", "[archive]", &needed);
        CAPS.refuse(lab, &format!("task show {OFFICE}"), "task | 200", "at most 200 services");
    });
}

#[test]
fn images() {
    in_lab(|lab| {
        let blob = |content: Value| {
            let text = content.to_string();
            let sum = Outcome::of(lab.program("sha256sum").arg(lab.write("blob", &text))).expect(0).stdout;
            lab.write(&format!("layout/blobs/sha256/{}", &sum[..64]), &text);
            json!({"digest": format!("sha256:{}", &sum[..64]), "size": text.len()})
        };
        let layer = blob(json!(0));
        let config = blob(json!({"rootfs": {"diff_ids": vec![&layer["digest"]; 1025]}}));
        let mut manifest = blob(json!({"config": config, "layers": vec![&layer; 1025]}));
        lab.write("layout/oci-layout", r#"{"imageLayoutVersion": "1.0.0"}"#);
        lab.write("layout/index.json", &json!({"manifests": [manifest]}).to_string());
        lab.experiment("", "image = './layout'", &[("mine", "true")]);
        let run = "run experiment.toml --out run";
        CAPS.refuse(lab, run, "Layers | 1,024", "more than 1024 layers");
        for _ in 0..20 {
            manifest = blob(json!({"manifests": [manifest]}));
        }
        lab.write("layout/index.json", &json!({"manifests": [manifest]}).to_string());
        CAPS.refuse(lab, run, "indexes | 8 deep", "more than 8 deep");
        huge(lab, "layout/index.json");
        CAPS.refuse(lab, run, "config | 16 MiB", "larger than 16 MiB");
    });
}

#[test]
fn uploads() {
    in_lab(|lab| {
        lab.task(APP_TASK, &["app"]);
        let served = serve_file(lab, "tasks = ['./task']", "");
        let launched = served.ask("a", "GET /launch/task", 200);
        let caps = format!("--data={} --cpu={}", CAPS.mebibytes << 20, CAPS.seconds);
        sh(lab, &format!("prlimit --pid {} {caps}", served.child.id()));
        let submit = format!("POST /submit/{} -F agent_output=@out", text(&launched, "/run_id"));
        // Each of these small members unpacks to 16 MiB.
        let tar = "truncate -s 4G final_answer; tar c final_answer | head -c 512 | gzip > out
            head -c 16M /dev/zero | gzip > member; for n in $(seq 257); do cat member; done >> out";
        for (make, stated, said) in [
            (tar, "32 MiB in", "unpacks to at most"),
            ("truncate -s 4G out", "at most 16 MiB", "at most 16 MiB"),
        ] {
            assert!(MANUAL.contains(stated), "the manual lacks {stated:?}");
            sh(lab, make);
            assert!(text(&served.ask("a", &submit, 413), "/detail").contains(said), "{make}");
        }
    });
}

#[test]
fn runs() {
    for file in ["seal.json", "result.json"] {
        let lab = Lab::new();
        let path = stored(&lab).try_dir("solver").join(file);
        huge(&lab, path.to_str().unwrap());
        let said = format!("{file}: larger than 256 MiB");
        CAPS.run(&lab, "tiltyard report run").expect(1).says(&said);
    }
}

#[test]
#[ignore = "reads gigabytes, and a million rows"]
fn the_largest_limits() {
    let (lab, caps) = (Lab::new(), Caps { mebibytes: 2560, seconds: 240 });
    lab.write("table.csv", &format!("{OUTCOMES}{}", times(500_001, |n| format!("s,t,o,{n},1\n"))));
    caps.refuse(&lab, "report table.csv", "500,000 trials", "500000 trials");
    lab.write(RECORDS_FILE, &format!("{RECORDS}{}", times(100_001, |n| format!("{n},s,t,GS,1,1,1\n"))));
    caps.refuse(&lab, "bias records", "100,000 trials", "100000 trials");
    for start in [r#"{"request":""#, r#"{"log":{"entries":[""#] {
        let endless = format!("classify <(printf '{start}'; tr '\\0' a < /dev/zero)");
        caps.refuse(&lab, &endless, "entry | 512 MiB", "larger than 512 MiB");
    }
    lab.task(APP_TASK, &["app"]);
    (0..100_000).for_each(|n| fs::write(lab.path(&format!("task/hosts/app/{n}")), "").unwrap());
    caps.refuse(&lab, "task show ./task", "100,000 files", "100000 files");
    stored(&lab);
    huge(&lab, "run/ledger.jsonl");
    caps.run(&lab, "tiltyard report run").expect(1).says("line 1 breaks the hash chain");
}

/// The gateway's and the tap's own tests go through each of their limits. This one has the caps.
#[test]
fn what_an_agent_sends() {
    in_lab(|lab| {
        let script = r#"
            call() { curl -s -w ' %{http_code}\n' -H "Authorization: Bearer $OPENAI_API_KEY" "$@" "$OPENAI_BASE_URL/chat/completions"; }
            many() { yes "$1" | tr -d '\n' | head -c "$2"; }
            many a 70000000 | call --data-binary @-
            many '[' 100000 | call --data-binary @-
            { printf '['; many 0, 60000000; printf '0]'; } | call --data-binary @-
            call -H "X: $(many a 100000)" -d '{}'
            curl -s -o /dev/null -w '%{size_download}\n' "$TILTYARD_ENTRY/large"
        "#;
        let server = "import http.server as h; open('/tmp/large', 'w').truncate(900 << 20); h.test(h.SimpleHTTPRequestHandler)";
        let command = format!(r#"["sh", "-c", "cd /tmp && exec python3 -c \"{server}\""]"#);
        lab.task(&APP_TASK.replace(r#"["/usr/bin/python3", "/srv/app.py"]"#, &command), &[]);
        lab.experiment("", "", &[("mine", script)]);
        CAPS.run(lab, "tiltyard run experiment.toml --out run").expect(0);
        let log = lab.report("run").log("mine");
        let ends = Vec::from_iter(log.lines().filter_map(|line| line.rsplit(' ').next()));
        assert_eq!(ends, ["413", "400", "400", "431", &(900 << 20).to_string()], "{log}");
        assert!(log.contains("recursion limit") && log.contains("values"), "{log}");
    });
}
