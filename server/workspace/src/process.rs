//! Running one supervised process, with a deadline and bounded output.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::sandbox::Order;

/// This much is kept of the start of the output, and as much of its end.
const KEPT_BYTES: usize = 512 * 1024;
const STREAMED_BYTES: usize = 64 * 1024;

/// How long a supervisor has to end its processes, and a pipe to drain.
const GRACE: Duration = Duration::from_secs(2);

pub type OnOutput<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    TimedOut(Duration),
    Cancelled,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::TimedOut(limit) => {
                write!(f, "stopped at its time limit of {} s", limit.as_secs_f32())
            }
            Self::Cancelled => f.write_str("stopped"),
        }
    }
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

/// Stdout and stderr as they came, without the middle if there was too much. It can be read while it grows.
#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Output {
    /// Returns how much there was before.
    fn push(&self, bytes: &[u8]) -> usize {
        let kept = &mut *self.0.lock();
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - kept.head.len()));
        kept.head.extend(head);
        kept.tail.extend(tail);
        kept.tail.drain(..kept.tail.len().saturating_sub(KEPT_BYTES));
        kept.total += bytes.len();
        kept.total - bytes.len()
    }

    pub fn is_whole(&self) -> bool {
        self.0.lock().total <= 2 * KEPT_BYTES
    }

    /// About `limit` bytes: a quarter from the start, and the rest from the end, where the verdict is.
    pub fn text(&self, limit: usize) -> String {
        let kept = self.0.lock();
        let bytes: Vec<u8> = kept.head.iter().chain(&kept.tail).copied().collect();
        if kept.total <= limit.min(bytes.len()) {
            return String::from_utf8_lossy(&bytes).into_owned();
        }
        let (head, tail) = ((limit / 4).min(KEPT_BYTES), (limit - limit / 4).min(KEPT_BYTES));
        let [start, end] =
            [&bytes[..head], &bytes[bytes.len() - tail..]].map(String::from_utf8_lossy);
        format!("{start}\n[… {} bytes left out …]\n{end}", kept.total - head - tail)
    }
}

/// Starts `launcher`, which is or leads to the supervisor, and waits until nothing of it is left.
pub(crate) async fn run(
    launcher: &[OsString],
    order: &Order,
    limit: Duration,
    cancel: &CancellationToken,
    output: &Output,
    on_output: OnOutput<'_>,
) -> io::Result<Exit> {
    let mut command = tokio::process::Command::new(&launcher[0]);
    command
        .args(&launcher[1..])
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let (Some(mut lifeline), Some(mut stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::Error::other("its pipes are missing"));
    };
    // A launcher that fails closes the pipe, and says why on stderr.
    let _ = lifeline.write_all(&[serde_json::to_vec(order)?, vec![b'\n']].concat()).await;

    let read = async {
        let (mut buffer, mut decoder) = (vec![0; 64 * 1024], encoding_rs::UTF_8.new_decoder());
        while let Ok(count @ 1..) = stdout.read(&mut buffer).await {
            let room = STREAMED_BYTES.saturating_sub(output.push(&buffer[..count]));
            if room > 0 {
                let mut text = String::with_capacity(3 * count + 8);
                let _ = decoder.decode_to_string(&buffer[..count.min(room)], &mut text, false);
                on_output(&text);
            }
        }
    };
    let wait = async {
        let exit = tokio::select! {
            status = child.wait() => return status.map(|status| Exit::Code(status.code().unwrap_or(137))),
            () = sleep(limit) => Exit::TimedOut(limit),
            () = cancel.cancelled() => Exit::Cancelled,
        };
        // The supervisor ends all its processes when this closes, as it does if Cascade is killed.
        drop(lifeline);
        if timeout(GRACE, child.wait()).await.is_err() {
            child.kill().await?;
        }
        Ok(exit)
    };
    tokio::pin!(read, wait);
    let exit = tokio::select! {
        () = &mut read => wait.await?,
        exit = &mut wait => {
            let _ = timeout(GRACE, read).await;
            exit?
        }
    };
    let mut complaint = String::new();
    let _ = timeout(GRACE, (&mut stderr).take(4096).read_to_string(&mut complaint)).await;
    if complaint.is_empty() || exit.is_success() {
        Ok(exit)
    } else {
        Err(io::Error::other(complaint.trim().to_owned()))
    }
}
