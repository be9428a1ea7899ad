//! What a user can do with a proposal without changing any text.

use std::sync::Arc;

use cascade_protocol::{EditHunkParams, ProposalId, ProposalRef, ProposalView, RejectParams};

use crate::{Engine, Error, Result, workspace_key};

impl Engine {
    pub async fn proposal(
        self: &Arc<Self>,
        ProposalRef { proposal_id }: ProposalRef,
    ) -> Result<ProposalView> {
        let encoding = self.buffers.encoding();
        Ok(self
            .look(&self.review(&proposal_id).await?, move |proposal| proposal.view(encoding))
            .await)
    }

    /// The pending hunks as a unified diff.
    pub async fn proposal_diff(self: &Arc<Self>, id: &ProposalId) -> Result<String> {
        Ok(self
            .look(&self.review(id).await?, |proposal| proposal.plan_pending().unified_diff())
            .await)
    }

    /// The newest proposal of the first folder.
    pub async fn latest_proposal(self: &Arc<Self>) -> Result<ProposalId> {
        let workspace = workspace_key(&self.first_folder()?);
        self.recover_all().await?;
        self.store
            .read(move |tables| tables.latest_proposal(&workspace))
            .await?
            .ok_or(Error::NoProposal)
    }

    pub async fn reject(
        self: &Arc<Self>,
        RejectParams { proposal_id, filter, note }: RejectParams,
    ) -> Result<()> {
        let review = self.review(&proposal_id).await?;
        let (engine, reviewed) = (self.clone(), review.clone());
        self.change(&review, move |proposal| {
            let keys = proposal.select(&filter)?;
            proposal.reject(&keys, note.as_deref());
            engine.drop_rejected_installs(&reviewed, proposal, &keys);
            Ok(())
        })
        .await
    }

    pub async fn edit_hunk(
        self: &Arc<Self>,
        EditHunkParams { proposal_id, hunk, new_text }: EditHunkParams,
    ) -> Result<()> {
        let review = self.review(&proposal_id).await?;
        self.change(&review, move |proposal| proposal.set_new_text(&hunk, &new_text)).await?;
        self.notices.proposal_changed(&proposal_id);
        Ok(())
    }
}
