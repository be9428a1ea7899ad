//! Putting text on a terminal. Output that cannot be written is dropped: the reader has gone.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};

pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Shows the control characters in text from a model or a file, so that the terminal never obeys them.
pub(crate) fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !matches!(c, '\n' | '\t')) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// One line on stderr, in one write.
pub(crate) fn say_styled(style: Style, text: &str) {
    let _ = anstream::stderr().write_all(format!("{style}{}{style:#}\n", plain(text)).as_bytes());
}

pub(crate) fn say(text: &str) {
    say_styled(Style::new(), text);
}

pub fn report_error(message: &str) {
    say_styled(RED, &format!("error: {message}"));
}

/// On stdout, byte for byte. False if the reader has gone.
pub fn print_exactly(text: &str) -> bool {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).is_ok()
}

/// On stdout. A program gets the exact bytes, and a terminal none that it would obey.
pub(crate) fn print_line(text: &str) {
    print_exactly(
        &(if std::io::stdout().is_terminal() { plain(text) } else { text.to_owned() } + "\n"),
    );
}
