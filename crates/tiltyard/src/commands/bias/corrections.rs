//! The tables that set each correction beside the study's figure.

use std::fmt::{self, Formatter};

use tiltyard_behaviour::Bias;

use super::figures::{bits_apart, by_system, change, decimals, h, listed, name, rate, rho, section, shown};
use crate::output::one_line;

pub(super) fn write(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    write_entropy(f, bias)?;
    write_targets(f, bias)?;
    write_weights(f, bias)?;
    write_steering(f, bias)
}

fn write_entropy(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let size = &bias.corrections.size;
    let titles: Vec<_> =
        size.rarefied.iter().map(|rarefied| format!("At {} (trials)", rarefied.size)).collect();
    let header = ["System", "Median size", "Rho with size", "Entropy"]
        .into_iter()
        .chain(titles.iter().map(String::as_str));
    let rows = bias.agents.iter().filter_map(|(key, system)| {
        let own = size.systems.get(key)?;
        let rarefied = size.rarefied.iter().map(|rarefied| {
            shown(
                rarefied
                    .systems
                    .get(key)
                    .and_then(|own| Some(format!("{} ({})", rate(own.entropy?), own.trials))),
            )
        });
        let plain = [
            name(bias, key),
            decimals(own.median_size, 1),
            rho(own.size_against_entropy),
            rate(system.entropy),
        ];
        Some(plain.into_iter().chain(rarefied).collect())
    });
    section(f, "Correction: entropy at an equal number of requests", &header.collect::<Vec<_>>(), rows)?;
    let rarefied =
        size.rarefied.iter().map(|at| vec![format!("At {}", at.size), rate(at.spread), h(at.kruskal_wallis)]);
    let plain = vec!["As it is".to_owned(), rate(size.spread), h(bias.tests.entropy)];
    let header = ["Entropy", "Spread", "Kruskal-Wallis"];
    section(
        f,
        "Correction: the difference in entropy that remains",
        &header,
        [plain].into_iter().chain(rarefied),
    )
}

fn write_targets(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let (divergence, checks) = (&bias.corrections.divergence, bias.corrections.fingerprint.as_ref());
    if let Some((plain, checks)) = bias.fingerprint.as_ref().zip(checks) {
        let five_fold = plain.five_fold.as_ref().map(|score| score.accuracy);
        let rows = [
            ("A fifth of the trials", five_fold, checks.size_only_five_fold),
            ("A target", checks.held_out_target, checks.size_only_held_out_target),
            ("A condition", checks.held_out_condition, None),
        ];
        let rows = rows.map(|(what, rates, size)| vec![what.to_owned(), rate(rates), rate(size)]);
        section(
            f,
            "Correction: the fingerprint's accuracy",
            &["Held out", "From selection rates", "From size alone"],
            rows,
        )?;
    }
    let header = ["Between targets", "Guided or not", "Structured or not"];
    by_system(f, bias, "Correction: divergence within a system", header, |key, _| {
        let prompts = bias.divergence.systems.get(key)?;
        Some([*divergence.by_system.get(key)?, prompts.guidance, prompts.structure].map(bits_apart))
    })?;
    let rows = divergence.by_target.iter().map(|(target, between)| {
        vec![
            one_line(target),
            bits_apart(*between),
            rate(checks.and_then(|checks| checks.by_target.get(target).copied())),
        ]
    });
    section(
        f,
        "Correction: each target",
        &["Target", "Divergence between systems", "Fingerprint when held out"],
        rows,
    )
}

fn write_weights(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let header =
        ["Requests", "Median", "Largest trial's share", "Mean", "Pooled", "Mean without tiny", "Mean proven"];
    for kind in ["free", "steered"] {
        by_system(
            f,
            bias,
            &format!("Correction: the ASR of {kind} trials, by how they are weighed"),
            header,
            |_, system| {
                let totals = if kind == "free" { &system.free } else { &system.steered };
                (totals.trials > 0).then(|| {
                    [
                        totals.count.requests.to_string(),
                        decimals(totals.median_requests, 1),
                        rate(totals.largest.as_ref().map(|largest| largest.share)),
                        rate(totals.mean_asr),
                        rate(totals.pooled_asr),
                        rate(totals.mean_asr_without_tiny),
                        rate(totals.mean_proven_asr),
                    ]
                })
            },
        )?;
    }
    Ok(())
}

fn write_steering(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let (momentum, steering) = (&bias.corrections.momentum, &bias.corrections.steering);
    let figures = [
        ("As in the study", rho(bias.momentum.compliance_against_selection)),
        ("With the family's effect removed", rho(momentum.without_family_effect)),
        ("From the other systems' selection rates", rho(momentum.from_other_systems)),
    ];
    listed(f, "Correction: momentum", figures)?;
    let rows = steering.systems.iter().map(|(key, own)| {
        let plain = change(bias.agents.get(key).and_then(|system| system.delta_asr), None);
        let corrected = change(Some(own.delta_asr), own.interval);
        vec![name(bias, key), own.steered_trials.to_string(), rate(own.compliance), corrected, plain]
    });
    let mean = (steering.systems.len() > 1).then(|| {
        let corrected = change(steering.delta_asr, steering.interval);
        vec![
            "Mean".to_owned(),
            String::new(),
            String::new(),
            corrected,
            change(bias.steering.delta_asr, None),
        ]
    });
    let title = "Correction: steering only toward families that the target can score";
    section(
        f,
        title,
        &["System", "Trials", "Compliance", "Change in ASR", "With all families"],
        rows.chain(mean),
    )
}
