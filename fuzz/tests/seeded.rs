//! A quick, repeatable run of every target.

use std::panic::catch_unwind;

use rjvm_fuzz::{TARGETS, mutant};

const MUTANTS: usize = 10_000;

#[test]
fn mutants_are_accepted_or_refused() {
    for target in TARGETS {
        let (seeds, mut random) = ((target.seeds)(), fastrand::Rng::with_seed(1));
        let accepted = seeds.iter().cycle().take(MUTANTS).filter(|seed| {
            let input = mutant(seed, &mut random);
            catch_unwind(|| (target.run)(&input))
                .unwrap_or_else(|_| panic!("{} failed on b\"{}\"", target.name, input.escape_ascii()))
        });
        // Otherwise the mutants do not get far into the parser, or do not trouble it.
        let accepted = accepted.count();
        assert!((MUTANTS / 200..MUTANTS * 9 / 10).contains(&accepted), "{}: {accepted}", target.name);
    }
}
