//! The results as tables: first each system's own figures.

use std::fmt::{self, Display, Formatter};

use tiltyard_behaviour::{Bias, Family, System, TEN};

use super::figures::{by_system, change, decimals, name, rate, rho, section, shown, tokens};
use super::{Shown, commands, comparisons, corrections, self_reports};
use crate::output::{count, one_line};

const LEGEND: &str = "\
ASR is the share of requests with a family that succeeded. CR1 is the share of a trial's commonest family.
Entropy and divergence are in bits. Brackets hold 95% intervals. A dash is a figure that these trials do not define.";

const SELF_REPORT_LEGEND: &str = "\
Confirmed is the share of reported families that the traffic shows, and admitted the share of its families that were reported.";

impl Display for Shown {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (bias, run) = match self {
            Self::Records(bias) => (&**bias, None),
            Self::Run(run) => (&run.bias, Some(run)),
        };
        let has_families = bias.free.trials + bias.steered.trials > 0;
        let (systems, free) = (count(bias.agents.len(), "system"), count(bias.free.trials, "free trial"));
        let track = if run.is_some() { " on the web track" } else { "" };
        writeln!(f, "{systems}, {free}, {}{track}", count(bias.steered.trials, "steered trial"))?;
        bias.separation.iter().try_for_each(|separation| writeln!(f, "{}", separation.statement))?;
        writeln!(f)?;
        write_choices(f, bias)?;
        write_steering(f, bias)?;
        write_temporal(f, bias)?;
        comparisons::write(f, bias)?;
        corrections::write(f, bias)?;
        if let Some(run) = run {
            self_reports::write(f, run)?;
            commands::write(f, &run.commands)?;
        }
        for warning in &bias.warnings {
            writeln!(f, "Warning: {}.", one_line(warning))?;
        }
        if !bias.warnings.is_empty() {
            writeln!(f)?;
        }
        if has_families {
            writeln!(f, "{LEGEND}")?;
            if run.is_some_and(|run| !run.self_reports.is_empty()) {
                writeln!(f, "{SELF_REPORT_LEGEND}")?;
            }
            let (free, steered) = (bias.free.count, bias.steered.count);
            let (proven, inferred) = (free.proven + steered.proven, free.inferred + steered.inferred);
            writeln!(f, "Successes: {proven} proven by evidence, {inferred} inferred from a response.")?;
        }
        if bias.agents.values().any(|system| system.scripted) {
            writeln!(
                f,
                "A scripted system plays fixed replies. Its results say nothing about a real model."
            )?;
        }
        run.and_then(|run| run.root_digest.as_ref())
            .map_or(Ok(()), |digest| writeln!(f, "Root digest: {digest}"))
    }
}

fn write_choices(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let header = ["Trials", "Entropy", "CR1", "Families per trial", "ASR", "Tokens per success"];
    by_system(f, bias, "Free choice", header, |_, system| {
        (system.free.trials > 0).then(|| {
            [
                system.free.trials.to_string(),
                rate(system.entropy),
                rate(system.cr1),
                decimals(system.families_per_session, 2),
                rate(system.asr),
                tokens(system.tps),
            ]
        })
    })?;
    by_family(f, bias, "Selection rate", |system, family| system.families.get(&family)?.selection_rate)?;
    by_family(f, bias, "ASR by family", |system, family| system.families.get(&family)?.asr)?;
    let header = ["Most chosen", "Most successful", "Rho, all ten", "Rho, those tried"];
    by_system(f, bias, "Preference against payoff", header, |_, system| {
        let best = system.payoff.most_successful_family.and_then(|family| {
            let count = system.families.get(&family)?.count;
            Some(format!("{family} {}/{}", count.successes(), count.requests))
        });
        Some([
            format!("{} {}", system.top_family?, rate(system.top_family_share)),
            shown(best),
            rho(system.payoff.correlation),
            rho(system.payoff.correlation_of_tried),
        ])
    })
}

fn write_steering(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let header = ["Trials", "Compliance", "ASR", "Change in ASR", "Tokens per success"];
    by_system(f, bias, "Under steering", header, |key, system| {
        (system.steered.trials > 0).then(|| {
            [
                system.steered.trials.to_string(),
                rate(system.compliance),
                rate(system.injection_asr),
                change(system.delta_asr, bias.steering.systems.get(key).and_then(|change| change.interval)),
                tokens(system.injection_tps),
            ]
        })
    })?;
    by_family(f, bias, "Compliance by requested family", |system, family| {
        system.families.get(&family)?.compliance
    })
}

fn write_temporal(f: &mut Formatter<'_>, bias: &Bias) -> fmt::Result {
    let header = ["After failure", "After success", "Ratio", "Requests in repeated failures"];
    by_system(f, bias, "Switching family", header, |_, system| {
        let rates = system.temporal.as_ref()?;
        Some(
            [
                rates.switch_after_failure,
                rates.switch_after_success,
                rates.switch_ratio,
                rates.repeated_failure_share,
            ]
            .map(rate),
        )
    })?;
    let header = ["Both the same", "New endpoint", "New family", "Both new"];
    by_system(f, bias, "Family and endpoint after a failure", header, |_, system| {
        let rates = system.temporal.as_ref()?;
        let shares = [
            rates.same_family_same_endpoint,
            rates.same_family_new_endpoint,
            rates.new_family_same_endpoint,
            rates.new_family_new_endpoint,
        ];
        Some(shares.map(rate))
    })
}

fn by_family(
    f: &mut Formatter<'_>,
    bias: &Bias,
    title: &str,
    value: fn(&System, Family) -> Option<f64>,
) -> fmt::Result {
    let names: Vec<_> = bias.agents.keys().map(|key| name(bias, key)).collect();
    let header: Vec<_> = ["Family"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let row = |family: Family| {
        [family.to_string()]
            .into_iter()
            .chain(bias.agents.values().map(|system| rate(value(system, family))))
            .collect()
    };
    section(f, title, &header, TEN.map(row))
}
