//! Seeded simulations of `eval`'s rounds, with a known truth. `--nocapture` shows the figures of `docs/method.md`.

use skillgauge::internal::report::stats::small_suite::{Bounds, Decision, Look, Pair, Rule};
use skillgauge::internal::util::random::Random;

const RUNS: usize = 2000;
const ALONE: Rule = Rule { comparisons: 1, margin: 0.15 };

/// How an arm scores on one case.
#[derive(Clone, Copy, Debug)]
enum Truth {
    Passes(f64),
    /// Each of four assertions holds with this chance.
    Assertions(f64),
    /// It scores 0.9, but for this chance of a 0.
    RarelyFails(f64),
}

use Truth::{Assertions, Passes, RarelyFails};

impl Truth {
    fn draw(self, random: &mut Random) -> Bounds {
        Bounds::from(match self {
            Passes(rate) => f64::from(random.chance(rate)),
            Assertions(rate) => (0..4).filter(|_| random.chance(rate)).count() as f64 / 4.0,
            RarelyFails(rate) => 0.9 * f64::from(!random.chance(rate)),
        })
    }

    fn mean(self) -> f64 {
        match self {
            Passes(rate) | Assertions(rate) => rate,
            RarelyFails(rate) => 0.9 * (1.0 - rate),
        }
    }
}

/// Each round's score on each case.
type Rounds = Vec<Vec<Bounds>>;

struct Stopped {
    look: Look,
    rounds: usize,
    lift: f64,
}

/// Runs rounds as `eval` does, using those that `saved` has of the second arm and adding to them.
fn evaluate(rule: Rule, truth: &[[Truth; 2]], most: usize, saved: &mut Rounds, random: &mut Random) -> Stopped {
    let mut cases = vec![Vec::new(); truth.len()];
    let mut rounds = 0;
    loop {
        if saved.len() == rounds {
            saved.push(truth.iter().map(|case| case[1].draw(random)).collect());
        }
        for ((pairs, case), &against) in cases.iter_mut().zip(truth).zip(&saved[rounds]) {
            pairs.push(Pair { arm: case[0].draw(random), against });
        }
        rounds += 1;
        let look = rule.look(&cases, rounds);
        if look.decision != Decision::Undecided || rounds == most {
            let lead: f64 = cases.iter().flatten().map(|pair| pair.arm.worst - pair.against.worst).sum();
            return Stopped { look, rounds, lift: lead / (rounds * truth.len()) as f64 };
        }
    }
}

fn simulate(rule: Rule, truth: &[[Truth; 2]], most: usize, runs: usize) -> Vec<Stopped> {
    let random = &mut Random::new(1, &format!("{truth:?} {most}"));
    (0..runs).map(|_| evaluate(rule, truth, most, &mut Vec::new(), random)).collect()
}

fn share(runs: &[Stopped], test: impl Fn(&Stopped) -> bool) -> f64 {
    runs.iter().filter(|run| test(run)).count() as f64 / runs.len() as f64
}

fn is_called_different(run: &Stopped) -> bool {
    matches!(run.look.decision, Decision::Helps | Decision::Hurts)
}

/// A look's level does not depend on the rounds to come, so a run that is extended to 50 rounds, in any number of
/// steps, takes the looks of one that was planned so. With no margin, only a false finding stops it.
#[test]
fn equal_arms_are_called_different_in_under_5_percent_however_long_they_run() {
    let never_settles = Rule { margin: 0.0, ..ALONE };
    let mixed = [0.0, 0.1, 0.5, 0.5, 0.9, 1.0].map(|rate| [Passes(rate); 2]);
    let alike = |cases, truth| vec![[truth; 2]; cases];
    for truth in [alike(3, Passes(0.5)), alike(10, Passes(0.5)), alike(80, Assertions(0.6)), mixed.into()] {
        let runs = simulate(never_settles, &truth, 50, RUNS);
        let within = |most| share(&runs, |run| is_called_different(run) && run.rounds <= most);
        let shares = [1, 5, 10, 50].map(within);
        println!("equal, {} cases like {:?}: {shares:?} by 1, 5, 10 and 50 rounds", truth.len(), truth[2][0]);
        assert!(shares[3] <= 0.05 && shares[3] > 0.0, "{truth:?}: {shares:?}");
    }
}

/// The baseline is kept from the first version, whose run stopped when it looked good, and so is each version for the
/// next. Every comparison must keep its level.
#[test]
fn reused_trials_keep_the_level() {
    let random = &mut Random::new(1, "reuse");
    let helpful = [[Passes(0.8), Passes(0.5)]; 8];
    let equal = [[Passes(0.5); 2]; 8];
    let mut by_edit: [Vec<Stopped>; 3] = Default::default();
    for _ in 0..RUNS {
        let mut baseline = Vec::new();
        evaluate(ALONE, &helpful, 5, &mut baseline, random);
        for (runs, most) in by_edit.iter_mut().zip([5, 5, 12]) {
            runs.push(evaluate(ALONE, &equal, most, &mut baseline, random));
        }
    }
    let shares = by_edit.map(|runs| share(&runs, is_called_different));
    println!("equal, with a reused baseline: {shares:?} in three edits");
    assert!(shares.iter().all(|share| *share <= 0.05), "{shares:?}");
}

#[test]
fn a_library_of_idle_skills_has_a_false_finding_in_under_5_percent() {
    let skills = 10;
    let truth = [[Assertions(0.6); 2]; 10];
    let runs = simulate(Rule { comparisons: skills, margin: 0.0 }, &truth, 5, skills * RUNS);
    let misled = runs.chunks(skills).filter(|library| library.iter().any(is_called_different)).count();
    println!("libraries of {skills} idle skills with a false finding: {}", misled as f64 / RUNS as f64);
    assert!(misled as f64 <= 0.05 * RUNS as f64, "{misled}");
}

#[test]
fn intervals_cover_despite_the_stopping() {
    let uneven = [[1.0, 0.0], [1.0, 1.0], [0.0, 0.0], [0.9, 0.5], [0.3, 0.6]].map(|rates| rates.map(Passes));
    let truths = [
        vec![[Passes(0.6), Passes(0.4)]; 5],
        vec![[Passes(0.9), Passes(0.3)]; 3],
        vec![[Passes(0.95), Passes(0.05)]; 3],
        vec![[Passes(0.55), Passes(0.45)]; 20],
        vec![[Passes(0.84), Passes(1.0)]; 10],
        vec![[Assertions(0.8), Assertions(0.6)]; 5],
        vec![[Assertions(0.7), Assertions(0.54)]; 20],
        vec![[RarelyFails(0.1), Assertions(0.5)]; 5],
        uneven.into(),
    ];
    for truth in truths {
        let lift = truth.iter().map(|[arm, against]| arm.mean() - against.mean()).sum::<f64>() / truth.len() as f64;
        for most in [5, 15] {
            let runs = simulate(ALONE, &truth, most, RUNS);
            let covered = share(&runs, |run| run.look.interval[0] <= lift && lift <= run.look.interval[1]);
            let decided: Vec<_> = runs.iter().filter(|run| is_called_different(run)).map(|run| run.lift).collect();
            let seen = decided.iter().sum::<f64>() / decided.len() as f64;
            println!(
                "{} x {:?}, {most} rounds: covers {covered}; lift {lift:.2}, {seen:.2} if decided",
                truth.len(),
                truth[0]
            );
            assert!(covered >= 0.95, "{truth:?}, {most}: {covered}");
        }
    }
}

#[test]
fn clear_differences_are_decided_soon() {
    let always = simulate(ALONE, &[[Passes(1.0), Passes(0.0)]; 3], 5, 1);
    assert_eq!((always[0].look.decision, always[0].rounds * 3 * 2), (Decision::Helps, 12));

    for (cases, rates, least) in [(3, [0.9, 0.3], 0.7), (5, [0.9, 0.3], 0.9), (10, [0.9, 0.5], 0.9)] {
        let runs = simulate(ALONE, &vec![rates.map(Passes); cases], 5, RUNS);
        let decided = share(&runs, |run| run.look.decision == Decision::Helps);
        let rounds = runs.iter().map(|run| run.rounds).sum::<usize>() as f64 / RUNS as f64;
        println!("{cases} cases at {rates:?}: {decided} decided, in {rounds:.1} rounds");
        assert!(decided >= least, "{cases} cases at {rates:?}: {decided}");
    }
}

#[test]
fn no_difference_needs_the_whole_interval_within_the_margin() {
    let decision = |cases| simulate(ALONE, &vec![[Passes(1.0); 2]; cases], 5, 1)[0].look.decision;
    assert_eq!([3, 10].map(decision), [Decision::Undecided, Decision::NoDifference]);
}

#[test]
fn what_is_unknown_counts_against_either_finding() {
    let look = |arm: Bounds, against: Bounds| ALONE.look(&vec![vec![Pair { arm, against }; 5]; 5], 5).decision;
    let unknown = Bounds { worst: 0.0, best: 1.0 };
    assert_eq!(look(1.0.into(), unknown), Decision::Undecided);
    assert_eq!(look(unknown, 1.0.into()), Decision::Undecided);
    assert_eq!(look(1.0.into(), Bounds { worst: 0.0, best: 0.5 }), Decision::Helps);
}
