//! The contract's "normalize". Rule 4 is what is not done here, and rule 5 belongs to writing.

use super::id::{IdOrder, as_id};
use super::json::Json;
use super::{ContractError, ErrorCode};

/// A cleaned record, with the id that it is sorted by. The id is empty if the record has none.
struct Row {
    id: String,
    record: Json,
}

pub fn normalize(records: Vec<Json>) -> Result<Json, ContractError> {
    let mut rows = Vec::new();
    for (index, record) in records.into_iter().enumerate() {
        let mut fields = record.into_record(index)?;

        // Rule 1.
        for value in fields.values_mut() {
            trim_strings(value);
        }

        // Rule 2.
        let mut id = String::new();
        if let Some(value) = fields.get_mut("id") {
            id = as_id(value).ok_or_else(|| {
                ContractError::in_record(ErrorCode::BadId, index, "has an id that is neither string nor number")
            })?;
            *value = Json::String(id.clone());
        }

        // Rule 3.
        if let Some(Json::String(status)) = fields.get_mut("status") {
            let label = lowercase(status);
            *status = match mapped_label(&label) {
                Some(mapped) => mapped.to_owned(),
                None => label,
            };
        }

        rows.push(Row { id, record: Json::Object(fields) });
    }

    // Rule 6. The sort is stable.
    let order = IdOrder::of(rows.iter().map(|row| &row.id));
    rows.sort_by_cached_key(|row| order.key(&row.id));
    Ok(Json::Array(rows.into_iter().map(|row| row.record).collect()))
}

fn trim_strings(value: &mut Json) {
    match value {
        Json::String(text) => *text = text.trim().to_owned(),
        Json::Array(items) => {
            for item in items {
                trim_strings(item);
            }
        }
        Json::Object(fields) => {
            for field in fields.values_mut() {
                trim_strings(field);
            }
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

/// Lowers each character by itself, because `str::to_lowercase` treats a final sigma specially.
pub fn lowercase(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

pub fn mapped_label(label: &str) -> Option<&'static str> {
    match label {
        "todo" | "to do" | "pending" => Some("todo"),
        "doing" | "in progress" | "wip" => Some("doing"),
        "done" | "complete" | "completed" => Some("done"),
        _ => None,
    }
}
