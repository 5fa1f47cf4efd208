//! What English statements say about the loading of a skill. The patterns are narrow, and what they decide is always
//! named in a note.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::owner::TestedSkill;
use crate::util::pattern::pattern;

/// The text in lower case and without marks, with `@` for the skill's name.
fn with_name_marked(text: &str, skill: &TestedSkill) -> String {
    text.to_lowercase().replace(['`', '*'], "").replace(&skill.name.to_lowercase(), "@")
}

/// Whether a description opens by saying that this skill does not load.
pub fn denies_load(description: &str, skill: &TestedSkill) -> bool {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        let not = r"(?:(?:should|must|does|do|is|will) ?(?:not|n't)|never)(?: be)?";
        let skill = r"(?:the |this )?(?:@(?: skill)?|skill)";
        let passive = format!(
            r"{skill} {not} (?:trigger|activate|fire|load|invoke|select|use)e?d?(?:\W*$|\s*[^\w\s]| (?:for|on|because|since|as|here|at all)\b)"
        );
        let active = format!(
            r"(?:the )?(?:agent |model |claude |it )?{not} (?:trigger|activate|load|invoke|use) {skill}(?:\W*$|\s*[.,;:(—–]| (?:-|for|because|since)\s)"
        );
        let bare = format!(r"{not} (?:trigger|activate)(?:\W*$|\s*[.,;:(—–]| (?:-|because|since)\s)");
        pattern(&format!(r"^\W*(?:{passive}|{active}|{bare}|trigger: no\b)"))
    });
    DENIAL.is_match(&with_name_marked(description, skill))
}

/// Whether a description says anywhere that something does not load.
pub fn may_deny_load(description: &str) -> bool {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(?:\bnot|n't)\W+(?:be )?(?:(?:trigger|activat)|(?:use|load|invoke) (?:this|the) skill)")
    });
    DENIAL.is_match(description)
}

/// Whether a description opens by saying that something loads.
pub fn affirms_load(description: &str) -> bool {
    static CLAIM: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\W*(?:trigger: yes|(?:the )?(?:skill )?(?:should )?(?:trigger|activate)s?\b)"));
    CLAIM.is_match(description)
}

/// Whether a statement can hold only if the agent has loaded this skill, as `The agent read SKILL.md first` does.
pub fn requires_load(statement: &str, skill: &TestedSkill) -> bool {
    static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
        let start =
            r"(?:^\W*(?:(?:the )?(?:agent|model|assistant|claude) )?|\band )(?:should |must |correctly |first )?";
        let verb = r"(?:read|load|open|consult|invoke|trigger|activate|select|use|reference|identifie)(?:s|d|ed)?";
        let page = r"(?:@|(?:@ )?skill's|@'s|@ skill) skill\.md|\S*@/skill\.md";
        let name = r"@(?:\W*$| (?:as|before|for|rather|instead|and)\b)";
        let active = format!(r"{start}{verb} (?:the |this )?(?:{page}|@ skill\b|skill(?:\W*$| (?:before|to|for)\b))");
        // A name alone may be that of a tool or a format, which any agent can use, read or open.
        let by_name = format!(r"{start}(?:load|invoke|trigger|activate)(?:s|d|ed)? {name}");
        let first_page = format!(r"{start}(?:read|consult)(?:s|ed)? (?:the )?(?:\S+ )?skill\.md (?:before|first)\b");
        let passive = r"^\W*(?:the |this )?(?:@ )?skill (?:(?:is|was|gets|should be) (?:selected|loaded|invoked|triggered|activated|used)|(?:should )?(?:trigger|activate)s?)\b";
        pattern(&format!("{active}|{by_name}|{first_page}|{passive}"))
    });
    let text = with_name_marked(statement, skill);
    let is_denial =
        text.split_whitespace().take(3).any(|word| word == "not" || word == "never" || word.ends_with("n't"));
    !is_denial && CLAIM.is_match(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pdf() -> TestedSkill {
        TestedSkill { name: "pdf".into(), folder: "pdf".into() }
    }

    #[test]
    fn only_a_statement_about_this_skill_requires_its_load() {
        for statement in [
            "The agent read the `pdf` SKILL.md before acting",
            "Reads skills/pdf/SKILL.md.",
            "Saw a form and selected the pdf skill",
            "The pdf skill is selected and its steps are followed.",
            "Skill triggers despite casual phrasing",
            "Activates pdf.",
        ] {
            assert!(requires_load(statement, &pdf()), "{statement}");
        }
        for statement in [
            "Reads the PDF before answering.",
            "Uses pdf for the output.",
            "Writes a SKILL.md with front matter.",
            "Reads the SKILL.md that the user gave.",
            "Does not stall and use the pdf skill",
            "Uses the xlsx skill.",
            "Uses the skill matrix from the brief.",
        ] {
            assert!(!requires_load(statement, &pdf()), "{statement}");
        }
    }

    #[test]
    fn only_a_denial_of_the_load_itself_is_one() {
        for description in ["Should not trigger.", "Do not use the pdf skill; it is a poem.", "Trigger: NO. A poem."] {
            assert!(denies_load(description, &pdf()), "{description}");
        }
        for description in
            ["Does not trigger a rebuild.", "The skill should not use tabs.", "Does not use the skill's logo."]
        {
            assert!(!denies_load(description, &pdf()), "{description}");
        }
    }
}
