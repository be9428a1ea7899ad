//! A run on the screen: progress on stderr; the answer and the diff on stdout.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};

use anstyle::Style;
use cascade_protocol::{
    AgentId, AgentState, AgentStatus, Check, CheckStatus, Event, EventKind, Finished, RunStatus,
    SessionId, ToolState, count,
};

use crate::text::{self, BOLD, CYAN, DIM, GREEN, RED, YELLOW, print_line, say_styled};

pub(crate) struct Display {
    json: bool,
    /// A person is reading stdout, so it is streamed and coloured. A program gets the exact bytes.
    is_watched: bool,
    agents: HashMap<AgentId, (usize, String)>,
    /// What the top agent has streamed since anything else was shown.
    streamed: String,
    last_streamed: String,
    /// The start of a reply that is being asked for again.
    broken_off: Option<String>,
    /// A command's output since its last newline.
    output_line: String,
}

impl Display {
    pub(crate) fn new(json: bool) -> Self {
        Self {
            json,
            is_watched: std::io::stdout().is_terminal(),
            agents: HashMap::new(),
            streamed: String::new(),
            last_streamed: String::new(),
            broken_off: None,
            output_line: String::new(),
        }
    }

    pub(crate) fn show(&mut self, event: &Event) {
        if self.json {
            return print_line(&serde_json::to_string(event).unwrap_or_default());
        }
        match &event.kind {
            EventKind::Text { agent_id, text } if self.streams(agent_id) => {
                print(&text::plain(text));
                self.streamed.push_str(text);
            }
            EventKind::Retract { agent_id, text } if self.streams(agent_id) => {
                let shown = self.broken_off.take().unwrap_or_default() + &self.streamed;
                self.line(
                    1,
                    DIM,
                    &format!(
                        "(disregard the last {})",
                        count(text.chars().count() as u64, "character")
                    ),
                );
                self.broken_off = shown.strip_suffix(text).map(str::to_owned);
            }
            EventKind::Retry { agent_id, delay_ms, cause, .. } => {
                let shown = self
                    .streams(agent_id)
                    .then(|| self.broken_off.take().unwrap_or_default() + &self.streamed);
                self.line(
                    1,
                    YELLOW,
                    &format!("{cause}. Asking again in {:.1} s.", *delay_ms as f64 / 1000.0),
                );
                self.broken_off = shown;
            }
            EventKind::Failover { tier, to, cause, .. } => {
                self.line(1, YELLOW, &format!("{} moves to {to}: {cause}", tier.name()))
            }
            EventKind::Escalation { from, to, cause, .. } => {
                self.line(0, YELLOW, &format!("↑ {} to {}: {cause}", from.name(), to.name()))
            }
            EventKind::Peer(traffic) => self.line(2, DIM, &traffic.text),
            EventKind::Drift { path, workers } => self.line(
                1,
                YELLOW,
                &format!("drift: {path} was changed by {}", workers.join(", ")),
            ),
            // At a terminal, the question shows it.
            EventKind::Plan(plan) if !crate::ask::is_attended() => {
                print_line(&plan.text);
                self.last_streamed.clone_from(&plan.text);
            }
            EventKind::Compacted { .. } => {
                self.line(1, DIM, "condensed the conversation to fit the context")
            }
            EventKind::Agent(agent) => self.show_agent(agent),
            EventKind::Tool(tool) => {
                let (depth, title) = self.agents.get(&tool.agent_id).cloned().unwrap_or_default();
                let who = if depth == 0 { String::new() } else { format!("{title}: ") };
                match (tool.state, &tool.error) {
                    (ToolState::Running, _) if tool.name != "finish" => self.line(
                        depth + 1,
                        DIM,
                        format!("{who}{} {}", tool.name, tool.subject).trim_end(),
                    ),
                    (_, Some(error)) => self.line(
                        depth + 1,
                        YELLOW,
                        &format!("{who}{}", error.lines().next().unwrap_or_default()),
                    ),
                    _ => {}
                }
            }
            EventKind::Output { text, .. } => {
                self.end_stream();
                self.output_line.push_str(text);
                let whole: String = self
                    .output_line
                    .drain(..self.output_line.rfind('\n').map_or(0, |at| at + 1))
                    .collect();
                whole.lines().for_each(|line| say_styled(DIM, &format!("    │ {line}")));
            }
            EventKind::Sandbox { level, confined: true } => {
                self.line(1, DIM, &format!("sandbox: {level}"))
            }
            EventKind::Sandbox { .. } => {
                self.line(1, YELLOW, "sandbox: none. Commands are not confined.")
            }
            EventKind::Check { check, .. } => self.show_check(check),
            EventKind::Warning { message } => self.line(0, YELLOW, &format!("warning: {message}")),
            _ => {}
        }
    }

    fn streams(&self, agent: &AgentId) -> bool {
        self.is_watched && self.agents.get(agent).is_some_and(|(depth, _)| *depth == 0)
    }

    fn show_check(&mut self, check: &Check) {
        let (style, verdict) = match check.status {
            CheckStatus::Running => (CYAN, "● checking:"),
            CheckStatus::Passed => (GREEN, "✓ passed:"),
            CheckStatus::Failed => (RED, "✗ failed:"),
            CheckStatus::FailedBefore => (YELLOW, "! fails as it did before:"),
            CheckStatus::Unverified => (YELLOW, "? passed, but perhaps not on the draft:"),
            CheckStatus::Skipped => (YELLOW, "- skipped:"),
        };
        let has_caveat = check.status != CheckStatus::Running && !check.changed_tests.is_empty();
        let caveat = if has_caveat {
            format!(" (tests changed: {})", check.changed_tests.join(", "))
        } else {
            String::new()
        };
        self.line(1, style, &format!("{verdict} {}{caveat}", check.command));
        if check.could_not_run {
            self.line(2, YELLOW, check.output.lines().next().unwrap_or_default());
        }
    }

    fn show_agent(&mut self, agent: &AgentStatus) {
        let depth = agent
            .parent_id
            .as_ref()
            .and_then(|parent| self.agents.get(parent))
            .map_or(0, |(depth, _)| depth + 1);
        self.agents.insert(agent.agent_id.clone(), (depth, agent.title.clone()));
        let name = format!("{} {}", agent.tier.name(), agent.title);
        match agent.state {
            AgentState::Running => self.line(depth, CYAN, &format!("● {name} · {}", agent.model)),
            AgentState::Done if depth > 0 => self.line(depth, GREEN, &format!("✓ {name}")),
            AgentState::Failed if depth > 0 => self.line(depth, RED, &format!("✗ {name}")),
            _ => {}
        }
    }

    fn line(&mut self, depth: usize, style: Style, text: &str) {
        self.end_stream();
        if !self.output_line.is_empty() {
            say_styled(DIM, &format!("    │ {}", std::mem::take(&mut self.output_line)));
        }
        say_styled(style, &format!("{}{text}", "  ".repeat(depth)));
    }

    fn end_stream(&mut self) {
        if !self.streamed.is_empty() {
            print(if self.streamed.ends_with('\n') { "" } else { "\n" });
        }
        if !self.streamed.is_empty() || self.broken_off.is_some() {
            self.last_streamed =
                self.broken_off.take().unwrap_or_default() + &std::mem::take(&mut self.streamed);
        }
    }

    pub(crate) fn conclude(&mut self, finished: &Finished, diff: &str, session: &SessionId) {
        self.end_stream();
        let answer = finished.answer.trim_end();
        if !self.json && !answer.is_empty() && !self.last_streamed.trim_end().ends_with(answer) {
            print_line(answer);
        }
        if !diff.is_empty() {
            print(if answer.is_empty() { "" } else { "\n" });
            if self.is_watched { print_coloured(diff) } else { print(diff) }
        }
        if let Some(error) = &finished.error {
            text::report_error(error);
        }
        say_styled(DIM, &receipt(finished, session));
    }
}

fn print(text: &str) {
    text::print_exactly(text);
}

fn print_coloured(diff: &str) {
    let mut is_header = false;
    for line in text::plain(diff).lines() {
        is_header = line.starts_with("diff --git") || (is_header && !line.starts_with("@@"));
        let style = match line.as_bytes().first() {
            _ if is_header => BOLD,
            Some(b'+') => GREEN,
            Some(b'-') => RED,
            Some(b'@') => CYAN,
            _ => Style::new(),
        };
        let _ = writeln!(anstream::stdout(), "{style}{line}{style:#}");
    }
}

fn receipt(finished: &Finished, session: &SessionId) -> String {
    let status = match finished.status {
        RunStatus::Done => "Done in",
        RunStatus::Failed => "Failed after",
        RunStatus::Cancelled => "Cancelled after",
        RunStatus::Budget => "Stopped at a cap after",
    };
    format!("{status} {} · session {session}", finished.receipt.summary)
}
