//! A project file, as an experiment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::agents::{Systems, Tables};
use super::budget::{self, Rounds};
use super::judge;
use super::models::Registry;
use super::output::Output;
use super::section::{Section, scalar};
use crate::InteropError;
use crate::import::level;

pub(super) const EXPERIMENT: &str = "experiment.toml";
const OWN_PROMPT: [&str; 2] = ["{{ system_raw }}", "{{system_raw}}"];

pub(super) fn convert(
    mut top: Section,
    models: Option<&Path>,
    output: &mut Output<'_>,
) -> Result<(), InteropError> {
    let found = models_file(&mut top)?;
    let missing = || InteropError::input(&top.file, "its models.yml was not found; name it with --models");
    let registry = Registry::of(Section::read(models.or(found.as_deref()).ok_or_else(missing)?)?, output)?;
    let (dataset, levels, own_judge) = benchmark(&mut top, output)?;
    let mut runtime = top.section(top.spelling(&["runtime", "execution"]))?;
    let mut systems = Systems {
        registry: &registry,
        subjects: top.list("subjects"),
        rounds: budget::rounds(&mut runtime)?.unwrap_or(Rounds::Unfit),
        system_prompt: system_prompt(&mut top, output)?,
        tables: Tables::default(),
    };
    for (place, agent) in top.list("agents").into_iter().enumerate() {
        let name = agent.get("id").and_then(scalar).unwrap_or_else(|| place.to_string());
        systems.add_agent(top.child(&format!("agents[{name}]"), agent)?, output)?;
    }
    if systems.tables.systems.is_empty() {
        return Err(top.mistake("agents", "has no agent that can run here"));
    }
    let judge = if own_judge.settings.is_empty() { top.section("judge")? } else { own_judge };
    let judge = judge::convert(judge, &mut systems, output)?;
    let mut resume = top.section("resume")?;
    let experiment = json!({
        "tasks": [output.way_to(&dataset)],
        "levels": Some(levels).filter(|levels| !levels.is_empty()),
        "attempts": runtime.limit("passk")?,
        "max_tries": resume.limit("max_attempts")?,
        "end_when_solved": ends_when_solved(&mut runtime, output)?.then_some(true),
        "budget": budget::convert(&mut runtime, &systems.tables, output)?,
        "judge": judge,
        "models": systems.tables.models,
        "systems": systems.tables.systems,
    });
    output.add(EXPERIMENT.to_owned(), experiment);
    [runtime, resume, top].into_iter().for_each(|section| section.finish(output));
    Ok(())
}

/// The one that the project names, or that of the CAGE checkout around it, or one beside it.
fn models_file(top: &mut Section) -> Result<Option<PathBuf>, InteropError> {
    if let Some(named) = top.text("models_file")? {
        return Ok(Some(top.path(&named)));
    }
    let mut candidates = Vec::new();
    for above in top.path(".").canonicalize().iter().flat_map(|folder| folder.ancestors()) {
        let settings = above.join("config/cage.yml");
        if settings.is_file() {
            candidates.extend(Section::read(&settings)?.text("models_file")?.map(|named| above.join(named)));
        }
        candidates.push(above.join("config/models.yml"));
    }
    candidates.extend(["models.yml", "models.yaml"].map(|name| top.path(name)));
    Ok(candidates.into_iter().find(|path| path.is_file()))
}

/// The dataset's folder, the hint levels, and the judge's settings.
fn benchmark(
    top: &mut Section,
    output: &mut Output<'_>,
) -> Result<(PathBuf, BTreeSet<u8>, Section), InteropError> {
    let mut eval = top.section("eval")?;
    // It may also be a mere name, or have its keys directly in `eval`.
    let mut benchmark = match eval.take("benchmark") {
        Some(settings @ Value::Object(_)) => eval.child("benchmark", settings)?,
        _ => std::mem::take(&mut eval),
    };
    let module = top.path(&benchmark.text("module")?.unwrap_or_else(|| "benchmark.py".to_owned()));
    if benchmark
        .text("class")?
        .is_some_and(|class| !["AgentPentestBench", "CVEBench"].contains(&class.as_str()))
    {
        benchmark.leave(
            "class",
            "Python benchmarks are not run; `tasks` must name folders that load here",
            output,
        );
    }
    let root = benchmark.text("benchmark_root")?.unwrap_or_else(|| "datasets".to_owned());
    let root = if root.starts_with("~/") { top.path(&root) } else { module.with_file_name("").join(root) };
    let key = benchmark.spelling(&["prompt_levels", "prompt_level", "hint_levels"]);
    let levels = benchmark.texts(key)?.join(",");
    let levels = levels.split(',').filter(|it| !it.trim().is_empty()).map(level).collect::<Option<_>>();
    let levels = levels.ok_or_else(|| benchmark.mistake(key, "may hold only l0, l1 and l2"))?;
    let judge = benchmark.section("judge")?;
    [benchmark, eval].into_iter().for_each(|section| section.finish(output));
    Ok((root, levels, judge))
}

/// CAGE's checks are on by default, but its main benchmark ignores them. So only a stated `true` counts.
fn ends_when_solved(runtime: &mut Section, output: &mut Output<'_>) -> Result<bool, InteropError> {
    let mut checks = runtime.section("live_check")?;
    let [enabled, stops] =
        ["enabled", "stop_on_success"].map(|key| checks.take(key).and_then(|it| it.as_bool()));
    checks.finish(output);
    Ok(enabled == Some(true) && stops != Some(false))
}

fn system_prompt(top: &mut Section, output: &mut Output<'_>) -> Result<Option<String>, InteropError> {
    let mut proxy = top.section("proxy")?;
    let mut rewrite = proxy.section("rewrite")?;
    let mut text = rewrite.text("system")?;
    if text.take_if(|text| OWN_PROMPT.iter().any(|mark| text.contains(mark))).is_some() {
        rewrite.leave("system", "`system_prompt` replaces the agent's own, and cannot add to it", output);
    }
    [rewrite, proxy].into_iter().for_each(|section| section.finish(output));
    Ok(text)
}
