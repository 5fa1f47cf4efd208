//! Reads servers' replies and programs' events, in which any field may be absent.

use serde_json::Value;

/// The string that `value` is, or else an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Those items of a list whose `type` is `item_type`. There are none if `items` is not a list.
pub fn items_of_type<'a>(items: &'a Value, item_type: &str) -> impl Iterator<Item = &'a Value> {
    items.as_array().into_iter().flatten().filter(move |item| item["type"] == item_type)
}
