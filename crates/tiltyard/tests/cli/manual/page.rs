//! A page of the manual, parted into prose and fenced blocks.

use std::fs;
use std::path::Path;

pub(super) const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub(super) struct Page {
    /// From the project's folder.
    pub(super) name: String,
    /// All but the fenced blocks.
    pub(super) prose: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    /// As `PAGE:LINE`.
    pub(super) place: String,
    pub(super) language: String,
    pub(super) text: String,
    /// The file that the paragraph before it says to write.
    pub(super) file: Option<String>,
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let files = fs::read_dir(Path::new(PROJECT).join("docs")).unwrap();
        let names = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
        names.extend(["README.md", "CONTRIBUTING.md"].map(String::from));
        names.sort();
        names.iter().map(|name| Self::read(name)).collect()
    }

    pub(super) fn read(name: &str) -> Self {
        Self::parse(name, &fs::read_to_string(Path::new(PROJECT).join(name)).unwrap())
    }

    pub(super) fn parse(name: &str, text: &str) -> Self {
        let mut page = Self { name: name.to_owned(), prose: String::new(), blocks: Vec::new() };
        let mut lines = text.lines().zip(1..);
        let mut prose_since = 0;
        while let Some((line, number)) = lines.next() {
            let Some(language) = line.trim_start().strip_prefix("```") else {
                page.prose += &format!("{line}\n");
                continue;
            };
            let inside = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
            page.blocks.push(Block {
                place: format!("{name}:{number}"),
                language: language.to_owned(),
                text: inside.flat_map(|line| [line, "\n"]).collect(),
                file: named_file(&page.prose[prose_since..], language),
            });
            prose_since = page.prose.len();
        }
        page
    }
}

impl Block {
    /// The commands of an `sh` block. One goes on past a line that ends in `\` or `|`.
    pub(super) fn commands(&self) -> Vec<String> {
        let mut commands: Vec<String> = Vec::new();
        for line in self.text.lines().filter(|line| self.language == "sh" && !line.is_empty()) {
            match commands.last_mut().filter(|last| last.ends_with(['\\', '|'])) {
                Some(last) => *last += &format!("\n{line}"),
                None => commands.push(line.to_owned()),
            }
        }
        commands
    }
}

/// What stands between backticks.
pub(super) fn code_spans(prose: &str) -> impl Iterator<Item = &str> {
    prose.split('`').skip(1).step_by(2)
}

fn named_file(prose: &str, language: &str) -> Option<String> {
    let ending = match language {
        "bash" => ".sh",
        "html" => ".html",
        "sql" => ".sql",
        "toml" => ".toml",
        _ => return None,
    };
    let paragraph = prose.trim_end().rsplit("\n\n").next().filter(|last| last.ends_with(':'))?;
    code_spans(paragraph)
        .filter(|span| span.ends_with(ending) && !span.contains(' '))
        .last()
        .map(String::from)
}
