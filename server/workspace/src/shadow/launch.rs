//! From a synced slot and a command to what starts it: its policy, its variables and its home.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use cascade_protocol::SandboxLevel;
use cascade_protocol::config::Sandbox;

use super::classify::Class;
use super::files;
use super::layer::Layer;
use super::repoint::Repoint;
use super::shell::Command;
use super::slot::Slot;
use super::tree::Tree;
use crate::Root;
use crate::sandbox::{Order, Policy, environment};

const VIRTUAL_ENVIRONMENTS: &[&str] = &[".venv", "venv"];

#[derive(Clone)]
pub(super) struct Launch {
    pub level: SandboxLevel,
    pub policy: Policy,
    variables: BTreeMap<String, String>,
}

impl Launch {
    pub(super) fn new(
        level: SandboxLevel,
        root: &Root,
        slot: &Slot,
        user: &Tree,
        layer: &Path,
        grants: &Sandbox,
        command: &Command,
    ) -> io::Result<Self> {
        let (tree, cache) = (slot.tree.base(), slot.folder.join("cache"));
        let granted = |names: &[String]| {
            names.iter().map(|name| expand(name, root.real())).collect::<Vec<_>>()
        };
        let (granted_inside, granted_outside): (Vec<_>, Vec<_>) =
            granted(&grants.files).into_iter().partition(|path| path.starts_with(root.real()));
        let toolchains = environment::toolchains(root.real(), interpreters(root.real()));
        let mut policy = Policy {
            root: root.real().to_owned(),
            tree: tree.to_owned(),
            readable: [environment::system_folders(), toolchains.clone(), granted_outside.clone()]
                .concat(),
            writable: vec![cache.clone()],
            hidden: environment::SYSTEM_SECRETS
                .iter()
                .map(PathBuf::from)
                .chain(root.private().iter().cloned())
                .chain(env::home_dir())
                .collect(),
            network: command.network,
            ports: grants.ports.clone(),
            sockets: granted(&grants.sockets),
        };
        // Node looks for packages in the folders above, too.
        policy.readable.extend(
            root.real()
                .ancestors()
                .skip(1)
                .map(|folder| folder.join("node_modules"))
                .filter(|folder| level == SandboxLevel::Bubblewrap && folder.is_dir()),
        );
        // It often links to a file under /run.
        policy.readable.extend(
            command
                .network
                .then(|| crate::resolve("/etc/resolv.conf".as_ref()))
                .filter(|file| !file.starts_with("/etc")),
        );
        fs::create_dir_all(&cache)?;
        // The next sync takes these away again, so they are there only while they are granted.
        for (file, inner) in granted_inside
            .iter()
            .filter(|file| file.is_file())
            .filter_map(|file| Some((file, file.strip_prefix(root.real()).ok()?)))
        {
            (user.get(inner).is_none_or(|node| !node.class.is_mirrored()))
                .then(|| files::copy(&crate::resolve(file), &files::clear(tree, inner)?, true))
                .transpose()?;
        }
        for huge in user
            .unmirrored
            .iter()
            .filter(|(_, class)| **class == Class::Huge && level == SandboxLevel::Bubblewrap)
            .map(|(path, _)| path)
        {
            if huge.ends_with("node_modules") || root.real().join(huge).join("pyvenv.cfg").exists()
            {
                files::make_folder(tree, huge)?;
                policy.readable.push(root.real().join(huge));
            }
        }

        let place = policy.working_folder(level).to_owned();
        let repoint = Repoint { from: root.real(), to: &place };
        let mut variables = environment::confined_variables(&grants.variables, command.network);
        let mut search_path: Vec<_> =
            environment::search_path().into_iter().map(|folder| repoint.link(folder)).collect();
        let has_own = |name: &&&str| {
            !variables.contains_key("VIRTUAL_ENV")
                && [tree, root.real()]
                    .iter()
                    .any(|base| base.join(name).join("pyvenv.cfg").exists())
        };
        let mut folders = vec![("XDG_CACHE_HOME", cache)];
        if let Some(own) = VIRTUAL_ENVIRONMENTS.iter().find(has_own).map(|name| place.join(name)) {
            search_path.insert(0, own.join(if cfg!(windows) { "Scripts" } else { "bin" }));
            folders.push(("VIRTUAL_ENV", own));
        }
        for (variable, cache) in
            Layer::package_caches(layer, command.network.then_some(&command.text))?
        {
            policy.writable.push(cache.clone());
            folders.push((variable, cache));
        }
        if level == SandboxLevel::Bubblewrap {
            folders.extend(env::home_dir().map(|home| ("HOME", home)));
        } else {
            let [home, scratch] = make_home(slot, toolchains.iter().chain(&granted_outside))?;
            policy.writable.extend([home.clone(), scratch.clone()]);
            folders.extend([("HOME", home), ("TMPDIR", scratch.clone()), ("TEMP", scratch)]);
        }

        variables.values_mut().for_each(|value| *value = repoint.text(value));
        variables.extend(
            folders
                .into_iter()
                .map(|(name, folder)| (name.to_owned(), folder.to_string_lossy().into_owned())),
        );
        variables.insert(
            "PATH".to_owned(),
            env::join_paths(search_path).map_err(io::Error::other)?.to_string_lossy().into_owned(),
        );
        Ok(Self { level, policy, variables })
    }

    pub(super) fn order(&self, command: &Command) -> Order {
        command.order(self.policy.working_folder(self.level), self.variables.clone())
    }

    pub(super) fn launcher(&self, order: &mut Order) -> io::Result<Vec<OsString>> {
        self.policy.launcher(self.level, order)
    }
}

/// A grant may start with `~`, or be relative to the workspace.
fn expand(name: &str, root: &Path) -> PathBuf {
    let path = name
        .strip_prefix("~/")
        .and_then(|rest| Some(env::home_dir()?.join(rest)))
        .unwrap_or_else(|| root.join(name));
    path.parent()
        .zip(path.file_name())
        .map_or_else(|| crate::resolve(&path), |(folder, name)| crate::resolve(folder).join(name))
}

/// The folders of the Pythons that the workspace's virtual environments link to.
fn interpreters(root: &Path) -> Vec<PathBuf> {
    let pythons =
        VIRTUAL_ENVIRONMENTS.iter().map(|name| crate::resolve(&root.join(name).join("bin/python")));
    // The repository says where the link goes, so it must really be a Python.
    let is_python = |file: &PathBuf| {
        file.is_file()
            && file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
    };
    pythons
        .filter(is_python)
        .filter_map(|python| Some(python.parent()?.to_owned()))
        .filter(|folder| folder.ends_with("bin"))
        .collect()
}

/// An empty home, with links to what of the user's is let in, and an empty temporary folder.
fn make_home<'a>(
    slot: &Slot,
    let_in: impl Iterator<Item = &'a PathBuf>,
) -> io::Result<[PathBuf; 2]> {
    let [home, scratch] = ["home", "tmp"].map(|name| slot.folder.join(name));
    [&home, &scratch]
        .into_iter()
        .try_for_each(|folder| files::remove(folder).and_then(|()| fs::create_dir(folder)))?;
    let users = env::home_dir().unwrap_or_default();
    for (path, inner) in let_in
        .filter_map(|path| Some((path, path.strip_prefix(&users).ok()?)))
        .filter(|(_, inner)| inner.file_name().is_some())
    {
        files::link(path, &files::clear(&home, inner)?)?;
    }
    Ok([home, scratch])
}
