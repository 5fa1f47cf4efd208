//! Fills in the texts under `templates/`.

use minijinja::{Environment, UndefinedBehavior, Value};

/// Renders a template that is part of the program. Values are inserted as text, never evaluated.
pub fn render(source: &str, values: Value) -> String {
    try_render(source, values).expect("built-in templates are rendered by the tests").trim_end().to_owned()
}

pub fn try_render(source: &str, values: Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("xml", |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    environment.add_filter("json", crate::reference::json::quote);
    environment.render_str(source, values)
}
