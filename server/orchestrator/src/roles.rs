//! Every kind of agent, as data: a prompt and a tool set.

use std::sync::Arc;

use cascade_agent::{Role, Tool};
use cascade_protocol::AgentRole;

use crate::lead_tools::{AskUser, HandOver};
use crate::team::{Delegate, Post};

const SHORT_EDITOR: &str = "You are a code editor. First read the file, then change it, then say Done. One tool call per message.";
const SHORT_LEAD: &str = "You lead a team of coding agents. Read what you need, delegate the work, and sum up when it is done.";

macro_rules! editing_prompt {
    ($own:literal) => {
        concat!(include_str!($own), "\n", include_str!("../prompts/editing.md"))
    };
}

fn without_tools(kind: AgentRole, title: &str, prompt: &'static str) -> Role {
    Role {
        kind,
        title: title.to_owned(),
        prompt,
        short_prompt: prompt,
        tools: Vec::new(),
        forbidden: Vec::new(),
    }
}

pub(crate) fn answerer() -> Role {
    Role {
        short_prompt: "You answer questions about code. If you need a file that you have not been shown, read it. Then answer briefly.",
        tools: cascade_tools::reading(),
        ..without_tools(AgentRole::Solo, "Answer", include_str!("../prompts/ask.md"))
    }
}

pub(crate) fn rewriter() -> Role {
    without_tools(AgentRole::Solo, "Rewrite", include_str!("../prompts/rewrite.md"))
}

pub(crate) fn seer() -> Role {
    without_tools(AgentRole::Helper, "Describe the images", include_str!("../prompts/seer.md"))
}

pub(crate) fn chatter() -> Role {
    without_tools(AgentRole::Solo, "Chat", include_str!("../prompts/chat.md"))
}

pub(crate) fn critic() -> Role {
    without_tools(AgentRole::Helper, "Review the plan", include_str!("../prompts/critic.md"))
}

pub(crate) fn previewer() -> Role {
    Role {
        short_prompt: "You plan changes to code, and make none. If you need a file that you have not been shown, read it. Then list your steps.",
        tools: cascade_tools::reading(),
        ..without_tools(AgentRole::Solo, "Plan", include_str!("../prompts/preview.md"))
    }
}

pub(crate) fn solo(hand_over: Arc<HandOver>) -> Role {
    Role {
        short_prompt: SHORT_EDITOR,
        tools: with(cascade_tools::scripting(), [Arc::new(AskUser), hand_over]),
        ..without_tools(AgentRole::Solo, "Work", editing_prompt!("../prompts/solo.md"))
    }
}

pub(crate) fn planner(delegate: Delegate, is_preview: bool) -> Role {
    let own = if is_preview { cascade_tools::reading() } else { cascade_tools::editing() };
    Role {
        short_prompt: SHORT_LEAD,
        tools: with(own, [Arc::new(delegate), Arc::new(AskUser)]),
        ..without_tools(AgentRole::Planner, "Plan", editing_prompt!("../prompts/planner.md"))
    }
}

pub(crate) fn manager(delegate: Delegate) -> Role {
    Role {
        short_prompt: SHORT_LEAD,
        tools: with(cascade_tools::editing(), [Arc::new(delegate)]),
        ..without_tools(AgentRole::Manager, "", editing_prompt!("../prompts/manager.md"))
    }
}

pub(crate) fn worker(post: &Arc<Post>) -> Role {
    Role {
        short_prompt: SHORT_EDITOR,
        tools: with(cascade_tools::scripting(), post.tools()),
        ..without_tools(AgentRole::Worker, "", editing_prompt!("../prompts/worker.md"))
    }
}

fn with<const N: usize>(tools: Vec<Arc<dyn Tool>>, more: [Arc<dyn Tool>; N]) -> Vec<Arc<dyn Tool>> {
    tools.into_iter().chain(more).collect()
}
