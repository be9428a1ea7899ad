//! The config's JSON Schema. It is published, and tells the engine which keys there are.

pub const SCHEMA: &str = include_str!("../../config.schema.json");

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "it writes the project's own file, on request")]
    fn the_published_schema_is_that_of_the_types() {
        let generator = SchemaSettings::draft07()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator();
        let schema =
            format!("{:#}\n", generator.into_root_schema_for::<crate::config::Config>().as_value());
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            return std::fs::write(
                concat!(env!("CARGO_MANIFEST_DIR"), "/config.schema.json"),
                schema,
            )
            .unwrap();
        }
        assert!(super::SCHEMA == schema, "run: UPDATE_SCHEMA=1 cargo test -p cascade-protocol");
    }
}
