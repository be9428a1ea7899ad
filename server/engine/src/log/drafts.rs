//! The drafts of a run, as the log has them.

use std::collections::BTreeMap;

use cascade_agent::ThreadId;
use cascade_protocol::SessionId;
use cascade_store::{Logged, Result, Tables};
use cascade_text::Rope;
use cascade_workspace::{Access, FileVersion, Root};
use serde::{Deserialize, Serialize};

use super::{FILES, HANDED_OVER};

/// The texts are hashes in the log.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LoggedFile<Text = String> {
    pub path: String,
    pub moved_from: Option<String>,
    pub base: Option<Text>,
    pub text: Option<Text>,
    executable: Option<bool>,
}

#[derive(Default)]
pub(crate) struct LoggedDraft {
    files: Vec<LoggedFile<Rope>>,
    /// All of it has reached its parent's draft, or the proposal.
    pub is_handed_over: bool,
}

pub(super) fn store(
    tables: &Tables<'_>,
    session: &SessionId,
    files: &[FileVersion],
) -> Result<Vec<LoggedFile>> {
    let hash =
        |text: &Option<Rope>| text.as_ref().map(|text| tables.add_text(session, text)).transpose();
    let logged = |file: &FileVersion| {
        Ok(LoggedFile {
            path: file.path.to_string(),
            moved_from: file.moved_from.as_ref().map(ToString::to_string),
            base: hash(&file.base)?,
            text: hash(&file.text)?,
            executable: file.executable,
        })
    };
    files.iter().map(logged).collect()
}

/// The pending hunks that a run began with, which it logs ahead of any agent's work.
pub(crate) fn at_start(tables: &Tables<'_>, log: &[Logged]) -> Result<LoggedDraft> {
    let first = log
        .iter()
        .position(|logged| logged.entry.agent_id.is_some() || logged.entry.kind == HANDED_OVER);
    Ok(of_run(tables, &log[..first.unwrap_or(log.len())])?.into_values().next().unwrap_or_default())
}

/// Each thread's last state. A parent comes before its children.
pub(crate) fn of_run(
    tables: &Tables<'_>,
    log: &[Logged],
) -> Result<BTreeMap<ThreadId, LoggedDraft>> {
    let mut threads: BTreeMap<ThreadId, (BTreeMap<String, LoggedFile>, bool)> = BTreeMap::new();
    for Logged { entry, .. } in
        log.iter().filter(|logged| [FILES, HANDED_OVER].contains(&&*logged.entry.kind))
    {
        let (files, is_handed_over) =
            threads.entry(ThreadId(entry.thread.clone().unwrap_or_default())).or_default();
        *is_handed_over = entry.kind == HANDED_OVER;
        if entry.kind == FILES {
            let changed: Vec<LoggedFile> = serde_json::from_str(&entry.data)?;
            files.extend(changed.into_iter().map(|file| (file.path.clone(), file)));
        }
    }
    let text = |hash: Option<String>| hash.map(|hash| tables.text(&hash)).transpose();
    let with_texts = |LoggedFile { path, moved_from, base, text: new, executable }| {
        Ok(LoggedFile { path, moved_from, base: text(base)?, text: text(new)?, executable })
    };
    let draft = |(thread, (files, is_handed_over)): (_, (BTreeMap<_, _>, _))| {
        Ok((
            thread,
            LoggedDraft {
                files: files.into_values().map(with_texts).collect::<Result<_>>()?,
                is_handed_over,
            },
        ))
    };
    threads.into_iter().map(draft).collect()
}

impl LoggedDraft {
    /// Without the files that have since been closed to agents. It blocks.
    pub(crate) fn versions(&self, root: &Root) -> Vec<FileVersion> {
        let locate = |name: &String| root.locate(name, Access::Write).ok();
        let version = |file: &LoggedFile<Rope>| {
            Some(FileVersion {
                path: locate(&file.path)?,
                moved_from: file.moved_from.as_ref().and_then(locate),
                base: file.base.clone(),
                text: file.text.clone(),
                executable: file.executable,
            })
        };
        self.files.iter().filter_map(version).collect()
    }
}
