//! Getting a slot ready for a command: its turn, the draft's files, and a git repository.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cascade_protocol::SandboxLevel;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::launch::Launch;
use super::layer::Layer;
use super::sync::{Sources, overlay_of};
use super::{Command, Lease, Shell, Tested, git, prune};
use crate::Draft;
use crate::process::Output;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Work,
    Check,
    /// A check without the session's dependencies.
    Baseline,
}

/// A slot that shows the draft.
pub(super) struct Prepared {
    pub lease: Lease,
    pub launch: Launch,
    pub tested: Tested,
}

impl Shell {
    /// `None` if it is cancelled first.
    pub(super) async fn take_turn(
        &self,
        draft: &Arc<Draft>,
        command: &Command,
        purpose: Purpose,
        cancel: &CancellationToken,
    ) -> io::Result<Option<(tokio::sync::OwnedSemaphorePermit, Prepared)>> {
        let turn = async {
            Ok((
                self.shadow().turns.clone().acquire_owned().await.map_err(io::Error::other)?,
                self.prepare(draft, command, purpose).await?,
            ))
        };
        cancel.run_until_cancelled(turn).await.transpose()
    }

    pub(super) async fn prepare(
        &self,
        draft: &Arc<Draft>,
        command: &Command,
        purpose: Purpose,
    ) -> io::Result<Prepared> {
        let (level, shell, for_sync, synced_command) =
            (self.level().await, self.clone(), draft.clone(), command.clone());
        let synced =
            spawn_blocking(move || shell.sync(&for_sync, &synced_command, level, purpose)).await?;
        let (prepared, git_arguments) = synced.map_err(|error| io::Error::new(error.kind(), format!("the workspace could not be copied to {}: {error}. If the disk is full, `cascade clean` frees room", self.shadows.folder.display())))?;
        if let Some(arguments) = git_arguments {
            let argv = ["sh", "-c", git::SCRIPT, "sh"]
                .map(str::to_owned)
                .into_iter()
                .chain(arguments)
                .collect();
            let make = Command {
                argv,
                input: Some(git::undo_draft(draft)),
                ..Command::script("", Duration::from_secs(600))
            };
            let made = self
                .execute(
                    &prepared.launch,
                    &make,
                    None,
                    &CancellationToken::new(),
                    Output::default(),
                    &|_| {},
                )
                .await?;
            if !made.exit.is_success() {
                tracing::info!("the shadow has no git repository: {}", made.output.text(2000));
            }
        }
        let (folder, config) = (self.shadows.folder.clone(), self.config.clone());
        self.shadows.tasks.spawn_blocking(move || prune::prune_if_due(&folder, &config));
        Ok(prepared)
    }

    /// Also gives the arguments of [`git::SCRIPT`], if that has to run first.
    fn sync(
        &self,
        draft: &Draft,
        command: &Command,
        level: SandboxLevel,
        purpose: Purpose,
    ) -> io::Result<(Prepared, Option<Vec<String>>)> {
        let (shadow, layer_folder) = (self.shadow(), self.layer_folder());
        let mut lease = shadow.lease(level)?;
        let layer = if purpose == Purpose::Baseline {
            Layer::default()
        } else {
            Layer::read(&layer_folder)
        };
        let (contents, user, slot) = (draft.contents(), shadow.user(), lease.slot()?);
        let place = if level == SandboxLevel::Bubblewrap {
            self.root.real().to_owned()
        } else {
            slot.tree.base().to_owned()
        };
        let is_new = slot.is_seeding;
        if let Err(error) = slot.sync(&Sources {
            user: &user,
            layer: &layer,
            overlay: &overlay_of(contents, &user),
            place: &place,
            is_strict: purpose != Purpose::Work,
        }) {
            lease.discard();
            return Err(error);
        }

        let names_git =
            command.text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git");
        // A check may call git through a script, and must not get a list of files that is out of date.
        let is_affordable = slot.placed.len() <= git::EAGER_FILES || slot.git_made_at.is_some();
        let is_wanted = names_git || ((is_new || purpose != Purpose::Work) && is_affordable);
        let needs_git = is_wanted && slot.git_made_at != Some(slot.tree.generation);
        // An agent's own git commands can leave the repository in any state.
        let git_arguments = needs_git
            .then(|| git::arguments(slot.git_made_at.is_none() || names_git, &self.config.files));
        if needs_git {
            slot.git_made_at = Some(slot.tree.generation);
        }
        let launch =
            Launch::new(level, &self.root, slot, &user, &layer_folder, &self.config, command)?;
        let tested = Tested {
            texts: Arc::new(draft.texts()),
            shadow: shadow.clone(),
            generation: user.generation,
        };
        Ok((Prepared { lease, launch, tested }, git_arguments))
    }
}
