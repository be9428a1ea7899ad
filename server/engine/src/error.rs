use cascade_protocol::{ProposalId, RunId, SessionId};

/// Each names the cause and the fix, for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the prompt is empty. Say what Cascade should do.")]
    EmptyPrompt,
    #[error("rewrite needs a selection. Select some text in an editor, or use another mode.")]
    NoSelection,
    #[error("no folder is open. Open one, or run this from a saved file.")]
    NoFolder,
    #[error("{0} is not a local file. Save the buffer in the workspace first.")]
    NotAFile(String),
    #[error("there is no session {0}. Leave the session out to start a new one.")]
    UnknownSession(SessionId),
    #[error("there is no run {0}.")]
    UnknownRun(RunId),
    #[error("there is no proposal {0}.")]
    UnknownProposal(ProposalId),
    #[error("no run has made a proposal in this folder yet.")]
    NoProposal,
    #[error("proposal {0} is damaged in the store. Run its prompt again.")]
    DamagedProposal(ProposalId),
    #[error("session {0} has a run going on. Wait for it, cancel it, or start a new session.")]
    SessionBusy(SessionId),
    #[error("that session belongs to {0}. Open that folder first.")]
    OtherWorkspace(String),
    #[error(
        "the home folder is unknown. Set CASCADE_HOME to a folder for Cascade's config and state."
    )]
    NoHome,
    #[error("{0}")]
    Config(String),
    #[error("the run did not start, because {0}")]
    Hook(String),
    #[error("{0}")]
    Usage(String),
    #[error("there is no session yet. Send a prompt first, or pick one with /sessions.")]
    NoSession,
    #[error(
        "there is nothing to continue: the session's last run is done. Send a follow-up instead."
    )]
    NothingToContinue,
    #[error("run {0} has ended, so it cannot be steered. Send that as a follow-up.")]
    RunEnded(RunId),
    #[error(
        "there is no identity {name}.{hint} `cascade identity list` shows them, and `/identity none` takes one off."
    )]
    UnknownIdentity { name: String, hint: String },
    #[error("image {0} cannot be sent: {1}")]
    Image(usize, String),
    #[error(transparent)]
    Model(#[from] cascade_models::ModelError),
    #[error(transparent)]
    Key(#[from] cascade_keys::KeyError),
    #[error("the shadows could not all be removed: {0}")]
    Clean(std::io::Error),
    #[error("nothing was written: {0}")]
    Write(std::io::Error),
    #[error("an interrupted write could not be taken back: {0}")]
    Recovery(std::io::Error),
    #[error(transparent)]
    Review(#[from] cascade_workspace::ReviewError),
    #[error(transparent)]
    File(#[from] cascade_workspace::FileError),
    #[error(transparent)]
    Store(#[from] cascade_store::StoreError),
}

impl Error {
    /// Whether the fault lies in the request, and not in the machine.
    pub fn is_bad_request(&self) -> bool {
        !matches!(
            self,
            Self::DamagedProposal(_)
                | Self::NoHome
                | Self::Write(_)
                | Self::Recovery(_)
                | Self::Store(_)
        )
    }
}
