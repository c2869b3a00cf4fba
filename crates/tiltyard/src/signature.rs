//! Signatures of a run, in SSH's format. `ssh-keygen` makes and checks them, so no private key passes through here.

use std::fmt::{self, Display, Formatter};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::Serialize;
use tiltyard_evidence::{ANNOTATIONS_FILE, EvidenceError, LEDGER_FILE, chain_passed_through};

pub(crate) const FOLDER: &str = "signatures";
/// A signature that was made for another purpose cannot pass for one of these.
const NAMESPACE: &str = "tiltyard";
const FINGERPRINT: &str = "SHA256:";
const LARGEST_FILE: u64 = 64 << 10;
const MOST_SIGNATURES: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SignatureError {
    #[error("signatures need OpenSSH's ssh-keygen, which could not be run: {0}")]
    NoProgram(io::Error),
    #[error("{}: {cause}", path.display())]
    Key { path: PathBuf, cause: String },
    /// A file in the run that is no good signature.
    #[error("{}: {cause}", path.display())]
    Broken { path: PathBuf, cause: String },
}

/// What is signed.
#[derive(PartialEq, Serialize)]
pub(crate) struct Statement {
    pub(crate) root_digest: String,
    pub(crate) annotations_digest: Option<String>,
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "root {}\nannotations {}",
            self.root_digest,
            self.annotations_digest.as_deref().unwrap_or("none")
        )
    }
}

impl Statement {
    fn parse(text: &str) -> Option<Self> {
        let ["root", root, "annotations", annotations] = text.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            root_digest: root.to_owned(),
            annotations_digest: (annotations != "none").then(|| annotations.to_owned()),
        })
    }

    /// Whether the run was once in this state, and has only grown since.
    pub(crate) fn once_held(&self, run: &Path) -> Result<bool, EvidenceError> {
        let annotations = self
            .annotations_digest
            .as_ref()
            .map(|digest| chain_passed_through(&run.join(ANNOTATIONS_FILE), digest));
        Ok(chain_passed_through(&run.join(LEDGER_FILE), &self.root_digest)?
            && annotations.transpose()?.unwrap_or(true))
    }
}

/// Gives the key's fingerprint, and the signature's file.
pub(crate) fn add(
    run: &Path,
    statement: &Statement,
    key: &Path,
) -> Result<(String, PathBuf), SignatureError> {
    let text = statement.to_string();
    let signed =
        ssh_keygen(Command::new("ssh-keygen").args(["-Y", "sign", "-n", NAMESPACE, "-f"]).arg(key), &text)?;
    if !signed.status.success() {
        return Err(SignatureError::Key {
            path: key.to_owned(),
            cause: format!("cannot sign with it: {}", complaint(&signed)),
        });
    }
    let folder = run.join(FOLDER);
    let taken = files(run)?;
    let mut free =
        (1..).map(|number| folder.join(format!("{number}.sig"))).filter(|file| !taken.contains(file));
    let file = free.find(|file| !file.with_extension("").exists()).unwrap_or_default();
    let write = |path: &Path, bytes: &[u8]| File::create_new(path)?.write_all(bytes);
    let written = fs::create_dir_all(&folder)
        .and_then(|()| write(&file.with_extension(""), text.as_bytes()))
        .and_then(|()| write(&file, &signed.stdout));
    written.map_err(|error| broken(&file, error))?;
    Ok((check(&file)?.0, file))
}

/// Each signature lies beside its statement, which has the same name without `.sig`.
pub(crate) fn files(run: &Path) -> Result<Vec<PathBuf>, SignatureError> {
    let folder = run.join(FOLDER);
    match fs::symlink_metadata(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Ok(metadata) if !metadata.is_dir() => return Err(broken(&folder, "not a folder")),
        _ => {}
    }
    let paths =
        fs::read_dir(&folder).map_err(|error| broken(&folder, error))?.flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "sig")).collect();
    files.sort();
    if files.len() > MOST_SIGNATURES {
        return Err(broken(&folder, format_args!("it holds more than {MOST_SIGNATURES} signatures")));
    }
    Ok(files)
}

/// Gives the signer's fingerprint, and what was signed.
pub(crate) fn check(file: &Path) -> Result<(String, Statement), SignatureError> {
    read_plain(file)?;
    let text = read_plain(&file.with_extension(""))?;
    let checked = ssh_keygen(
        Command::new("ssh-keygen").args(["-Y", "check-novalidate", "-n", NAMESPACE, "-s"]).arg(file),
        &text,
    )?;
    // The fingerprint is the last word, after any text that the signature could choose.
    let said = String::from_utf8_lossy(&checked.stdout);
    let signer = said
        .split_whitespace()
        .last()
        .filter(|word| checked.status.success() && word.starts_with(FINGERPRINT));
    let signer = signer.ok_or_else(|| {
        broken(file, format_args!("it is no signature of its statement: {}", complaint(&checked)))
    })?;
    Ok((
        signer.to_owned(),
        Statement::parse(&text).ok_or_else(|| broken(file, "what it signs is no run's digest"))?,
    ))
}

/// From a fingerprint, or from a file of public keys.
pub(crate) fn fingerprints(signer: &str) -> Result<Vec<String>, SignatureError> {
    if signer.starts_with(FINGERPRINT) {
        return Ok(vec![signer.to_owned()]);
    }
    let listed = ssh_keygen(Command::new("ssh-keygen").args(["-l", "-E", "sha256", "-f", signer]), "")?;
    if !listed.status.success() {
        let cause = format!("neither a fingerprint nor a file of public keys: {}", complaint(&listed));
        return Err(SignatureError::Key { path: signer.into(), cause });
    }
    let lines = String::from_utf8_lossy(&listed.stdout);
    Ok(lines.lines().filter_map(|line| line.split(' ').nth(1)).map(str::to_owned).collect())
}

fn ssh_keygen(command: &mut Command, input: &str) -> Result<Output, SignatureError> {
    let run = |mut file: File| {
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        command.stdin(Stdio::from(file)).output()
    };
    tempfile::tempfile().and_then(run).map_err(SignatureError::NoProgram)
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or_default().trim().to_owned()
}

/// A run may come from anyone, so a link or a pipe in it is not read.
fn read_plain(path: &Path) -> Result<String, SignatureError> {
    let metadata = fs::symlink_metadata(path).map_err(|error| broken(path, error))?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err(broken(path, "not a small plain file"));
    }
    fs::read_to_string(path).map_err(|error| broken(path, error))
}

fn broken(path: &Path, cause: impl Display) -> SignatureError {
    SignatureError::Broken { path: path.to_owned(), cause: cause.to_string() }
}
