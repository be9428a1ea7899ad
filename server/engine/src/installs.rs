//! Packages that a session has installed in the shadow. They go when their lockfile is rejected, and
//! accepting it offers the same install in the real tree.

use std::sync::Arc;
use std::time::Duration;

use cascade_agent::blocking;
use cascade_protocol::config::Sandbox;
use cascade_protocol::{ApprovalKind, ApproveParams, Decision, HunkState, Question, RunId};
use cascade_text::tracker::Key;
use cascade_workspace::{Command, Proposal, Shell, WorkspacePath};
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::review::Review;

const TIMEOUT: Duration = Duration::from_secs(1800);

/// A lockfile, the manifest beside it, and the command that installs what they say.
const MANAGERS: &[(&str, &str, &str)] = &[
    ("package-lock.json", "package.json", "npm install"),
    ("pnpm-lock.yaml", "package.json", "pnpm install"),
    ("yarn.lock", "package.json", "yarn install"),
    ("uv.lock", "pyproject.toml", "uv sync"),
    ("poetry.lock", "pyproject.toml", "poetry install"),
    (
        "requirements.txt",
        "requirements.txt",
        "PATH=\"$PWD/.venv/bin:$PWD/venv/bin:$PATH\" python3 -m pip install -r requirements.txt",
    ),
    ("Cargo.lock", "Cargo.toml", "cargo fetch"),
    ("go.sum", "go.mod", "go mod download"),
];

fn is_about_packages(path: &std::path::Path) -> bool {
    MANAGERS
        .iter()
        .any(|(lockfile, manifest, _)| path.ends_with(lockfile) || path.ends_with(manifest))
}

impl Engine {
    fn shell_of(&self, review: &Review, proposal: &Proposal) -> Shell {
        self.shell(&review.session_id, proposal.root().clone(), Sandbox::default())
    }

    /// After `rejected` were turned down.
    pub(crate) fn drop_rejected_installs(
        &self,
        review: &Review,
        proposal: &Proposal,
        rejected: &[Key],
    ) {
        let is_all_rejected = proposal.states().all(|(_, state)| state == HunkState::Rejected);
        if (is_all_rejected
            || proposal.files_of(rejected).iter().any(|path| is_about_packages(path.real())))
            && let Err(error) = self.shell_of(review, proposal).drop_installed()
        {
            tracing::warn!("the session's packages could not be removed: {error}");
        }
    }

    pub(crate) fn offer_installs_soon(self: &Arc<Self>, review: Arc<Review>) {
        let engine = self.clone();
        tokio::spawn(async move { engine.offer_installs(&review).await });
    }

    /// Saving this file may be what an offer was waiting for.
    pub(crate) fn note_saved(self: &Arc<Self>, path: &std::path::Path) {
        if is_about_packages(path) {
            self.reviews
                .in_memory()
                .into_iter()
                .for_each(|review| self.offer_installs_soon(review));
        }
    }

    /// Once the accepted lockfiles and manifests are saved, since the install reads the disk.
    pub(crate) async fn offer_installs(self: &Arc<Self>, review: &Arc<Review>) {
        let (engine, reviewed) = (self.clone(), review.clone());
        let due = blocking(move || {
            let proposal = reviewed.proposal();
            let shell = engine.shell_of(&reviewed, &proposal);
            let files_in = |state| {
                proposal
                    .files_of(&proposal.keys_in(state))
                    .into_iter()
                    .filter(|path| is_about_packages(path.real()))
                    .collect::<Vec<_>>()
            };
            let accepted = files_in(HunkState::Applied);
            let is_ready = !accepted.is_empty()
                && files_in(HunkState::Pending).is_empty()
                && accepted.iter().all(|path| engine.buffers.is_saved(path));
            (is_ready && shell.has_installed()).then_some((shell, accepted))
        });
        let Some((shell, accepted)) = due.await else { return };

        let (live, mut all_succeeded) = (self.live(&review.session_id), None);
        for path in accepted {
            let Some((lockfile, _, install)) =
                MANAGERS.iter().find(|(lockfile, ..)| path.real().ends_with(lockfile))
            else {
                continue;
            };
            if !live.installs_offered.lock().insert((review.id.clone(), path.to_string())) {
                continue;
            }
            let folder = format!("./{}", path.name().trim_end_matches(lockfile));
            let text = if folder == "./" {
                (*install).to_owned()
            } else {
                format!("cd {} && {install}", shlex::try_quote(&folder).unwrap_or_default())
            };
            *all_succeeded.get_or_insert(true) &= self.install(&shell, &path, &text).await;
        }
        if all_succeeded == Some(true) {
            let _ = blocking(move || shell.drop_installed()).await;
        }
    }

    async fn install(&self, shell: &Shell, lockfile: &WorkspacePath, text: &str) -> bool {
        let detail = format!(
            "{text}\n\nYou accepted {lockfile}. So far its packages are only in Cascade's copy.\nConfinement: none. It runs in your real folder, with the network."
        );
        let question = Question::new(
            ApprovalKind::Install,
            "Install the new dependencies?".to_owned(),
            detail,
            &[Decision::Once],
        );
        let answer = self.person.approve(ApproveParams { run_id: RunId::random(), question }).await;
        if answer.as_ref().is_none_or(|answer| answer.decision == Decision::Deny) {
            answer.is_none().then(|| {
                self.person.tell(format!("To install the packages of {lockfile}, run: {text}"))
            });
            return false;
        }
        let keys = self
            .load_config(shell.root().real(), None, None)
            .await
            .map(|loaded| loaded.config.key_variables())
            .unwrap_or_default();
        let ran = shell
            .in_real_tree(
                &Command::script(text, TIMEOUT),
                &keys,
                &CancellationToken::new(),
                &|_| {},
            )
            .await;
        self.person.tell(match &ran {
            Ok(ran) if ran.exit.is_success() => format!("`{text}` is done."),
            Ok(ran) => format!("`{text}` failed ({}):\n{}", ran.exit, ran.output.text(2000)),
            Err(error) => format!("`{text}` could not start: {error}"),
        });
        ran.is_ok_and(|ran| ran.exit.is_success())
    }
}
