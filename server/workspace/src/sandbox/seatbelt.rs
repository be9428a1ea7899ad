//! The portable level on macOS. Written from Apple's profile language, and never run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Policy;

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow system-socket network-bind network-inbound)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// What goes before the supervisor's own command line. Paths are parameters, so none is ever read as a rule.
pub(super) fn prefix(policy: &Policy, binary: &Path) -> Vec<OsString> {
    let (mut profile, mut arguments) =
        (BASE.to_owned(), vec![OsString::from("/usr/bin/sandbox-exec")]);
    let (own, root, tree) = ([binary.to_owned()], [policy.root.clone()], [policy.tree.clone()]);
    // The last rule that matches decides.
    let groups: [(&str, &[PathBuf]); _] = [
        ("allow file-read*", &policy.readable),
        ("deny file-read-data", &policy.hidden),
        ("deny file-read-data", &root),
        ("allow file-read*", &own),
        ("allow file-read* file-write* network-bind network-outbound", &tree),
        ("allow file-read* file-write*", &policy.writable),
        ("allow network-outbound", &policy.sockets),
    ];
    for (index, (rule, path)) in groups
        .iter()
        .flat_map(|(rule, paths)| paths.iter().map(move |path| (rule, path)))
        .enumerate()
    {
        profile += &format!("({rule} (subpath (param \"P{index}\")))\n");
        let mut definition = OsString::from(format!("-DP{index}="));
        definition.push(crate::resolve(path));
        arguments.push(definition);
    }
    profile.extend(
        policy
            .ports
            .iter()
            .map(|port| format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n")),
    );
    profile.extend(policy.network.then_some(NETWORK));
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}
