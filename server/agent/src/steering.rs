//! What the user tells a run while it goes on. Each agent takes it up at its next step.

use parking_lot::Mutex;

#[derive(Default)]
pub struct Steering(Mutex<State>);

#[derive(Default)]
struct State {
    prompts: Vec<String>,
    is_closed: bool,
}

impl Steering {
    /// False if no agent will take another step.
    pub fn add(&self, prompt: String) -> bool {
        let state = &mut *self.0.lock();
        state.prompts.extend((!state.is_closed).then_some(prompt));
        !state.is_closed
    }

    pub fn close(&self) {
        self.0.lock().is_closed = true;
    }

    /// Closes unless there is more than `seen`, in one step, so that no prompt is accepted and then lost.
    pub(crate) fn close_at(&self, seen: usize) -> bool {
        let state = &mut *self.0.lock();
        state.is_closed = state.prompts.len() == seen;
        state.is_closed
    }

    pub(crate) fn since(&self, seen: usize) -> Vec<String> {
        self.0.lock().prompts[seen..].to_vec()
    }
}
