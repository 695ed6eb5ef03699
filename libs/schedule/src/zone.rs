//! Time zones by name.

use chrono_tz::{TZ_VARIANTS, Tz};

/// Longer than any real name, and short enough to compare with all of them at once.
const MAX_NAME_CHARS: usize = 64;
/// Below this likeness, from 0 to 1, a suggestion would mislead more than help.
const MIN_LIKENESS: f64 = 0.7;

/// A name that is not in the IANA time zone database.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown time zone `{name}`: {}", mend(*.nearest))]
pub struct ZoneError {
    name: String,
    nearest: Option<Tz>,
}

/// Finds an IANA time zone, such as `Europe/Berlin`, in any letter case.
pub fn parse_zone(name: &str) -> Result<Tz, ZoneError> {
    let name = name.trim();
    Tz::from_str_insensitive(name).map_err(|_| {
        let name: String = name.chars().take(MAX_NAME_CHARS).collect();
        ZoneError { nearest: nearest_zone(&name), name }
    })
}

fn nearest_zone(name: &str) -> Option<Tz> {
    // `Etc/GMT+8` looks like `GMT+8` and is eight hours west, so an offset gets no suggestion.
    if name.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    let name = name.to_lowercase().replace(' ', "_");
    let likeness = |zone: Tz| {
        let known = zone.name().to_lowercase();
        // The city decides; the region only breaks ties, since it is often wrong or left out.
        let of_city = strsim::normalized_damerau_levenshtein(city(&name), city(&known));
        (of_city, strsim::normalized_damerau_levenshtein(&name, &known))
    };
    TZ_VARIANTS
        .iter()
        .map(|&zone| (zone, likeness(zone)))
        .filter(|(_, (of_city, _))| *of_city >= MIN_LIKENESS)
        .max_by(|(_, left), (_, right)| left.0.total_cmp(&right.0).then(left.1.total_cmp(&right.1)))
        .map(|(zone, _)| zone)
}

fn city(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, city)| city)
}

fn mend(nearest: Option<Tz>) -> String {
    match nearest {
        Some(zone) => format!("did you mean `{zone}`?"),
        None => "use an IANA name such as `Europe/Berlin`, `Asia/Shanghai` or `UTC`".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_case_does_not_matter() {
        assert_eq!(parse_zone("america/new_york"), Ok(Tz::America__New_York));
        assert_eq!(parse_zone("utc"), Ok(Tz::UTC));
    }

    #[test]
    fn a_near_miss_gets_a_suggestion() {
        for name in ["America/New_Yrok", "new york", "US/NewYork"] {
            let message = parse_zone(name).unwrap_err().to_string();
            assert_eq!(message, format!("unknown time zone `{name}`: did you mean `America/New_York`?"));
        }
    }

    #[test]
    fn offsets_and_strangers_get_examples_instead() {
        for name in ["Mars/Base", "GMT+8", "", &"é".repeat(100_000)] {
            assert!(parse_zone(name).unwrap_err().to_string().contains("use an IANA name"));
        }
    }
}
