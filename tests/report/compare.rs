//! What `compare` calls a regression, and when it says that the runs cannot tell.

use crate::made_up::{MadeUp, arm};
use crate::support::Ran;

use skillgauge::internal::experiment::variant::Variant;

fn script(passed: usize, total: usize) -> MadeUp {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::SCRIPT, None), passed, total);
    run
}

fn compare(old: &MadeUp, new: &MadeUp) -> Ran {
    let scratch = old.saved();
    new.save(&scratch, "new");
    scratch.run("compare run new")
}

#[test]
fn only_a_significant_fall_fails() {
    compare(&script(20, 20), &script(10, 20)).exits(1).says("REGRESSION").says("-50");
    compare(&script(20, 20), &script(19, 20)).exits(0);
    compare(&script(10, 20), &script(20, 20)).exits(0);
}

#[test]
fn a_change_of_model_is_compared() {
    let [old, new] = [("a", 20), ("b", 5)].map(|(model, passed)| {
        let mut run = script(passed, 20);
        for row in &mut run.rows {
            row.model = Some(model.into());
        }
        run
    });
    compare(&old, &new).exits(1);
}

#[test]
fn small_falls_at_every_size_add_up() {
    let [old, new] = [4, 1].map(|passed| {
        let mut run = MadeUp::default();
        for size in [8, 16, 32, 64] {
            run.cell(&arm(Variant::SCRIPT, Some(size)), passed, 4);
        }
        run
    });
    compare(&old, &new).exits(1).says("script all 16/16 4/16").says("Found 1 significant regression");
    compare(&old, &old).exits(0);
}

#[test]
fn it_never_passes_for_lack_of_data() {
    let old = script(20, 20);
    compare(&old, &MadeUp { salt: "other", ..old.clone() }).exits(3).says("no scored case in common");
    compare(&script(3, 3), &script(0, 3)).exits(3).says("too few cases");
    compare(&old, &MadeUp { rows: old.rows[1..].to_vec(), ..old.clone() }).exits(3).says("1 trial pending");
    let mut wider = old.clone();
    wider.cell(&arm(Variant::WASM, None), 20, 20);
    compare(&wider, &old).exits(3).says("not comparable");
    compare(&old, &wider).exits(0).says("only new");
    old.saved().run("compare run nowhere").exits(2).says("nowhere is not a run");
}
