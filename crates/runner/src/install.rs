//! The cache of installed agents and their runtimes. Installing happens outside any range, and runs none of
//! an agent's code.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tiltyard_spec::{Adapter, Package};
use walkdir::WalkDir;

const STAMP: &str = ".installed";
const CONDA_TOOLS: [&str; 3] = ["micromamba", "mamba", "conda"];

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("there is no folder to install agents in: set TILTYARD_CACHE or HOME")]
    NoCache,
    #[error("{0} comes from conda-forge, which needs micromamba, mamba or conda on PATH")]
    NoCondaTool(String),
    #[error("cannot install in {}: {error}", folder.display())]
    Io { folder: PathBuf, error: io::Error },
    #[error("cannot tell what is installed in {}: {error}; delete that folder to install it again", folder.display())]
    Damaged { folder: PathBuf, error: io::Error },
    #[error("{tool} failed:\n{output}")]
    Failed { tool: String, output: String },
}

/// The folders to lend to an agent's host.
#[derive(Clone, Debug, Default)]
pub(crate) struct Installed {
    pub(crate) runtime: Option<PathBuf>,
    pub(crate) package: Option<PathBuf>,
    /// By package name, as the installed files give them.
    pub(crate) versions: BTreeMap<String, String>,
}

pub struct Cache(Option<PathBuf>);

impl Cache {
    /// `$TILTYARD_CACHE`, or `tiltyard` in the user's cache folder.
    pub fn from_environment() -> Self {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let shared = || set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let folder = set("TILTYARD_CACHE").or_else(|| Some(shared()?.join("tiltyard")));
        Self(folder.and_then(|folder| std::path::absolute(folder).ok()))
    }

    pub fn has(&self, adapter: &Adapter) -> bool {
        let has = |kind, package| self.folder(kind, package).is_ok_and(|folder| folder.join(STAMP).exists());
        adapter.runtime.iter().all(|runtime| has("runtimes", runtime))
            && adapter.npm.iter().all(|npm| has("agents", npm))
    }

    /// Does nothing for what is there already. Several processes may call it at once.
    pub fn install(&self, adapter: &Adapter) -> Result<(), InstallError> {
        self.provide(adapter).map(drop)
    }

    pub(crate) fn provide(&self, adapter: &Adapter) -> Result<Installed, InstallError> {
        let mut installed = Installed::default();
        if let Some(runtime) = &adapter.runtime {
            let folder = once(&self.folder("runtimes", runtime)?, |folder| conda(runtime, folder))?;
            let version = conda_version(&folder, &runtime.name).map_err(|error| damaged(&folder, error))?;
            installed.versions.insert(runtime.name.clone(), version);
            installed.runtime = Some(folder);
        }
        if let Some(package) = &adapter.npm {
            let command = |folder: &Path| Ok(npm(package, installed.runtime.as_deref(), folder));
            let folder = once(&self.folder("agents", package)?, command)?;
            let modules = folder.join("node_modules");
            let version =
                npm_version(&modules.join(&package.name)).map_err(|error| damaged(&folder, error))?;
            for path in &adapter.executables {
                make_executable(&modules, path)
                    .map_err(|error| InstallError::Io { folder: folder.clone(), error })?;
            }
            installed.versions.insert(package.name.clone(), version);
            installed.package = Some(folder);
        }
        Ok(installed)
    }

    fn folder(&self, kind: &str, package: &Package) -> Result<PathBuf, InstallError> {
        let name = package.name.replace('/', "+");
        Ok(self.0.as_ref().ok_or(InstallError::NoCache)?.join(kind).join(name).join(&package.version))
    }
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn conda(Package { name, version }: &Package, folder: &Path) -> Result<Command, InstallError> {
    let folders = search_path();
    let tool = CONDA_TOOLS.into_iter().find(|tool| folders.iter().any(|folder| folder.join(tool).is_file()));
    let mut command =
        Command::new(tool.ok_or_else(|| InstallError::NoCondaTool(format!("{name} {version}")))?);
    command.args([
        "create",
        "--yes",
        "--copy",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    command.arg(folder).arg(format!("{name}=={version}"));
    Ok(command)
}

fn npm(Package { name, version }: &Package, runtime: Option<&Path>, folder: &Path) -> Command {
    let mut command = Command::new("npm");
    let path = runtime.map(|runtime| runtime.join("bin")).into_iter().chain(search_path());
    command.envs(env::join_paths(path).ok().map(|path| ("PATH", path)));
    command.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact", "--prefix"]);
    command.arg(folder).arg(format!("{name}@{version}"));
    command
}

fn damaged(folder: &Path, error: io::Error) -> InstallError {
    InstallError::Damaged { folder: folder.to_owned(), error }
}

/// Conda keeps a record of each package, named `NAME-VERSION-BUILD.json`.
fn conda_version(folder: &Path, name: &str) -> io::Result<String> {
    for entry in fs::read_dir(folder.join("conda-meta"))? {
        let record = entry?.file_name();
        if let [_, version, found] = record.to_string_lossy().rsplitn(3, '-').collect::<Vec<_>>()[..]
            && found.eq_ignore_ascii_case(name)
        {
            return Ok(version.to_owned());
        }
    }
    Err(io::Error::other(format!("it has no record of {name}")))
}

fn npm_version(package: &Path) -> io::Result<String> {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(package.join("package.json"))?)?;
    manifest["version"]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| io::Error::other("its package has no version"))
}

/// Another version or platform may lack the file. A link in a package must not lead to a file outside it.
fn make_executable(modules: &Path, path: &Path) -> io::Result<()> {
    let Some(file) = modules.join(path).canonicalize().ok().filter(|file| file.starts_with(modules)) else {
        return Ok(());
    };
    let mode = fs::metadata(&file)?.permissions().mode();
    if mode & 0o111 != 0o111 {
        fs::set_permissions(file, Permissions::from_mode(mode | 0o111))?;
    }
    Ok(())
}

/// Fills a folder with an installer unless it is stamped as whole, and gives its canonical path.
fn once(
    folder: &Path,
    installer: impl FnOnce(&Path) -> Result<Command, InstallError>,
) -> Result<PathBuf, InstallError> {
    let failed = |error| InstallError::Io { folder: folder.to_owned(), error };
    let stamp = folder.join(STAMP);
    // Checked before the lock too, so that a cache that is read-only can be used.
    if !stamp.exists() {
        let mut installer = installer(folder)?;
        let _lock = lock(folder).map_err(failed)?;
        if !stamp.exists() {
            if folder.exists() {
                fs::remove_dir_all(folder).map_err(failed)?;
            }
            run(&mut installer)?;
            open_to_all(folder).and_then(|()| fs::write(&stamp, "")).map_err(failed)?;
        }
    }
    folder.canonicalize().map_err(failed)
}

fn lock(folder: &Path) -> io::Result<File> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    let lock = File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn run(installer: &mut Command) -> Result<(), InstallError> {
    let tool = installer.get_program().to_string_lossy().into_owned();
    match installer.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            Err(InstallError::Failed { tool, output: String::from_utf8_lossy(&output.stderr).into_owned() })
        }
        Err(error) => Err(InstallError::Failed { tool, output: error.to_string() }),
    }
}

/// Root on the agent's host may be another user on the machine, whatever the installer's umask was.
fn open_to_all(folder: &Path) -> io::Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.path_is_symlink() {
            let mode = fs::metadata(entry.path())?.permissions().mode();
            let wider = mode | if mode & 0o100 == 0 { 0o444 } else { 0o555 };
            fs::set_permissions(entry.path(), Permissions::from_mode(wider))?;
        }
    }
    Ok(())
}
