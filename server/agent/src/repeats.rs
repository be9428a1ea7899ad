//! Notices an agent that goes round in circles.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use cascade_models::{ToolCall, ToolResult};

/// The same calls with the same results this often, within that many steps, is a loop.
const TIMES: usize = 4;
const WITHIN_STEPS: usize = 12;

#[derive(Default)]
pub(crate) struct Repeats(VecDeque<u64>);

impl Repeats {
    pub(crate) fn is_stuck(&mut self, calls: &[ToolCall], results: &[ToolResult]) -> bool {
        let mut hasher = DefaultHasher::new();
        for (call, result) in calls.iter().zip(results) {
            (&call.name, &call.arguments, &result.text).hash(&mut hasher);
        }
        let step = hasher.finish();
        self.0.push_front(step);
        self.0.truncate(WITHIN_STEPS);
        self.0.iter().filter(|earlier| **earlier == step).count() >= TIMES
    }
}
