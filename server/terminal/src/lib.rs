//! The terminal front end: one run, one apply, or a question of trust.

mod ask;
mod display;
mod text;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use cascade_engine::{Engine, Home, Notice, Result};
use cascade_protocol::config::Rule;
use cascade_protocol::{
    ApplyParams, Check, EventKind, Finished, HunkFilter, ProposalId, RunParams, RunRef, RunStarted,
    RunStatus,
};
use serde_json::json;

use ask::Keyboard;
use display::Display;
pub use text::report_error;
use text::say;

pub struct Terminal {
    engine: Arc<Engine>,
    keyboard: Arc<Keyboard>,
}

pub struct RunOptions {
    /// Rules that allow what would be asked for.
    pub allow: Vec<Rule>,
    pub auto: bool,
    /// Print events, and nothing else, on stdout.
    pub json: bool,
    /// Write the proposal without asking.
    pub apply: bool,
}

/// Each command returns whether it did all that was asked.
impl Terminal {
    /// `folder` must be absolute.
    pub async fn open(home: Home, folder: PathBuf) -> Result<Self> {
        let keyboard = Arc::new(Keyboard::new());
        let engine = Engine::new(home, keyboard.clone(), None);
        engine.change_folders([folder], &[]);
        if engine.recover().await? {
            say("An earlier apply was interrupted. Its files are back as they were.");
        }
        Ok(Self { engine, keyboard })
    }

    pub async fn run(&self, params: RunParams, options: RunOptions) -> Result<bool> {
        let mut settings = json!({ "permissions": { "allow": Vec::from_iter(options.allow.iter().map(Rule::to_string)) } });
        if options.auto {
            settings["autonomy"] = json!("auto");
        }
        self.engine.set_settings(settings);
        let outcome = self.run_and_offer(params, &options).await;
        self.engine.shut_down().await;
        outcome
    }

    async fn run_and_offer(&self, params: RunParams, options: &RunOptions) -> Result<bool> {
        let started = self.engine.run(params).await?;
        let mut display = Display::new(options.json);
        let finished = self.follow(&started, &mut display).await?;
        let diff = match &finished.proposal_id {
            Some(id) if !options.json => self.engine.proposal_diff(id).await?,
            _ => String::new(),
        };
        display.conclude(&finished, &diff, &started.session_id);

        let is_done =
            finished.status == RunStatus::Done && finished.checks.iter().all(Check::holds);
        if finished.applied {
            say("Applied.");
            return Ok(is_done);
        }
        let Some(id) = finished.proposal_id else { return Ok(is_done) };
        // Work that was cut short, or whose checks do not hold, is written only when the user has seen it.
        let may_ask = !options.json
            && !options.apply
            && finished.status != RunStatus::Cancelled
            && std::io::stdout().is_terminal();
        if (options.apply && is_done)
            || (may_ask && self.keyboard.confirm("Apply these changes?").await)
        {
            return Ok(self.apply(Some(id)).await? && is_done);
        }
        say(&format!("No file was changed. To write this proposal: cascade apply {id}"));
        Ok(is_done)
    }

    async fn follow(&self, started: &RunStarted, display: &mut Display) -> Result<Finished> {
        loop {
            let notices = tokio::select! {
                notices = self.engine.next_notices() => notices,
                () = self.keyboard.interrupted() => {
                    self.engine.cancel(RunRef { run_id: started.run_id.clone() }).await?;
                    continue;
                }
            };
            for notice in notices {
                let Notice::Event(event) = notice else { continue };
                display.show(&event);
                if let EventKind::Finished(finished) = event.kind {
                    return Ok(finished);
                }
            }
        }
    }

    /// With no id, the folder's newest proposal.
    pub async fn apply(&self, id: Option<ProposalId>) -> Result<bool> {
        let proposal_id = match id {
            Some(id) => id,
            None => self.engine.latest_proposal().await?,
        };
        let result = self
            .engine
            .apply(ApplyParams { proposal_id: proposal_id.clone(), filter: HunkFilter::default() })
            .await;
        let (result, ()) = (result?, self.engine.shut_down().await);
        let left = result.conflicts.len() + result.unconfirmed.len();
        match (result.applied.len(), left) {
            (0, 0) => say("Nothing to apply: no hunk is pending."),
            (count, _) => say(&format!("Applied {}.", text::count(count as u64, "hunk"))),
        }
        if left > 0 {
            let hunks =
                self.engine.proposal(cascade_protocol::ProposalRef { proposal_id }).await?.hunks;
            for hunk in hunks.iter().filter(|hunk| hunk.state.is_open()) {
                let path = cascade_engine::path_of_uri(&hunk.uri).unwrap_or_default();
                let why = if result.conflicts.contains(&hunk.id) {
                    "it has changed since the run"
                } else {
                    "an editor may hold this edit unsaved"
                };
                report_error(&format!(
                    "skipped {}:{}: {why}.",
                    path.display(),
                    hunk.range.start.line + 1
                ));
            }
        }
        Ok(left == 0 && result.message.is_none())
    }

    pub async fn clean(&self) -> Result<bool> {
        say(&format!("Freed {} MB.", self.engine.clean().await? / 1_000_000));
        Ok(true)
    }

    pub async fn trust(&self, without_asking: bool) -> Result<bool> {
        let Some(config) = self.engine.workspace_config().await? else {
            say("This folder has no .cascade/config.json, so there is nothing to trust.");
            return Ok(true);
        };
        let _ = writeln!(
            std::io::stdout(),
            "{}\n{}",
            text::plain(&config.file.to_string_lossy()),
            text::plain(config.text.trim_end())
        );
        if !without_asking
            && !self
                .keyboard
                .confirm("This can run commands, and choose where your code and keys are sent. Trust it?")
                .await
        {
            say("Not trusted. With no terminal to ask at, pass --yes.");
            return Ok(false);
        }
        self.engine.trust(&config).await?;
        say("Trusted, until its content changes.");
        Ok(true)
    }
}
