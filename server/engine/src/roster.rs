//! Gathering what a run's models are chosen from: keys, the catalogue and the user's record.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cascade_agent::{Host, blocking};
use cascade_keys::Keys;
use cascade_models::{Budget, Emit, Needs, Roster, Sources};
use cascade_protocol::config::Config;
use cascade_protocol::{EventKind, RunId, SessionId, Tier};

use crate::config::Dotenv;
use crate::ledger::RunLedger;
use crate::run_host::RunHost;
use crate::{Engine, Result};

/// A refresh that fails is not tried again by every run.
const REFRESH_INTERVAL: Duration = Duration::from_secs(3600);

impl Engine {
    /// Everything of it blocks.
    pub fn keys(&self) -> &Keys {
        &self.pool.keys
    }

    /// The label that a key for `name` is stored under.
    pub async fn provider_label(&self, name: &str) -> Result<String> {
        let config = self.load_config(&self.first_folder()?, None, None).await?.config;
        Ok(Sources::gather(&config, &Default::default(), &Default::default())
            .label_of(name)?
            .to_owned())
    }

    /// With no `host`, it is only for looking at: nobody is asked, and no call may be made.
    pub(crate) async fn roster(
        self: &Arc<Self>,
        config: Config,
        folder: &Path,
        host: Option<&Arc<RunHost>>,
        needs: Needs,
    ) -> Result<Arc<Roster>> {
        let config = Arc::new(config);
        let (pool, folder, for_files) = (self.pool.clone(), folder.to_owned(), config.clone());
        let read = move || (pool.keys.list(), pool.catalogue(), Dotenv::read(&folder, &for_files));
        let (stored, catalogue, dotenv) = blocking(read).await;
        let emit: Emit = match host.cloned() {
            Some(host) => Arc::new(move |event| host.emit(event)),
            None => Arc::new(drop),
        };
        let stored = stored.unwrap_or_else(|error| {
            emit(EventKind::Warning { message: error.to_string() });
            Default::default()
        });

        let mut sources = Sources::gather(&config, &stored, &Default::default());
        if let Some(dotenv) = dotenv {
            let with_dotenv = Sources::gather(&config, &stored, &dotenv.variables);
            let asker =
                host.filter(|_| with_dotenv.needs_dotenv(&config)).map(|host| &**host as &dyn Host);
            if self.is_trusted(&dotenv.trustable, asker).await? {
                sources = with_dotenv;
            } else if asker.is_some() {
                let file = dotenv.trustable.file.display();
                let message = format!(
                    "The keys in {file} are not used. Run `cascade trust` in that folder to allow that."
                );
                emit(EventKind::Warning { message });
            }
        }

        let uses_auto = config.cascade_auto
            || Tier::ALL.iter().any(|tier| config.models.of(*tier) == Some("auto"));
        let track_record = match uses_auto {
            true => self.store.read(|tables| tables.track_record()).await.unwrap_or_default(),
            false => Default::default(),
        };
        let (session, run) = host.map_or_else(
            || (SessionId::random(), RunId::random()),
            |host| (host.session_id.clone(), host.run_id.clone()),
        );
        let budget =
            Budget::new(config.budget, Arc::new(RunLedger { engine: self.clone(), session, run }));
        let (is_due, file) = (
            uses_auto && host.is_some() && catalogue.is_due(),
            self.home.config_file().display().to_string(),
        );
        let roster =
            Roster::new(config, file, self.pool.clone(), (sources, catalogue), budget, emit);
        let roster = Arc::new(roster.for_task(needs, track_record));
        if is_due {
            self.refresh_in_background(&roster);
        }
        Ok(roster)
    }

    /// Nothing waits for it, not even the end of the process.
    fn refresh_in_background(&self, roster: &Arc<Roster>) {
        let mut last = self.last_refresh.lock();
        if last.is_none_or(|last| last.elapsed() > REFRESH_INTERVAL) {
            *last = Some(Instant::now());
            let roster = roster.clone();
            tokio::spawn(async move {
                roster.refresh().await.iter().for_each(|fault| tracing::info!("{fault}"))
            });
        }
    }
}
