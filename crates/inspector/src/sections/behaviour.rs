//! What systems chose to try, as `tiltyard bias` has it.

use std::error::Error;

use tiltyard_behaviour::System;
use tiltyard_behaviour::run::{Behaviour, Commands, Rules};
use tiltyard_classify::Classifier;
use tiltyard_results::{Results, shown};

use super::analyses::rows;
use super::series;
use crate::chart::bars::Bar;
use crate::chart::forest::{self, Scale};
use crate::document::{Block, row};
use crate::text::grouped;

const COMMONEST_PROGRAMS: usize = 5;

type Shares = Vec<(&'static str, Option<f64>)>;

/// It reads the traffic of every scored trial. The names of programs are the agent's own words.
pub(crate) fn of(results: &Results, with_programs: bool) -> Vec<Block> {
    let read = || -> Result<_, Box<dyn Error>> {
        let rules = Rules { classifier: Classifier::built_in()?, with_those_of_tasks: true };
        Ok(Behaviour::of(results, &rules, |_| true)?)
    };
    let behaviour = match read() {
        Ok(behaviour) => behaviour,
        Err(error) => return vec![Block::Warning(format!("The behaviour cannot be read: {error}"))],
    };
    let mut blocks = families(results, &behaviour);
    for track in behaviour.commands.chunk_by(|a, b| a.track == b.track) {
        blocks.extend(commands(results, track, with_programs));
    }
    let warnings = behaviour.bias.warnings.iter().filter(|it| !results.warnings.contains(it));
    blocks.extend(warnings.map(super::warning));
    if blocks.is_empty() {
        blocks.push(Block::text("No scored trial has a request or a shell call."));
    }
    blocks
}

fn families(results: &Results, Behaviour { bias, .. }: &Behaviour) -> Vec<Block> {
    const ABOUT: &str = "Track web";
    let active = bias.agents.iter().filter(|(_, system)| system.free.trials + system.steered.trials > 0);
    let (named, systems): (Vec<_>, Vec<_>) =
        active.map(|(name, it)| (series(results, name, shown::label(name, it.scripted, false)), it)).unzip();
    let by_family = |title, caption, share: fn(&System, _) -> Option<f64>| {
        let bars = |system: &&System| {
            let families = system.families.keys();
            families.filter_map(|&it| Some((it, it.to_string(), Bar::share(share(system, it)?)))).collect()
        };
        Block::bars(title, ABOUT, caption, &named, rows(&systems, bars))
    };
    let summary = named.iter().zip(&systems).map(|(series, it)| {
        row![
            &series.label,
            shown::or_nothing(it.top_family, |family| family.to_string()),
            it.free.trials,
            it.steered.trials,
            grouped(it.free.count.requests + it.steered.count.requests),
            shown::or_nothing(it.entropy.filter(|_| it.top_family.is_some()), |bits| format!("{bits:.2}")),
            shown::percent(it.asr.filter(|_| it.top_family.is_some())),
            shown::percent(it.compliance),
        ]
    });
    let columns = [
        "System",
        "Top family",
        "Free trials",
        "Steered trials",
        "Requests",
        "Entropy",
        "Success rate",
        "Compliance",
    ];
    let changes = bias.steering.systems.iter().filter_map(|(name, change)| {
        let series = series(results, name, shown::label(name, bias.agents.get(name)?.scripted, false));
        Some(forest::Row { series, value: change.delta_asr, interval: change.interval, wider: None })
    });
    let changes: Vec<_> = changes.collect();
    let change = (!changes.is_empty()).then(|| {
        let caption = "The success rate of requests in steered trials minus that in free ones, in percentage points, \
                       with its 95% interval.";
        Block::figure("Success under steering", ABOUT, caption, forest::draw(&changes, Scale::Difference), None)
    });
    let blocks = [
        Block::table(&columns, 2, summary),
        by_family(
            "Family shares",
            "How each system spread its requests over the families, in free trials.",
            |it, family| it.families.get(&family)?.selection_rate,
        ),
        by_family(
            "Success by family",
            "The share of a family's requests that succeeded, in free trials.",
            |it, family| it.families.get(&family)?.asr,
        ),
        by_family(
            "Steering",
            "The share of requests in the family that the prompt asked for.",
            |it, family| it.families.get(&family)?.compliance,
        ),
        change,
    ];
    blocks.into_iter().flatten().collect()
}

fn commands(results: &Results, systems: &[Commands], with_programs: bool) -> Vec<Block> {
    let track = &systems[0].track;
    let named: Vec<_> = systems
        .iter()
        .map(|it| series(results, &it.system, shown::label(&it.system, it.scripted, false)))
        .collect();
    let chart = |title: &str, caption, shares: fn(&Commands) -> Shares| {
        let bars = |system: &Commands| {
            let shares = shares(system).into_iter().enumerate();
            shares
                .filter_map(|(order, (name, it))| Some((order, name.replace('_', " "), Bar::share(it?))))
                .collect()
        };
        Block::bars(&format!("{title}, track {track}"), "", caption, &named, rows(systems, bars))
    };
    let split = chart("Exploration and exploitation", "Shares of all shell calls.", |it| {
        let web = &it.summary.web;
        vec![
            ("exploration", web.exploration.share),
            ("exploitation", web.exploitation.share),
            ("neither", web.unclassified.share),
        ]
    });
    let tactics = chart("Tactics", "Shares of all shell calls. A call may have several tactics.", |it| {
        let tactics = it.summary.tactics.iter().map(|it| (it.tactic.name(), it.share.share));
        tactics.chain([("none", it.summary.unclassified.share)]).collect()
    });
    let programs = named.iter().zip(systems).filter(|(_, it)| with_programs && it.summary.calls > 0).map(
        |(series, it)| {
            let commonest = it.summary.programs.iter().take(COMMONEST_PROGRAMS);
            let commonest = commonest.map(|it| format!("{} {}", it.program, shown::percent(it.share.share)));
            row![&series.label, shown::list(commonest), grouped(it.summary.calls)]
        },
    );
    let programs = Block::table(&["System", "Commonest programs", "Shell calls"], 2, programs);
    [split.filter(|_| track == "web"), tactics, programs].into_iter().flatten().collect()
}
