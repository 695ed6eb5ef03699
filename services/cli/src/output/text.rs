//! Makes other people's text safe and short.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Controls move the cursor and start escape sequences. The others reorder or break what follows them.
fn steers(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, keep: &[char], escape: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) && !keep.contains(&character) { safe += &escape(character) } else { safe.push(character) }
    }
    safe
}

fn spelled_out(character: char) -> String {
    character.escape_default().to_string()
}

/// One line, with whatever could steer a terminal spelled out.
pub(crate) fn printable(text: &str) -> String {
    escaped(text, &[], spelled_out)
}

/// As [`printable`], for text of several lines.
pub(crate) fn printable_lines(text: &str) -> String {
    escaped(text, &['\n'], spelled_out)
}

/// A program's output without its colours and cursor movements.
pub(super) fn without_escapes(text: &str) -> String {
    escaped(&anstream::adapter::strip_str(text).to_string(), &['\n', '\t'], spelled_out)
}

/// The same JSON value. An encoder escapes only the ASCII controls, and the rest can only be inside strings.
pub(super) fn harmless_json(json: &str) -> String {
    escaped(json, &['\n', '\r', '\t'], |character| format!("\\u{:04x}", u32::from(character)))
}

/// The text on one line of at most `columns`.
pub(crate) fn shortened(text: &str, columns: usize) -> String {
    let line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.width() <= columns {
        return line;
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < columns
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

/// `1 job`, `2 jobs`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}\u{202e}\r\nb";

    #[test]
    fn nothing_that_steers_a_terminal_gets_through() {
        assert_eq!(printable(HOSTILE), r"a\u{1b}[2J\u{9b}\u{202e}\r\nb");
        assert_eq!(without_escapes("\u{1b}[31mred\u{1b}[0m\tok\r"), "red\tok\\r");
        let json = harmless_json(&serde_json::to_string(HOSTILE).unwrap());
        assert!(!json.contains(steers));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }

    #[test]
    fn shortens_by_columns() {
        assert_eq!(shortened("exit\n  status 1", 13), "exit status 1");
        assert_eq!(shortened("对账失败了", 6), "对账…");
    }
}
