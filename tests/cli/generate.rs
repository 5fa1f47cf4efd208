use serde_json::Value;
use skillgauge::internal::util::hash::{digest, hex};

use crate::support::Scratch;

fn cases(line: &str) -> Vec<Value> {
    Scratch::new().run(line).exits(0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Users cite a seed to name their cases, so these bytes may never change.
#[test]
fn a_seed_gives_the_same_bytes_everywhere() {
    let hash = |operation| {
        let ran = Scratch::new().run(&format!("generate {operation} --size 40 --cases 4 --seed 7")).exits(0);
        hex(&digest([ran.stdout])[..8])
    };
    assert_eq!([hash("normalize"), hash("toposort")], ["cce33cc74fcf1d49", "766b4c1dfbcc5afd"]);
}

#[test]
fn cases_are_fresh_and_do_not_depend_on_how_many_are_asked_for() {
    let three = cases("generate normalize --size 9 --cases 3");
    assert_eq!(cases("generate normalize --size 9 --cases 1")[0], three[0]);
    assert_ne!(three[0]["input"], three[1]["input"]);
    assert_ne!(cases("generate normalize --size 9 --seed 2")[0]["input"], three[0]["input"]);
}

#[test]
fn density_sets_the_traps() {
    let traps = |density| cases(&format!("generate normalize --size 200 --trap-density {density}"))[0]["traps"].clone();
    assert_eq!(traps(0.0), serde_json::json!(["non-ascii", "numeric-order"]));
    for trap in ["duplicate-id", "empty-title", "inner-space", "key-order", "optional-field", "unmapped-label"] {
        assert!(traps(0.5).as_array().unwrap().contains(&trap.into()), "{trap}");
    }
    Scratch::new().run("generate normalize --trap-density 2").exits(2).says("--trap-density must be from 0 to 1");
}

#[test]
fn graphs_have_their_shape_and_load_as_a_dataset() {
    let roots = |shape| {
        let case = &cases(&format!("generate toposort --size 100 --shape {shape}"))[0];
        let tasks = case["input"].as_array().unwrap();
        assert_eq!(tasks.len(), 100);
        tasks.iter().filter(|task| task["deps"] == serde_json::json!([])).count()
    };
    assert_eq!([roots("chain"), roots("layered"), roots("wide")], [1, 10, 10]);

    let scratch = Scratch::new();
    scratch.write("cases.jsonl", scratch.run("generate toposort --size 1,2,3,50 --cases 4").exits(0).stdout);
    scratch.run("bench --dataset cases.jsonl --mode compiled-binary").exits(0).says("16/16");
}
