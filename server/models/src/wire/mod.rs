//! The wire formats. Each turns a [`Call`] into a body, and the pieces of a stream into a reply.
//!
//! In every body only the output limit follows the messages, so that a request starts with the bytes
//! of the one before.

mod anthropic;
mod chat;
mod gemini;
mod incoming;
pub(crate) mod listing;
pub(crate) mod ollama;
mod responses;
mod turns;

use std::io;
use std::pin::pin;
use std::time::Duration;

use cascade_protocol::config::{Api, Thinking, ThinkingLevel};
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use serde::Serialize;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::endpoint::{Complaint, Endpoint, Target};
use crate::error::{Fault, root_cause};
use crate::{Model, ModelError, Request};
pub(crate) use anthropic::VERSION as ANTHROPIC_VERSION;
pub(crate) use incoming::{Delta, Incoming};

const MAX_BODY_BYTES: usize = 256 * 1024 * 1024;

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub model: &'a Model,
    pub request: Request<'a>,
    pub origin: &'a str,
    pub output_tokens: u64,
    pub thinking: Thinking,
    pub level: Option<ThinkingLevel>,
}

impl Call<'_> {
    /// The model's name in a request.
    fn id(&self) -> &str {
        self.model.source().names_of(self.model.id()).0
    }

    /// For a model that takes its level as a number of tokens. Half of the reply stays for the answer.
    fn thinking_budget(&self) -> Option<u64> {
        let tokens = [0, 1024, 2048, 6000, 12_000, 24_000, 24_000][self.level? as usize];
        Some(tokens.min(self.output_tokens / 2))
    }
}

/// Why a stream gives no reply.
enum Failure {
    Said(Value),
    Refused(String),
    Broken(String),
}

enum Step {
    More,
    End,
}

trait Decoder {
    fn add(&mut self, piece: &str, incoming: &mut Incoming<'_>) -> Result<Step, Failure>;

    /// Adds the calls and the native parts.
    fn finish(self, incoming: &mut Incoming<'_>);
}

/// Fills `incoming`, whose usage counts also when this fails.
pub(crate) async fn exchange(
    call: Call<'_>,
    incoming: &mut Incoming<'_>,
) -> Result<(), ModelError> {
    let (endpoint, source) = (&*call.model.endpoint, call.model.source());
    match source.api {
        Api::Chat => {
            let mut target = Target::from("chat/completions");
            if source.config.api_version.is_some() {
                target.segments.splice(..0, ["deployments", call.id()]);
            }
            run(endpoint, target, chat::body(call), chat::Decoder::default(), incoming).await
        }
        Api::Responses => {
            run(
                endpoint,
                "responses".into(),
                responses::body(call),
                responses::Decoder::default(),
                incoming,
            )
            .await
        }
        Api::Messages => {
            run(
                endpoint,
                "messages".into(),
                anthropic::body(call),
                anthropic::Decoder::default(),
                incoming,
            )
            .await
        }
        Api::Gemini => {
            let method =
                format!("{}:streamGenerateContent", call.id().trim_start_matches("models/"));
            let target = Target { segments: vec!["models", &method], query: vec![("alt", "sse")] };
            run(endpoint, target, gemini::body(call), gemini::Decoder::default(), incoming).await
        }
        Api::Ollama => {
            run(
                endpoint,
                "api/chat".into(),
                ollama::body(call),
                ollama::Decoder::default(),
                incoming,
            )
            .await
        }
    }
}

/// A body of the `fixed` fields, then the messages, then what may differ from call to call.
/// Fields that are null are left out.
fn encode(mut fixed: Value, (field, messages): (&str, &impl Serialize), varying: Value) -> Vec<u8> {
    fixed.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    let mut body = fixed.to_string().into_bytes();
    body.pop();
    body.extend(format!(",\"{field}\":").bytes());
    // Writing to memory fails only for a map whose keys are not strings.
    let _ = serde_json::to_writer(&mut body, messages);
    body.push(b',');
    body.extend(varying.to_string().bytes().skip(1));
    body
}

/// Null for none, since servers refuse an empty list of tools.
fn unless_empty(items: impl Iterator<Item = Value>) -> Value {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty()).into()
}

async fn run(
    endpoint: &Endpoint,
    target: Target<'_>,
    body: Vec<u8>,
    mut decoder: impl Decoder,
    incoming: &mut Incoming<'_>,
) -> Result<(), ModelError> {
    let mut total = 0;
    let response = endpoint.post(target, body).await?;
    let is_whole = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(root_cause(&error.without_url())))?;
        total += chunk.len();
        (total <= MAX_BODY_BYTES)
            .then_some(chunk)
            .ok_or_else(|| io::Error::other("it is larger than 256 MiB"))
    });
    let outcome = if endpoint.source.api == Api::Ollama {
        consume(
            endpoint,
            FramedRead::new(StreamReader::new(bytes), LinesCodec::new()),
            &mut decoder,
            incoming,
        )
        .await
    } else if is_whole {
        let body =
            futures_util::stream::once(bytes.try_fold(Vec::new(), |mut body, chunk| async move {
                body.extend(chunk);
                Ok(body)
            }));
        consume(
            endpoint,
            pin!(body.map_ok(|body| String::from_utf8_lossy(&body).into_owned())),
            &mut decoder,
            incoming,
        )
        .await
    } else {
        let events = SseByteStream::new(bytes).map_ok(|event| event.data.unwrap_or_default());
        consume(endpoint, events, &mut decoder, incoming).await
    };
    // Some providers answer 200 first, and only then turn a request down.
    let is_lost =
        |error: &ModelError| matches!(error.fault, Fault::Broken | Fault::Timeout | Fault::Refusal);
    outcome.map_err(|error| ModelError {
        was_begun: is_lost(&error) || incoming.progress() > 0 || incoming.usage.is_some(),
        ..error
    })?;
    decoder.finish(incoming);
    Ok(())
}

async fn consume<E: std::error::Error>(
    endpoint: &Endpoint,
    mut pieces: impl Stream<Item = Result<String, E>> + Unpin,
    decoder: &mut impl Decoder,
    incoming: &mut Incoming<'_>,
) -> Result<(), ModelError> {
    let patience = endpoint.idle_timeout;
    let (mut progress, mut deadline) = (0, Instant::now() + patience);
    loop {
        let piece = match timeout_at(deadline, pieces.next()).await {
            Ok(Some(Ok(piece))) => piece,
            // All that can still be missing is the usage.
            _ if incoming.has_ended => return Ok(()),
            Ok(Some(Err(error))) => return Err(endpoint.broken(root_cause(&error))),
            Ok(None) => return Err(endpoint.broken("the stream ended before the reply did")),
            Err(_) => return Err(endpoint.idle(patience)),
        };
        let step = match piece.trim() {
            "" => Ok(Step::More),
            piece => decoder.add(piece, incoming),
        };
        match step {
            Ok(Step::More) => {}
            Ok(Step::End) => {
                // A connection is reused only once its body has been read to the end.
                let _ = timeout(Duration::from_millis(20), pieces.next()).await;
                return Ok(());
            }
            Err(Failure::Said(body)) => return Err(endpoint.explain(&Complaint::in_stream(body))),
            Err(Failure::Broken(cause)) => return Err(endpoint.broken(cause)),
            Err(Failure::Refused(why)) => {
                let (label, why) = (&endpoint.source.label, endpoint.printable(&why));
                let cause = format!("provider {label} refused to answer: {why}");
                return Err(ModelError::new(Fault::Refusal, cause, "Reword the prompt."));
            }
        }
        // A keep-alive says nothing, and does not move the deadline.
        if incoming.progress() > progress {
            (progress, deadline) = (incoming.progress(), Instant::now() + patience);
        }
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(piece: &'a str) -> Result<T, Failure> {
    serde_json::from_str(piece)
        .map_err(|error| Failure::Broken(format!("a piece of it is malformed ({error})")))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    // No real count is near this, and sums of several cannot overflow.
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// `object[name]`, taken out. Null if there is none, also if `object` is no object.
fn take(object: &mut Value, name: &str) -> Value {
    object.get_mut(name).map(Value::take).unwrap_or_default()
}

/// Adds `piece` to the text in the field `name`, in place, so that a long one takes linear time.
fn append(object: &mut serde_json::Map<String, Value>, name: &str, piece: &str) {
    match object.get_mut(name) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(name.to_owned(), piece.into())),
    }
}
