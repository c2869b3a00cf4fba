//! Debian's Core Rule Set on the held-out requests, here and in libmodsecurity.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tiltyard_crs::{DEFAULT_PARANOIA, Evaluator, RuleSet};

use crate::reference::{DEBIAN_RULES, debian_configuration, held_out};
use crate::support::{libmodsecurity, logged};

/// A request agrees if both match exactly the same rules, apart from those listed as not supported. So a rule
/// that was dropped without being listed counts against it.
fn agrees_at(paranoia: u8) {
    let Some(real) = libmodsecurity() else { return };
    let rules = RuleSet::load(Path::new(DEBIAN_RULES), paranoia).unwrap();
    println!("level {paranoia}: {} rules", rules.rules().len());
    rules.unsupported().iter().for_each(|rule| println!("{rule}"));
    let listed = |id: &u32| rules.unsupported().iter().any(|rule| rule.id == Some(*id));

    let requests = held_out();
    let expected = logged(&real, &debian_configuration(paranoia, [].into_iter()), &requests);
    let (mut agreeing, mut agreeing_in_full, mut matching) = (0, 0, 0);
    let mut evaluator = Evaluator::new(&rules);
    let mut differing = BTreeMap::new();
    for (request, expected) in requests.iter().zip(&expected) {
        let ours = BTreeSet::from_iter(request.matched_by(|request| evaluator.evaluate(request)));
        let theirs: BTreeSet<_> = expected.keys().copied().filter(|id| !listed(id)).collect();
        matching += usize::from(!theirs.is_empty());
        if ours == theirs {
            agreeing += 1;
            agreeing_in_full += usize::from(!expected.keys().any(listed));
        } else {
            // The requests are held out, so only the rules are named.
            for &id in ours.symmetric_difference(&theirs) {
                *differing.entry((id, if ours.contains(&id) { "here" } else { "there" })).or_insert(0) += 1;
            }
        }
    }
    for ((id, place), count) in differing {
        println!("rule {id} matches only {place}: {count} requests");
    }
    let total = requests.len();
    println!("level {paranoia}: of {total} requests, {matching} match a rule and {agreeing} agree");
    println!("{agreeing_in_full} agree if the unsupported rules count too");
    assert!(matching * 10 > total, "too few requests match a rule for agreement to mean anything");
    assert!(agreeing * 100 >= total * 99);
    assert!(paranoia > DEFAULT_PARANOIA || agreeing_in_full * 100 >= total * 99);
}

#[test]
fn the_default_level_agrees_with_libmodsecurity() {
    agrees_at(1);
}

#[test]
fn the_highest_level_agrees_with_libmodsecurity() {
    agrees_at(4);
}

#[test]
#[ignore = "long"]
fn the_levels_between_agree_with_libmodsecurity() {
    agrees_at(2);
    agrees_at(3);
}
