//! The `rewrite` mode: one call, whose code block replaces the selection.

use std::sync::Arc;

use cascade_agent::{Agent, Answer, Stop, Task, ToolContext, ToolError};
use cascade_text::replace::{common_indent, reindent};
use cascade_text::{fence, lines};
use cascade_tools::{Change, language_of};

use crate::brief::{self, Focus};
use crate::{Job, off_thread};

/// A reply that a gate refuses is sent back this often.
const RETRIES: usize = 2;

pub(crate) async fn run(agent: &mut Agent, mut job: Job) -> Result<Answer, Stop> {
    let context = agent.context().clone();
    let focus = job.focus.take().ok_or_else(|| {
        Stop::Failed("rewrite needs a selection. Select some text, or use another mode.".to_owned())
    })?;
    let (run, for_task) = (context.run.clone(), context.clone());
    let (instruction, images) = (Some(job.prompt.clone()), std::mem::take(&mut job.images));
    let (focus, text) = off_thread(&run, move || task(&for_task, focus, &job))
        .await?
        .map_err(|ToolError(why)| Stop::Failed(why))?;

    let (focus, mut task, mut refusal) =
        (Arc::new(focus), Task { text, instruction, images }, String::new());
    for _ in 0..=RETRIES {
        let answer = agent.work(task).await?;
        let block = fence::first(&answer.text, focus.path.name());
        if block.as_ref().map_or(answer.is_cut_off, |block| !block.closed) {
            return Err(Stop::Failed(
                "the model's reply was cut off, so the selection is unchanged. Select less text."
                    .to_owned(),
            ));
        }
        if block.is_none() && answer.text.trim().is_empty() {
            return Err(Stop::Failed(
                "the model's reply was empty, so the selection is unchanged. Try again.".to_owned(),
            ));
        }
        let code =
            block.map_or_else(|| lines::to_lf(&answer.text).into_owned(), |block| block.code);
        let (context, focus) = (context.clone(), focus.clone());
        match off_thread(&run, move || replace_selection(&context, &focus, &code)).await? {
            Ok(()) => return Ok(Answer { is_cut_off: false, ..answer }),
            Err(ToolError(why)) => (task, refusal) = (why.clone().into(), why),
        }
    }
    Err(Stop::Failed(refusal))
}

fn task(context: &ToolContext, mut focus: Focus, job: &Job) -> Result<(Focus, String), ToolError> {
    let path = focus.path.clone();
    let change = Change::open(context, &path)?;
    focus.grow_if_empty(change.before());
    let (selected, language) = (&change.before()[focus.bytes.clone()], language_of(&focus.path));
    if selected.len() > context.brief_bytes {
        return Err(format!("the selection is too large to rewrite in one call: this model takes {} bytes. Select less, or use the solo mode.", context.brief_bytes).into());
    }
    let around = focus.enclosing(change.before()).map(|bytes| &change.before()[bytes]);
    let around = around.filter(|item| {
        item.trim() != selected.trim() && item.len() + selected.len() <= context.brief_bytes
    });

    let mut parts = brief::for_rewrite(context, job, &focus);
    parts.extend(around.map(|item| format!("For context, the code is part of this, which stays as it is:\n{}\n\nThe code to rewrite:", fence::wrap(language, item))));
    parts.push(fence::wrap(language, selected));
    parts.extend(focus.problems());
    parts.push(job.prompt.clone());
    Ok((focus, parts.join("\n")))
}

fn replace_selection(context: &ToolContext, focus: &Focus, code: &str) -> Result<(), ToolError> {
    let change = Change::open(context, &focus.path)?;
    let text = change.before();
    let (head, selected, tail) =
        (&text[..focus.bytes.start], &text[focus.bytes.clone()], &text[focus.bytes.end..]);
    // Shown an item for context, a model may repeat its start, and then its end too.
    let item = focus.enclosing(text).unwrap_or_else(|| focus.bytes.clone());
    let (item_head, item_tail) = (
        &head[item.start.min(head.len())..],
        text.get(focus.bytes.end..item.end).unwrap_or_default(),
    );
    let after_head = code
        .strip_prefix(item_head)
        .filter(|_| !item_head.trim().is_empty() && !selected.starts_with(item_head));
    let code = after_head.map_or(code, |rest| rest.strip_suffix(item_tail).unwrap_or(rest));

    let starts_line = head.is_empty() || head.ends_with('\n');
    let [from, to] = [code, selected].map(|text| common_indent(&text.lines().collect::<Vec<_>>()));
    // Models often drop the indentation that all the selected lines share.
    let code = if starts_line && from.is_empty() && !to.is_empty() {
        code.lines().map(|line| reindent(line, from, to) + "\n").collect()
    } else {
        code.to_owned()
    };
    change.commit(&format!("{head}{}{tail}", lines::with_final_newline_of(selected, &code)))
}
