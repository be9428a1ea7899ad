//! Running a command on a draft.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cascade_protocol::SandboxLevel;
use cascade_protocol::config::Sandbox;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::classify::Class;
use super::files::Stamp;
use super::launch::Launch;
use super::prepare::{Prepared, Purpose};
use super::sync::overlay_of;
use super::{Bench, Effects, Shadow, Shadows, Tested};
use crate::process::{self, Exit, OnOutput, Output};
use crate::sandbox::{self, Order, environment};
use crate::{Draft, Root};

#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<String>,
    /// As a person would write it.
    pub text: String,
    pub timeout: Duration,
    pub network: bool,
    pub variables: BTreeMap<String, String>,
    /// With none, stdin is at its end.
    pub input: Option<String>,
}

impl Command {
    pub fn script(text: &str, timeout: Duration) -> Self {
        let has_bash = cfg!(windows)
            || environment::search_path().iter().any(|folder| folder.join("bash").exists());
        let argv = [if has_bash { "bash" } else { "sh" }, "-c", text].map(str::to_owned).into();
        Self {
            argv,
            text: text.to_owned(),
            timeout,
            network: false,
            variables: BTreeMap::new(),
            input: None,
        }
    }

    /// The command's own variables win over `variables`.
    pub(super) fn order(&self, folder: &Path, mut variables: BTreeMap<String, String>) -> Order {
        variables.extend(self.variables.clone());
        Order {
            argv: self.argv.clone(),
            folder: folder.to_owned(),
            variables,
            input: self.input.clone(),
            ..Order::default()
        }
    }
}

pub struct Ran {
    pub exit: Exit,
    pub output: Output,
}

/// A session's way to run commands in one workspace.
#[derive(Clone)]
pub struct Shell {
    pub(super) shadows: Arc<Shadows>,
    pub(super) root: Arc<Root>,
    pub(super) bench: Arc<Bench>,
    pub(super) config: Sandbox,
}

impl Shell {
    pub fn new(shadows: Arc<Shadows>, root: Arc<Root>, bench: Arc<Bench>, config: Sandbox) -> Self {
        Self { shadows, root, bench, config }
    }

    pub fn bench(&self) -> &Bench {
        &self.bench
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    pub fn granted(mut self, grants: Vec<super::Grant>) -> Self {
        grants.into_iter().for_each(|grant| grant.add_to(&mut self.config));
        self
    }

    /// The first call probes it.
    pub async fn level(&self) -> SandboxLevel {
        self.shadows.level(self.config.level).await
    }

    pub(super) fn shadow(&self) -> Arc<Shadow> {
        self.shadows.of(&self.root, &self.config)
    }

    pub(super) fn layer_folder(&self) -> PathBuf {
        self.shadow().folder.join(format!("layer-{}", self.bench.session))
    }

    /// Whether the session's commands have installed anything.
    pub fn has_installed(&self) -> bool {
        self.layer_folder().read_dir().is_ok_and(|mut parts| parts.next().is_some())
    }

    pub fn drop_installed(&self) -> io::Result<()> {
        super::files::remove(&self.layer_folder())
    }

    /// An agent's command or a hook. What it changed is for the caller to put into the draft.
    pub async fn work(
        &self,
        draft: &Arc<Draft>,
        command: &Command,
        cancel: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> io::Result<(Ran, Effects)> {
        let Some((_turn, mut prepared)) =
            self.take_turn(draft, command, Purpose::Work, cancel).await?
        else {
            return Ok((cancelled(), Effects::default()));
        };
        let ran = self
            .execute(&prepared.launch, command, None, cancel, Output::default(), on_output)
            .await?;
        // A command that was stopped may have left a file half written.
        if !matches!(ran.exit, Exit::Code(_)) {
            return Ok((
                ran,
                Effects {
                    left_behind: vec!["whatever it changed before it was stopped.".to_owned()],
                    ..Effects::default()
                },
            ));
        }
        let (draft, shadow, layer) = (draft.clone(), self.shadow(), self.layer_folder());
        let effects = spawn_blocking(move || {
            let known: HashSet<_> = prepared
                .tested
                .texts
                .keys()
                .filter_map(|path| path.strip_prefix(shadow.root.real()).ok())
                .collect();
            prepared.lease.slot()?.effects(
                &draft,
                &known,
                &shadow.user(),
                &layer,
                prepared.launch.policy.working_folder(prepared.launch.level),
            )
        });
        Ok((ran, effects.await??))
    }

    /// What it changes is thrown away. Both trees are scanned in full beside it, and it runs again if
    /// that shows a watcher to have missed something.
    pub async fn check(
        &self,
        draft: &Arc<Draft>,
        command: &Command,
        cancel: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> io::Result<(Ran, Option<Tested>)> {
        self.verified(draft, command, Purpose::Check, cancel, on_output).await
    }

    /// The same check without the draft. Its result is kept for as long as the text stays the same.
    pub async fn baseline(
        &self,
        draft: &Draft,
        command: &Command,
        cancel: &CancellationToken,
    ) -> io::Result<Arc<Ran>> {
        let (pristine, shadow) = (Arc::new(draft.pristine()), self.shadow());
        let state = format!("{} {:?}", command.text, self.config);
        let contents = pristine.clone();
        let key = spawn_blocking(move || {
            let user = shadow.user();
            let changed = user.changed_since(0).filter(|(_, class)| *class != Class::Ignored);
            let changes: BTreeMap<_, _> =
                changed.map(|(path, _)| (path, user.get(path).map(|node| node.stamp))).collect();
            Stamp::of_value((state, changes, overlay_of(contents.contents(), &user)))
        });
        let key = key.await?;
        if let Some((_, known)) =
            self.shadow().baselines.lock().get(&command.text).filter(|(known, _)| *known == key)
        {
            return Ok(known.clone());
        }
        let ran = Arc::new(
            self.verified(&pristine, command, Purpose::Baseline, cancel, &|_| {}).await?.0,
        );
        if ran.exit != Exit::Cancelled {
            self.shadow().baselines.lock().insert(command.text.clone(), (key, ran.clone()));
        }
        Ok(ran)
    }

    /// Unconfined, in the user's own folder. `keys` are variables to withhold.
    pub async fn in_real_tree(
        &self,
        command: &Command,
        keys: &[String],
        cancel: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> io::Result<Ran> {
        let order = command.order(self.root.real(), environment::real_variables(keys));
        let output = Output::default();
        Ok(Ran {
            exit: process::run(
                &sandbox::bare_launcher()?,
                &order,
                command.timeout,
                cancel,
                &output,
                on_output,
            )
            .await?,
            output,
        })
    }

    async fn verified(
        &self,
        draft: &Arc<Draft>,
        command: &Command,
        purpose: Purpose,
        cancel: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> io::Result<(Ran, Option<Tested>)> {
        // A tree whose watcher fails an audit is scanned from then on, so this ends.
        loop {
            let Some((_turn, Prepared { mut lease, launch, tested })) =
                self.take_turn(draft, command, purpose, cancel).await?
            else {
                return Ok((cancelled(), None));
            };
            let shadow = self.shadow();
            let user_audit = spawn_blocking(move || shadow.user().audit());
            let ran =
                self.execute(&launch, command, None, cancel, Output::default(), on_output).await?;
            if ran.exit == Exit::Cancelled {
                return Ok((ran, None));
            }
            let slot_audit = spawn_blocking(move || lease.slot().map(|slot| slot.tree.audit()));
            if user_audit.await? & slot_audit.await?? {
                return Ok((ran, Some(tested)));
            }
            tracing::info!(
                "a change went unnoticed by the file watcher, so `{}` runs again",
                command.text
            );
        }
    }

    pub(super) async fn execute(
        &self,
        launch: &Launch,
        command: &Command,
        own_door: Option<PathBuf>,
        cancel: &CancellationToken,
        output: Output,
        on_output: OnOutput<'_>,
    ) -> io::Result<Ran> {
        let (mut launch, mut order) = (launch.clone(), launch.order(command));
        #[cfg(unix)]
        let _host_door = self.open_doors(&mut launch, &mut order, own_door)?;
        let launcher = launch.launcher(&mut order)?;
        Ok(Ran {
            exit: process::run(&launcher, &order, command.timeout, cancel, &output, on_output)
                .await?,
            output,
        })
    }

    /// Only a command with a network of its own needs doors.
    #[cfg(unix)]
    fn open_doors(
        &self,
        launch: &mut Launch,
        order: &mut Order,
        own_door: Option<PathBuf>,
    ) -> io::Result<Option<sandbox::doors::HostDoor>> {
        if launch.level != SandboxLevel::Bubblewrap || launch.policy.network {
            return Ok(None);
        }
        let host = (!launch.policy.ports.is_empty())
            .then(|| sandbox::doors::HostDoor::open(launch.policy.ports.clone()))
            .transpose()?;
        launch.policy.readable.extend(host.iter().map(|door| door.folder().to_owned()));
        launch.policy.writable.extend(self.bench.door_folder());
        order.door_folders = host
            .iter()
            .map(|door| door.folder().to_owned())
            .chain(self.bench.door_folder())
            .collect();
        order.own_door = own_door;
        Ok(host)
    }
}

fn cancelled() -> Ran {
    Ran { exit: Exit::Cancelled, output: Output::default() }
}
