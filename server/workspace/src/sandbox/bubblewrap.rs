//! The full level: an empty world with its own network and processes, in which the shadow stands at
//! the project's own path.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use super::{Policy, SUPERVISE, environment};

const BINARY_INSIDE: &str = "/run/cascade/cascade";

pub(super) fn launcher(policy: &Policy, binary: &Path) -> io::Result<Vec<OsString>> {
    let bwrap = environment::find_program("bwrap", &policy.root)
        .ok_or_else(|| io::Error::other("bwrap is not on PATH"))?;
    let mut mounts: Vec<(&str, Option<OsString>, &Path)> = vec![
        ("--proc", None, "/proc".as_ref()),
        ("--dev", None, "/dev".as_ref()),
        ("--tmpfs", None, "/tmp".as_ref()),
    ];
    let home = std::env::home_dir().filter(|home| home.is_absolute() && home.parent().is_some());
    mounts.extend(home.as_deref().map(|home| ("--tmpfs", None, home)));

    for path in policy.readable.iter().chain(&policy.sockets) {
        match path.read_link() {
            // Such as /bin, on most systems.
            Ok(target) if path.parent() == Some("/".as_ref()) => {
                mounts.push(("--symlink", Some(target.into()), path))
            }
            _ => mounts.push(("--ro-bind-try", Some(path.into()), path)),
        }
    }
    let is_exposed = |path: &&std::path::PathBuf| {
        path.exists()
            && !path.starts_with(&policy.root)
            && policy.readable.iter().any(|open| path.starts_with(open))
    };
    for path in policy.hidden.iter().filter(is_exposed) {
        mounts.push(if path.is_dir() {
            ("--tmpfs", None, path)
        } else {
            ("--ro-bind", Some("/dev/null".into()), path)
        });
    }
    mounts.extend(policy.writable.iter().map(|path| ("--bind", Some(path.into()), path.as_path())));
    mounts.push(("--bind", Some(policy.tree.clone().into()), &policy.root));
    mounts.push(("--ro-bind", Some(binary.into()), BINARY_INSIDE.as_ref()));
    // A mount hides what was mounted below it before.
    mounts.sort_by_key(|(_, _, place)| place.components().count());

    // As process 1 the supervisor cannot be killed from inside, and its end is the end of all.
    let mut arguments = vec![bwrap.into_os_string()];
    arguments.extend(
        ["--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
            .map(Into::into),
    );
    arguments.extend(policy.network.then(|| "--share-net".into()));
    for (option, source, place) in mounts {
        arguments.extend([Some(option.into()), source, Some(place.into())].into_iter().flatten());
    }
    arguments.extend(["--remount-ro", "/", BINARY_INSIDE, SUPERVISE].map(Into::into));
    Ok(arguments)
}
