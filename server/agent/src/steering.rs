//! What the user tells a run while it goes on. Each agent takes it up at its next step.

use parking_lot::Mutex;

#[derive(Default)]
pub struct Steering(Mutex<State>);

#[derive(Default)]
struct State {
    prompts: Vec<String>,
    /// How many of them are from a run that this one continues.
    restored: usize,
    is_closed: bool,
}

impl Steering {
    /// False if no agent will take another step.
    pub fn add(&self, prompt: String) -> bool {
        let state = &mut *self.0.lock();
        state.prompts.extend((!state.is_closed).then_some(prompt));
        !state.is_closed
    }

    /// Before any agent starts.
    pub fn restore(&self, earlier: Vec<String>) {
        let state = &mut *self.0.lock();
        state.restored = earlier.len();
        state.prompts.splice(..0, earlier);
    }

    pub fn close(&self) {
        self.0.lock().is_closed = true;
    }

    /// Closes unless there is news, in one step, so that no prompt is accepted and then lost.
    pub(crate) fn close_if_heard(&self, seen: usize, heard: &[String]) -> bool {
        let state = &mut *self.0.lock();
        state.is_closed = state.news(seen, heard).is_empty();
        state.is_closed
    }

    /// The prompts after the first `seen`, less restored ones that were `heard` before. With the new count.
    pub(crate) fn news(&self, seen: usize, heard: &[String]) -> (Vec<String>, usize) {
        let state = self.0.lock();
        (state.news(seen, heard), state.prompts.len())
    }
}

impl State {
    fn news(&self, seen: usize, heard: &[String]) -> Vec<String> {
        let is_news =
            |(index, prompt): &(usize, &String)| *index >= self.restored || !heard.contains(prompt);
        self.prompts
            .iter()
            .enumerate()
            .skip(seen)
            .filter(is_news)
            .map(|(_, prompt)| prompt.clone())
            .collect()
    }
}
