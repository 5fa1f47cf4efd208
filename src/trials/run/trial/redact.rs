//! Takes an agent's keys out of a trial that has been graded, before any of it is saved or shown.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::agent::Secrets;
use crate::grading::Evidence;
use crate::record::trajectory::Trajectory;
use crate::record::{Ending, Row};
use crate::workspace::TrialOutputs;

/// Returns the files that had a key in them or in their names, as the agent left them.
///
/// The names in `declared` are the suite's own, by which its files are found again, so they stay.
pub fn redact_files(outputs: &mut TrialOutputs, declared: &[String], secrets: &Secrets) -> BTreeMap<String, Vec<u8>> {
    let mut originals = BTreeMap::new();
    for (path, mut file) in std::mem::take(&mut outputs.files) {
        let mut name = path.to_string_lossy().into_owned();
        let is_renamed = !declared.contains(&name) && secrets.redact(&mut name);
        let path = if is_renamed { PathBuf::from(&name) } else { path };
        if let Some(redacted) = secrets.redact_bytes(&file.bytes) {
            originals.insert(name, std::mem::replace(file.bytes.to_mut(), redacted));
        } else if is_renamed {
            originals.insert(name, file.bytes.to_vec());
        }
        outputs.files.insert(path, file);
    }
    let redacted = |text: &str| {
        let mut text = text.to_owned();
        secrets.redact(&mut text);
        text
    };
    outputs.links_and_folders = std::mem::take(&mut outputs.links_and_folders).renamed(redacted);
    for target in outputs.links_and_folders.links.values_mut() {
        secrets.redact(target);
    }
    originals
}

/// Returns whether it had a key in it.
pub fn redact_trajectory(trajectory: &mut Trajectory, secrets: &Secrets) -> bool {
    let mut had_key = false;
    trajectory.edit_texts(&mut |text| had_key |= secrets.redact_output(text));
    had_key
}

/// Many of a row's texts are excerpts, which can begin or end in the middle of a key.
pub fn redact_row(row: &mut Row, secrets: &Secrets) {
    let mut excerpts: Vec<&mut String> = Vec::new();
    if let Ending::Fault(reason) | Ending::Fatal(reason) = &mut row.ending {
        excerpts.push(reason);
    }
    excerpts.extend(&mut row.raw_reason);
    for score in row.cases.iter_mut().flat_map(|case| &mut case.scores) {
        match &mut score.evidence {
            Evidence::Answer(comparison) => excerpts.extend(&mut comparison.difference),
            Evidence::Check(result) => excerpts.extend(result.as_mut().map(|result| &mut result.output)),
            Evidence::Note(note) => excerpts.push(note),
            Evidence::Transcript { .. } | Evidence::DeclaredStep { .. } | Evidence::Judgment(_) => {}
        }
    }
    for excerpt in excerpts {
        secrets.redact_excerpt(excerpt);
    }

    for (mut reason, times) in std::mem::take(&mut row.retry_reasons) {
        secrets.redact_excerpt(&mut reason);
        *row.retry_reasons.entry(reason).or_default() += times;
    }

    let mut names: Vec<&mut String> = Vec::new();
    names.extend(row.model.iter_mut().chain(&mut row.other_models));
    names.extend(row.notes.iter_mut().chain(&mut row.left_out).chain(&mut row.refused_hosts));
    if let Some(audit) = &mut row.audit {
        names.extend(audit.loads.iter_mut().map(|load| &mut load.skill));
        names.extend(&mut audit.missing);
        names.extend(audit.outside_reads.iter_mut().map(|read| &mut read.path));
    }
    for name in names {
        secrets.redact(name);
    }
    if let Some(survey) = &mut row.survey {
        survey.edit_paths(|path| {
            secrets.redact(path);
        });
    }
}
