//! Fills in the texts under `templates/`.

use minijinja::{Environment, UndefinedBehavior, Value};

/// Renders a template that is part of the program. Values are inserted as text, never evaluated.
pub fn render(source: &str, values: Value) -> String {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.add_filter("xml", |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let text = environment.render_str(source, values).expect("built-in templates are rendered by the tests");
    text.trim_end().to_owned()
}
