//! `@daily` and its kin.

use super::reading::FieldTexts;
use crate::{CronError, Dialect};

/// Unix and Spring read each of these alike.
const MACROS: [(&str, [&str; 6]); 7] = [
    ("@hourly", ["0", "0", "*", "*", "*", "*"]),
    ("@daily", ["0", "0", "0", "*", "*", "*"]),
    ("@midnight", ["0", "0", "0", "*", "*", "*"]),
    ("@weekly", ["0", "0", "0", "*", "*", "SUN"]),
    ("@monthly", ["0", "0", "0", "1", "*", "*"]),
    ("@yearly", ["0", "0", "0", "1", "1", "*"]),
    ("@annually", ["0", "0", "0", "1", "1", "*"]),
];

/// The fields that a macro stands for, and the dialect to read them in.
pub(super) fn expand(
    text: &str,
    dialect: Option<Dialect>,
) -> Result<(FieldTexts<'static>, Option<Dialect>), CronError> {
    let mend = match MACROS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
        Some(_) if dialect == Some(Dialect::Quartz) => "Quartz has no macros, so leave the dialect out".to_owned(),
        Some((_, fields)) => return Ok((FieldTexts::new(fields), dialect.or(Some(Dialect::Unix)))),
        None if text.eq_ignore_ascii_case("@reboot") => {
            "a cluster has no single boot, so submit a run from the machine's start-up script".to_owned()
        }
        None if text.starts_with("@every") => "for a fixed rate use `every` in place of `cron`".to_owned(),
        None => format!("use one of {}", MACROS.map(|(name, _)| name).join(", ")),
    };
    Err(CronError::Macro { text: text.to_owned(), mend })
}
