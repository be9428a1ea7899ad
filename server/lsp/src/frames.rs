//! LSP's framing, read so that no input ends the session or takes unbounded memory.

use std::io::{self, BufRead, Read};

pub(crate) const MAX_FRAME_BYTES: u64 = 256 * 1024 * 1024;

/// Of a longer line only the end is kept, which is where the next header would be.
const LINE_BYTES: u64 = 4096;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FrameError {
    #[error("a frame has no valid Content-Length header, and was skipped")]
    NoLength,
    #[error("a frame of {0} bytes is over the limit of {limit} MiB, and was skipped", limit = MAX_FRAME_BYTES >> 20)]
    TooLarge(u64),
}

/// The next frame's body, or `None` at the end of the input.
///
/// After a bad frame, its body is passed over as if it were a header that nobody knows. Reading is
/// back in step at the next `Content-Length`, which JSON cannot have at the end of a line.
pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Option<Result<String, FrameError>>> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let Some(line) = read_line(input)? else { return Ok(None) };
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        }
        if line.trim().is_empty() && has_header {
            break;
        }
        has_header |= !line.trim().is_empty();
    }
    Ok(Some(match length {
        None => Err(FrameError::NoLength),
        Some(length) if length > MAX_FRAME_BYTES => Err(FrameError::TooLarge(length)),
        Some(length) => {
            let mut body = Vec::with_capacity(length.min(1 << 20) as usize);
            input.take(length).read_to_end(&mut body)?;
            Ok(to_text(body))
        }
    }))
}

/// Neovim sends a buffer's bytes as they are, and VS Code can send half of a surrogate pair. Refusing
/// either would lose track of the text, so each is replaced by a character of the same width.
fn to_text(body: Vec<u8>) -> String {
    let mut text = String::from_utf8(body).unwrap_or_else(|error| {
        error
            .as_bytes()
            .utf8_chunks()
            .flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]])
            .collect()
    });
    let unit = |text: &str, at: usize| {
        u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    };
    let mut from = 0;
    while let Some(at) = text
        .as_bytes()
        .get(from..)
        .and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
        .map(|at| from + at)
    {
        from = match (unit(&text, at), unit(&text, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at + 12,
            (Some(0xd800..0xe000), _) => {
                text.replace_range(at..at + 6, "\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    text
}

/// In lower case.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.drain(..line.len().saturating_sub(LINE_BYTES as usize));
        if input.take(LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(String::from_utf8_lossy(&line).to_ascii_lowercase()))
}

pub(crate) fn wrap(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}
