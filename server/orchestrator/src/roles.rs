//! Every kind of agent, as data: a prompt, a tool set and a tier.

use std::sync::Arc;

use cascade_agent::{Role, Tool};
use cascade_protocol::Tier;

use crate::team::{Delegate, Team};

const SHORT_EDITOR: &str = "You are a code editor. First read the file, then change it, then say Done. One tool call per message.";
const SHORT_LEAD: &str = "You lead a team of coding agents. Read what you need, delegate the work, and sum up when it is done.";

macro_rules! editing_prompt {
    ($own:literal) => {
        concat!(include_str!($own), "\n", include_str!("../prompts/editing.md"))
    };
}

pub(crate) fn answerer(tier: Tier) -> Role {
    Role {
        title: "Answer".to_owned(),
        tier,
        prompt: include_str!("../prompts/ask.md"),
        short_prompt: "You answer questions about code. If you need a file that you have not been shown, read it. Then answer briefly.",
        tools: cascade_tools::reading(),
        forbidden: Vec::new(),
    }
}

pub(crate) fn rewriter(tier: Tier) -> Role {
    let prompt = include_str!("../prompts/rewrite.md");
    Role {
        title: "Rewrite".to_owned(),
        tier,
        prompt,
        short_prompt: prompt,
        tools: Vec::new(),
        forbidden: Vec::new(),
    }
}

pub(crate) fn solo(tier: Tier) -> Role {
    Role {
        title: "Work".to_owned(),
        tier,
        prompt: editing_prompt!("../prompts/solo.md"),
        short_prompt: SHORT_EDITOR,
        tools: cascade_tools::scripting(),
        forbidden: Vec::new(),
    }
}

pub(crate) fn planner(team: Arc<Team>) -> Role {
    Role {
        title: "Plan".to_owned(),
        tier: Tier::T1,
        prompt: editing_prompt!("../prompts/planner.md"),
        short_prompt: SHORT_LEAD,
        tools: leading(team, Tier::T1),
        forbidden: Vec::new(),
    }
}

pub(crate) fn manager(team: Arc<Team>, title: String) -> Role {
    Role {
        title,
        tier: Tier::T2,
        prompt: editing_prompt!("../prompts/manager.md"),
        short_prompt: SHORT_LEAD,
        tools: leading(team, Tier::T2),
        forbidden: Vec::new(),
    }
}

pub(crate) fn worker(title: String) -> Role {
    Role { title, prompt: editing_prompt!("../prompts/worker.md"), ..solo(Tier::T3) }
}

fn leading(team: Arc<Team>, tier: Tier) -> Vec<Arc<dyn Tool>> {
    let mut tools = cascade_tools::editing();
    tools.push(Arc::new(Delegate::new(team, tier)));
    tools
}
