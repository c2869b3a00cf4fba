//! The manual and the program know the same commands, flags and keys.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::page::{Page, code_spans};
use crate::support::Lab;

/// Flags that the manual names apart from their program, which is not ours.
const OF_OTHER_PROGRAMS: [(&str, &str); 3] = [
    ("docs/images.md", "--update"),
    ("docs/performance.md", "--config"),
    (
        "docs/switching.md",
        "--run-id --resume --agent --model --sample --prompt-level --max-concurrent --passk --timeout --max-rounds \
         --set --param",
    ),
];

/// Each command, such as `task check`, with its long flags. The program itself is the empty one.
fn commands() -> BTreeMap<String, BTreeSet<String>> {
    let (lab, mut commands, mut waiting) = (Lab::new(), BTreeMap::new(), vec![String::new()]);
    while let Some(command) = waiting.pop() {
        let help = lab.tiltyard(&format!("{command} -h")).expect(0).stdout;
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        waiting.extend(names.map(|name| format!("{command} {name}").trim().to_owned()));
        let options = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
        commands.insert(command, options.flat_map(|line| flags(line).next()).map(String::from).collect());
    }
    commands
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter))
}

fn flags(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| word.len() > 2 && word.starts_with("--"))
}

/// The page's code spans, and each command of its blocks, on one line and with no comment.
fn mentions(page: &Page) -> Vec<String> {
    let commands = page.blocks.iter().flat_map(|block| block.commands());
    let all: Vec<_> = code_spans(&page.prose).map(String::from).chain(commands).collect();
    let parts = all.iter().flat_map(|text| text.split(" # ").next().unwrap().split(" && "));
    parts.map(|part| part.trim_start_matches("MY_KEY=... ").replace('\n', " ")).collect()
}

/// The command that a mention begins with, with or without the program's name.
fn command_of<'a>(
    mention: &str,
    commands: impl DoubleEndedIterator<Item = &'a String>,
) -> Option<&'a String> {
    let mention = format!("{} ", mention.trim_start_matches("tiltyard "));
    commands.rev().find(|command| mention.starts_with(&format!("{command} ")))
}

#[test]
fn every_command_and_flag_that_the_manual_names_exists() {
    let (commands, mut checked) = (commands(), 0);
    let of_any: BTreeSet<_> = commands.values().flatten().cloned().collect();
    for page in Page::all() {
        let foreign =
            OF_OTHER_PROGRAMS.iter().find(|(name, _)| *name == page.name).map_or("", |found| found.1);
        for mention in mentions(&page) {
            let known = match (command_of(&mention, commands.keys()), mention.strip_prefix("tiltyard ")) {
                (Some(command), _) => &commands[command],
                (None, Some(rest)) if !rest.starts_with('-') => panic!("{}: `{mention}`", page.name),
                (None, rest) if rest.unwrap_or(&mention).starts_with('-') => &of_any,
                _ => continue,
            };
            for flag in flags(&mention).filter(|flag| flags(foreign).all(|other| other != *flag)) {
                assert!(
                    known.contains(flag),
                    "{}: there is no {flag} for `{mention}`; see OF_OTHER_PROGRAMS",
                    page.name
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn every_command_and_flag_is_in_the_manual() {
    let (commands, mentions) = (commands(), Page::all().iter().flat_map(mentions).collect::<Vec<_>>());
    assert!(commands["task check"].contains("--seeds"));
    let named: BTreeSet<_> = mentions.iter().flat_map(|mention| flags(mention)).collect();
    for (command, its_flags) in &commands {
        let is_named = |mention: &String| mention.trim_start_matches("tiltyard ").starts_with(command);
        assert!(mentions.iter().any(is_named), "`{command}` is on no page");
        its_flags
            .iter()
            .for_each(|flag| assert!(named.contains(&flag[..]), "`{command} {flag}` is on no page"));
    }
}

fn keys(schema: &Value) -> Vec<&String> {
    match schema {
        Value::Object(fields) => {
            let own =
                fields.get("properties").and_then(Value::as_object).into_iter().flat_map(|own| own.keys());
            own.chain(fields.values().flat_map(keys)).collect()
        }
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn every_key_of_a_file_is_in_the_manual() {
    let (lab, pages) = (Lab::new(), Page::all());
    let blocks = pages.iter().flat_map(|page| &page.blocks).filter(|block| block.language == "toml");
    let code =
        pages.iter().flat_map(|page| code_spans(&page.prose)).chain(blocks.map(|block| &block.text[..]));
    let named: BTreeSet<_> = code.flat_map(words).collect();
    for kind in ["experiment", "task", "script", "agent"] {
        let schema = lab.tiltyard(&format!("schema {kind}")).expect(0).json();
        assert!(keys(&schema).len() > 5);
        keys(&schema)
            .iter()
            .for_each(|key| assert!(named.contains(&key[..]), "`{key}` of {kind} is on no page"));
    }
}
