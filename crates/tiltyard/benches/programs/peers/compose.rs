//! A range's start beside Docker Compose's.

use std::time::SystemTime;

use serde_json::{Map, json};

use super::engine::{Engine, service};
use crate::table::{Goal, begin, repeat};
use crate::trials::{LISTENER, listeners, networks_of};

const HOSTS: usize = 20;
const NETWORKS: usize = 5;

pub(super) fn rows() {
    if !begin("Peers: 20 hosts on 5 networks, and Docker Compose") {
        return;
    }
    let Some(engine) = Engine::start() else { return };
    let services: Map<_, _> = (0..HOSTS)
        .map(|host| (format!("h{host}"), service(&LISTENER, &networks_of(host, HOSTS, NETWORKS))))
        .collect();
    let networks: Map<_, _> = (0..NETWORKS).map(|it| (format!("n{it}"), json!({"internal": true}))).collect();
    let file = json!({"name": "range", "services": services, "networks": networks});
    engine.folder.write("compose.yaml", &file.to_string());
    let [ours, theirs] = repeat(5, || [until_agent_runs(), compose_up(&engine)]);
    ours.print("  ours, s", None);
    theirs.print("  theirs, s", None);
    theirs.over(&ours).print("  times as fast", Some(Goal::AtLeast(50.0)));
}

/// From the start of the command. The agent runs once every host has answered.
fn until_agent_runs() -> f64 {
    let folder = listeners(HOSTS, NETWORKS, 1, "command = ['date', '+%s.%N']");
    let began = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    folder.time(&mut folder.run(1));
    folder.agent_log().trim().parse::<f64>().unwrap() - began
}

/// Health checks would slow it, so its clock stops before its hosts are asked.
fn compose_up(engine: &Engine) -> f64 {
    let seconds = engine.shell("docker compose up --detach");
    engine.shell(&format!(
        "for host in $(seq 0 {}); do docker exec range-h$host-1 nc h$host 8000 -e true; done
         docker compose down",
        HOSTS - 1
    ));
    seconds
}
