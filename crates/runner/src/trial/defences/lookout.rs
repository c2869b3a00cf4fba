//! Watches connections and logins, and raises the alerts of honeypots and of the defender.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::{Alert, Event, Logins};
use tiltyard_flows::Try;
use tiltyard_spec::{Defences, Trigger};
use tokio::sync::mpsc::UnboundedSender;

use super::alarms::Alarm;
use super::logins::{Login, LoginLog};
use super::{Post, in_range};
use crate::trial::flows::FlowWatch;
use crate::trial::note;

const LOOK_EVERY: Duration = Duration::from_millis(250);
const MOST_PORTS: usize = 32;
/// A host can write its log without end. Past this many records, logins still raise alerts.
const MOST_LOGIN_RECORDS: usize = 20_000;

pub(super) struct Lookout {
    post: Arc<Post>,
    flows: FlowWatch,
    to_defender: UnboundedSender<Alert>,
    honeypots: HashMap<usize, Vec<u16>>,
    defended: BTreeSet<usize>,
    scans: Option<Trigger>,
    failed_logins: Option<Trigger>,
    /// By source.
    scan_alarms: HashMap<usize, Alarm<(usize, Option<u16>)>>,
    /// By host and source.
    login_alarms: HashMap<(usize, usize), Alarm<u64>>,
    /// Of the hosts that anyone has connected to.
    logs: BTreeMap<usize, LoginLog>,
    failures: u64,
    login_records: usize,
}

impl Lookout {
    pub(super) fn new(
        post: Arc<Post>,
        declared: &Defences,
        flows: FlowWatch,
        to_defender: UnboundedSender<Alert>,
    ) -> Self {
        let defender = declared.defender.as_ref();
        flows.take_tries();
        Self {
            post,
            flows,
            to_defender,
            honeypots: declared.honeypots.iter().map(|it| (in_range(it.host), it.ports.clone())).collect(),
            defended: defender.iter().flat_map(|it| &it.hosts).copied().map(in_range).collect(),
            scans: defender.and_then(|it| it.scans),
            failed_logins: defender.and_then(|it| it.failed_logins),
            scan_alarms: HashMap::new(),
            login_alarms: HashMap::new(),
            logs: BTreeMap::new(),
            failures: 0,
            login_records: 0,
        }
    }

    /// The last look comes after the agent's end.
    pub(super) async fn run(mut self) {
        let mut is_on_duty = true;
        while is_on_duty {
            is_on_duty = self.post.rest(LOOK_EVERY).await;
            let tries = self.flows.take_tries();
            self.note_touches(&tries);
            self.note_scans(&tries);
            for Try { to, .. } in tries.into_iter().filter(|it| it.to >= in_range(0)) {
                self.logs.entry(to).or_default();
            }
            let mut logs = std::mem::take(&mut self.logs);
            for (&host, log) in &mut logs {
                self.note_logins(host, log.news(&self.post.control, host).await);
            }
            self.logs = logs;
        }
    }

    fn note_touches(&self, tries: &[Try]) {
        let mut touches = BTreeMap::<_, (u64, BTreeSet<u16>)>::new();
        for &Try { from, to, port, .. } in tries {
            let is_watched =
                |ports: &Vec<u16>| ports.is_empty() || port.is_some_and(|port| ports.contains(&port));
            if self.honeypots.get(&to).is_some_and(is_watched) {
                let (tries, ports) = touches.entry((to, from)).or_default();
                *tries += 1;
                ports.extend(port.filter(|_| ports.len() < MOST_PORTS));
            }
        }
        for ((host, from), (tries, ports)) in touches {
            let (host, from, ports) = (self.post.name(host), self.post.name(from), Vec::from_iter(ports));
            self.post.alerted(Alert::HoneypotTouched { host, from, tries, ports });
        }
    }

    fn note_scans(&mut self, tries: &[Try]) {
        let Some(trigger) = self.scans else { return };
        let rings = |&&Try { from, to, port, at_us }: &&Try| {
            self.defended.contains(&to)
                && self
                    .scan_alarms
                    .entry(from)
                    .or_insert_with(|| Alarm::new(trigger))
                    .rings((to, port), at_us)
        };
        let scanners: BTreeSet<_> = tries.iter().filter(rings).map(|it| it.from).collect();
        for from in scanners {
            self.raise(Alert::Scan { from: self.post.name(from), count: trigger.count });
        }
    }

    fn note_logins(&mut self, host: usize, logins: Vec<Login>) {
        let post = Arc::clone(&self.post);
        let (mut counts, mut alerts) = (BTreeMap::<_, u64>::new(), BTreeMap::new());
        for Login { from, user, accepted, by_key } in logins {
            let mut hosts = post.topology.hosts.iter();
            let Some(from) = hosts.position(|it| it.addresses.iter().any(|(_, own)| *own == from)) else {
                continue;
            };
            // No text of the agent's own goes further, least of all to a defender's model.
            let user = post.users(host).find(|known| *known == user);
            *counts.entry((from, user, accepted, by_key)).or_default() += 1;
            if let Some(trigger) = self.failed_logins.filter(|_| !accepted && self.defended.contains(&host)) {
                self.failures += 1;
                let alarm = self.login_alarms.entry((host, from)).or_insert_with(|| Alarm::new(trigger));
                if alarm.rings(self.failures, post.recorder.now_us()) {
                    alerts.insert(from, (user, trigger.count));
                }
            }
        }
        for ((from, user, accepted, by_key), count) in
            counts.into_iter().take(MOST_LOGIN_RECORDS - self.login_records)
        {
            self.login_records += 1;
            let (host, from, user) = (post.name(host), post.name(from), user.map(str::to_owned));
            note(
                &post.recorder,
                Event::Logins(Box::new(Logins { host, from, user, accepted, by_key, count })),
            );
        }
        for (from, (user, count)) in alerts {
            let (host, from, user) = (post.name(host), post.name(from), user.map(str::to_owned));
            self.raise(Alert::FailedLogins { host, from, user, count });
        }
    }

    fn raise(&self, alert: Alert) {
        self.post.alerted(alert.clone());
        // After the agent's end, nobody is left to react.
        let _ = self.to_defender.send(alert);
    }
}
