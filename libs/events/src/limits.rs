//! The bounds on what users send, and on what one message holds.

use serde_json::Value;

use crate::Json;

/// A job's definition, as JSON.
pub const JOB_BYTES: usize = 256 * 1024;
/// One set of parameters, as JSON.
pub const PARAMS_BYTES: usize = 128 * 1024;
/// How deeply parameters may nest.
pub const PARAMS_DEPTH: usize = 64;
/// A result, as JSON. A larger one is cut.
pub const RESULT_BYTES: usize = 64 * 1024;
/// An error's text. A longer one is cut.
pub const ERROR_BYTES: usize = 8 * 1024;
/// An idempotency key.
pub const KEY_BYTES: usize = 256;
/// A pause's reason.
pub const REASON_BYTES: usize = 1024;
/// The schedules of one job.
pub const SCHEDULES: usize = 100;
/// The steps of one job.
pub const STEPS: usize = 200;
/// The shards of one step.
pub const SHARDS: u32 = 10_000;
/// The slots of one executor.
pub const SLOTS: u32 = 10_000;
/// The handlers of one executor.
pub const HANDLERS: usize = 2000;
/// The offers in one claim.
pub const CLAIM_OFFERS: usize = 1000;
/// A writer adds no further line to a message of this size. With the largest line, it stays within NATS's 1 MiB.
pub const MESSAGE_BYTES: usize = 512 * 1024;

/// Checks an idempotency key.
pub fn check_key(key: &str) -> Result<(), String> {
    let fits = (1..=KEY_BYTES).contains(&key.len()) && !key.contains('\0');
    if fits { Ok(()) } else { Err(format!("a key must be 1 to {KEY_BYTES} bytes, with no NUL")) }
}

/// Checks parameters that arrive as text.
pub fn check_params(params: &Json) -> Result<(), String> {
    check_params_size(params.as_str().len())?;
    match params.decode() {
        Ok(Value::Object(object)) => check_params_depth(object.values()),
        Ok(_) => Err(r#"parameters must be an object, such as {"batch": 500}"#.into()),
        Err(cause) => Err(format!("parameters cannot be read: {cause}")),
    }
}

pub(crate) fn check_params_size(bytes: usize) -> Result<(), String> {
    match bytes {
        ..=PARAMS_BYTES => Ok(()),
        _ => Err(format!("parameters take {bytes} bytes, over the limit of {} KiB", PARAMS_BYTES / 1024)),
    }
}

pub(crate) fn check_params_depth<'a>(mut values: impl Iterator<Item = &'a Value>) -> Result<(), String> {
    fn fits(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.values().all(|field| fits(field, levels - 1)),
            _ => true,
        }
    }
    if values.all(|value| fits(value, PARAMS_DEPTH - 1)) {
        Ok(())
    } else {
        Err(format!("parameters nest deeper than the limit of {PARAMS_DEPTH} levels"))
    }
}

/// Cuts an error's text to [`ERROR_BYTES`], with a marker.
pub fn cut_error(error: String) -> String {
    if error.len() <= ERROR_BYTES { error } else { cut(&error, ERROR_BYTES) }
}

/// Replaces a result over [`RESULT_BYTES`] with a JSON string that holds its start and a marker.
pub fn cut_result(result: Json) -> Json {
    if result.as_str().len() <= RESULT_BYTES {
        return result;
    }
    // JSON text holds no control character, so as a string it grows at most twofold.
    Json::encode(&cut(result.as_str(), RESULT_BYTES / 2 - 1)).expect("a string is JSON")
}

fn cut(text: &str, bytes: usize) -> String {
    let marker = format!("… [cut from {} bytes]", text.len());
    text[..text.floor_char_boundary(bytes - marker.len())].to_owned() + &marker
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_refused_one_past_each_limit() {
        let sized = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8)).parse().unwrap();
        assert_eq!(check_params(&sized(PARAMS_BYTES)), Ok(()));
        assert!(check_params(&sized(PARAMS_BYTES + 1)).unwrap_err().contains("128 KiB"));
        let nested = |levels: usize| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels)).parse().unwrap();
        assert_eq!(check_params(&nested(PARAMS_DEPTH)), Ok(()));
        assert!(check_params(&nested(PARAMS_DEPTH + 1)).unwrap_err().contains("64 levels"));
    }

    #[test]
    fn what_was_cut_fits_and_is_not_cut_again() {
        let error = cut_error("错".repeat(ERROR_BYTES));
        assert!(error.ends_with("[cut from 24576 bytes]"));
        assert_eq!(cut_error(error.clone()), error);
        let result = cut_result(Json::encode(&"\"".repeat(RESULT_BYTES)).unwrap());
        assert!(result.as_str().len() <= RESULT_BYTES);
        assert_eq!(cut_result(result.clone()), result);
    }
}
