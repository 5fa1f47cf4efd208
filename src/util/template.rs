//! Fills in the texts under `templates/`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use minijinja::{Environment, Template, UndefinedBehavior, Value};

const TESTED: &str = "built-in templates are rendered by the tests";

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("xml", |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    environment.add_filter("json", |value: minijinja::Value| serde_json::json!(value).to_string());
    environment
});

/// Renders a template that is part of the program. Values are inserted as text, never evaluated.
pub fn render(source: &'static str, values: Value) -> String {
    parsed(source).render(values).expect(TESTED).trim_end().to_owned()
}

/// Parsing takes far longer than rendering, and every trial needs the same few templates, so each is parsed once.
fn parsed(source: &'static str) -> Template<'static, 'static> {
    static PARSED: Mutex<BTreeMap<&str, Template>> = Mutex::new(BTreeMap::new());
    let mut templates = PARSED.lock().expect(TESTED);
    templates.entry(source).or_insert_with(|| ENVIRONMENT.template_from_str(source).expect(TESTED)).clone()
}

/// Renders a template that a user may have written, and which can therefore be wrong.
pub fn try_render(source: &str, values: Value) -> Result<String, minijinja::Error> {
    ENVIRONMENT.render_str(source, values)
}
