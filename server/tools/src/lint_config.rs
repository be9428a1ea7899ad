//! Agents fix code, not the rules that judge it, unless the user says that they may.

use cascade_agent::{ToolContext, ToolError};
use cascade_protocol::ApprovalKind;
use cascade_protocol::config::Rule;
use cascade_text::lines;
use cascade_workspace::WorkspacePath;

const DETAIL_BYTES: usize = 4000;

/// File names in lower case, without a leading dot and up to the next: `.eslintrc.json` is `eslintrc`.
const STEMS: &[&str] = &[
    "clang-format",
    "clang-tidy",
    "editorconfig",
    "eslintignore",
    "eslintrc",
    "flake8",
    "golangci",
    "luacheckrc",
    "markdownlint",
    "oxlintrc",
    "pre-commit-config",
    "prettierignore",
    "prettierrc",
    "pylintrc",
    "rubocop",
    "shellcheckrc",
    "stylelintrc",
    "swiftlint",
    "yamllint",
];

const NAMES: &[&str] = &[
    "biome.json",
    "biome.jsonc",
    "checkstyle.xml",
    "clippy.toml",
    "isort.cfg",
    "mypy.ini",
    "pyrightconfig.json",
    "ruff.toml",
    "rustfmt.toml",
    "selene.toml",
    "stylua.toml",
    "tslint.json",
];

const PREFIXES: &[&str] = &["eslint.config.", "prettier.config.", "stylelint.config."];

fn is_lint_config(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let bare = name.trim_start_matches('.');
    // `flake8.py` is code that happens to have the name.
    let stem = if name.starts_with('.') { bare.split('.').next().unwrap_or(bare) } else { bare };
    STEMS.contains(&stem)
        || NAMES.contains(&bare)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn require_consent(
    context: &ToolContext,
    path: &WorkspacePath,
    detail: impl FnOnce() -> String,
) -> Result<(), ToolError> {
    if !is_lint_config(path.name()) {
        return Ok(());
    }
    let title = format!("Let the agent change the lint or format rules in {path}?");
    let permit = context.run.permit(
        Rule::exactly("LintConfig", path.name()),
        ApprovalKind::Edit,
        title,
        lines::clip(&detail(), DETAIL_BYTES).to_owned(),
    );
    context.wait_for(permit).map_err(|why| format!("{path} is unchanged: it configures a linter or formatter, and the user has not allowed a change to it. Fix the code instead. {why}").into())
}

#[cfg(test)]
mod tests {
    use super::is_lint_config;

    #[test]
    fn rules_are_told_from_code() {
        assert!(
            ["web/.eslintrc.json", "eslint.config.mjs", ".ruff.toml", "Clippy.toml", "pylintrc"]
                .into_iter()
                .all(is_lint_config)
        );
        assert!(
            !["flake8.py", "src/ruff.rs", "pyproject.toml", "eslintrc/a.js"]
                .into_iter()
                .any(is_lint_config)
        );
    }
}
