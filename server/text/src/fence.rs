//! Markdown code fences, written and read.

/// Languages and extensions of text that has fences of its own.
const PROSE: &[&str] = &["md", "markdown", "mdx", "txt", "rst", "readme"];

/// `code` in a fence that nothing inside it can close.
pub fn wrap(language: &str, code: &str) -> String {
    let longest = code.lines().map(|line| ticks(line.trim_start())).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let newline = if crate::lines::is_open(code) { "\n" } else { "" };
    format!("{fence}{language}\n{code}{newline}{fence}")
}

#[derive(Debug, PartialEq, Eq)]
pub struct Block {
    pub code: String,
    /// An open block was cut off, and must not be used.
    pub closed: bool,
}

/// Reads the block that starts at the first of `lines`, if one does, and returns its length in lines.
/// `file_name` is that of the file that it is for, if there is one.
pub fn read(lines: &[&str], file_name: &str) -> Option<(Block, usize)> {
    let (opening, rest) = lines.split_first()?;
    let (width, language) = fence_of(opening)?;
    let indent = &opening[..opening.len() - opening.trim_start().len()];
    let extension = file_name.rsplit('.').next().unwrap_or_default();
    let is_prose = [language, extension]
        .iter()
        .any(|name| PROSE.iter().any(|prose| name.eq_ignore_ascii_case(prose)));

    // Models nest fences of one width, which Markdown forbids. An inner one names its language.
    let mut depth = 0;
    let mut end = None;
    for (index, line) in rest.iter().enumerate() {
        let deeper = line.strip_prefix(indent).is_some_and(|line| line.starts_with([' ', '\t']));
        match fence_of(line).filter(|(inner, _)| *inner >= width && !deeper) {
            Some((_, "")) if depth == 0 => {
                end = Some(index);
                if !is_prose {
                    break;
                }
                depth = -1;
            }
            // In Markdown, a further bare fence shows that the last one opened an inner block.
            Some((_, "")) if depth < 0 => depth = 0,
            Some((_, "")) => depth -= 1,
            Some(_) if depth < 0 => break,
            Some(_) => depth += 1,
            None => {}
        }
    }
    let inner = &rest[..end.unwrap_or(rest.len())];
    let code = inner
        .iter()
        .map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line)))
        .collect();
    Some((
        Block { code, closed: end.is_some() && (depth < 0 || !is_prose) },
        inner.len() + 1 + usize::from(end.is_some()),
    ))
}

/// The first fenced block of a reply.
pub fn first(reply: &str, file_name: &str) -> Option<Block> {
    let lines: Vec<_> = reply.lines().collect();
    (0..lines.len()).find_map(|start| read(&lines[start..], file_name)).map(|(block, _)| block)
}

/// The width and language of a fence line.
fn fence_of(line: &str) -> Option<(usize, &str)> {
    let line = line.trim();
    let (width, language) = (ticks(line), line.trim_start_matches('`').trim());
    (width >= 3 && !language.contains('`')).then_some((width, language))
}

fn ticks(line: &str) -> usize {
    line.bytes().take_while(|byte| *byte == b'`').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(reply: &str) -> String {
        let block = first(reply, "").unwrap();
        assert!(block.closed);
        block.code
    }

    #[test]
    fn wrapped_text_reads_back() {
        let text = "a\n```\nb\n````\n";
        assert_eq!(code(&wrap("md", text)), text);
    }

    #[test]
    fn inner_fences_do_not_end_the_block() {
        assert_eq!(code("Here:\n```\na\n```sh\nls\n```\nb\n```\nDone"), "a\n```sh\nls\n```\nb\n");
        assert_eq!(code("```md\na\n```\nls\n```\nb\n```"), "a\n```\nls\n```\nb\n");
        assert_eq!(code("```py\n'''\n    ```\n'''\n```\n```\nother\n```"), "'''\n    ```\n'''\n");
    }

    #[test]
    fn a_block_that_was_cut_off_says_so() {
        assert!(!first("```py\nx = 1", "").unwrap().closed);
    }
}
