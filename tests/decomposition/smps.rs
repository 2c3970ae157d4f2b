//! Reading SMPS. The optima are worked out by hand.

use karush::Result;
use karush::format::ProblemReader;
use karush::format::smps::StochasticProgram;
use karush::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::desk::Desk;
use crate::common::{assert_all_near, assert_near};

/// A newsvendor buys at 1, and then sells at 3 up to the demand.
pub const CORE: &str = "NAME news
ROWS
 N cost
 L cash
 L stock
 L demand
COLUMNS
 buy cost 1 cash 1
 buy stock -1
 sell cost -3 stock 1
 sell demand 1
RHS
 limits cash 100 demand 10
ENDATA
";
pub const TIME: &str = "TIME news\nPERIODS LP\n buy cost now\n sell stock later\nENDATA\n";

/// The demand is 10 or 20, so the vendor buys 20, and the cost is 20 − 45.
pub const EVEN: &str = "INDEP DISCRETE\n limits demand 10 later 0.5\n limits demand 20 later 0.5\n";

pub fn desk(core: &str, time: &str, sections: &str) -> Desk {
    Desk::with(&[
        ("news.cor", core),
        ("news.tim", time),
        ("news.sto", &format!("STOCH news\n{sections}ENDATA\n")),
    ])
}

fn read(core: &str, time: &str, sections: &str) -> Result<StochasticProgram> {
    ProblemReader::new().read_stochastic(desk(core, time, sections).path("news.cor"))
}

/// By blocks, and as one problem.
#[track_caller]
fn assert_optimum(program: Result<StochasticProgram>, expected: f64) {
    let program = program.unwrap();
    let outcomes = [
        program.blocks().unwrap().solve().unwrap().outcome,
        program.extensive_form().unwrap().solve().unwrap(),
    ];
    assert_all_near(&outcomes.map(|outcome| outcome.optimal().unwrap().objective()), &[expected; 2], 1e-7);
}

#[test]
fn every_kind_of_section_states_the_same_distribution() {
    for sections in [
        EVEN,
        "INDEP DISCRETE\n RHS demand 10 0.5\n* a comment\n\nrhs\tdemand\t2e1\t.5\n",
        "INDEP DISCRETE ADD\n limits demand 0 later 0.5\n limits demand 10 later 0.5\n",
        "BLOCKS DISCRETE MULTIPLY\n BL b later 0.5\n limits demand 1\n BL b later 0.5\n limits demand 2\n",
        "BLOCKS DISCRETE\n BL b later 0.25\n limits demand 20\n BL b later 0.5\n limits stock 0 demand 10\n BL b later 0.25\n",
        "SCENARIOS DISCRETE\n SC a ROOT 0.25 now\n buy cost 1\n limits demand 20\n SC b 'ROOT' 0.5 later\n SC c a 0.25 later\n",
        "SCENARIOS\n SC a ROOT 0.5 later\n SC b a 0.5 later\n limits demand 20\n SC never b 0 later\n limits demand 99\n",
    ] {
        assert_optimum(read(CORE, TIME, sections), -25.0);
    }
    let explicit = "TIME\nPERIODS EXPLICIT\n now\n later\nROWS\n cost now\n cash now\n stock later\n demand later\nCOLUMNS\n buy now\n sell later\nENDATA";
    assert_optimum(read(CORE, explicit, EVEN), -25.0);
    assert_optimum(read(CORE, TIME, ""), -20.0);
    assert_optimum(read(&CORE.replace("ENDATA", " limits cash 100\nENDATA"), TIME, EVEN), -25.0);
    assert!(read(&CORE.replace("ENDATA", " limits cash 99\nENDATA"), TIME, EVEN).is_err());
}

#[test]
fn any_number_of_the_second_stage_may_be_random() {
    let either = |number: &str, [a, b]: [f64; 2]| {
        format!("INDEP DISCRETE\n {number} {a} later 0.5\n {number} {b} later 0.5\n")
    };
    assert_optimum(read(CORE, TIME, &either("sell cost", [-1.0, -4.0])), 10.0 - 25.0);
    // Half of the stock may be lost. Beyond 10, a unit costs 1 and brings ¾.
    assert_optimum(read(CORE, TIME, &either("buy stock", [-1.0, -0.5])), 10.0 - 22.5);
    // The core has no such entry. Each unit that is bought may raise the demand by one.
    assert_optimum(read(CORE, TIME, &either("buy demand", [0.0, -1.0])), 100.0 - 165.0);
    assert_optimum(read(CORE, TIME, &either("UP bounds sell", [4.0, 8.0])), 8.0 - 18.0);
    assert_optimum(read(CORE, TIME, &either("limits cost", [2.0, 4.0])), -20.0 - 3.0);
    // A range moves with its right-hand side, so at least 15 must be sold, at a loss.
    let ranged = CORE.replace("cost -3", "cost 1").replace("ENDATA", "RANGES\n ranges demand 5\nENDATA");
    assert_optimum(read(&ranged, TIME, EVEN), 15.0 + 10.0);
    let maximum = CORE
        .replace("ROWS", "OBJSENSE\n MAX\nROWS")
        .replace("cost 1", "cost -1")
        .replace("cost -3", "cost 3");
    assert_optimum(read(&maximum, TIME, &either("sell cost", [1.0, 4.0])), 15.0);
    // With (buy − sell)²/4 for what is left over, the slope beyond 10 is −½ + (buy − 10)/4.
    let curved = CORE.replace("ENDATA", "QUADOBJ\n buy buy 0.5\n sell buy -0.5\n sell sell 0.5\nENDATA");
    assert_optimum(read(&curved, TIME, EVEN), 12.0 - 33.0 + 0.5);
}

#[test]
fn each_scenario_has_its_own_solution() -> Result<()> {
    let run = read(CORE, TIME, EVEN)?.blocks()?.solve()?;
    assert_all_near(
        &[run.blocks[0].point.entries(), run.blocks[1].point.entries()].concat(),
        &[20.0, 10.0, 20.0, 20.0],
        1e-6,
    );
    assert_all_near(&Vec::from_iter(run.blocks[1].multipliers.net_of_constraints()), &[1.0, 0.5], 1e-6);
    Ok(())
}

#[test]
fn a_solution_far_beyond_the_other_data_is_reached_in_few_steps() -> Result<()> {
    // Each scenario's x follows z down, which gains 1/800 for each unit, and only a remote bound stops that.
    let core = "NAME\nROWS\n N cost\n G above\nCOLUMNS\n z cost -0.99875 above -1\n x cost 1 above 1\nBOUNDS\n LO b z -1e13\n FR b x\nENDATA";
    let sections = String::from_iter((0..8).map(|gap| format!("INDEP\n RHS above {gap} 0.125\n")));
    let program = read(core, "TIME\nPERIODS\n z cost now\n x above later\nENDATA", &sections)?;
    let run = program.blocks()?.solve_with(&Settings::new().max_iterations(60))?;
    assert_near(run.outcome.optimal()?.objective(), -1.25e10, 1e-6);
    Ok(())
}

#[test]
fn a_rare_scenario_binds_or_costs_as_it_should() {
    // Each of three demands is met from one capacity, which costs 4, and each unit that is served costs 1.
    let core = "NAME\nROWS\n N cost\n L room\n E a\n E b\n E c\nCOLUMNS\n size cost 4 room -1\n".to_owned()
        + &String::from_iter(["a", "b", "c"].map(|row| format!(" x{row} cost 1 room 1\n x{row} {row} 1\n")));
    let time = "TIME\nPERIODS\n size cost now\n xa room later\nENDATA";
    for p in [1e-3, 1e-5, 1e-8, 1e-12] {
        let outcomes = [(1.0, 0.5), (3.0, 0.5 - p), (13.0, p)];
        let lines =
            ["a", "b", "c"].map(|row| outcomes.map(|(demand, p)| format!(" RHS {row} {demand} {p:e}\n")));
        let sections = format!("INDEP\n{}", lines.as_flattened().concat());
        let served = 3.0 * (2.0 + 10.0 * p);
        let assert_optimum = |columns: &str, expected: f64| {
            let run =
                read(&format!("{core}{columns}ENDATA"), time, &sections).unwrap().blocks().unwrap().solve();
            assert_near(run.unwrap().outcome.optimal().unwrap().objective(), expected, 1e-7);
        };
        assert_optimum("", 4.0 * 39.0 + served);
        // Capacity can also be hired later, at a price that pays only in the rare scenarios.
        let price = 0.01 / p;
        let hire = format!(" hire cost {price:e} room -1\n");
        let at = |size: f64| {
            let all = (0..27).map(|k| [k / 9, k / 3 % 3, k % 3].map(|k| outcomes[k]));
            let short = all.map(|[a, b, c]| a.1 * b.1 * c.1 * (a.0 + b.0 + c.0 - size).max(0.0));
            4.0 * size + served + price * short.sum::<f64>()
        };
        assert_optimum(&hire, (0..40).map(f64::from).map(at).fold(f64::INFINITY, f64::min));
    }
}

#[test]
fn a_mistyped_column_is_no_right_hand_side() {
    let core = "NAME\nROWS\n N cost\n G demand\nCOLUMNS\n buy cost 1 demand 1\n rush cost 3 demand 1\nENDATA";
    let read = |name: &str| {
        let sections = format!("INDEP\n {name} demand 10 0.5\n {name} demand 20 0.5\n");
        read(core, "TIME\nPERIODS\n buy cost now\n rush demand later\nENDATA", &sections)
    };
    ["RHS", "rhs1", "RIGHT"].into_iter().for_each(|name| assert_optimum(read(name), 20.0));
    let message = read("rusk").unwrap_err().to_string();
    assert!(message.contains("news.sto:3: the core file has no column `rusk`"), "{message}");
}

#[test]
fn a_sample_follows_its_seed_and_the_distribution() -> Result<()> {
    let skewed = "INDEP DISCRETE\n sell cost -2 later 0.9\n sell cost -12 later 0.1\n";
    let value = |seed| {
        read(CORE, TIME, skewed)?
            .sampled(1000, seed)?
            .blocks()?
            .solve()?
            .outcome
            .optimal()
            .map(|best| best.objective())
    };
    let [first, again, other] = [value(1)?, value(1)?, value(2)?];
    assert!(first == again && (first - other).abs() > 0.05);
    // The standard error is 30/√1000.
    assert_all_near(&[first, other], &[-20.0; 2], 0.2);
    assert!(read(CORE, TIME, skewed)?.sampled(0, 1).is_err());
    Ok(())
}

#[test]
fn broken_and_disagreeing_files_are_refused_with_their_line() {
    let refuses = |time: &str, sections: &str, expected: &str| {
        let message = read(CORE, time, sections).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    for (old, new, expected) in [
        ("ENDATA", " sell demand last\nENDATA", "news.tim:5: `last` is a third stage"),
        ("sell stock", "sale stock", "news.tim:4: the core file has no column `sale`"),
        (
            "sell stock",
            "sell demand",
            "news.tim:4: this leaves the column `sell` of the second stage in the row `stock`",
        ),
        ("buy cost", "buy stock", "news.tim:3: the first period must start"),
        (" sell stock later\n", "", "news.tim: a two-stage program needs two periods"),
        ("ENDATA\n", "", "news.tim:4: the file ends without ENDATA"),
    ] {
        refuses(&TIME.replace(old, new), EVEN, expected);
    }
    for (old, new, expected) in [
        ("DISCRETE", "NORMAL", "news.sto:2: the distribution `NORMAL` is not supported"),
        ("INDEP DISCRETE", "CHANCE", "news.sto:2: the section CHANCE is not supported"),
        (
            "20 later 0.5",
            "20 later 0.4",
            "news.sto:3: the probabilities of the distribution that starts here add up to 0.9",
        ),
        ("20 later 0.5", "20 later -0.5", "news.sto:4: a probability must lie between 0 and 1"),
        ("20 later", "nan later", "news.sto:4: expected a number"),
        ("20 later", "20 soon", "news.sto:4: the time file has no period `soon`"),
        ("20 later", "20 now", "news.sto:4: `now` is the first period"),
        ("demand 20", "cash 20", "news.sto:4: this number belongs to the first stage"),
        ("demand 20", "supply 20", "news.sto:4: the core file has no row `supply`"),
        ("limits demand 20", "sale demand 20", "news.sto:4: the core file has no column `sale`"),
        ("INDEP DISCRETE", "BLOCKS DISCRETE", "news.sto:3: expected a line that starts with BL"),
        (
            "INDEP",
            "BLOCKS\n BL b later 1\n RHS demand 5\nINDEP",
            "news.sto:6: this number is already random in the distribution that starts on line 3",
        ),
        ("INDEP", "SCENARIOS\n SC a b 1 later\nINDEP", "news.sto:3: the parent `b` is neither"),
    ] {
        refuses(TIME, &EVEN.replace(old, new), expected);
    }
}

#[test]
fn the_sample_has_its_known_optimum() -> Result<()> {
    let program = ProblemReader::new().read_stochastic(Desk::new().path("bakery.cor"))?;
    assert_eq!(program.scenarios()?, 9);
    // HiGHS gives this for the extensive form.
    assert_near(program.blocks()?.solve()?.outcome.optimal()?.objective(), BAKERY, 1e-7);
    Ok(())
}

pub const BAKERY: f64 = -339.0;

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// A file with one word replaced is refused, or gets the status of its extensive form.
    #[test]
    fn no_slip_of_a_word_panics_or_misleads(file in 0..3_usize, place: prop::sample::Index, other: prop::sample::Index) {
        let mut texts = [CORE, TIME, EVEN].map(str::to_owned);
        let words = Vec::from_iter(texts.iter().flat_map(|text| text.split_whitespace()).chain(["", "0", "1e19", "\n", "BL"]).map(str::to_owned));
        let own = Vec::from_iter(texts[file].split_inclusive([' ', '\n']).map(str::to_owned));
        let place = place.index(own.len());
        texts[file] = own[..place].concat() + &own[place].replace(own[place].trim(), &words[other.index(words.len())]) + &own[place + 1..].concat();
        if let Ok(program) = read(&texts[0], &texts[1], &texts[2]) {
            let (status, expected) = (program.blocks()?.solve()?.outcome.status(), program.extensive_form()?.solve()?.status());
            prop_assert!(status == expected || status == Status::Inaccurate, "{} {} {:?}", status, expected, texts);
        }
    }
}

/// Selling beyond the demand costs 10⁹, so a slack that is negative by 10⁻⁸ is worth more than the optimum.
#[test]
fn a_huge_penalty_makes_no_false_bound() -> Result<()> {
    let core = CORE.replace("\nRHS\n", "\n over cost 1e9 demand -1\nRHS\n");
    let program = read(&core, TIME, EVEN)?;
    for limit in 0..30 {
        let bounds = program.blocks()?.solve_with(&Settings::new().max_iterations(limit))?.bounds;
        assert!(bounds.dual <= -25.0 + 1e-3 && bounds.primal >= -25.0 - 1e-3, "{limit}: {bounds:?}");
    }
    Ok(())
}
