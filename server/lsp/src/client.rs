//! What the server tells and asks the editor.

use std::sync::{Arc, OnceLock};

use cascade_engine::{Editor, Engine, Notice, Person};
use cascade_protocol::{
    ApproveParams, ApproveResult, Choice, Decision, Event, ProposalRef, Question, method,
};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tower_lsp_server::Client;
use tower_lsp_server::gen_lsp_types as lsp;

use crate::edits;
use crate::progress::Progress;

pub(crate) struct Peer {
    client: Client,
    abilities: OnceLock<Abilities>,
}

#[derive(Default)]
struct Abilities {
    edits: lsp::WorkspaceEditClientCapabilities,
    approves: bool,
    shows_progress: bool,
}

impl Peer {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, abilities: OnceLock::new() }
    }

    pub(crate) fn learn(&self, capabilities: &lsp::ClientCapabilities) {
        let approve = capabilities
            .experimental
            .as_ref()
            .and_then(|experimental| experimental.pointer("/cascade/approve"));
        let shows_progress = capabilities
            .window
            .as_ref()
            .is_some_and(|window| window.work_done_progress == Some(true));
        let edits = capabilities
            .workspace
            .as_ref()
            .and_then(|workspace| workspace.workspace_edit.clone())
            .unwrap_or_default();
        let _ = self.abilities.set(Abilities {
            edits,
            approves: approve.is_some_and(|approve| *approve != false),
            shows_progress,
        });
    }

    fn abilities(&self) -> &Abilities {
        self.abilities.get_or_init(Abilities::default)
    }

    pub(crate) async fn forward(self: Arc<Self>, engine: Arc<Engine>) {
        let mut progress = Progress::new(self.client.clone());
        loop {
            for notice in engine.next_notices().await {
                match notice {
                    Notice::ProposalChanged(proposal_id) => {
                        self.client
                            .send_notification::<ProposalChanged>(ProposalRef { proposal_id })
                            .await
                    }
                    Notice::Event(event) => {
                        if self.abilities().shows_progress {
                            progress.show(&event);
                        }
                        self.client.send_notification::<RunEvent>(event).await;
                    }
                }
            }
        }
    }

    /// A dismissed message is a no. An editor that cannot show one has nobody to ask.
    async fn ask_with_message(&self, question: Question) -> Option<ApproveResult> {
        let action = |choice: &Choice| lsp::MessageActionItem {
            title: choice.label.clone(),
            properties: Default::default(),
        };
        let (message, actions) = (
            format!("Cascade: {}\n{}", question.title, question.detail),
            question.choices.iter().map(action).collect(),
        );
        let chosen = self
            .client
            .show_message_request(lsp::MessageType::Warning, message, Some(actions))
            .await
            .ok()?;
        let choice = chosen.and_then(|chosen| {
            question.choices.into_iter().find(|choice| choice.label == chosen.title)
        });
        Some(choice.as_ref().map_or(Decision::Deny.into(), ApproveResult::from))
    }
}

impl Person for Peer {
    fn approve(&self, params: ApproveParams) -> BoxFuture<'_, Option<ApproveResult>> {
        match self.abilities().approves {
            true => self
                .client
                .send_request::<Approve>(params)
                .map(|answer| {
                    let tell = |error: &tower_lsp_server::jsonrpc::Error| {
                        self.tell(format!(
                            "the answer could not be read, so it counts as a no: {}",
                            error.message
                        ))
                    };
                    Some(answer.inspect_err(tell).unwrap_or(Decision::Deny.into()))
                })
                .boxed(),
            false => self.ask_with_message(params.question).boxed(),
        }
    }

    fn tell(&self, message: String) {
        let client = self.client.clone();
        tokio::spawn(async move {
            client.show_message(lsp::MessageType::Info, format!("Cascade: {message}")).await
        });
    }
}

impl Editor for Peer {
    fn apply_edit(&self, edit: lsp::WorkspaceEdit) -> BoxFuture<'_, lsp::ApplyWorkspaceEditResult> {
        let send = async move {
            let params = lsp::ApplyWorkspaceEditParams {
                label: Some("Cascade".to_owned()),
                edit: edits::fit(edit, &self.abilities().edits)?,
                metadata: None,
            };
            self.client
                .send_request::<lsp::ApplyWorkspaceEditRequest>(params)
                .await
                .map_err(|error| error.message.into_owned())
        };
        let refused = |reason| lsp::ApplyWorkspaceEditResult {
            failure_reason: Some(reason),
            ..Default::default()
        };
        send.map(move |answer| answer.unwrap_or_else(refused)).boxed()
    }
}

enum Approve {}

impl lsp::Request for Approve {
    type Params = ApproveParams;
    type Result = ApproveResult;
    const METHOD: lsp::LspRequestMethod<'static> = lsp::LspRequestMethod::Custom(method::APPROVE);
    const MESSAGE_DIRECTION: lsp::MessageDirection = lsp::MessageDirection::ServerToClient;
}

enum RunEvent {}

impl lsp::Notification for RunEvent {
    type Params = Event;
    const METHOD: lsp::LspNotificationMethod<'static> =
        lsp::LspNotificationMethod::Custom(method::EVENT);
    const MESSAGE_DIRECTION: lsp::MessageDirection = lsp::MessageDirection::ServerToClient;
}

enum ProposalChanged {}

impl lsp::Notification for ProposalChanged {
    type Params = ProposalRef;
    const METHOD: lsp::LspNotificationMethod<'static> =
        lsp::LspNotificationMethod::Custom(method::PROPOSAL_CHANGED);
    const MESSAGE_DIRECTION: lsp::MessageDirection = lsp::MessageDirection::ServerToClient;
}
