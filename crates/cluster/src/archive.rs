//! Folders as tar files in the store.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

use tar::{Archive, Builder};
use tempfile::NamedTempFile;
use tokio::task::block_in_place;

use crate::ClusterError;
use crate::store::Store;

/// `files` gives each file or folder after its place in the archive. Links within a folder stay links.
pub(crate) async fn send<'a>(
    store: &Store,
    key: &str,
    files: impl IntoIterator<Item = (&'a Path, &'a Path)>,
    scratch: &Path,
) -> Result<(), ClusterError> {
    let file = NamedTempFile::new_in(scratch).map_err(ClusterError::at(scratch))?;
    block_in_place(|| {
        let mut archive = Builder::new(BufWriter::new(file.as_file()));
        archive.follow_symlinks(false);
        archive.sparse(false);
        for (place, path) in files {
            let added = if path.is_dir() {
                archive.append_dir_all(place, path)
            } else {
                archive.append_path_with_name(path, place)
            };
            added.map_err(ClusterError::at(path))?;
        }
        archive.into_inner().and_then(|mut file| file.flush()).map_err(ClusterError::at(file.path()))
    })?;
    store.upload(key, file.path()).await
}

/// Makes `folder`, and uses its parent as scratch space.
pub(crate) async fn fetch(store: &Store, key: &str, folder: &Path) -> Result<(), ClusterError> {
    let file = folder.with_added_extension("tar");
    store.download(key, &file).await?;
    block_in_place(|| unpack(&file, folder)).map_err(ClusterError::at(folder))
}

/// The library keeps every path below the folder, through links too.
fn unpack(file: &Path, folder: &Path) -> io::Result<()> {
    let mut archive = Archive::new(BufReader::new(File::open(file)?));
    archive.set_preserve_mtime(false);
    archive.unpack(folder)?;
    std::fs::remove_file(file)
}
