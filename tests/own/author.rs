//! A scratch skill, and ways to see what agents would be given for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use skillgauge::internal::grading::GraderKind;
use skillgauge::internal::grading::kinds::assertions::Assertions;

use crate::support::{Ran, Scratch, staged_files};

pub const SUITE: &str = "adder/evals/suite.toml";
pub const EVALS: &str = "adder/evals/evals.json";
pub const SKILL: &str = "---\nname: adder\ndescription: Adds up numbers.\n---\n\nAdd them.\n";

/// A scratch folder with the skill `adder`.
pub fn author() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("adder/SKILL.md", SKILL);
    scratch
}

/// A dispatched run, which shows what agents would get.
pub struct Staged {
    pub ran: Ran,
    pub cases: Vec<Value>,
    pub plan: Value,
    handouts: Vec<Value>,
}

impl Scratch {
    /// Writes a skill whose name is that of its `folder`.
    pub fn skill(&self, folder: &str) {
        self.write(&format!("{folder}/SKILL.md"), SKILL.replace("adder", folder.rsplit('/').next().unwrap()));
    }

    #[track_caller]
    pub fn stage(&self, arguments: &str) -> Staged {
        let _ = std::fs::remove_dir_all(self.path("run"));
        let ran = self.run(&format!("dispatch {arguments} --out run --sandbox none")).exits(0);
        let plan = self.json("run/run.json")["plan"].take();
        Staged { ran, cases: self.rows("run/cases.jsonl"), plan, handouts: self.rows("run/dispatch.jsonl") }
    }

    /// Each of `rows` is a file's text, with `|` for a line break, then the line and the words of its refusal.
    #[track_caller]
    pub fn refuses(&self, file: &str, rows: &[(impl AsRef<str>, usize, &str)]) {
        let mut wrong = Vec::new();
        for (text, line, words) in rows {
            let text = text.as_ref();
            self.write(file, text.replace('|', "\n"));
            let ran = self.run("dispatch adder --out refused --sandbox none");
            let is_placed = ran.stderr.contains(&format!("error: {file}:{line}: "));
            if ran.status != 2 || !is_placed || !ran.stderr.contains(words) || self.path("refused").exists() {
                wrong.push(format!("{text}\n  wanted {line}: {words}\n  got {}: {}", ran.status, ran.stderr));
                let _ = std::fs::remove_dir_all(self.path("refused"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

impl Staged {
    fn trials(&self) -> impl Iterator<Item = &Value> {
        self.plan["trials"].as_array().unwrap().iter()
    }

    /// The distinct values of a factor among a case's trials, in order.
    pub fn levels(&self, case: &str, factor: &str) -> String {
        let trials = self.trials().filter(|trial| trial["cases"][0] == case);
        let levels: BTreeSet<_> = trials.map(|trial| trial[factor].as_str().unwrap()).collect();
        Vec::from_iter(levels).join(" ")
    }

    pub fn ids(&self) -> String {
        let skipped = self.plan["skipped_cases"].as_array().into_iter().flatten().map(|line| line.as_str().unwrap());
        let is_skipped =
            |id: &str| skipped.clone().any(|line| line.starts_with(&format!("{id}: needs more than files")));
        let ids = self.cases.iter().map(|case| case["id"].as_str().unwrap());
        ids.filter(|id| !is_skipped(id)).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn case(&self, id: &str) -> &Value {
        self.cases.iter().find(|case| case["id"] == id).unwrap()
    }

    /// The statements that a judge is given for a case.
    pub fn statements(&self, id: &str) -> Vec<&str> {
        let items = self.case(id)["criteria"]["assertions"].as_array().into_iter().flatten();
        items.map(|item| item.as_str().or(item["text"].as_str()).unwrap()).collect()
    }

    /// What a program checks of a case, as a report would put it.
    pub fn checks(&self, id: &str) -> Vec<String> {
        let assertions: Option<Assertions> = serde_json::from_value(self.case(id)["assertions"].clone()).unwrap();
        assertions.unwrap_or_default().criteria().into_iter().map(|criterion| criterion.text).collect()
    }

    #[track_caller]
    fn handout(&self, case: &str, mode: &str) -> &Value {
        let mut trials = self.trials().filter(|trial| trial["cases"][0] == case && trial["mode"] == mode);
        trials.find_map(|trial| self.handouts.iter().find(|row| row["trial"] == trial["trial"])).unwrap()
    }

    pub fn prompt(&self, case: &str, mode: &str) -> &str {
        self.handout(case, mode)["prompt"].as_str().unwrap()
    }

    pub fn workspace(&self, case: &str, mode: &str) -> PathBuf {
        self.handout(case, mode)["workspace"].as_str().unwrap().into()
    }

    pub fn read(&self, case: &str, mode: &str, path: &str) -> String {
        std::fs::read_to_string(self.workspace(case, mode).join(path)).unwrap()
    }

    pub fn files(&self, case: &str, mode: &str) -> String {
        let workspace = self.workspace(case, mode);
        let name = |path: &Path| path.strip_prefix(&workspace).unwrap().to_str().unwrap().to_owned();
        staged_files(&workspace).iter().map(|path| name(path)).collect::<Vec<_>>().join(" ")
    }
}
