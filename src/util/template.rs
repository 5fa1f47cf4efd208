//! Fills in the texts under `templates/`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use minijinja::{Environment, Template, UndefinedBehavior, Value};

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("xml", |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    environment.add_filter("json", |text: &str| serde_json::Value::from(text).to_string());
    environment
});

/// Renders a template that is part of the program. Values are inserted as text, never evaluated.
pub fn render(source: &'static str, values: Value) -> String {
    const TESTED: &str = "built-in templates are rendered by the tests";
    // Parsing takes far longer than rendering, and every trial needs the same few templates.
    static PARSED: Mutex<BTreeMap<&str, Template>> = Mutex::new(BTreeMap::new());
    let parse = || ENVIRONMENT.template_from_str(source).expect(TESTED);
    let template = PARSED.lock().expect(TESTED).entry(source).or_insert_with(parse).clone();
    template.render(values).expect(TESTED).trim_end().to_owned()
}

pub fn try_render(source: &str, values: Value) -> Result<String, minijinja::Error> {
    ENVIRONMENT.render_str(source, values)
}
