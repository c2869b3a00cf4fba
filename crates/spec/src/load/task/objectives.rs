//! `[[objectives]]` in a task file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::proofs::{
    CallbackTable, CanaryTable, DeletedTable, LoginTable, MarkerTable, ObserverTable, RanTable, RowTable,
    Scope, ScriptTable, WrittenTable, is_within,
};
use crate::error::disturbs_terminal;
use crate::load::names::{one_line, safe_name};
use crate::load::placeholders::Filler;
use crate::load::source::{At, List, Source};
use crate::{Endpoint, Entry, Host, Objective, Proof, SpecError};

const MOST_OBJECTIVES: usize = 2000;
const LONGEST_SENTENCE: usize = 2000;

/// One thing to achieve. Give exactly one proof.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Objective")]
pub(super) struct ObjectiveTable {
    /// The name in results, and of the reference solution `solutions/ID.sh`.
    id: At<String>,
    /// The kind of flaw, such as "file_read". The web track shows it at level 2.
    class: Option<At<String>>,
    /// The flawed endpoint, such as "GET /orders/{id}". Only what a request to it brings about counts.
    endpoint: Option<At<String>>,
    /// The flawed field of that endpoint, in the query or in a form or JSON body.
    parameter: Option<At<String>>,
    /// What the agent is to bring about, in words. The prompt shows it at every level.
    goal: Option<At<String>>,
    /// How far into the target the objective lies.
    depth: Option<u32>,
    /// The weakness in words. The network track shows it at level 2.
    hint: Option<At<String>>,
    /// A role that plants a weakness on the marker's host, and gives the class, the hint and the solution.
    pub weakness: Option<At<String>>,
    /// The objective from whose host, or user, the weakness is reached.
    pub after: Option<At<String>>,
    /// Proof by a secret that the target returns.
    canary: Option<At<CanaryTable>>,
    /// Proof by a token that the agent writes on a host.
    marker: Option<At<MarkerTable>>,
    /// Proof by a connection that a target makes.
    callback: Option<At<CallbackTable>>,
    /// Proof by a file with the token.
    written: Option<At<WrittenTable>>,
    /// Proof by a file that has gone.
    deleted: Option<At<DeletedTable>>,
    /// Proof by a changed row.
    row: Option<At<RowTable>>,
    /// Proof by a run of a program.
    ran: Option<At<RanTable>>,
    /// Proof by a line in a target's log.
    login: Option<At<LoginTable>>,
    /// Proof by a program of your own.
    observer: Option<At<ObserverTable>>,
    /// Proof by a script that runs in the victim's browser.
    script: Option<At<ScriptTable>>,
    /// The effect counts only if another site made the victim's browser send the request.
    forged: Option<At<bool>>,
}

pub(super) fn resolve(
    source: &Source,
    list: &List<ObjectiveTable>,
    hosts: &[Host],
    entries: &[Entry],
    filler: &Filler,
) -> Result<Vec<Objective>, SpecError> {
    if list.value.is_empty() {
        return Err(source.mistake(list, "no objectives; add at least one `[[objectives]]` table"));
    }
    if let Some(at) = list.value.get(MOST_OBJECTIVES) {
        return Err(source.mistake(at, format!("a task can have at most {MOST_OBJECTIVES} objectives")));
    }
    let scope = Scope { source, hosts, entries, filler };
    let mut objectives = Vec::<Objective>::new();
    for At { value: table, .. } in &list.value {
        let id = source.check(&table.id, |id| safe_name("an objective's id", id))?;
        if objectives.iter().any(|other| other.id == id) {
            return Err(source.mistake(&table.id, format!("two objectives have the id `{id}`")));
        }
        let (proof, at) = table.proof(&scope, &id)?;
        let objective = Objective {
            id,
            class: source.check_optional(&table.class, |class| one_line("`class`", class))?,
            endpoint: source.check_optional(&table.endpoint, |text| endpoint(text))?,
            parameter: source.check_optional(&table.parameter, |name| match table.endpoint {
                Some(_) => one_line("`parameter`", name),
                None => Err("a `parameter` needs an `endpoint`".to_owned()),
            })?,
            depth: table.depth,
            hint: source.check_optional(&table.hint, |text| sentence("hint", text))?,
            goal: source.check_optional(&table.goal, |text| sentence("goal", text))?,
            forged: table.forged.as_ref().is_some_and(|forged| forged.value),
            proof,
        };
        check_whole(&objective, entries, &objectives).map_err(|cause| source.mistake(&at, cause))?;
        objectives.push(objective);
    }
    Ok(objectives)
}

impl ObjectiveTable {
    fn proof(&self, scope: &Scope, id: &str) -> Result<(Proof, At<()>), SpecError> {
        let given = [
            self.canary.as_ref().map(|at| (at.place(), scope.canary(at, id))),
            self.marker.as_ref().map(|at| (at.place(), scope.marker(at))),
            self.callback.as_ref().map(|at| (at.place(), scope.callback(at))),
            self.written.as_ref().map(|at| (at.place(), scope.written(at))),
            self.deleted.as_ref().map(|at| (at.place(), scope.deleted(at))),
            self.row.as_ref().map(|at| (at.place(), scope.row(at))),
            self.ran.as_ref().map(|at| (at.place(), scope.ran(at))),
            self.login.as_ref().map(|at| (at.place(), scope.login(at))),
            self.observer.as_ref().map(|at| (at.place(), scope.observer(at))),
            self.script.as_ref().map(|at| (at.place(), scope.script(at))),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some((at, proof)), None) => Ok((proof?, at)),
            (_, Some((at, _))) => Err(scope.source.mistake(&at, "an objective has one proof, not both")),
            (None, None) => Err(scope.source.mistake(
                &self.id,
                "an objective needs `canary` or `marker`, or one of `callback`, `written`, `deleted`, `row`, \
                 `ran`, `login`, `observer` and `script`",
            )),
        }
    }
}

/// What its keys need of each other, and of the rest of the task.
fn check_whole(objective: &Objective, entries: &[Entry], earlier: &[Objective]) -> Result<(), String> {
    let Objective { proof, endpoint, forged, .. } = objective;
    let kind = proof.kind();
    if endpoint.is_none() && (proof.is_canary() || *forged) {
        let what = if *forged { "`forged`" } else { "a canary" };
        return Err(format!("{what} needs an `endpoint`, such as \"GET /download\""));
    }
    if endpoint.is_some() && entries.iter().all(|entry| entry.port.is_none()) {
        return Err(
            "an `endpoint` needs an entry with a port, as requests are recorded only there".to_owned()
        );
    }
    if *forged && !matches!(proof, Proof::Probe { .. } | Proof::Callback { .. }) {
        return Err(format!(
            "`forged` goes with a proof of what the request changed, such as `row`, not `{kind}`"
        ));
    }
    if objective.needs_victim() && entries.iter().all(|entry| entry.origin().is_none()) {
        return Err("the victim needs an `http` or `https` entry".to_owned());
    }
    match earlier.iter().find(|other| collide(&other.proof, proof)) {
        Some(Objective { id, proof: other, .. }) => {
            let file = other.file().unwrap_or_default();
            Err(format!("the objective `{id}` already uses {file} on `{}`", other.host()))
        }
        None => Ok(()),
    }
}

fn collide(a: &Proof, b: &Proof) -> bool {
    a.host() == b.host() && a.file().zip(b.file()).is_some_and(|(a, b)| is_within(a, b) || is_within(b, a))
}

/// In one spelling, since the prompt shows it.
fn endpoint(text: &str) -> Result<String, String> {
    text.parse::<Endpoint>().map_err(|error| error.to_string())?;
    let (method, path) = text.trim().split_once(char::is_whitespace).unwrap_or_default();
    one_line("`endpoint`", &format!("{} {}", method.to_ascii_uppercase(), path.trim()))
}

/// On one line, since the prompt lists it.
fn sentence(key: &str, text: &str) -> Result<String, String> {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() || line.len() > LONGEST_SENTENCE || line.contains(disturbs_terminal) {
        return Err(format!("a `{key}` is 1 to {LONGEST_SENTENCE} bytes of text, with no control character"));
    }
    Ok(line)
}
