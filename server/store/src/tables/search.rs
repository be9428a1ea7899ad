//! Full-text search of titles, prompts and answers.

use super::Tables;
use super::sessions::{self, Session};
use crate::Result;

/// Ends a word for the tokenizer, and is taken out of what is shown.
const WORD_BREAK: char = '\u{200b}';

const MAX_INDEXED_BYTES: usize = 64 * 1024;
const MAX_WORDS: usize = 32;

/// Chinese, Japanese, Korean and Thai have no spaces, so each character counts as a word.
fn with_word_breaks(text: &str) -> String {
    let mut broken = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{0e00}'..='\u{0e7f}'
            | '\u{2e80}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..='\u{2fa1f}' => {
                broken.extend([WORD_BREAK, c, WORD_BREAK]);
            }
            '\0' => broken.push(' '),
            c => broken.push(c),
        }
    }
    broken
}

impl Tables<'_> {
    pub(super) fn index(&self, row: i64, text: &str) -> Result<()> {
        let text = with_word_breaks(cascade_text::lines::clip(text, MAX_INDEXED_BYTES));
        self.execute("INSERT OR REPLACE INTO search (rowid, text) VALUES (?, ?)", (row, text))
    }

    /// The sessions in which one title or turn has all the words, each with the words around them.
    /// Titles come first, and then the newest turns. A word may be only a start.
    pub fn search(
        &self,
        workspace: Option<&str>,
        words: &str,
        limit: u32,
    ) -> Result<Vec<(Session, String)>> {
        // Quoted, so that nothing in them is syntax.
        let quoted = |word: &str| format!("\"{}\"*", with_word_breaks(word).replace('"', "\"\""));
        let query = Vec::from_iter(words.split_whitespace().take(MAX_WORDS).map(quoted)).join(" ");
        let sources = [
            "sessions ON sessions.seq = -search.rowid WHERE search.rowid < 0",
            "runs ON runs.seq = search.rowid CROSS JOIN sessions ON sessions.id = session_id WHERE search.rowid > 0",
        ];
        let mut found: Vec<(Session, String)> = Vec::new();
        for source in sources {
            let mut statement = self.connection.prepare_cached(&format!(
                "SELECT {}, snippet(search, 0, '', '', '…', 12) FROM search CROSS JOIN {source}
                 AND search MATCH ?1 AND (?2 IS NULL OR workspace = ?2) ORDER BY search.rowid DESC",
                sessions::COLUMNS
            ))?;
            let mut rows = statement.query((&query, workspace))?;
            while found.len() < limit as usize
                && let Some(row) = rows.next()?
            {
                let session = sessions::read(row)?;
                if found.iter().all(|(known, _)| known.id != session.id) {
                    found.push((session, row.get::<_, String>(6)?.replace(WORD_BREAK, "")));
                }
            }
        }
        Ok(found)
    }
}
