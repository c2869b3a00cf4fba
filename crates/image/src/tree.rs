//! Lays layers over each other in memory, then writes the result.
//!
//! Links are followed only in memory, where nothing lies above the root. On the disk each name is made once, in a
//! folder that was just made, so no write can pass through a link.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::error::{At, Cause};
use crate::layer::{self, Content, Entry, MOST_ENTRIES};
use crate::owners::{Attributes, Owners};

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..wh..opq";
const ROOT: usize = 0;
const MOST_LINKS: usize = 40;
const DEEPEST_FOLDER: usize = 256;
const LONGEST_NAME: usize = 255;
/// Leaves room in the kernel's 4,096 bytes for the cache's own path.
const LONGEST_PATH: usize = 3072;

#[derive(Clone)]
enum Node {
    Folder(usize),
    File { layer: Rc<Path>, number: usize },
    Symlink(Rc<[u8]>, Attributes),
    Omitted,
}

struct Folder {
    parent: usize,
    depth: usize,
    path_length: usize,
    attributes: Attributes,
    children: BTreeMap<Vec<u8>, Node>,
}

pub(crate) struct Tree(Vec<Folder>);

#[derive(Clone, Copy, PartialEq)]
enum Walk {
    /// A whiteout under a name that was a link must not reach into the link's target.
    Literal,
    Follow,
    Make,
}

impl Tree {
    pub(crate) fn new() -> Self {
        let (attributes, children) = (Attributes::IMPLIED, BTreeMap::new());
        Self(vec![Folder { parent: ROOT, depth: 0, path_length: 0, attributes, children }])
    }

    /// Whiteouts go first, since they hide only what lower layers have.
    pub(crate) fn add(&mut self, layer: &Path, entries: &[Entry]) -> Result<(), Cause> {
        let blame = |entry: &Entry, problem| {
            let path: String = String::from_utf8_lossy(&entry.path).chars().take(200).collect();
            Cause::invalid(format!("a layer's entry {path:?} {problem}"))
        };
        let layer = Rc::from(layer);
        for entry in entries {
            self.hide(entry).map_err(|problem| blame(entry, problem))?;
        }
        for (number, entry) in entries.iter().enumerate() {
            self.place(entry, &layer, number).map_err(|problem| blame(entry, problem))?;
        }
        Ok(())
    }

    fn hide(&mut self, entry: &Entry) -> Result<(), &'static str> {
        if let [parents @ .., name] = &names(&entry.path)?[..]
            && let Some(hidden) = name.strip_prefix(WHITEOUT)
            && let Ok(folder) = self.walk(parents, Walk::Literal)
        {
            let children = &mut self.0[folder].children;
            if *name == OPAQUE { children.clear() } else { drop(children.remove(hidden)) }
        }
        Ok(())
    }

    fn place(&mut self, entry: &Entry, layer: &Rc<Path>, number: usize) -> Result<(), &'static str> {
        let path = names(&entry.path)?;
        // The root keeps its own mode, or a host might not be able to enter it.
        let Some((name, parents)) = path.split_last() else { return Ok(()) };
        if path.iter().any(|name| name.starts_with(WHITEOUT)) {
            return Ok(());
        }
        let folder = self.walk(parents, Walk::Make)?;
        let node = match &entry.content {
            Content::Folder => {
                let made = match self.0[folder].children.get(*name) {
                    Some(&Node::Folder(existing)) => existing,
                    _ => self.make_folder(folder, name)?,
                };
                self.0[made].attributes = entry.attributes;
                return Ok(());
            }
            Content::File { .. } => Node::File { layer: layer.clone(), number },
            Content::Symlink(target)
                if target.is_empty() || target.len() > LONGEST_PATH || target.contains(&0) =>
            {
                return Err("is a link with an impossible target");
            }
            Content::Symlink(target) => Node::Symlink(target[..].into(), entry.attributes),
            Content::HardLink(target) => {
                self.linked(target).ok_or("is a hard link to no file in the image")?
            }
            Content::Omitted => Node::Omitted,
        };
        self.insert(folder, name, node)
    }

    fn linked(&mut self, target: &[u8]) -> Option<Node> {
        let path = names(target).ok()?;
        let (name, parents) = path.split_last()?;
        let folder = self.walk(parents, Walk::Follow).ok()?;
        self.0[folder].children.get(*name).filter(|node| !matches!(node, Node::Folder(_))).cloned()
    }

    fn walk(&mut self, path: &[&[u8]], walk: Walk) -> Result<usize, &'static str> {
        let mut links_left = MOST_LINKS;
        path.iter().try_fold(ROOT, |folder, name| self.enter(folder, name, walk, &mut links_left))
    }

    fn enter(
        &mut self,
        folder: usize,
        name: &[u8],
        walk: Walk,
        links_left: &mut usize,
    ) -> Result<usize, &'static str> {
        match (name, self.0[folder].children.get(name).cloned()) {
            (b"" | b".", _) => Ok(folder),
            (b"..", _) => Ok(self.0[folder].parent),
            (_, Some(Node::Folder(child))) => Ok(child),
            (_, Some(Node::Symlink(target, _))) if walk != Walk::Literal => {
                *links_left = links_left.checked_sub(1).ok_or("lies behind a loop of links")?;
                let start = if target.starts_with(b"/") { ROOT } else { folder };
                let mut names = target.split(|&byte| byte == b'/');
                names.try_fold(start, |folder, name| self.enter(folder, name, walk, links_left))
            }
            (_, None) if walk == Walk::Make => self.make_folder(folder, name),
            _ => Err("lies in something that is not a folder"),
        }
    }

    fn make_folder(&mut self, parent: usize, name: &[u8]) -> Result<usize, &'static str> {
        let (made, depth) = (self.0.len(), self.0[parent].depth + 1);
        if depth > DEEPEST_FOLDER || made as u64 > MOST_ENTRIES {
            return Err("is past the limit on the depth or the number of folders");
        }
        self.insert(parent, name, Node::Folder(made))?;
        let path_length = self.0[parent].path_length + 1 + name.len();
        self.0.push(Folder {
            parent,
            depth,
            path_length,
            attributes: Attributes::IMPLIED,
            children: BTreeMap::new(),
        });
        Ok(made)
    }

    fn insert(&mut self, folder: usize, name: &[u8], node: Node) -> Result<(), &'static str> {
        if name.len() > LONGEST_NAME || self.0[folder].path_length + name.len() >= LONGEST_PATH {
            return Err("has too long a path");
        }
        self.0[folder].children.insert(name.to_owned(), node);
        Ok(())
    }

    /// Makes `root`. Its files are hard links to those of the layers.
    pub(crate) fn write(&self, root: PathBuf, owners: Owners) -> Result<(), Cause> {
        fs::create_dir(&root).at(&root)?;
        let mut pending = vec![(ROOT, root)];
        while let Some((folder, path)) = pending.pop() {
            let folder = &self.0[folder];
            for (name, node) in &folder.children {
                let path = path.join(OsStr::from_bytes(name));
                match node {
                    Node::Folder(child) => {
                        fs::create_dir(&path).map(|()| pending.push((*child, path.clone())))
                    }
                    Node::File { layer, number } => fs::hard_link(layer::file(layer, *number), &path),
                    Node::Symlink(target, attributes) => symlink(OsStr::from_bytes(target), &path)
                        .and_then(|()| owners.apply_to_link(&path, *attributes)),
                    Node::Omitted => Ok(()),
                }
                .at(&path)?;
            }
            File::open(&path).and_then(|file| owners.apply(&file, folder.attributes, true)).at(&path)?;
        }
        Ok(())
    }
}

fn names(path: &[u8]) -> Result<Vec<&[u8]>, &'static str> {
    let names: Vec<_> =
        path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b".")).collect();
    if names.contains(&&b".."[..]) || path.contains(&0) {
        return Err("has `..` or a zero byte in its path");
    }
    Ok(names)
}
