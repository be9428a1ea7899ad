//! The commands on a session and its turns.

use cascade_protocol::{
    CommandResult, ContinueParams, ListSessionsParams, RenameSessionParams, SessionId, SessionRef,
    SessionSummary, SessionView, count,
};
use serde_json::{Value, json};

use super::{Call, reply, table_or};
use crate::markdown::{code, local_time};
use crate::sessions::{Arrival, Format};
use crate::{Error, Result};

impl Call {
    fn session_ref(&self) -> Result<SessionRef> {
        Ok(SessionRef { session_id: self.session_id()?.clone() })
    }

    fn number(&self) -> Result<Option<usize>> {
        (!self.arguments.is_empty())
            .then(|| self.arguments.parse().map_err(|_| self.misused()))
            .transpose()
    }
}

pub(super) async fn resume(call: &mut Call) -> Result<CommandResult> {
    let raise_cap = match call.words()[..] {
        [] => None,
        ["raise"] => Some(true),
        _ => return Err(call.misused()),
    };
    let session_id = match call.session_id() {
        Ok(id) => id.clone(),
        Err(_) => call.engine.latest_session().await?,
    };
    reply("Continuing.", json!(call.engine.resume(ContinueParams { session_id, raise_cap }).await?))
}

pub(super) async fn sessions(call: &mut Call) -> Result<CommandResult> {
    let (engine, named) =
        (&call.engine, |id: &str| SessionRef { session_id: SessionId(id.to_owned()) });
    match call.words()[..] {
        ["resume", id] => {
            let view = engine.get_session(named(id)).await?;
            engine.folder_of(&engine.session(&view.summary.session_id).await?)?;
            reply(
                format!(
                    "Resumed {}, which has {}.",
                    code(&view.summary.title),
                    count(view.turns.len() as u64, "turn")
                ),
                json!(view),
            )
        }
        ["delete", id] => {
            engine.delete_session(named(id)).await?;
            reply(format!("Deleted session {}.", code(id)), json!({ "deleted": id }))
        }
        ["rename", _, ..] => {
            let (session_id, title) =
                (call.session_id()?.clone(), call.arguments["rename".len()..].to_owned());
            engine.rename_session(RenameSessionParams { session_id, title }).await?;
            let title = engine.session(call.session_id()?).await?.title;
            reply(format!("Renamed to {}.", code(&title)), json!({ "title": title }))
        }
        ["resume" | "delete" | "rename"] => Err(call.misused()),
        ref words => {
            let words =
                words.strip_prefix(&["search"]).filter(|rest| !rest.is_empty()).unwrap_or(words);
            let list = engine
                .list_sessions(ListSessionsParams {
                    query: Some(words.join(" ")),
                    ..Default::default()
                })
                .await?;
            let row = |session: &SessionSummary| {
                let excerpt = session
                    .excerpt
                    .as_deref()
                    .filter(|excerpt| !excerpt.starts_with(session.title.trim_end_matches('…')));
                let title = std::iter::once(session.title.as_str()).chain(excerpt).map(code);
                [
                    session.session_id.to_string(),
                    local_time(session.updated_at),
                    Vec::from_iter(title).join(" "),
                ]
            };
            let none = if call.arguments.is_empty() {
                "This folder has no sessions yet."
            } else {
                "No session has those words."
            };
            reply(
                table_or(
                    none,
                    ["Session", "Last used", "Title"],
                    list.sessions.iter().map(row).collect(),
                ),
                json!(list),
            )
        }
    }
}

pub(super) async fn actions(call: &Call) -> Result<Vec<String>> {
    let sessions = call
        .engine
        .list_sessions(ListSessionsParams { limit: Some(20), ..Default::default() })
        .await?
        .sessions;
    let each = ["resume", "delete"].into_iter().flat_map(|verb| {
        sessions.iter().map(move |session| format!("{verb} {}", session.session_id))
    });
    Ok(std::iter::once("rename".to_owned()).chain(each).collect())
}

pub(super) async fn turns(call: &Call) -> Result<Vec<String>> {
    let count = call.engine.get_session(call.session_ref()?).await?.turns.len();
    Ok((0..=count).rev().take(20).map(|turn| turn.to_string()).collect())
}

pub(super) async fn branch(call: &mut Call) -> Result<CommandResult> {
    let arrival = call.engine.branch(call.session_id()?, call.number()?).await?;
    arrived(call, format!("This is now session {}, a branch from", arrival.session_id), arrival)
        .await
}

pub(super) async fn rewind(call: &mut Call) -> Result<CommandResult> {
    arrived(
        call,
        "Back at".to_owned(),
        call.engine.rewind(call.session_id()?, call.number()?).await?,
    )
    .await
}

async fn arrived(
    call: &Call,
    lead: String,
    Arrival { session_id, proposal_id, conflicts }: Arrival,
) -> Result<CommandResult> {
    let view =
        SessionView { proposal_id, ..call.engine.get_session(SessionRef { session_id }).await? };
    let mut text = match view.turns.len() {
        0 => format!("{lead} the start."),
        turn => format!("{lead} the end of turn {turn}."),
    };
    text.extend(view.proposal_id.iter().map(|id| {
        format!(" Proposal {id} brings your files to that point; none has been changed.")
    }));
    if conflicts > 0 {
        text += &format!(
            " {} cannot be brought there, since those lines have changed.",
            count(conflicts as u64, "place")
        );
    }
    reply(text, json!(view))
}

pub(super) async fn rollback(call: &mut Call) -> Result<CommandResult> {
    let result = call.engine.rollback(call.session_ref()?).await?;
    let mut parts = vec![format!("Took back {}.", count(result.applied.len() as u64, "hunk"))];
    let left = [
        (&result.conflicts, "stayed, since you have changed those lines"),
        (&result.unconfirmed, "went to the editor, which has not confirmed it"),
    ];
    parts.extend(
        left.iter()
            .filter(|(hunks, _)| !hunks.is_empty())
            .map(|(hunks, why)| format!("{} {why}.", count(hunks.len() as u64, "hunk"))),
    );
    parts.extend(result.message.clone());
    reply(parts.join(" "), json!(result))
}

pub(super) async fn compact(call: &mut Call) -> Result<CommandResult> {
    let note = Some(call.arguments.clone()).filter(|note| !note.is_empty());
    let (before, after) = call.engine.compact(call.session_id()?, note).await?;
    let text = match after < before {
        true => format!(
            "Condensed the conversation from {:.1} KB to {:.1} KB.",
            before as f64 / 1000.0,
            after as f64 / 1000.0
        ),
        false => "The conversation is already as short as a digest of it.".to_owned(),
    };
    reply(text, json!({ "fromBytes": before, "toBytes": after }))
}

pub(super) async fn clear(call: &mut Call) -> Result<CommandResult> {
    let Ok(session) = call.session_ref() else {
        return reply("There is no conversation yet.", Value::Null);
    };
    call.engine.clear(&session.session_id).await?;
    reply(
        "The conversation is cleared. Pending changes stay, and so do the caps.",
        json!(call.engine.get_session(session).await?),
    )
}

pub(super) async fn copy(call: &mut Call) -> Result<CommandResult> {
    let back = call.number()?.unwrap_or(1).checked_sub(1).ok_or_else(|| call.misused())?;
    let turns = call.engine.get_session(call.session_ref()?).await?.turns;
    let answers = Vec::from_iter(
        turns.into_iter().rev().map(|turn| turn.answer).filter(|answer| !answer.is_empty()),
    );
    let answer = answers.get(back).ok_or_else(|| {
        Error::Usage(format!("this session has {}.", count(answers.len() as u64, "answer")))
    })?;
    reply(answer, json!({ "clipboard": answer }))
}

pub(super) async fn export(call: &mut Call) -> Result<CommandResult> {
    let format = match call.arguments.to_lowercase().as_str() {
        "" | "markdown" | "md" => Format::Markdown,
        "json" => Format::Json,
        _ => return Err(call.misused()),
    };
    let (name, text) = call.engine.export(call.session_id()?, format).await?;
    let shown = if format == Format::Json {
        cascade_text::fence::wrap("json", &text)
    } else {
        text.clone()
    };
    reply(shown, json!({ "fileName": name, "text": text }))
}
