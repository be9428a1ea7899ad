//! A reply as far as it has come.

use serde_json::Value;

use crate::{Reply, Usage};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Delta<'a> {
    /// The model has said something, so the endpoint works.
    Begun,
    Text(&'a str),
    Reasoning(&'a str),
}

pub(crate) struct Incoming<'a> {
    pub reply: Reply,
    /// What goes back to the provider in place of the text and calls. With none, those do.
    pub parts: Vec<Value>,
    pub usage: Option<Usage>,
    /// The provider has said why the reply stops.
    pub has_ended: bool,
    progress: usize,
    on_delta: &'a mut (dyn FnMut(Delta<'_>) + Send),
}

impl<'a> Incoming<'a> {
    pub(crate) fn new(on_delta: &'a mut (dyn FnMut(Delta<'_>) + Send)) -> Self {
        Self {
            reply: Reply::default(),
            parts: Vec::new(),
            usage: None,
            has_ended: false,
            progress: 0,
            on_delta,
        }
    }

    pub(crate) fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.advance(text.len());
            self.reply.message.text.push_str(text);
            (self.on_delta)(Delta::Text(text));
        }
    }

    pub(crate) fn reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.advance(text.len());
            (self.on_delta)(Delta::Reasoning(text));
        }
    }

    /// Notes output that is not shown, such as a call's arguments.
    pub(crate) fn advance(&mut self, bytes: usize) {
        if self.progress == 0 && bytes > 0 {
            (self.on_delta)(Delta::Begun);
        }
        self.progress += bytes;
    }

    /// The bytes of output so far.
    pub(crate) fn progress(&self) -> usize {
        self.progress
    }

    pub(crate) fn end(&mut self, is_cut_off: bool) {
        (self.has_ended, self.reply.is_cut_off) = (true, is_cut_off);
    }
}
