//! All that is printed goes through here, so that a closed pipe is no panic and no text can steer a terminal.

mod table;
mod text;
pub(crate) mod time;

use std::fmt::Display;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use cronjet_client::{Fetched, Written};
pub(crate) use table::Table;
pub(crate) use text::{count, printable, printable_lines, shortened};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub(crate) const ACTIVE: Style = AnsiColor::Cyan.on_default();

/// The flag that every listing takes.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

/// Text that is safe to print, and its colour.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    text: String,
    style: Style,
}

pub(crate) fn styled(style: Style, text: impl Display) -> Piece {
    Piece { text: printable(&text.to_string()), style }
}

pub(crate) fn plain(text: impl Display) -> Piece {
    styled(PLAIN, text)
}

impl Piece {
    fn render(&self, colour: bool) -> String {
        let Self { text, style } = self;
        if colour { format!("{style}{text}{style:#}") } else { text.clone() }
    }
}

/// Standard output or standard error.
pub(crate) struct Out {
    writer: Box<dyn Write + Send>,
    colour: bool,
    is_terminal: bool,
}

impl Out {
    pub(crate) fn stdout() -> Self {
        Self::new(io::stdout())
    }

    pub(crate) fn stderr() -> Self {
        Self::new(io::stderr())
    }

    fn new(stream: impl anstream::stream::RawStream + Send + 'static) -> Self {
        let colour = AutoStream::choice(&stream) != ColorChoice::Never;
        Self { colour, is_terminal: stream.is_terminal(), writer: Box::new(stream) }
    }

    pub(crate) fn line(&mut self, pieces: impl IntoIterator<Item = Piece>) -> io::Result<()> {
        let line: String = pieces.into_iter().map(|piece| piece.render(self.colour)).collect();
        self.writer.write_all((line + "\n").as_bytes())
    }

    pub(crate) fn say(&mut self, text: impl Display) -> io::Result<()> {
        self.line([plain(text)])
    }

    /// A program's own words: made harmless for a terminal, and otherwise as they were, for the next program.
    pub(crate) fn quoted(&self, style: Style, text: &str) -> Piece {
        if self.is_terminal {
            Piece { text: text::without_escapes(text), style }
        } else {
            Piece { text: text.into(), style }
        }
    }

    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.json_text(&serde_json::to_string_pretty(value)?)
    }

    pub(crate) fn json_line(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.json_text(&serde_json::to_string(value)?)
    }

    fn json_text(&mut self, json: &str) -> io::Result<()> {
        self.writer.write_all((text::harmless_json(json) + "\n").as_bytes())
    }
}

/// Tells the user something that is no part of the result. With nobody to tell, the command still goes on.
pub(crate) fn remark(text: impl Display) {
    drop(Out::stderr().say(text));
}

pub(crate) fn warn(text: impl Display) {
    drop(Out::stderr().line([styled(NOTABLE.bold(), "warning: "), plain(text)]));
}

/// What was fetched, after a warning if it may be behind.
pub(crate) fn fetched<T>(fetched: Fetched<T>) -> T {
    if fetched.stale {
        warn("history is behind, so this may lack recent changes; `cronjet status` shows why");
    }
    fetched.value
}

/// What was written, after a warning if no timer has confirmed it.
pub(crate) fn written<T>(written: Written<T>) -> T {
    if !written.confirmed {
        warn("the change is stored, but no timer has confirmed it yet; `cronjet status` shows why");
    }
    written.value
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
