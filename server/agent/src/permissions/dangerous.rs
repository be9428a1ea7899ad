//! Commands that no rule can allow. This catches accidents; the sandbox is the real guard.

use std::sync::LazyLock;

use regex::Regex;

const EVERYTHING: &[&str] = &["", "~", "$HOME", "${HOME}"];
const DISKS: &[&str] =
    &["/dev/sd", "/dev/hd", "/dev/vd", "/dev/xvd", "/dev/nvme", "/dev/mmcblk", "/dev/disk"];

pub(super) fn is_destructive(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let is_recursive = arguments.iter().any(|word| {
        word == "--recursive"
            || (word.starts_with('-') && !word.starts_with("--") && word.contains(['r', 'R']))
    });
    let takes_everything = arguments.iter().any(|word| {
        word.starts_with(['/', '~', '$']) && EVERYTHING.contains(&word.trim_end_matches(['/', '*']))
    });
    let is_disk = |path: &str| DISKS.iter().any(|disk| path.starts_with(disk));
    match program.as_str() {
        "rm" | "chmod" | "chown" => is_recursive && takes_everything,
        "dd" => arguments.iter().any(|word| word.strip_prefix("of=").is_some_and(is_disk)),
        ">" | ">>" | "&>" => arguments.iter().any(|word| is_disk(word)),
        _ => program == "mkfs" || program.starts_with("mkfs."),
    }
}

/// A function that pipes itself into itself.
pub(super) fn is_fork_bomb(command: &str) -> bool {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"([^\s;&|(){}]+)\s*\(\s*\)\s*\{\s*([^\s|]+)\s*\|\s*([^\s&]+)\s*&").ok()
    });
    command.contains('&')
        && SHAPE
            .iter()
            .flat_map(|shape| shape.captures_iter(command))
            .any(|names| names[1] == names[2] && names[2] == names[3])
}
