//! What the proposer is shown, which has nothing of the held-out queries, and what it answers.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Queries;
use super::results::{QueryResult, Scores};
use crate::author::run_series::{Assignment, Errand};
use crate::experiment::operation::HarnessJob;
use crate::experiment::skills::front_matter::LONGEST_DESCRIPTION;
use crate::record::Run;
use crate::trials::answer_schema;
use crate::util::error::{Error, Result};
use crate::util::text::single_spaced;
use crate::util::tree::{File, Tree};
use crate::workspace::Task;

const ANSWER_FILE: &str = "descriptions.json";

pub fn errand(queries: &Queries, training: &[Scores], candidates: usize) -> Errand {
    let rivals = queries.rivals.iter().map(|rival| json!({ "name": rival.name, "description": rival.catalog_entry() }));
    let as_file = |value: Value| File::plain(format!("{value:#}\n"));
    let files = Tree::from_iter([
        ("skill.txt".into(), File::plain(queries.skill.text().into_owned())),
        ("rivals.json".into(), as_file(rivals.collect())),
        ("results.json".into(), as_file(training.iter().map(results_of).collect())),
    ]);
    let parameters =
        [("name".into(), queries.skill.name.clone()), ("candidates".into(), candidates.to_string())].into();
    Errand {
        job: HarnessJob::ProposeDescriptions,
        request: include_str!("../../../templates/tune/propose.md").into(),
        answer_file: ANSWER_FILE,
        validator: |_: &Task, answer| parse(answer).map(drop),
        assignments: vec![Assignment { id: "descriptions".into(), files, parameters }],
    }
}

fn results_of(scores: &Scores) -> Value {
    let describe = |query: &QueryResult| {
        json!({
            "request": query.request,
            "should_load": query.should_load,
            "times_loaded": query.loads.iter().filter(|loaded| **loaded == Some(true)).count(),
            "times_tried": query.loads.len(),
            "other_skills_loaded": query.others_loaded,
        })
    };
    let (wrong, right): (Vec<_>, Vec<_>) = scores.queries.iter().partition(|query| query.has_failed());
    json!({
        "description": scores.description,
        "decided_wrongly": Vec::from_iter(wrong.into_iter().map(describe)),
        "decided_rightly": Vec::from_iter(right.into_iter().map(describe)),
    })
}

/// The descriptions of a run that has ended, each once.
pub fn read(run: &Run) -> Result<Vec<String>> {
    let answer = run.left_file(&run.trials()[0], ANSWER_FILE).unwrap_or_default();
    parse(&answer).map_err(|problem| {
        Error::damaged_run(format!("{ANSWER_FILE} in {} {problem}; remove that folder", run.folder.display()))
    })
}

fn parse(answer: &[u8]) -> std::result::Result<Vec<String>, String> {
    #[derive(Deserialize)]
    struct Proposals {
        descriptions: Vec<String>,
    }
    let Proposals { descriptions } = answer_schema::json(answer)?;
    let mut distinct = Vec::new();
    for description in descriptions.iter().map(|description| single_spaced(description)) {
        if description.is_empty() || description.chars().count() > LONGEST_DESCRIPTION {
            return Err(format!("has a description that is empty or over {LONGEST_DESCRIPTION} characters"));
        }
        if description.contains(char::is_control) {
            return Err("has a description with a control character".into());
        }
        if !distinct.contains(&description) {
            distinct.push(description);
        }
    }
    if distinct.is_empty() { Err("has no description".into()) } else { Ok(distinct) }
}
