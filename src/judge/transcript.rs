//! A trajectory as text for a judge.

use crate::record::trajectory::{Speaker, Trajectory, text_of};

/// Only headings start at the margin, so that no message can pass for a call or for another's words.
fn under_heading(heading: &str, body: &str) -> String {
    let lines: String = body.split(['\n', '\r']).map(|line| format!("    {line}\n")).collect();
    format!("{heading}\n{lines}")
}

pub fn conversation(trajectory: &Trajectory) -> String {
    let heading = |speaker| if speaker == Speaker::User { "The user says" } else { "The agent says" };
    trajectory.dialogue().into_iter().map(|(speaker, text)| under_heading(heading(speaker), &text)).collect()
}

/// The agent's turns, and with `has_user` the answers that it got.
pub fn transcript(trajectory: &Trajectory, has_user: bool) -> String {
    let mut text = String::new();
    let mut add = |heading: String, body: &str| text += &under_heading(&heading, body);
    let mut turn = 0;
    for step in &trajectory.steps {
        if has_user && turn > 0 && step.source == Speaker::User {
            add(format!("AFTER TURN {turn}: the user says"), &text_of(&step.message));
        }
        if step.source != Speaker::Agent {
            continue;
        }
        turn += 1;
        add(format!("TURN {turn}: the agent says"), &text_of(&step.message));
        for call in step.calls() {
            add(format!("TURN {turn}: the agent calls {:?}", call.function_name), &call.argument_lines().join("\n"));
            if let Some(result) = step.result_of(call) {
                add(format!("TURN {turn}: the tool returns"), &text_of(&result.content));
            }
        }
    }
    text
}
