//! Telling from a command's output that the sandbox stood in its way, and what would let it through.

use std::fmt;
use std::path::{Path, PathBuf};

use cascade_protocol::config::Sandbox;

use super::Shell;
use crate::sandbox::environment;

/// In lower case, as the usual runtimes and clients word it.
const NETWORK_SIGNS: &[&str] = &[
    "connection refused",
    "econnrefused",
    "network is unreachable",
    "enetunreach",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "eai_again",
    "couldn't connect",
    "could not connect",
    "failed to connect",
    "connect eacces",
    "listen eacces",
    "socket: permission denied",
    "is the server running",
    "--offline was specified",
    "offline mode",
];
const FILE_SIGNS: &[&str] =
    &["no such file", "permission denied", "read-only file system", "enoent", "eacces"];

const VARIABLE_SIGNS: &[&str] = &[
    "keyerror",
    "not set",
    "unset",
    "unbound",
    "undefined",
    "missing",
    "notpresent",
    "required",
    "must be set",
];

const LINES_ABOVE: usize = 3;

/// Each costs a look at the disk.
const MAX_WORDS: usize = 500;

/// An entry of one of the `sandbox` lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grant {
    Port(u16),
    Socket(String),
    Variable(String),
    File(String),
}

impl Grant {
    /// The list's name, and the entry.
    pub fn setting(&self) -> (&'static str, serde_json::Value) {
        match self {
            Self::Port(port) => ("ports", (*port).into()),
            Self::Socket(path) => ("sockets", path.as_str().into()),
            Self::Variable(name) => ("variables", name.as_str().into()),
            Self::File(path) => ("files", path.as_str().into()),
        }
    }

    pub fn add_to(self, config: &mut Sandbox) {
        match self {
            Self::Port(port) => config.ports.push(port),
            Self::Socket(path) => config.sockets.push(path),
            Self::Variable(name) => config.variables.push(name),
            Self::File(path) => config.files.push(path),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (list, entry) = self.setting();
        write!(f, "{entry} in `sandbox.{list}`")
    }
}

impl Shell {
    /// `None` if nothing in `output` points at the sandbox. Otherwise what to grant, if that can be told.
    pub fn obstacle(&self, output: &str) -> Option<Option<Grant>> {
        let lines_with = |signs: &'static [&str]| {
            output
                .lines()
                .filter(move |line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))
        };
        let is_socket_denied = ["socket", "connect"].iter().any(|word| output.contains(word))
            && lines_with(&["permission denied"]).next().is_some();
        let is_network = is_socket_denied || lines_with(NETWORK_SIGNS).next().is_some();
        let port = is_network.then(|| self.unreached_port(output)).flatten();
        // Cargo, for one, names the file a few lines above the reason.
        let lines: Vec<_> = output.lines().collect();
        let complaints = (0..lines.len())
            .filter(|at| FILE_SIGNS.iter().any(|sign| lines[*at].to_lowercase().contains(sign)));
        let near =
            complaints.flat_map(|at| lines[at.saturating_sub(LINES_ABOVE)..=at].iter().rev());
        let words = near.flat_map(|line| {
            line.split(['"', '\'', '`'])
                .flat_map(|piece| std::iter::once(piece).chain(piece.split([' ', '(', ')'])))
        });
        let shown = [
            environment::system_folders(),
            environment::toolchains(self.root.real(), Vec::new()),
            self.root.private().to_vec(),
        ]
        .concat();
        let file = words.take(MAX_WORDS).find_map(|word| {
            self.unreached_file(
                word.trim_end_matches([':', ',', '.']).trim_end_matches("/Cargo.toml"),
                &shown,
            )
        });
        let grant = file.or(port).or_else(|| self.withheld_variable(output));
        (is_network || grant.is_some() || lines_with(&["read-only file system"]).next().is_some())
            .then_some(grant)
    }

    /// A number in the output at which something on this machine listens.
    fn unreached_port(&self, output: &str) -> Option<Grant> {
        #[cfg(unix)]
        let listening = crate::sandbox::doors::listening_ports();
        #[cfg(not(unix))]
        let listening = std::collections::BTreeSet::new();
        let mut numbers = output
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse::<u16>().ok());
        numbers
            .find(|port| {
                *port >= 1024 && listening.contains(port) && !self.config.ports.contains(port)
            })
            .map(Grant::Port)
    }

    /// A path that exists for the user and not for the command.
    fn unreached_file(&self, word: &str, shown: &[PathBuf]) -> Option<Grant> {
        let path = Some(self.root.real().join(word)).filter(|_| word.contains(['/', '.']))?;
        let is_shown = |folder: &PathBuf| path.starts_with(folder);
        let is_too_wide = |path: &Path| {
            [Some(self.root.real().to_owned()), std::env::home_dir()]
                .iter()
                .flatten()
                .any(|inner| inner.starts_with(crate::resolve(path)))
        };
        let is_withheld = match path.starts_with(self.root.real())
            && Path::new(word).components().all(|part| part.as_os_str() != "..")
        {
            true => path.is_file() && self.root.closes(&path, false) && !word.contains(".git"),
            false => !shown.iter().any(is_shown) && !is_too_wide(&path),
        };
        let metadata = path.metadata().ok().filter(|_| {
            is_withheld && !["/proc", "/dev"].iter().any(|folder| path.starts_with(folder))
        })?;
        let is_granted =
            self.config.files.iter().chain(&self.config.sockets).any(|granted| granted == word);
        (!is_granted).then(|| {
            if metadata.is_file() || metadata.is_dir() {
                Grant::File(word.to_owned())
            } else {
                Grant::Socket(word.to_owned())
            }
        })
    }

    fn withheld_variable(&self, output: &str) -> Option<Grant> {
        let passed = environment::confined_variables(&self.config.variables, false);
        let is_withheld = |name: &&str| {
            name.contains('_')
                && name.len() > 3
                && !passed.contains_key(*name)
                && environment::real_variables(&[]).contains_key(*name)
        };
        let is_name = |word: &&str| word.chars().all(|c| !c.is_ascii_lowercase());
        let complaints = output
            .lines()
            .filter(|line| VARIABLE_SIGNS.iter().any(|sign| line.to_lowercase().contains(sign)));
        complaints
            .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
            .filter(is_name)
            .find(is_withheld)
            .map(|name| Grant::Variable(name.to_owned()))
    }
}
