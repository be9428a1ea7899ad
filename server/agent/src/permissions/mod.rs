//! Who may do what. Only a person, or a rule that a person wrote, permits anything.

mod dangerous;
mod rules;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cascade_protocol::config::{Autonomy, Rule, Ruling};
use cascade_protocol::{ApprovalKind, ApproveResult, Decision, EventKind, Question, SandboxLevel};
use cascade_workspace::Grant;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::Run;
use rules::Rules;

/// The error is the reason, for the model.
pub type Permit = Result<(), String>;

const YESES: &[Decision] = &[Decision::Once, Decision::Session, Decision::Always];
const ALL_CONFINED: &str = "Confined";

/// What the user has said during one session.
#[derive(Default)]
pub struct Allowances {
    rules: Mutex<Vec<Rule>>,
    grants: Mutex<Vec<Grant>>,
    /// Standing questions that got a no, and are not put again.
    declined: Mutex<HashSet<Rule>>,
}

impl Allowances {
    pub fn is_empty(&self) -> bool {
        self.rules.lock().is_empty()
            && self.grants.lock().is_empty()
            && self.declined.lock().is_empty()
    }

    pub(crate) fn grants(&self) -> Vec<Grant> {
        self.grants.lock().clone()
    }
}

/// A run's open questions. They go out one at a time, since an answer may settle those behind it.
#[derive(Default)]
pub(crate) struct Questions {
    turn: tokio::sync::Mutex<()>,
    open: Mutex<HashMap<Rule, Arc<OnceCell<Permit>>>>,
}

/// Agents that ask the same thing at the same time share one answer.
struct Inquiry {
    rule: Rule,
    shared: Arc<OnceCell<Permit>>,
}

impl Questions {
    fn join(&self, rule: Rule) -> Inquiry {
        Inquiry { shared: self.open.lock().entry(rule.clone()).or_default().clone(), rule }
    }
}

/// An agent and those above it. Each of them can forbid more, and none can permit anything.
#[derive(Clone, Debug, Default)]
pub struct Asker {
    pub(crate) names: Vec<String>,
    pub forbidden: Vec<Rule>,
    /// The agent's own stop, which ends its wait for an answer.
    pub(crate) cancel: CancellationToken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Shadow,
    /// The shadow, with the network open.
    Network,
    RealTree,
}

impl Run {
    fn rules<'a>(&'a self, asker: &'a Asker) -> Rules<'a> {
        Rules {
            config: &self.config,
            allowed: self.allowances.rules.lock().clone(),
            forbidden: &asker.forbidden,
        }
    }

    pub fn has_rule(&self, rule: &Rule) -> bool {
        self.rules(&Asker::default()).ruling(&[&rule.tool], &rule.pattern.replace("\\*", "*"))
            == Some(Ruling::Allow)
    }

    /// `tool` is the one that `command` came through.
    pub async fn permit_command(
        &self,
        asker: &Asker,
        tool: &str,
        command: &str,
        reach: Reach,
    ) -> Permit {
        let (kind, rule_name, title) = match reach {
            Reach::Shadow => (ApprovalKind::Command, "Bash", "Run this command on the draft?"),
            Reach::Network => {
                (ApprovalKind::Network, "Network", "Run this command with network access?")
            }
            Reach::RealTree => {
                (ApprovalKind::RealTree, "RealTree", "Run this command in your real folder?")
            }
        };
        let script = cascade_syntax::shell::Script::parse(command);
        self.rules(asker)
            .refusal(&["Bash", tool, rule_name], command, &script)
            .map_or(Ok(()), Err)?;

        // Before the wait for the level, during which another agent's question may be answered.
        let inquiry = self.questions.join(Rule::exactly(rule_name, command));
        let level = self.level().await;
        let is_confined = reach == Reach::Shadow && level.is_confined();
        let names = if reach == Reach::Shadow { vec![rule_name, tool] } else { vec![rule_name] };
        let is_allowed = || match self.rules(asker).command_ruling(&names, command, &script) {
            Some(ruling) => ruling == Ruling::Allow,
            None => {
                is_confined
                    && !self.always_asks_for(tool)
                    && (self.config.autonomy == Autonomy::Auto || self.has_rule(&all_confined()))
            }
        };
        let confinement = match reach {
            Reach::RealTree => {
                "none. It runs on your own files, with your credentials and the network.".to_owned()
            }
            Reach::Network if level.is_confined() => {
                format!("{level}, on a copy of your files, with the network open.")
            }
            _ => describe(level),
        };
        let detail = format!(
            "{command}\n\nAsked by: {}\nConfinement: {confinement}",
            asker.names.join(", for ")
        );
        let yeses = [YESES, if is_confined { &[Decision::Confined] } else { &[] }].concat();
        self.settle(
            &asker.cancel,
            inquiry,
            Question::new(kind, title.to_owned(), detail, &yeses),
            is_allowed,
        )
        .await
    }

    fn always_asks_for(&self, tool: &str) -> bool {
        self.config.tools.require_approval_for.iter().any(|name| name == tool)
    }

    /// Whether any rule or setting is about this tool.
    pub(crate) fn is_ruled(&self, asker: &Asker, tool: &str) -> bool {
        self.always_asks_for(tool) || self.rules(asker).about(&[tool]).next().is_some()
    }

    /// For tools that run no command, which need no yes unless the config says so.
    pub(crate) async fn permit_tool(
        &self,
        asker: &Asker,
        tool: &str,
        subject: &str,
        arguments: &str,
    ) -> Permit {
        let ruling = || self.rules(asker).ruling(&[tool], subject);
        if ruling() == Some(Ruling::Deny) {
            return Err(format!("A rule forbids {tool} on {subject}. Work without it."));
        }
        let is_allowed =
            || ruling().map_or(!self.always_asks_for(tool), |ruling| ruling == Ruling::Allow);
        let detail = format!(
            "{}\n\nAsked by: {}",
            cascade_text::lines::clip(arguments, 4000),
            asker.names.join(", for ")
        );
        self.settle(
            &asker.cancel,
            self.questions.join(Rule::exactly(tool, subject)),
            Question::new(ApprovalKind::Tool, format!("Allow {tool} {subject}?"), detail, YESES),
            is_allowed,
        )
        .await
    }

    /// For whatever `rule` stands for.
    pub async fn permit(
        &self,
        rule: Rule,
        kind: ApprovalKind,
        title: String,
        detail: String,
    ) -> Permit {
        self.settle(
            &self.cancel,
            self.questions.join(rule.clone()),
            Question::new(kind, title, detail, YESES),
            || self.has_rule(&rule),
        )
        .await
    }

    /// A question that is put once: a yes is kept for the workspace, and a no for the session.
    pub async fn permit_for_good(&self, rule: Rule, title: &str, detail: String) -> Permit {
        if self.allowances.declined.lock().contains(&rule) && !self.has_rule(&rule) {
            return Err(format!(
                "The user said no to this earlier. The rule {rule} would allow it."
            ));
        }
        let question =
            Question::new(ApprovalKind::Checks, title.to_owned(), detail, &[Decision::Always]);
        let permit = self
            .settle(&self.cancel, self.questions.join(rule.clone()), question, || {
                self.has_rule(&rule)
            })
            .await;
        self.allowances
            .declined
            .lock()
            .extend((permit.is_err() && !self.cancel.is_cancelled()).then_some(rule));
        permit
    }

    /// Checks and tool hooks run code that a model wrote.
    pub async fn permit_unasked_commands(&self) -> Permit {
        if self.level().await.is_confined() {
            return Ok(());
        }
        let detail = format!(
            "Checks and tool hooks run code that a model wrote.\nConfinement: {}",
            describe(SandboxLevel::None)
        );
        self.permit_for_good(
            Rule::exactly("Unconfined", "checks"),
            "Run checks and tool hooks with no sandbox?",
            detail,
        )
        .await
    }

    /// True if commands have the grant from now on.
    pub async fn offer(&self, grant: &Grant, check: &str) -> bool {
        let detail = format!(
            "{check}\n\nThe sandbox seems to have blocked this check. Granting lets every confined command here reach it."
        );
        let question = Question::new(
            ApprovalKind::Grant,
            format!("Grant {grant}?"),
            detail,
            &[Decision::Session, Decision::Always],
        );
        let mark = Rule::exactly("Grant", &grant.to_string());
        if !self.allowances.declined.lock().insert(mark) {
            return false;
        }
        let ask = async { (self.questions.turn.lock().await, self.ask(question).await).1 };
        let decision = self
            .cancel
            .run_until_cancelled(ask)
            .await
            .flatten()
            .map_or(Decision::Deny, |answer| answer.decision);
        if decision == Decision::Always {
            let (list, entry) = grant.setting();
            self.host.save(["sandbox", list], entry).await;
        }
        self.allowances.grants.lock().extend((decision != Decision::Deny).then(|| grant.clone()));
        decision != Decision::Deny
    }

    async fn settle(
        &self,
        cancel: &CancellationToken,
        Inquiry { rule, shared }: Inquiry,
        question: Question,
        is_allowed: impl Fn() -> bool,
    ) -> Permit {
        if is_allowed() {
            return Ok(());
        }

        let decide = || async {
            let _turn = self.questions.turn.lock().await;
            let permit = if is_allowed() { Ok(()) } else { self.decide(&rule, question).await };
            self.questions.open.lock().remove(&rule);
            permit
        };
        cancel
            .run_until_cancelled(shared.get_or_init(decide))
            .await
            .cloned()
            .unwrap_or_else(|| Err(crate::thread::STOPPED.to_owned()))
    }

    async fn decide(&self, rule: &Rule, question: Question) -> Permit {
        let is_for_good =
            question.choices.first().is_some_and(|choice| choice.decision == Decision::Always);
        let offers_confined =
            question.choices.iter().any(|choice| choice.decision == Decision::Confined);
        let Some(ApproveResult { decision, reason, .. }) = self.ask(question).await else {
            let flag = shlex::try_quote(&rule.to_string()).map(String::from).unwrap_or_default();
            return Err(format!(
                "There is nobody to ask, so the answer is no. To allow it, pass --allow {flag}, or add that rule to `permissions.allow`."
            ));
        };
        let (kept, is_saved) = match decision {
            Decision::Deny => {
                return Err(format!(
                    "The user said no{}",
                    reason.map_or(". Do without it.".to_owned(), |reason| format!(": {reason}"))
                ));
            }
            Decision::Confined if offers_confined => (all_confined(), true),
            Decision::Once | Decision::Confined if !is_for_good => return Ok(()),
            _ => (rule.clone(), is_for_good || decision == Decision::Always),
        };
        if is_saved {
            self.host.save(["permissions", "allow"], kept.to_string().into()).await;
        }
        self.allowances.rules.lock().push(kept);
        Ok(())
    }

    /// A question that no rule can answer. `None` if there is nobody to ask, or the run is cancelled.
    pub async fn consult(&self, question: Question) -> Option<ApproveResult> {
        self.cancel.run_until_cancelled(self.ask(question)).await?
    }

    async fn ask(&self, question: Question) -> Option<ApproveResult> {
        let (kind, title) = (question.kind, question.title.clone());
        let answer = self.host.ask(question).await;
        self.host.emit(EventKind::Approval {
            kind,
            title,
            decision: answer.as_ref().map_or(Decision::Deny, |answer| answer.decision),
        });
        answer
    }
}

fn all_confined() -> Rule {
    Rule { tool: ALL_CONFINED.to_owned(), pattern: "*".to_owned() }
}

fn describe(level: SandboxLevel) -> String {
    match level {
        SandboxLevel::None => "none. It starts in a copy of your files, but can reach all that you can, and the network.".to_owned(),
        level => format!("{level}. It sees a copy of your files, with no network, no credentials and no writes outside."),
    }
}
