//! Questions at the keyboard, and Ctrl-C.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cascade_engine::Person;
use cascade_protocol::{ApprovalKind, ApproveParams, ApproveResult, Assignment, Choice, Decision};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;

use crate::text::{self, BOLD};

#[derive(Default)]
pub(crate) struct Keyboard {
    interrupts: Arc<Notify>,
    listening: OnceLock<()>,
    is_away: AtomicBool,
}

impl Keyboard {
    /// From here on a signal no longer kills the process, so it cannot cut a write short.
    pub(crate) fn catch_signals(&self) {
        self.listening.get_or_init(|| listen(self.interrupts.clone()));
    }

    /// From here on, there is nobody to ask.
    pub(crate) fn stop_asking(&self) {
        self.is_away.store(true, Ordering::Relaxed);
    }

    pub(crate) async fn interrupted(&self) {
        self.interrupts.notified().await;
    }

    /// No, unless a person at a terminal says yes.
    pub(crate) async fn confirm(&self, question: &str) -> bool {
        let prompt = format!("{question} [y/N]");
        tokio::select! {
            line = read_line(&prompt) => line.is_some_and(|line| matches!(line.to_lowercase().as_str(), "y" | "yes")),
            () = self.interrupted() => false,
        }
    }
}

pub(crate) fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

async fn read_line(prompt: &str) -> Option<String> {
    is_attended()
        .then(|| write!(anstream::stderr(), "{BOLD}{}{BOLD:#} ", text::plain(prompt)))?
        .ok()?;
    Some(
        tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok())
            .await
            .ok()??
            .trim()
            .to_owned(),
    )
}

#[cfg(unix)]
fn listen(interrupts: Arc<Notify>) {
    use tokio::signal::unix::{SignalKind, signal};
    for mut signals in [SignalKind::interrupt(), SignalKind::terminate()]
        .into_iter()
        .filter_map(|kind| signal(kind).ok())
    {
        let interrupts = interrupts.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                interrupts.notify_one();
            }
        });
    }
}

#[cfg(not(unix))]
fn listen(interrupts: Arc<Notify>) {
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            interrupts.notify_one();
        }
    });
}

/// In the user's own editor.
async fn edit(sections: &[Assignment]) -> Result<Vec<Assignment>, String> {
    let text = format!("{:#}\n", serde_json::json!(sections));
    let edited = tokio::task::spawn_blocking(move || cascade_engine::edit_by_hand(&text, ".json"))
        .await
        .map_err(|error| error.to_string())?;
    let edited = edited
        .map_err(|error| format!("the plan was not edited: {error}. Check VISUAL or EDITOR."))?;
    serde_json::from_str(&edited)
        .map_err(|error| format!("the edited plan is not valid, so it was not used: {error}"))
}

impl Person for Keyboard {
    fn approve(
        &self,
        ApproveParams { question, .. }: ApproveParams,
    ) -> BoxFuture<'_, Option<ApproveResult>> {
        async move {
            (!self.is_away.load(Ordering::Relaxed)).then_some(())?;
            // Lets the progress lines that led to the question come first.
            is_attended().then(|| tokio::time::sleep(std::time::Duration::from_millis(50)))?.await;
            text::say_styled(BOLD, &format!("\n{}", question.title));
            question.detail.lines().for_each(|line| text::say(&format!("  │ {line}")));
            (1..).zip(&question.choices).for_each(|(number, Choice { label, .. })| {
                text::say(&format!("  {number}. {label}"))
            });
            let invitation = match question.kind {
                ApprovalKind::Plan => "A number, e to edit the plan, or what to plan differently:",
                ApprovalKind::Question => "A number, or your own answer:",
                _ => "A number, or a reason to deny:",
            };
            let mut line = read_line(invitation).await.unwrap_or_default();
            while let Some(plan) = question.plan.as_ref().filter(|_| line == "e") {
                match edit(&plan.sections).await {
                    Ok(sections) => {
                        return Some(ApproveResult {
                            sections: Some(sections),
                            ..Decision::Once.into()
                        });
                    }
                    Err(why) => text::report_error(&why),
                }
                line = read_line(invitation).await.unwrap_or_default();
            }
            if question.kind == ApprovalKind::Question
                && !line.is_empty()
                && (question.choices.iter().any(|choice| choice.label == line)
                    || line.parse().map_or(true, |number: usize| number > question.choices.len()))
            {
                return Some(ApproveResult { answer: Some(line), ..Decision::Once.into() });
            }
            let number = if matches!(line.to_lowercase().as_str(), "y" | "yes") {
                Some(1)
            } else {
                line.parse::<usize>().ok()
            };
            let chosen = number.and_then(|number| question.choices.get(number.checked_sub(1)?));
            Some(chosen.map_or_else(
                || ApproveResult {
                    reason: (line.len() > 2).then_some(line),
                    ..Decision::Deny.into()
                },
                ApproveResult::from,
            ))
        }
        .boxed()
    }

    fn tell(&self, message: String) {
        text::say(&message);
    }

    fn password_prompt(&self) -> cascade_keys::AskPassword {
        crate::keys::ask_password
    }
}
