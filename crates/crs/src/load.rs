//! From a folder to the rules of one paranoia level.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::bits::MAX_RULES;
use crate::chain::Chain;
use crate::error::{Error, Reason, Unsupported};
use crate::operator::Lists;
use crate::rule::{Family, Rule, Severity};
use crate::syntax::{self, Actions, Directive, Fault, Written};

const GROUPS: [u32; 9] = [913, 930, 931, 932, 933, 934, 941, 942, 944];
/// Version 4 keeps exclusions for the other groups' rules here.
const EXCEPTIONS: u32 = 999;
const MAX_FILE_BYTES: u64 = 8 << 20;

pub(crate) struct Loaded {
    pub(crate) rules: Vec<Rule>,
    pub(crate) chains: Vec<Chain>,
    pub(crate) unsupported: Vec<Unsupported>,
    pub(crate) lists: Lists,
    paranoia: u8,
    added_targets: BTreeMap<u32, String>,
}

struct RuleFile {
    group: u32,
    path: PathBuf,
    directives: Vec<Directive>,
}

pub(crate) fn load(root: &Path, paranoia: u8) -> Result<Loaded, Error> {
    let nested = root.join("rules");
    let folder = if nested.is_dir() { &nested } else { root };
    let files = rule_files(folder)?;
    if files.iter().all(|file| file.group == EXCEPTIONS) {
        return Err(Error::NoRules(root.to_owned()));
    }
    let mut added_targets = BTreeMap::<u32, String>::new();
    for (id, targets) in files.iter().flat_map(|file| &file.directives).filter_map(target_update) {
        added_targets.entry(id).or_default().extend(["|", targets]);
    }
    let lists = Lists::new(folder);
    let mut loaded = Loaded {
        rules: Vec::new(),
        chains: Vec::new(),
        unsupported: Vec::new(),
        lists,
        paranoia,
        added_targets,
    };
    for file in &files {
        loaded.add_file(file)?;
    }
    Ok(loaded)
}

pub(crate) fn read(path: &Path) -> Result<String, Error> {
    let mut text = String::new();
    let failed = |cause| Error::Read { path: path.to_owned(), cause };
    let about = fs::metadata(path).map_err(failed)?;
    if !about.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    if about.len() > MAX_FILE_BYTES {
        let cause = format!("the limit is {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::TooLarge { path: path.to_owned(), cause });
    }
    File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text)).map_err(failed)?;
    // It would read as one line, and so most often as one comment.
    if text.trim_end().contains('\r') && !text.trim_end().contains('\n') {
        return Err(failed(io::Error::other("its lines end in CR alone; save it with LF or CRLF")));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn rule_files(folder: &Path) -> Result<Vec<RuleFile>, Error> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|cause| Error::Read { path: folder.to_owned(), cause })?;
    paths.sort();
    let mut files = Vec::new();
    for path in paths {
        let Some(group) = group_of(&path) else { continue };
        let directives = syntax::directives(&read(&path)?).map_err(|fault| syntax_error(&path, fault))?;
        files.push(RuleFile { group, path, directives });
    }
    Ok(files)
}

fn group_of(path: &Path) -> Option<u32> {
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    let group = name.strip_prefix("request-")?.strip_suffix(".conf")?.split('-').next()?.parse().ok()?;
    (GROUPS.contains(&group) || group == EXCEPTIONS).then_some(group)
}

fn syntax_error(path: &Path, (line, cause): Fault) -> Error {
    Error::Syntax { path: path.to_owned(), line, cause }
}

fn target_update(directive: &Directive) -> Option<(u32, &str)> {
    match (directive.name.as_str(), directive.words.as_slice()) {
        ("secruleupdatetargetbyid", [id, targets]) => Some((id.parse().ok()?, targets)),
        _ => None,
    }
}

/// A rule that skips to a marker unless the paranoia level is high enough.
fn gate(rule: &Written) -> Option<(u8, &str)> {
    let target = rule.targets.to_ascii_lowercase();
    target.strip_prefix("tx:")?.strip_suffix("paranoia_level")?;
    Some((rule.operator.strip_prefix("@lt ")?.trim().parse().ok()?, rule.actions.get("skipafter")?))
}

impl Loaded {
    fn add_file(&mut self, file: &RuleFile) -> Result<(), Error> {
        let fault = |fault| syntax_error(&file.path, fault);
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        // For each phase, the level that its rules need, and the marker up to which they do.
        let mut gates = BTreeMap::<bool, (u8, String)>::new();
        let mut directives = file.directives.iter();
        while let Some(directive) = directives.next() {
            let line = directive.line;
            let unsupported = |id, reason| Unsupported { id, file: name.to_string(), line, reason };
            if directive.name == "secmarker" {
                gates.retain(|_, (_, marker)| !directive.words.contains(marker));
                continue;
            }
            if directive.name != "secrule" {
                if target_update(directive).is_none() {
                    self.unsupported.push(unsupported(None, Reason::feature("directive", &directive.name)));
                }
                continue;
            }
            let mut links = vec![Written::parse(directive).map_err(fault)?];
            while links.last().is_some_and(|link| link.actions.get("chain").is_some()) {
                let next = directives.next().ok_or((line, "no rule follows `chain`"));
                links.push(next.and_then(Written::parse).map_err(fault)?);
            }
            let id = links[0].actions.get("id").and_then(|id| id.parse().ok());
            let id = id.ok_or_else(|| fault((line, "the rule has no numeric id")))?;
            let first_phase = links[0].actions.get("phase") == Some("1");
            if let Some((level, marker)) = gate(&links[0]) {
                gates.insert(first_phase, (level, marker.to_owned()));
                continue;
            }
            let paranoia = gates.get(&first_phase).map_or(1, |(level, _)| *level);
            if paranoia > self.paranoia {
                continue;
            }
            links[0].targets.push_str(self.added_targets.get(&id).map_or("", String::as_str));
            let compiled = describe(&links[0].actions, file.group, id, paranoia)
                .and_then(|rule| Ok((rule, Chain::compile(&links, &mut self.lists)?)));
            match compiled {
                Ok((rule, chain)) => self.add(rule, chain, file)?,
                Err(reason) => self.unsupported.push(unsupported(Some(id), reason)),
            }
            self.lists.check()?;
        }
        Ok(())
    }

    fn add(&mut self, rule: Rule, chain: Chain, file: &RuleFile) -> Result<(), Error> {
        if self.rules.len() == MAX_RULES {
            let cause = format!("it takes the number of rules past {MAX_RULES}");
            return Err(Error::TooLarge { path: file.path.clone(), cause });
        }
        self.rules.push(rule);
        self.chains.push(chain);
        Ok(())
    }
}

fn describe(actions: &Actions, group: u32, id: u32, paranoia: u8) -> Result<Rule, Reason> {
    if let Some(phase) = actions.get("phase").filter(|phase| !["1", "2", "request"].contains(phase)) {
        return Err(Reason::feature("phase", phase));
    }
    let tags: Vec<_> = actions.all("tag").map(str::to_owned).collect();
    let family = Family::of(group, id, &tags).ok_or(Reason::NoFamily)?;
    let severity = actions.get("severity").unwrap_or("notice");
    let severity = Severity::parse(severity).ok_or_else(|| Reason::feature("severity", severity))?;
    let message = actions.get("msg").unwrap_or_default().to_owned();
    Ok(Rule { id, family, severity, paranoia, message, tags })
}
