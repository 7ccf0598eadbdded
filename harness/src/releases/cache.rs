//! Folders that are made once and kept, under the user's cache folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::Error;

/// `zoobreak/KIND/NAME`, which `fill` makes if nobody has. It is there whole or not at all.
///
/// Only one process at a time fills a folder of one kind. The folder that `fill` is given is
/// renamed afterwards.
pub(crate) fn folder(
    kind: &str,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    folder_in(&root()?.join(kind), name, fill)
}

/// From the environment alone, since a controller is another user inside its namespaces.
fn root() -> Result<PathBuf, Error> {
    let variable = |name| Some(PathBuf::from(env::var_os(name)?)).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    cache
        .map(|cache| cache.join("zoobreak"))
        .ok_or_else(|| Error::Host("there is no cache folder: set HOME or XDG_CACHE_HOME".into()))
}

fn folder_in(
    parent: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    let (whole, partial) = (parent.join(name), parent.join(".partial"));
    if whole.exists() {
        return Ok(whole);
    }
    let unwritable = |error: io::Error| {
        Error::Host(format!(
            "cannot write to the cache {} ({error}); set XDG_CACHE_HOME to another folder",
            parent.display()
        ))
    };
    fs::create_dir_all(parent).map_err(unwritable)?;
    let lock = File::create(parent.join(".lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    if !whole.exists() {
        // What an attempt that failed or was killed left.
        let _ = fs::remove_dir_all(&partial);
        fs::create_dir(&partial).map_err(unwritable)?;
        fill(&partial)?;
        fs::rename(&partial, &whole).map_err(unwritable)?;
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;

    #[test]
    fn many_at_once_fill_it_once_and_all_find_it_whole() {
        let cache = tempfile::tempdir().unwrap();
        let (fills, together) = (AtomicUsize::new(0), Barrier::new(8));
        let fill = |folder: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            (0..100).for_each(|file| fs::write(folder.join(file.to_string()), "").unwrap());
            Ok(())
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    together.wait();
                    let folder = folder_in(cache.path(), "one", fill).unwrap();
                    assert_eq!(fs::read_dir(folder).unwrap().count(), 100);
                });
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }

    #[test]
    fn nothing_of_a_failed_attempt_is_kept() {
        let cache = tempfile::tempdir().unwrap();
        let failed = folder_in(cache.path(), "one", |folder| {
            fs::write(folder.join("half"), "").unwrap();
            Err(Error::Host("cut short".into()))
        });
        assert_eq!(failed.unwrap_err().to_string(), "cut short");
        let folder = folder_in(cache.path(), "one", |_| Ok(())).unwrap();
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }
}
