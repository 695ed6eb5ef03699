use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A user's JSON, carried as text on one line, so that its key order and its digits arrive as they were sent.
#[derive(Clone, Debug, Serialize)]
pub struct Json(Arc<RawValue>);

impl Json {
    /// Encodes `value`.
    pub fn encode(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(Self::on_one_line)
    }

    /// Decodes the text as a `T`.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// This object with the top-level keys of `overrides` laid over it, or just `overrides` if either is no object.
    pub fn overlaid(&self, overrides: &Self) -> Self {
        type Object<'a> = IndexMap<String, &'a RawValue>;
        let (Ok(mut merged), Ok(top)) = (self.decode::<Object>(), overrides.decode::<Object>()) else {
            return overrides.clone();
        };
        merged.extend(top);
        Self::encode(&merged).expect("a map of JSON texts is JSON")
    }

    fn on_one_line(raw: Box<RawValue>) -> Self {
        if !raw.get().contains('\n') {
            return Self(raw.into());
        }
        // Inside a JSON string a line break is escaped, so a bare one is only ever white space.
        let text = raw.get().replace(['\r', '\n'], "");
        Self(RawValue::from_string(text).expect("JSON without its line breaks is JSON").into())
    }
}

impl std::str::FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::on_one_line)
    }
}

impl JsonSchema for Json {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        true.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_digits_and_order_but_no_line_break() {
        let json: Json = "{\"z\":\r\n0.10000000000000000001,\"a\":\"x\\ny\"}".parse().unwrap();
        assert_eq!(json.as_str(), r#"{"z":0.10000000000000000001,"a":"x\ny"}"#);
        let merged = json.overlaid(&r#"{"a":123456789012345678901234567890}"#.parse().unwrap());
        assert_eq!(merged.as_str(), r#"{"z":0.10000000000000000001,"a":123456789012345678901234567890}"#);
    }
}
