//! The JSON report.

use serde::Serialize;
use serde_json::Value;

/// Fractions keep six decimals, so that the last bits of a platform's `exp` and `ln` do not show.
pub fn value(figures: &impl Serialize) -> Value {
    let mut value = serde_json::to_value(figures).expect("figures are JSON");
    round(&mut value);
    value
}

fn round(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(members) => members.values_mut().for_each(round),
        // Adding zero turns -0 into 0.
        Value::Number(number) if number.is_f64() => {
            *value = number.as_f64().map(|number| (number * 1e6).round() / 1e6 + 0.0).into();
        }
        _ => {}
    }
}
