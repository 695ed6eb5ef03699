//! Keeps `schemas/` true to the types. `UPDATE_SCHEMAS=1 cargo test -p cronjet-events` writes it anew.

use std::path::Path;
use std::{env, fs};

#[test]
fn schemas_match_the_types() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    for (name, schema) in cronjet_events::schema::all() {
        let path = folder.join(name);
        let expected = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, &expected).unwrap();
        }
        let stored = fs::read_to_string(&path).unwrap_or_default();
        assert!(stored == expected, "schemas/{name} is stale: run `UPDATE_SCHEMAS=1 cargo test -p cronjet-events`");
    }
}
