//! Every kind of agent, as data: a prompt and a tool set.

use std::sync::Arc;

use cascade_agent::{Role, Tool};
use cascade_protocol::{AgentRole, Tier};

use crate::team::{Delegate, Team};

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

pub(crate) fn solo() -> Role {
    Role {
        short_prompt: SHORT_EDITOR,
        tools: cascade_tools::scripting(),
        ..without_tools(AgentRole::Solo, "Work", editing_prompt!("../prompts/solo.md"))
    }
}

pub(crate) fn planner(team: Arc<Team>) -> Role {
    Role {
        short_prompt: SHORT_LEAD,
        tools: leading(team, Tier::T1),
        ..without_tools(AgentRole::Planner, "Plan", editing_prompt!("../prompts/planner.md"))
    }
}

pub(crate) fn manager(team: Arc<Team>, title: String) -> Role {
    Role {
        short_prompt: SHORT_LEAD,
        tools: leading(team, Tier::T2),
        ..without_tools(AgentRole::Manager, &title, editing_prompt!("../prompts/manager.md"))
    }
}

pub(crate) fn worker(title: String) -> Role {
    Role {
        kind: AgentRole::Worker,
        title,
        prompt: editing_prompt!("../prompts/worker.md"),
        ..solo()
    }
}

fn leading(team: Arc<Team>, tier: Tier) -> Vec<Arc<dyn Tool>> {
    let mut tools = cascade_tools::editing();
    tools.push(Arc::new(Delegate::new(team, tier)));
    tools
}
