//! Markdown that also reads well as plain text. What comes from users, models or providers goes in
//! as code, so that it stays text.

use cascade_protocol::RunStatus;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

/// On one line.
pub(crate) fn code(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let ticks = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or_default());
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// As a block.
pub(crate) fn quote(text: &str) -> String {
    cascade_text::fence::wrap("text", text)
}

pub(crate) fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| cell.replace('|', "\\|")));
    let mut rows = Vec::from_iter(std::iter::once(head.map(str::to_owned)).chain(rows));
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].width()).fold(3, usize::max)
    });
    // The last column is left ragged, so that one long cell does not make every line wrap.
    let widths = std::array::from_fn::<_, N, _>(|column| {
        if column + 1 == N { rows[0][column].width().max(3) } else { widths[column] }
    });
    rows.insert(1, widths.map(|width| "-".repeat(width)));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| {
            format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width())))
        });
        format!("| {} |", Vec::from_iter(cells).join(" | "))
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}

pub fn local_time(milliseconds: i64) -> String {
    let time = Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub(crate) fn status_word(status: Option<RunStatus>) -> &'static str {
    match status {
        None => "Running",
        Some(RunStatus::Done) => "Done",
        Some(RunStatus::Failed) => "Failed",
        Some(RunStatus::Cancelled) => "Cancelled",
        Some(RunStatus::Budget) => "Stopped at a cap",
    }
}
