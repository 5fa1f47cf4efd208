//! The addresses of the page's views. `templates/page/report/views.js` reads them.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::report::data::Data;
use crate::report::key::Key;
use crate::report::selection::Selection;
use crate::util::text::visible;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Links<'a> {
    data: &'a Data<'a>,
    /// An address names arms by their places here.
    pub arms: Vec<&'a Key>,
    /// What each trial is called in an address, by its entry's number.
    trials: HashMap<usize, String>,
}

impl<'a> Links<'a> {
    pub fn new(data: &'a Data) -> Self {
        let mut names = Names::default();
        let trials = data.all().map(|entry| (entry.number, names.unique(&entry.trial.id))).collect();
        Self { data, arms: data.arms.keys().chain(data.negatives.keys()).collect(), trials }
    }

    pub fn trial_name(&self, entry: usize) -> &str {
        &self.trials[&entry]
    }

    pub fn to(&self, trials: impl Into<Selection>) -> String {
        let selection = trials.into();
        let escape = |text: &str| utf8_percent_encode(&visible(text), ESCAPED).to_string();
        if let Some(entry) = selection.entry {
            return format!("#trial/{}", escape(self.trial_name(entry)));
        }
        let places = (0..self.arms.len()).filter(|place| selection.has_arm(self.arms[*place], self.data));
        let mut parameters = vec![format!("arm={}", Vec::from_iter(places.map(|place| place.to_string())).join("."))];
        parameters.extend(selection.case.map(|case| format!("case={}", escape(&case))));
        parameters.extend(selection.outcome.map(|outcome| format!("result={outcome}")));
        parameters.extend(selection.cause.map(|cause| format!("cause={}", escape(&cause))));
        format!("#trials?{}", parameters.join("&"))
    }
}

/// Separate runs can have trials of one id, and separate operations cases of one id.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    pub fn unique(&mut self, id: &str) -> String {
        let times = self.0.entry(id.into()).or_default();
        *times += 1;
        if *times == 1 { visible(id) } else { format!("{}~{times}", visible(id)) }
    }
}
