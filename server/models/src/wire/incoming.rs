//! A reply as far as it has come.

use serde_json::Value;

use crate::{Reply, Request, ToolCall, Usage};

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
    /// See [`Request::early`](crate::Request::early).
    early: Option<(&'a str, &'a (dyn Fn(ToolCall) + Sync))>,
    on_delta: &'a mut (dyn FnMut(Delta<'_>) + Send),
}

impl<'a> Incoming<'a> {
    pub(crate) fn new(
        request: Request<'a>,
        on_delta: &'a mut (dyn FnMut(Delta<'_>) + Send),
    ) -> Self {
        Self {
            reply: Reply::default(),
            parts: Vec::new(),
            usage: None,
            has_ended: false,
            progress: 0,
            early: request.early,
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

    /// A call as far as it has come. It may be offered many times.
    pub(crate) fn offer_call(&mut self, id: &str, name: &str, arguments: &str) {
        /// Each offer is parsed, so a long call would take quadratic time.
        const MAX_BYTES: usize = 64 * 1024;
        self.early.take_if(|(tool, _)| !name.is_empty() && *tool != name);
        if let Some((_, start)) = self
            .early
            .filter(|_| arguments.len() <= MAX_BYTES && arguments.trim_end().ends_with('}'))
        {
            start(ToolCall::new(id.to_owned(), name.to_owned(), arguments.to_owned()));
        }
    }

    /// The bytes of output so far.
    pub(crate) fn progress(&self) -> usize {
        self.progress
    }

    pub(crate) fn end(&mut self, is_cut_off: bool) {
        (self.has_ended, self.reply.is_cut_off) = (true, is_cut_off);
    }
}
