//! Which checks a draft calls for: the configured ones for its paths, or those of the packages that it changes.

use std::collections::BTreeSet;

use cascade_protocol::config::{CheckOptions, Config};
use cascade_workspace::{Access, Command, Draft};
use globset::GlobBuilder;

/// A kind of package: the file that marks its folder, the files that concern it, and how to test it.
/// Each command goes on past a failure, so that an old one cannot hide a new one.
struct Kind {
    markers: &'static [&'static str],
    /// Extensions. They settle a folder that is a package of several kinds.
    concerns: &'static [&'static str],
    command: fn(&Package<'_>) -> Option<String>,
}

const KINDS: &[Kind] = &[
    Kind {
        markers: &["Cargo.toml"],
        concerns: &["rs", "toml", "lock"],
        command: |_| Some("cargo test --no-fail-fast".to_owned()),
    },
    Kind {
        markers: &["package.json"],
        concerns: &[
            "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "css", "json",
        ],
        command: npm,
    },
    Kind {
        markers: &[
            "pytest.ini",
            "pyproject.toml",
            "setup.cfg",
            "setup.py",
            "tox.ini",
            "requirements.txt",
            "conftest.py",
        ],
        concerns: &["py", "toml"],
        command: pytest,
    },
    Kind {
        markers: &["go.mod"],
        concerns: &["go", "mod"],
        command: |_| Some("go test ./...".to_owned()),
    },
    Kind { markers: &["Makefile", "makefile", "GNUmakefile"], concerns: &[], command: make },
];

/// Changing these alone calls for no test.
const PROSE: &[&str] = &["md", "rst"];

struct Package<'a> {
    draft: &'a Draft,
    /// Empty, or with a final `/`.
    folder: &'a str,
    marker: String,
}

pub(super) fn commands(config: &Config, draft: &Draft) -> Result<Vec<Command>, String> {
    let versions = draft.versions();
    let changes = versions.iter().filter(|version| {
        version.base != version.text || version.moved_from.is_some() || version.executable.is_some()
    });
    let changed: Vec<_> = changes
        .flat_map(|version| version.moved_from.iter().chain([&version.path]))
        .map(|path| path.name())
        .collect();
    for_paths(config, draft, &changed)
}

pub(super) fn for_paths(
    config: &Config,
    draft: &Draft,
    changed: &[&str],
) -> Result<Vec<Command>, String> {
    let Some(configured) = config.checks.as_ref().filter(|_| !changed.is_empty()) else {
        let detected: BTreeSet<_> = changed.iter().filter_map(|path| detect(draft, path)).collect();
        return Ok(detected
            .iter()
            .map(|text| Command::script(text, CheckOptions::default().timeout()))
            .collect());
    };

    let mut commands = Vec::new();
    for (text, options) in configured.iter().map(|check| check.parts()) {
        let mut is_due = options.paths.is_empty();
        for pattern in &options.paths {
            let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/'))
                .build()
                .map_err(|error| format!("`paths` of the check `{text}`: {error}"))?
                .compile_matcher();
            is_due |= changed
                .iter()
                .any(|path| std::path::Path::new(path).ancestors().any(|path| glob.is_match(path)));
        }
        commands.extend(is_due.then(|| Command::script(text, options.timeout())));
    }
    Ok(commands)
}

/// The test command of the nearest package that `path` concerns.
fn detect(draft: &Draft, path: &str) -> Option<String> {
    let extension =
        path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    if PROSE.contains(&&*extension) {
        return None;
    }
    // Source is for its own language's package. Any other file may be data of whichever is nearest.
    let is_source = KINDS.iter().any(|kind| kind.concerns.contains(&&*extension))
        && !matches!(&*extension, "json" | "toml");
    let is_own = |kind: &&Kind| kind.concerns.contains(&&*extension) || kind.concerns.is_empty();
    let kinds = || KINDS.iter().filter(is_own).chain(KINDS.iter().filter(move |_| !is_source));
    let folders = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
    folders.flat_map(|folder| kinds().map(move |kind| (folder, kind))).find_map(|(folder, kind)| {
        let mut markers =
            kind.markers.iter().filter_map(|name| read(draft, &format!("{folder}{name}")));
        let command =
            markers.find_map(|marker| (kind.command)(&Package { draft, folder, marker }))?;
        Some(if folder.is_empty() {
            command
        } else {
            format!(
                "cd {} && {command}",
                shlex::try_quote(&format!("./{}", folder.trim_end_matches('/'))).ok()?
            )
        })
    })
}

fn read(draft: &Draft, path: &str) -> Option<String> {
    Some(draft.read(&draft.root().locate(path, Access::Read).ok()?).ok()?.text.into())
}

fn npm(package: &Package<'_>) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(&package.marker).ok()?;
    manifest["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    let has = |lockfile: &str| {
        [package.folder, ""]
            .iter()
            .any(|folder| read(package.draft, &format!("{folder}{lockfile}")).is_some())
    };
    let manager = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")]
        .into_iter()
        .find(|(lockfile, _)| has(lockfile))
        .map_or("npm", |(_, manager)| manager);
    Some(format!("{manager} test"))
}

fn pytest(package: &Package<'_>) -> Option<String> {
    let folder = package.draft.root().locate(format!("./{}", package.folder), Access::Read).ok()?;
    let tests = package.draft.glob("{test_*.py,*_test.py}", &folder, 1, &|| false).ok()?;
    (!tests.items.is_empty()).then(|| "python3 -m pytest -q".to_owned())
}

fn make(package: &Package<'_>) -> Option<String> {
    let has_target = |target: &&str| {
        package.marker.lines().any(|line| {
            line.strip_prefix(*target)
                .is_some_and(|rest| rest.trim_start().starts_with(':') && !rest.contains(":="))
        })
    };
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make -k {target}"))
}
