//! What of this machine a confined command needs: the system, toolchains and package caches, and
//! the variables that find them. Both are lists of what is let in, so a new kind of secret stays out.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /nix/store /snap /home/linuxbrew /run/current-system \
                      /System /Library /Applications/Xcode.app /private/etc /private/var/select /private/var/db/timezone";

/// In the system's folders, and readable if Cascade runs as root.
pub(crate) const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// A variable that moves a folder, its place in the home folder otherwise, and its parts that hold no credentials.
const TOOLCHAINS: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "bin registry git config.toml"),
    ("RUSTUP_HOME", ".rustup", "."),
    ("PYENV_ROOT", ".pyenv", "."),
    ("NVM_DIR", ".nvm", "."),
    ("VOLTA_HOME", ".volta", "."),
    ("GOPATH", "go", "bin pkg/mod"),
    ("GOMODCACHE", "", "."),
    ("GOROOT", "", "."),
    ("JAVA_HOME", "", "."),
    ("VIRTUAL_ENV", "", "."),
    ("GRADLE_USER_HOME", ".gradle", "wrapper jdks"),
    (
        "",
        ".local",
        "bin lib share/mise share/uv/python share/uv/tools share/pipx share/pnpm share/fnm",
    ),
    ("", ".cache", "ms-playwright node/corepack pypoetry/virtualenvs"),
    ("", ".", ".asdf .tool-versions .bun .deno/bin .rbenv .sdkman .m2/repository"),
];

const VARIABLES: &str = "PATH LANG LANGUAGE TZ USER LOGNAME CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE PYENV_ROOT \
                         PYENV_VERSION PYTHONPATH VIRTUAL_ENV CONDA_PREFIX NVM_DIR VOLTA_HOME NODE_PATH GOPATH GOROOT GOMODCACHE GOFLAGS \
                         JAVA_HOME GRADLE_USER_HOME CC CXX CFLAGS CXXFLAGS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR \
                         SYSTEMROOT COMSPEC PATHEXT";

const NETWORK_VARIABLES: &str = "HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE";

/// They keep programs from waiting for a person, and their output plain.
const UNATTENDED: &[(&str, &str)] = &[
    ("CI", "true"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_EDITOR", "true"),
];

/// With no network, package managers are to use their caches, or else fail at once.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("UV_OFFLINE", "1"),
    ("PIP_RETRIES", "0"),
    ("npm_config_fetch_retries", "0"),
];

pub(crate) fn system_folders() -> Vec<PathBuf> {
    SYSTEM.split_whitespace().map(PathBuf::from).filter(|folder| folder.exists()).collect()
}

/// The folder that `variable` names, else `in_home`.
pub(crate) fn tool_home(variable: &str, in_home: &str) -> Option<PathBuf> {
    let moved = Some(variable)
        .filter(|variable| !variable.is_empty())
        .and_then(env::var_os)
        .map(PathBuf::from);
    moved
        .or_else(|| Some(env::home_dir()?.join(in_home)).filter(|_| !in_home.is_empty()))
        .filter(|folder| folder.is_absolute())
}

/// Outside the system's folders and the workspace. `interpreters` are folders like those on `PATH`.
pub(crate) fn toolchains(root: &Path, interpreters: Vec<PathBuf>) -> Vec<PathBuf> {
    let known = TOOLCHAINS.iter().flat_map(|(variable, in_home, parts)| {
        let home = tool_home(variable, in_home);
        parts.split(' ').filter_map(move |part| Some(home.as_ref()?.join(part)))
    });
    // A program in `bin` expects the rest of its installation beside that.
    let on_path = search_path().into_iter().chain(interpreters).flat_map(|folder| {
        let parts = match (folder.ends_with("bin"), folder.with_file_name("conda-meta").exists()) {
            (true, true) => &["lib", "lib64", "libexec", "include", "share", "ssl"][..],
            (true, false) => &["lib", "lib64", "libexec", "include", "pyvenv.cfg"],
            (false, _) => &[],
        };
        parts
            .iter()
            .map(|part| folder.with_file_name(part))
            .collect::<Vec<_>>()
            .into_iter()
            .chain([folder])
    });
    let (home, system) = (env::home_dir().unwrap_or_default(), system_folders());
    let mut folders: Vec<PathBuf> =
        known.chain(on_path).map(|path| path.components().collect()).collect();
    folders.retain(|path| {
        let is_too_wide =
            home.starts_with(path) || root.starts_with(path) || path.starts_with(root);
        path.is_absolute()
            && !is_too_wide
            && !system.iter().any(|folder| path.starts_with(folder))
            && path.exists()
            && !has_token(path)
    });
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

/// Cargo's config may hold a registry's token.
pub(crate) fn has_token(path: &Path) -> bool {
    path.ends_with("config.toml")
        && std::fs::read_to_string(path).is_ok_and(|text| text.contains("token"))
}

pub(crate) fn search_path() -> Vec<PathBuf> {
    env::var_os("PATH").map_or_else(
        || vec!["/usr/local/bin".into(), "/usr/bin".into(), "/bin".into()],
        |path| env::split_paths(&path).collect(),
    )
}

/// Never one from the workspace, which is not trusted to supply the sandbox.
pub(crate) fn find_program(name: &str, root: &Path) -> Option<PathBuf> {
    let mut folders = search_path()
        .into_iter()
        .filter(|folder| folder.is_absolute() && !folder.starts_with(root));
    folders.find_map(|folder| Some(folder.join(name)).filter(|program| program.is_file()))
}

pub(crate) fn confined_variables(granted: &[String], network: bool) -> BTreeMap<String, String> {
    let is_listed = |list: &str, name: &str| {
        list.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
    };
    let mut variables = variables(|name| {
        is_listed(VARIABLES, name)
            || name.starts_with("LC_")
            || granted.iter().any(|granted| granted == name)
            || (network && is_listed(NETWORK_VARIABLES, name))
    });
    variables.extend(
        OFFLINE
            .iter()
            .filter(|_| !network)
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned())),
    );
    variables
}

/// In the real tree a command has the user's environment, less the keys to models.
pub(crate) fn real_variables(keys: &[String]) -> BTreeMap<String, String> {
    variables(|name| {
        !name.ends_with("_API_KEY")
            && !matches!(name, "AZURE_OPENAI_KEY" | "CASCADE_MASTER_PASSWORD")
            && !keys.iter().any(|key| key == name)
    })
}

fn variables(is_passed: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let own = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    own.filter(|(name, _)| is_passed(name))
        .chain(UNATTENDED.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())))
        .collect()
}
