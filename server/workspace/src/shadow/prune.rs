//! Removing slots and layers that are old or take too much room. One in use holds a lock, and is left alone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cascade_protocol::config::Sandbox;

use super::files;
use super::slot::READY;

const LAST_PRUNED: &str = "last-pruned";

/// Measuring the slots reads every folder in them.
const INTERVAL: Duration = Duration::from_secs(3600);

/// Beside the slot, so that it outlives the slot's removal.
pub(super) fn try_lock(slot: &Path) -> io::Result<Option<File>> {
    let lock = File::create(slot.with_extension("lock"))?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

pub(super) fn prune_if_due(shadows: &Path, limits: &Sandbox) -> io::Result<u64> {
    if age_of(&shadows.join(LAST_PRUNED)).is_some_and(|age| age < INTERVAL) {
        return Ok(0);
    }
    fs::write(shadows.join(LAST_PRUNED), "")?;
    prune(
        shadows,
        Duration::from_secs(u64::from(limits.max_age_days) * 86_400),
        limits.max_size_mb.saturating_mul(1_000_000),
    )
}

/// Keeps the most recently used. Returns the bytes freed.
pub(super) fn prune(shadows: &Path, max_age: Duration, max_bytes: u64) -> io::Result<u64> {
    let folders_in = |folder: &Path| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
    };
    let mut slots: Vec<(Duration, PathBuf)> = folders_in(shadows)
        .flat_map(|workspace| folders_in(&workspace).collect::<Vec<_>>())
        .map(|slot| (age_of(&slot.join(READY)).or_else(|| age_of(&slot)).unwrap_or_default(), slot))
        .collect();
    slots.sort();
    let (mut kept, mut freed) = (0, 0);
    for (age, slot) in slots {
        let bytes = files::size(&slot, u64::MAX);
        match (age > max_age || kept + bytes > max_bytes)
            .then(|| try_lock(&slot))
            .transpose()?
            .flatten()
        {
            Some(_lock) => {
                files::remove(&slot.join(READY))?;
                files::remove(&slot)?;
                freed += bytes;
            }
            None => kept += bytes,
        }
    }
    Ok(freed)
}

fn age_of(path: &Path) -> Option<Duration> {
    Some(
        SystemTime::now()
            .duration_since(path.metadata().ok()?.modified().ok()?)
            .unwrap_or_default(),
    )
}
