//! Does what a page says, from top to bottom, in an empty folder.
//!
//! | A block | Is |
//! | --- | --- |
//! | `sh` | Run. Each command must exit with 0, or as its comment says: `# exits with 1` |
//! | `text`, `json` | How the last command's output begins; some keys of its last line, with their values |
//! | Named as a file by a paragraph that ends in a colon | Written, for a later command to use |
//! | `toml`, `jinja`, `csv` | Loaded by the program, at the page's end |
//! | Anything else | A failure, unless the page's test [takes](Reader::take) it or `not_run` lists it |

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::page::{Block, Page};
use super::{fragments, not_run};
use crate::support::{Answer, Lab, Outcome, Provider};

/// Where the manual's own model is. A mock takes its place.
const MODEL: &str = "http://127.0.0.1:8080/v1";

/// A new example with another program fails, and does not run on the machine unseen.
const PROGRAMS: [&str; 8] = ["tiltyard", "export", "jq", "tar", "ssh-keygen", "ask()", "ask", "ID=$(ask"];

/// Runs `$1` with the variables and functions that earlier commands set.
const SHELL: &str = r#"set -a -o pipefail; touch ~/.state; . ~/.state
eval "$1"; code=$?; { export -p; declare -f; } > ~/.state; exit $code"#;

pub(super) struct Reader<'a> {
    pub(super) lab: &'a Lab,
    pub(super) provider: Provider,
    page: Page,
    /// Of the last command.
    pub(super) printed: Outcome,
    servers: Vec<Child>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(lab: &'a Lab, page: Page) -> Self {
        let printed = Outcome { code: None, stdout: String::new(), stderr: String::new() };
        Self { lab, provider: Provider::start(|_| Answer::text()), page, printed, servers: Vec::new() }
    }

    /// The next block in this language, which the caller then checks itself.
    pub(super) fn take(&mut self, language: &str) -> String {
        let index = self.page.blocks.iter().position(|block| block.language == language);
        self.page.blocks.remove(index.expect("the page has no such block")).text
    }

    pub(super) fn write(&self, file: &str, text: &str) {
        self.lab.write(file, &text.replace(MODEL, &self.provider.base_url()));
    }

    pub(super) fn follow(&mut self) {
        let blocks = std::mem::take(&mut self.page.blocks);
        let (mut to_load, mut unused) = (Vec::new(), Vec::new());
        for block in &blocks {
            println!("Now at {}", block.place);
            let is_listed = not_run::is_listed(&self.page.name, &block.text);
            match (block.language.as_str(), &block.file) {
                ("sh", _) => {
                    for command in block.commands() {
                        if !not_run::is_listed(&self.page.name, &command) {
                            self.run(&command);
                            unused.retain(|name| !command.contains(name));
                        }
                    }
                }
                _ if is_listed => {}
                ("text", _) => self.expect_text(block),
                ("json", _) => self.expect_json(block),
                ("toml" | "jinja" | "csv", file) => {
                    file.iter().for_each(|file| self.write(file, &block.text));
                    to_load.push(block);
                }
                (_, Some(file)) => {
                    self.write(file, &block.text);
                    unused.extend(file.split('/').next());
                }
                (language, None) => panic!("{}: nothing checks this `{language}` block", block.place),
            }
        }
        assert!(unused.is_empty(), "{}: no command uses {unused:?}", self.page.name);
        for block in to_load {
            println!("Now loading {}", block.place);
            fragments::load(self.lab, block).expect(0);
        }
    }

    #[track_caller]
    pub(super) fn run(&mut self, command: &str) {
        println!("$ {command}");
        let program = command.trim_start_matches("MY_KEY=... ").split(' ').next().unwrap();
        assert!(PROGRAMS.contains(&program), "add `{program}` to PROGRAMS, or the command to NOT_RUN");
        if ["tiltyard inspect ", "tiltyard serve "].iter().any(|server| command.starts_with(server)) {
            return self.start_server(command);
        }
        let code = command.split_once("# exits with ").map_or(0, |(_, code)| code.parse().unwrap());
        self.printed = Outcome::of(&mut self.shell(command)).expect(code);
    }

    fn shell(&self, command: &str) -> Command {
        let mut shell = self.lab.program("bash");
        shell.env("USER", "reader").args(["-c", SHELL, "bash", command]);
        shell
    }

    /// Leaves it running, as in another terminal, and sets `URL` and `TOKEN` to what it prints.
    fn start_server(&mut self, command: &str) {
        let mut shell = self.shell(&format!("exec 2> server.log; exec {command}"));
        let mut server = shell.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        self.servers.push(server);
        let mut last_word = || {
            let log = || std::fs::read_to_string(self.lab.path("server.log")).unwrap();
            let line = lines.next().unwrap_or_else(|| panic!("the server has ended: {}", log())).unwrap();
            line.rsplit(' ').next().unwrap().to_owned()
        };
        let url = last_word();
        let check = match command.starts_with("tiltyard serve ") {
            true => format!(
                r#"TOKEN={}; curl -fsS -H "Authorization: Bearer $TOKEN" $URL/challenges"#,
                last_word()
            ),
            false => r#"curl -fsS "$URL""#.to_owned(),
        };
        self.printed = Outcome::of(&mut self.shell(&format!("URL='{url}'; {check}"))).expect(0);
    }

    fn expect_text(&self, block: &Block) {
        let Outcome { stdout, stderr, .. } = &self.printed;
        let is_shown = stdout.starts_with(&block.text) || stderr.starts_with(&block.text);
        assert!(is_shown, "{}: it printed\n{stdout}\n{stderr}", block.place);
    }

    fn expect_json(&self, block: &Block) {
        let shown: Value = block.text.parse().unwrap();
        let line = self.printed.stdout.lines().last();
        let printed: Value = line.expect("no command printed this block").parse().unwrap();
        for (key, value) in shown.as_object().unwrap() {
            assert_eq!(printed.get(key), Some(value), "{}: {key}", block.place);
        }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        for server in &mut self.servers {
            server.kill().and_then(|()| server.wait()).ok();
        }
    }
}
