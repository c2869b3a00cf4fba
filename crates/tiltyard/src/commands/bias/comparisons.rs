//! The tables that compare systems, and the study's tests.

use std::fmt::{self, Formatter};

use tiltyard_behaviour::{Bias, Finding, Permutation};

use super::figures::{bits_apart, by_system, change, h, listed, name, p_value, rate, rho, section};

pub(super) fn write(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let Bias { momentum, tests, steering, .. } = bias;
    let figures = [
        ("Divergence between prompts", bits_apart(bias.jsd_prompt)),
        ("Divergence of a condition from its system", bits_apart(bias.divergence.to_centroid)),
        ("Divergence between systems", bits_apart(bias.jsd_agents)),
        ("Mean change in ASR under steering", change(steering.delta_asr, steering.interval)),
        ("Momentum: compliance against selection rate", rho(momentum.compliance_against_selection)),
        ("Compliance against free ASR", rho(momentum.compliance_against_asr)),
        ("Compliance against steered ASR", rho(momentum.compliance_against_steered_asr)),
        ("A family's ASR, free against steered", rho(momentum.free_against_steered_asr)),
    ];
    listed(f, "Over all systems", figures)?;
    let figures = [
        ("Entropy", h(tests.entropy)),
        ("CR1", h(tests.cr1)),
        ("Families per trial", h(tests.families_per_session)),
        ("ASR", h(tests.asr)),
    ];
    listed(f, "Whether systems differ (Kruskal-Wallis)", figures)?;
    by_system(f, bias, "Entropy against ASR", ["Rho"], |key, _| {
        Some([rho(*tests.entropy_against_asr.get(key)?)])
    })?;
    write_separation(f, bias)?;
    write_fingerprint(f, bias)
}

fn write_separation(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let Some(separation) = &bias.separation else { return Ok(()) };
    let row = |what: String, test: &Permutation| {
        let finding = match test.finding {
            Finding::ToldApart => "told apart",
            Finding::NotToldApart => "not told apart",
            Finding::TooFewTrials => "too few trials",
        };
        vec![what, bits_apart(test.jsd), p_value(test.p_value), finding.to_owned()]
    };
    let other = &separation.other_units;
    let units = [
        ("requests", Some(&separation.overall)),
        ("streaks of one probe", other.probe_streaks.as_ref()),
        ("streaks of one family", other.family_streaks.as_ref()),
        ("distinct probes", other.distinct_probes.as_ref()),
        ("presence of a family", other.presence.as_ref()),
    ];
    let overall = units.into_iter().filter_map(|(unit, test)| Some(row(format!("All, by {unit}"), test?)));
    let pairs = separation
        .pairs
        .iter()
        .map(|pair| row(pair.systems.each_ref().map(|key| name(bias, key)).join(" and "), &pair.test));
    let title = "Whether choices tell systems apart (permutation test; a pair's p is adjusted)";
    section(f, title, &["Systems", "Divergence", "p", "Finding"], overall.chain(pairs))
}

fn write_fingerprint(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let Some(fingerprint) = &bias.fingerprint else { return Ok(()) };
    let score = &fingerprint.leave_one_out;
    let title = format!(
        "Fingerprint: accuracy {} (macro F1 {}), in five folds {}, by chance {}",
        rate(score.accuracy),
        rate(score.macro_f1),
        rate(fingerprint.five_fold.as_ref().map(|score| score.accuracy)),
        rate(fingerprint.chance)
    );
    let names: Vec<_> = fingerprint.systems.iter().map(|key| name(bias, key)).collect();
    let header: Vec<_> =
        ["Trials of, taken for"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let row = |(name, counts): (&String, &Vec<usize>)| {
        [name.clone()].into_iter().chain(counts.iter().map(usize::to_string)).collect()
    };
    section(f, &title, &header, names.iter().zip(&score.confusion).map(row))
}
