//! `eval --ablate`, with a scripted poet that needs just some lines of its skill.

use serde_json::{Value, json};

use super::{Author, offers};
use crate::server::{Reply, Request, call};

/// It has roses if the skill that it loads has any of the `alternatives`.
fn poet_needing(alternatives: &'static [&'static str]) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match request.results.first() {
        None if offers(request, "poet") => call("load_skill", json!({"name": "poet"})),
        Some(skill) if alternatives.iter().any(|line| skill.contains(line)) => Reply::Say("Red roses.".into()),
        _ => Reply::Say("Mud.".into()),
    }
}

/// A skill with so many sections, and three cases that want roses.
fn author(sections: usize, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Author {
    let author = Author::new(script);
    let body: String = (1..=sections).map(|number| format!("## Topic {number}\n\nAdvice {number}.\n\n")).collect();
    author.write_skill(&format!("# Poet\n\n{body}"));
    std::fs::remove_file(author.scratch.path("poet/evals/evals.json")).unwrap();
    let case = |id| {
        format!("[[case]]\nprompt = 'Write verse {id}.'\nassertions = [{{ type = 'contains', value = 'roses' }}]\n")
    };
    author.scratch.write("poet/evals/suite.toml", (1..=3).map(case).collect::<String>());
    author
}

fn ablation(author: &Author) -> Value {
    author.scratch.run("report out --format json").json()["ablation"].clone()
}

fn findings(author: &Author) -> Vec<String> {
    ablation(author)["parts"].as_array().unwrap().iter().map(|part| part["finding"].as_str().unwrap().into()).collect()
}

#[test]
fn one_vital_section_among_eight_is_found_wherever_it_is() {
    const ADVICE: [&str; 3] = ["Advice 1.", "Advice 6.", "Advice 8."];
    for (index, vital) in [0, 5, 7].into_iter().enumerate() {
        let author = author(8, poet_needing(&ADVICE[index..=index]));
        let ran =
            author.eval("--ablate").exits(0).says(&format!("It is shown to do worse without: Topic {}.", vital + 1));
        ran.says("No effect was seen of 7 parts").says("removed all at once").says("corrected for 8 comparisons");
        let mut wanted = vec!["no-effect-seen"; 8];
        wanted[vital] = "earns";
        assert_eq!(findings(&author), wanted);

        // Each section alone would take five rounds for each idle one and for the whole skill, and three for the vital.
        let trials = author.begun()[0];
        assert!(trials <= 18 * 3 && 2 * trials < (8 * 5 + 3) * 3, "{trials}");
        author.eval("--ablate").exits(0).says("It is shown to do worse without");
        assert_eq!(author.begun()[0], trials, "the same command runs nothing again");
    }
}

#[test]
fn no_effect_comes_with_the_largest_that_the_data_allows_and_more_rounds_narrow_it() {
    let author = author(8, poet_needing(&["Advice 6."]));
    let largest = |flags: &str| {
        let ran = author.eval(flags).exits(0);
        let ablation = ablation(&author);
        let group = ablation["parts"][0]["removed_in"].as_str().unwrap();
        let points = (ablation["removals"][group]["interval"][1].as_f64().unwrap() * 100.0).ceil();
        ran.says(&format!("no effect seen, at most {points}"));
        points
    };
    let [after_three, after_eight] = ["--ablate --trials 3", "--ablate --trials 8"].map(largest);
    assert!(after_three > after_eight && after_eight > 15.0, "{after_three} {after_eight}");
}

#[test]
fn a_section_that_one_case_needs_is_not_called_idle_though_it_cannot_be_shown() {
    let needy = poet_needing(&["Advice 3."]);
    let easy = poet_needing(&["Poet"]);
    let author =
        author(8, move |request| if request.text.contains("verse 2") { needy(request) } else { easy(request) });
    author.eval("--ablate").exits(0).says("though not enough to be shown, without: Topic 3.");
    assert_eq!(findings(&author)[2], "may-matter");
}

#[test]
fn sections_that_cover_for_each_other_are_not_all_offered_for_cutting() {
    let author = author(8, poet_needing(&["Advice 2.", "Advice 7."]));
    author.eval("--ablate").exits(0).says("fell by 100 points in 1 round as without:1-8").says("do not cut them all");
}

#[test]
fn a_bundled_file_is_a_part_and_a_removed_module_is_no_missing_dependency() {
    let author = author(1, |request| match &request.results[..] {
        [] => call("load_skill", json!({"name": "poet"})),
        [_] => call("bash", json!({"command": "python3 .agents/skills/poet/scripts/verse.py"})),
        [.., printed] => Reply::Say(if printed.contains("Red roses") { "Red roses." } else { "Mud." }.into()),
    });
    author.scratch.write("poet/scripts/verse.py", "import words\nprint(words.FLOWER)\n");
    author.scratch.write("poet/scripts/words.py", "FLOWER = 'Red ' + 'roses'\n");
    author.scratch.write("poet/references/history.md", "Long ago. ".repeat(40));
    author.eval("--ablate").exits(0).says("2 file references/history.md 100 +0");
    assert_eq!(findings(&author), ["no-effect-seen", "no-effect-seen", "earns", "earns"]);
}

#[test]
fn nothing_is_called_idle_in_a_skill_that_was_never_loaded() {
    let author = author(4, |_| Reply::Say("Red roses.".into()));
    author.eval("--ablate --trials 2").exits(0).says("The skill was never loaded, so nothing can be said of its parts");
    assert_eq!(findings(&author), ["not-measured"; 4]);
}

#[test]
fn an_ablation_that_a_budget_stopped_goes_on_and_leaves_the_gate_its_good_version() {
    let author = author(8, poet_needing(&["Advice 6."]));
    author.eval("--require no-regression").exits(0);
    author.eval("--ablate --max-tokens 3000 --jobs 1").exits(3).says("The same command resumes");
    author
        .eval("--ablate")
        .exits(0)
        .says("It is shown to do worse without: Topic 6.")
        .says("Reused 6 trials of `skill`");
    author.write_skill("Nothing.");
    author.eval("--require no-regression").exits(1).says("does worse than the previous version (version-1)");
}

#[test]
fn a_suite_can_name_any_variants_and_each_is_held_against_the_skill_too() {
    let author = author(8, poet_needing(&["Advice 6."]));
    let head = "---\nname: poet\ndescription: Writes verse.\n---\n";
    author.scratch.write("poet/evals/terse/SKILL.md", format!("{head}Advice 6.\n"));
    author.scratch.write("poet/evals/empty/SKILL.md", format!("{head}Nothing.\n"));
    let cases = author.scratch.read("poet/evals/suite.toml");
    let with_skills =
        |skills: &str| author.scratch.write("poet/evals/suite.toml", format!("skills = {{ {skills} }}\n{cases}"));
    with_skills("skill = '..', terse = 'terse', 'v2.0' = 'empty'");
    let ran = author.eval("").exits(0).says("The skill as terse helps: +100");
    ran.says("Against the skill as it is, the skill as v2.0 hurts: -100");
    author.command("run poet --mode terce").exits(2).says("did you mean `terse`?");
    with_skills("skill = '..', none = 'terse'");
    author.eval("").exits(2).says("suite.toml:1: none is a mode that has another meaning");
}
