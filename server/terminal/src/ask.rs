//! Questions at the keyboard, and Ctrl-C.

use std::io::{IsTerminal, Write};

use cascade_engine::Person;
use cascade_protocol::{ApproveParams, Decision};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, Notify};

use crate::text::{self, BOLD, YELLOW};

pub(crate) struct Keyboard {
    /// Parallel agents ask one after another.
    turn: Mutex<()>,
    interrupts: std::sync::Arc<Notify>,
}

impl Keyboard {
    /// From here on a signal no longer kills the process, so it cannot cut a write short.
    pub(crate) fn new() -> Self {
        let interrupts = std::sync::Arc::new(Notify::new());
        listen(interrupts.clone());
        Self { turn: Mutex::default(), interrupts }
    }

    pub(crate) async fn interrupted(&self) {
        self.interrupts.notified().await;
    }

    /// No, unless a person at a terminal says yes.
    pub(crate) async fn confirm(&self, question: &str) -> bool {
        tokio::select! {
            is_yes = read_yes(question) => is_yes,
            () = self.interrupted() => false,
        }
    }
}

async fn read_yes(question: &str) -> bool {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return false;
    }
    let _ = write!(anstream::stderr(), "{BOLD}{} [y/N]{BOLD:#} ", text::plain(question));
    let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok()).await;
    line.ok()
        .flatten()
        .is_some_and(|line| matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}

#[cfg(unix)]
fn listen(interrupts: std::sync::Arc<Notify>) {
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
fn listen(interrupts: std::sync::Arc<Notify>) {
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            interrupts.notify_one();
        }
    });
}

impl Person for Keyboard {
    fn approve(&self, question: ApproveParams) -> BoxFuture<'_, Decision> {
        async move {
            let _turn = self.turn.lock().await;
            if !std::io::stdin().is_terminal() {
                text::say_styled(
                    YELLOW,
                    &format!("{} No: there is no terminal to ask at.", question.title),
                );
                return Decision::Deny;
            }
            text::say(&question.detail);
            if read_yes(&question.title).await { Decision::Once } else { Decision::Deny }
        }
        .boxed()
    }
}
