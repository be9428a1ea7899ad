//! A run at the terminal, and writing its proposal.

use std::io::IsTerminal;
use std::path::PathBuf;

use base64::prelude::*;
use cascade_engine::{Error, Notice, Result, is_command, read_named};
use cascade_protocol::config::Rule;
use cascade_protocol::{
    ApplyParams, Check, CommandParams, ContinueParams, Event, EventKind, Finished, HunkFilter,
    ProposalId, ProposalRef, RunParams, RunRef, RunStarted, RunStatus, SessionId, count,
};
use serde_json::json;

use crate::Terminal;
use crate::display::Display;
use crate::text::{report_error, say};

/// More than any provider takes, so that a larger file is refused for its size without being read whole.
const IMAGE_READ_BYTES: u64 = 6 * 1024 * 1024;

pub struct Prompt {
    pub params: RunParams,
    pub images: Vec<PathBuf>,
    pub identity: Option<String>,
}

pub struct RunOptions {
    /// Rules that allow what would be asked for.
    pub allow: Vec<Rule>,
    pub auto: bool,
    pub approve_plan: bool,
    /// Print events, and nothing else, on stdout.
    pub json: bool,
    /// Write the proposal without asking.
    pub apply: bool,
}

impl Terminal {
    pub async fn run(
        &self,
        Prompt { mut params, images, identity }: Prompt,
        options: RunOptions,
    ) -> Result<bool> {
        self.take_options(&options);
        let command = |line: String| {
            self.engine.command(CommandParams { line, session_id: params.session_id.clone() })
        };
        if let Some(name) = identity {
            command(format!("/identity {name}")).await?;
        }
        if is_command(&params.prompt) {
            let result = command(params.prompt.clone()).await?;
            return match serde_json::from_value(json!(result.data)) {
                Ok(started) => self.see_through(started, &options).await,
                Err(_) => Ok(crate::manage::print_result(result, options.json)),
            };
        }
        let read = |file: &PathBuf| {
            let bytes = read_named(file, IMAGE_READ_BYTES).map_err(|error| {
                Error::Usage(format!("{} cannot be read: {error}.", file.display()))
            });
            bytes.map(|bytes| BASE64_STANDARD.encode(bytes))
        };
        params.images = Some(images.iter().map(read).collect::<Result<_>>()?);
        self.see_through(self.engine.run(params).await?, &options).await
    }

    /// With no id, the folder's newest session.
    pub async fn resume(
        &self,
        session: Option<SessionId>,
        raise_cap: bool,
        options: RunOptions,
    ) -> Result<bool> {
        self.take_options(&options);
        let session_id = match session {
            Some(id) => id,
            None => self.engine.latest_session().await?,
        };
        self.see_through(
            self.engine.resume(ContinueParams { session_id, raise_cap: Some(raise_cap) }).await?,
            &options,
        )
        .await
    }

    fn take_options(&self, options: &RunOptions) {
        self.keyboard.catch_signals();
        let mut settings = json!({ "permissions": { "allow": Vec::from_iter(options.allow.iter().map(Rule::to_string)) } });
        if options.auto {
            settings["autonomy"] = json!("auto");
        }
        if options.approve_plan {
            settings["planApproval"] = json!("never");
        }
        self.engine.set_settings(settings);
    }

    async fn see_through(&self, mut started: RunStarted, options: &RunOptions) -> Result<bool> {
        let is_watched = !options.json && std::io::stdout().is_terminal();
        let session_id = started.session_id.clone();
        let finished = loop {
            let mut display = Display::new(options.json);
            let finished = self.follow(&started, |event| display.show(event)).await?;
            let diff = match &finished.proposal_id {
                Some(id) if !options.json => self.engine.proposal_diff(id).await?,
                _ => String::new(),
            };
            display.conclude(&finished, &diff, &session_id);
            let Some(raised) = finished.cap.map(|cap| cap.key.amount(cap.raised)) else {
                break finished;
            };
            if !is_watched
                || !self.keyboard.confirm(&format!("Raise the cap to {raised} and continue?")).await
            {
                say(&format!(
                    "To go on with the cap at {raised}: cascade continue {session_id} --raise"
                ));
                break finished;
            }
            started = self
                .engine
                .resume(ContinueParams { session_id: session_id.clone(), raise_cap: Some(true) })
                .await?;
        };
        if matches!(finished.status, RunStatus::Failed | RunStatus::Cancelled)
            && finished.saved
            && finished.receipt.spend.calls > 0
            && !finished.error.as_ref().is_some_and(|error| error.contains("cascade continue"))
        {
            say(&format!("To go on from there: cascade continue {session_id}"));
        }

        let is_done =
            finished.status == RunStatus::Done && finished.checks.iter().all(Check::holds);
        if is_watched && finished.saved && !is_done && finished.status == RunStatus::Done {
            say(&format!("To retry stronger: cascade run /stronger --session {session_id}"));
        }
        if finished.applied {
            say("Applied.");
            return Ok(is_done);
        }
        let Some(id) = finished.proposal_id else { return Ok(is_done) };
        // Work that was cut short, or whose checks do not hold, is written only when the user has seen it.
        let may_ask = is_watched && !options.apply && finished.status != RunStatus::Cancelled;
        if (options.apply && is_done)
            || (may_ask && self.keyboard.confirm("Apply these changes?").await)
        {
            return Ok(self.apply(Some(id)).await? && is_done);
        }
        let way = if finished.saved {
            format!("cascade apply {id}")
        } else {
            "give the diff above to `git apply`".to_owned()
        };
        say(&format!("No file was changed. To write this proposal: {way}"));
        Ok(is_done)
    }

    pub(crate) async fn follow(
        &self,
        started: &RunStarted,
        mut show: impl FnMut(&Event),
    ) -> Result<Finished> {
        loop {
            let notices = tokio::select! {
                notices = self.engine.next_notices() => notices,
                () = self.keyboard.interrupted() => {
                    self.engine.cancel(RunRef { run_id: started.run_id.clone(), agent_id: None }).await?;
                    continue;
                }
            };
            for notice in notices {
                let Notice::Event(event) = notice else { continue };
                show(&event);
                if let EventKind::Finished(finished) = event.kind {
                    return Ok(finished);
                }
            }
        }
    }

    /// With no id, the folder's newest proposal.
    pub async fn apply(&self, id: Option<ProposalId>) -> Result<bool> {
        self.keyboard.catch_signals();
        let proposal_id = match id {
            Some(id) => id,
            None => self.engine.latest_proposal().await?,
        };
        let result = self
            .engine
            .apply(ApplyParams { proposal_id: proposal_id.clone(), filter: HunkFilter::default() })
            .await?;
        let left = result.conflicts.len() + result.unconfirmed.len();
        match (result.applied.len(), left) {
            (0, 0) => say("Nothing to apply: no hunk is pending."),
            (applied, _) => say(&format!("Applied {}.", count(applied as u64, "hunk"))),
        }
        if left > 0 {
            let hunks = self.engine.proposal(ProposalRef { proposal_id }).await?.hunks;
            for hunk in hunks.iter().filter(|hunk| hunk.state.is_open()) {
                let path = cascade_engine::path_of_uri(&hunk.uri).unwrap_or_default();
                let why = match result.conflicts.contains(&hunk.id) {
                    true => "it has changed since the run",
                    false => "an editor may hold this edit unsaved",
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
}
