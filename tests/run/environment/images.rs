//! Trials in an image. The base is made here of this machine's own programs, and nothing is pulled.

use std::os::unix::fs::PermissionsExt;

use super::greeter;
use crate::harness::{Harness, commands};
use crate::server::done;
use crate::support::{Ran, tool};

const MAKE_BASE: &str = r#"
mkdir -p root/bin root/root
for name in bash cat cp grep ln ls mkdir rm sleep tail touch; do
  program=$(type -P $name) && cp -L $program root/bin/
  for library in $(ldd $program | grep -o '/[^ ]*'); do cp -L --parents $library root; done
done
ln -s bash root/bin/sh
tar -C root -cf base.tar . && ./engine import base.tar localhost/base
"#;

impl Harness {
    /// Gives podman a store of the test's own, with the image `localhost/base` in it. `None` if there is no podman.
    pub(super) fn with_podman(self) -> Option<Self> {
        let (podman, store) = (tool("podman")?, self.scratch.path("store"));
        let (podman, store) = (podman.display(), store.display());
        let engine = format!(
            "#!/bin/sh\n[ $1 = pull ] && exit 1\n[ $1 = build ] && shift && set -- build --pull=never \"$@\"\n\
             exec {podman} --root {store} --runroot {store}/run --storage-driver vfs --events-backend none \"$@\"\n"
        );
        self.scratch.write("engine", engine);
        std::fs::set_permissions(self.scratch.path("engine"), PermissionsExt::from_mode(0o755)).unwrap();
        Ran::of(self.scratch.program("bash").args(["-ec", MAKE_BASE])).exits(0);
        Some(self)
    }

    pub(super) fn go_with_engine(&self, words: &str) -> Ran {
        Ran::of(self.with_agent(words).env("SKILLGAUGE_ENGINE", self.scratch.path("engine")))
    }
}

#[test]
fn each_trial_and_its_check_get_the_images_root_with_a_fresh_layer() {
    let suite = "[environment]\ndockerfile = 'Dockerfile'\n[[case]]\nprompt = 'Go.'\ncheck = 'grep built /motto && test -e done'";
    let acts = "cat /motto; echo $CITY; ls /usr/bin/python3 2>/dev/null; echo spoilt > /motto && touch done";
    let Some(harness) = greeter(suite, commands(&[acts])).with_podman() else { return };
    harness.scratch.write("greeter/evals/Dockerfile", "FROM localhost/base\nCOPY motto /motto\nENV CITY=Oslo\n");
    harness.scratch.write("greeter/evals/motto", "built\n");
    harness.go_with_engine("run greeter").exits(2).says("pass --allow-setup");
    harness.assert_nothing_spent();

    harness.go_with_engine("run greeter --allow-setup --jobs 1").exits(0);
    assert_eq!(harness.results_by_trial(), [["built\nOslo\n"], ["built\nOslo\n"]]);
    assert!(harness.rows().iter().all(|row| row["cases"][0]["grade"] == "passed"));
    assert!(
        harness.scratch.json("run/run.json")["provisions"]["installed image"].as_str().unwrap().starts_with("sha256:")
    );
}

#[test]
fn a_name_that_has_come_to_mean_another_image_is_drift() {
    let Some(harness) = greeter("", |_| done()).with_podman() else { return };
    let line = "run greeter --image localhost/base --allow-setup --jobs 1";
    harness.go_with_engine(&format!("{line} --max-tokens 1")).exits(3);
    Ran::of(harness.scratch.program("./engine").args([
        "import",
        "--change",
        "ENV NEW=1",
        "base.tar",
        "localhost/base",
    ]))
    .exits(0);
    harness.go_with_engine(line).exits(2).says("has drifted").says("image was sha256:");
}

#[test]
fn an_image_that_cannot_be_built_or_holds_the_skill_is_refused() {
    let Some(harness) = greeter("", |_| done()).with_podman() else { return };
    harness.scratch.write("image/greeter/SKILL.md", "An older copy.");
    for (step, message) in
        [("COPY absent /", "could not be built"), ("COPY greeter /opt/greeter", "the baseline would have it too")]
    {
        harness.scratch.write("image/Dockerfile", format!("FROM localhost/base\n{step}\n"));
        harness.go_with_engine("run greeter --dockerfile image --allow-setup").exits(2).says(message);
    }
    harness.assert_nothing_spent();
}

#[test]
fn without_an_engine_the_message_says_so() {
    let harness = greeter("", |_| done());
    harness
        .go_with_engine("run greeter --image localhost/base --allow-setup")
        .exits(2)
        .says("needs a container engine, and there is none");
}
