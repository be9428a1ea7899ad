//! Forking a session.

use std::collections::HashMap;
use std::sync::Arc;

use cascade_agent::{Record, ThreadId};
use cascade_models::Message;
use cascade_protocol::{RunId, SessionId};
use cascade_store::{LogEntry, Logged, Session, StoredRun, Tables};
use cascade_workspace::Draft;
use serde_json::{Map, Value};

use super::turns::Arrival;
use crate::log::drafts::LoggedFile;
use crate::log::{self, Author};
use crate::{Engine, Result};

impl Engine {
    /// With no `turn`, from the session as it is now.
    pub(crate) async fn branch(
        self: &Arc<Self>,
        id: &SessionId,
        turn: Option<usize>,
    ) -> Result<Arrival> {
        let idle = self.idle_session(id).await?;
        let parent = &idle.session;
        let moment = self.moment(id, move |count| turn.unwrap_or(count)).await?;
        let (turns, until) =
            (moment.kept.clone(), if moment.is_present { i64::MAX } else { moment.until });
        let (draft, conflicts, feedback) = match moment.is_present {
            true => {
                self.present_draft(parent).await.map(|(draft, feedback)| (draft, 0, feedback))?
            }
            false => self
                .draft_back_to(parent, moment)
                .await
                .map(|(draft, conflicts)| (draft, conflicts, Vec::new()))?,
        };
        let title = format!("{} (branch)", parent.title.trim_end_matches(" (branch)"));
        let branch = Session {
            id: SessionId::random(),
            title,
            parent_id: Some(id.clone()),
            ..parent.clone()
        };
        let (branch_id, original) = (branch.id.clone(), id.clone());
        let copy = move |tables: &Tables<'_>| {
            copy_turns(tables, &original, &branch, &turns, until)?;
            let told = cascade_orchestrator::feedback(&feedback)
                .map(|text| Record::Message(Arc::new(Message::user(text))));
            Author::of_session(&branch.id).append_records(
                tables,
                &ThreadId::default(),
                told.as_slice(),
            )
        };
        self.store.update(copy).await?;
        self.arrive(&branch_id, draft, conflicts).await
    }

    /// The pending hunks, and what the user decided that the model has yet to hear.
    async fn present_draft(
        self: &Arc<Self>,
        session: &Session,
    ) -> Result<(Arc<Draft>, Vec<String>)> {
        let draft =
            Arc::new(Draft::new(self.buffers.freeze().over(self.root(&self.folder_of(session)?))));
        let Some(latest) = self.proposals_of(&session.id).await?.into_iter().next() else {
            return Ok((draft, Vec::new()));
        };
        let into = draft.clone();
        let carry = move |proposal: &cascade_workspace::Proposal| {
            let is_decided = proposal.has_untold_decisions();
            proposal
                .carry_into(&into, None)
                .map(|_| if is_decided { proposal.clone().take_feedback() } else { Vec::new() })
        };
        Ok((draft, self.look(&self.review(&latest).await?, carry).await?))
    }
}

/// The threads and the outcomes are copied, and the costs are not.
fn copy_turns(
    tables: &Tables<'_>,
    original: &SessionId,
    branch: &Session,
    turns: &[StoredRun],
    until: i64,
) -> cascade_store::Result<()> {
    tables.add_session(branch)?;
    let copies: HashMap<_, _> = turns.iter().map(|run| (run.id.clone(), RunId::random())).collect();
    let mut entries = tables.threads(original, until)?;
    for run in turns {
        tables.copy_run(&run.id, &copies[&run.id], &branch.id)?;
        entries.extend(
            tables
                .run_log(&run.id)?
                .into_iter()
                .filter(|logged| matches!(&*logged.entry.kind, "route" | "finished")),
        );
    }
    entries.sort_by_key(|logged| logged.id);
    // What was cleared or rewound is not the branch's.
    let is_own =
        |logged: &Logged| logged.entry.run_id.as_ref().is_some_and(|run| copies.contains_key(run));
    let entries = entries
        .into_iter()
        .skip_while(|logged| !is_own(logged))
        .filter(|logged| is_own(logged) || logged.entry.run_id.is_none());
    for Logged { mut entry, .. } in entries {
        let (run_id, mut answer) = (entry.run_id.map(|run| copies[&run].clone()), None);
        match &*entry.kind {
            _ if entry.thread.is_none() => {
                let mut event: Map<String, Value> = serde_json::from_str(&entry.data)?;
                event.insert("runId".to_owned(), serde_json::to_value(&run_id)?);
                event.entry("sessionId").and_modify(|id| *id = branch.id.0.clone().into());
                event.shift_remove("proposalId");
                answer = event.get("answer").and_then(Value::as_str).map(str::to_owned);
                entry.data = serde_json::to_string(&event)?;
            }
            log::PROMPT => tables.use_text(&branch.id, serde_json::from_str(&entry.data)?)?,
            log::FILES => {
                let files: Vec<LoggedFile> = serde_json::from_str(&entry.data)?;
                files
                    .iter()
                    .flat_map(|file| file.base.iter().chain(&file.text))
                    .try_for_each(|hash| tables.use_text(&branch.id, hash))?;
            }
            _ => {}
        }
        let id = tables.append(&LogEntry {
            session_id: branch.id.clone(),
            run_id: run_id.clone(),
            ..entry
        })?;
        run_id.zip(answer).map_or(Ok(()), |(run, answer)| tables.finish_run(&run, id, &answer))?;
    }
    Ok(())
}
