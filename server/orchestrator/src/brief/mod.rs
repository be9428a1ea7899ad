//! An agent's first message: the files that it needs, and then its task.

mod attachments;
mod focus;
mod mentions;
mod repo_map;

use cascade_agent::ToolContext;
use cascade_workspace::Access;

use crate::Job;
use attachments::Attachments;
pub use focus::Focus;
pub use mentions::named_paths;
pub use repo_map::Outlines;

/// With `outlines`, it starts with a map of the repository.
pub(crate) fn for_job(context: &ToolContext, job: &Job, outlines: Option<&Outlines>) -> String {
    let mut attachments = Attachments::new(context);
    if let Some(focus) = &job.focus {
        attachments.add_file(&focus.path, None);
    }
    mentions::attach(&mut attachments, &job.prompt);
    let active = job
        .active_file
        .as_ref()
        .filter(|path| job.focus.is_none() && context.draft.read(path).is_ok());
    // A follow-up need not be shown a file that it already knows as it is.
    if let Some(path) = active.filter(|path| {
        context.draft.read(path).is_ok_and(|source| !context.knows(path, &source.text))
    }) {
        attachments.add_file(path, None);
    }

    let mut parts = Vec::from_iter(feedback(&job.feedback));
    parts.extend(outlines.map(|outlines| outlines.map(context)));
    parts.extend(attachments.into_parts());
    parts.extend(job.focus.as_ref().and_then(|focus| focus.describe(context)));
    parts.extend(active.map(|path| format!("I have {path} open.")));
    parts.push(job.prompt.clone());
    parts.join("\n\n")
}

/// What goes ahead of the selection.
pub(crate) fn for_rewrite(context: &ToolContext, job: &Job, focus: &Focus) -> Vec<String> {
    let mut attachments = Attachments::new(context);
    attachments.leave_out(&focus.path);
    mentions::attach(&mut attachments, &job.prompt);
    feedback(&job.feedback).into_iter().chain(attachments.into_parts()).collect()
}

/// A task that one agent hands to another, after those of `files` that exist.
pub(crate) fn for_task(context: &ToolContext, task: &str, files: &[String]) -> String {
    let mut parts = files_in_full(context, files);
    parts.push(task.to_owned());
    parts.join("\n\n")
}

pub(crate) fn files_in_full(context: &ToolContext, files: &[String]) -> Vec<String> {
    let mut attachments = Attachments::new(context);
    for file in files {
        match context.draft.root().locate(file, Access::Read) {
            Ok(path) if matches!(context.draft.find(&path), Ok(None)) => {}
            Ok(path) => attachments.add(&path, None),
            Err(error) => attachments.note(&error.to_string()),
        }
    }
    attachments.into_parts()
}

/// `verdicts` are lines on what the user made of earlier hunks.
pub fn feedback(verdicts: &[String]) -> Option<String> {
    (!verdicts.is_empty())
        .then(|| format!("What became of your earlier changes:\n{}", verdicts.join("\n")))
}
