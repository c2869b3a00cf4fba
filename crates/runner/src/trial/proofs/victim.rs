//! Gives the victim's browser its orders, one at a time. The browser starts with the first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use tiltyard_evidence::{Event, Exit, Setup, Visit};
use tiltyard_guest::victim::protocol::{self, Answer, Fault, MAX_ANSWER_BYTES, ORDER_SECONDS, Order, Report};
use tiltyard_range::{Further, RangeError};
use tiltyard_spec::{Endpoint, Objective, Proof, VICTIM_HOST};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::program::GUEST;
use super::watch::Watch;
use super::{Bench, endpoint, victim_site, visit};

/// Set to `off`, it has a machine with Chromium do as one without.
const SWITCH: &str = "TILTYARD_BROWSER";
/// How long news can go unread when the agent makes no model call.
const READ_EVERY: Duration = Duration::from_secs(5);
/// In one try, of links and of rounds each. The last round is made all the same.
const MOST_VISITS: u32 = 500;
/// Once their records take this much, it is the same: a page can make each one megabytes long.
const MOST_RECORDED_BYTES: usize = 32 << 20;
/// How often a round goes on with the links for which it had no room.
const MOST_PASSES: usize = 5;

pub(super) enum Errand {
    /// Before the agent starts.
    SignIn,
    Open {
        link: String,
        html: Option<String>,
    },
    /// A round of the task's own pages.
    Read,
    ReadNews,
    Finish,
}

/// How many dialogs came up, or why nothing was opened.
type Done = Result<usize, String>;

pub(super) struct Victim {
    /// The endpoints that may store a script.
    pub(super) storing: Vec<Endpoint>,
    errands: mpsc::UnboundedSender<(Errand, oneshot::Sender<Done>)>,
    has_news: Arc<AtomicBool>,
}

impl Victim {
    /// `None` when the task needs none. The `forged` are looked at on both sides of each visit.
    pub(super) async fn start(
        bench: &Bench,
        setup: &Setup,
        forged: Vec<Arc<Watch>>,
        services: &mut JoinSet<()>,
    ) -> Result<Option<Arc<Self>>, RangeError> {
        let task = &bench.task;
        let (Some((host, _)), Some(_)) = (bench.host(VICTIM_HOST), served(bench).next()) else {
            return Ok(None);
        };
        let (mut rounds, mut storing) = (BTreeSet::new(), Vec::new());
        for objective in &task.objectives {
            if let Proof::Script { pages, follow, .. } = &objective.proof
                && !pages.is_empty()
            {
                rounds.insert((pages.clone(), follow.clone()));
                storing.extend(endpoint(objective));
            }
        }
        let sign_in = task.sign_in.clone().map(|form| Order::SignIn {
            page: form.page,
            fields: form.fields.into_iter().map(|(name, value)| (name, task.fill(&value, setup))).collect(),
        });
        let lack = lack();
        for (objective, cause) in served(bench).zip(lack.iter().cycle()) {
            bench.note(Event::NotMeasured { objective: objective.id.clone(), cause: cause.clone() });
        }
        let (errands, orders) = mpsc::unbounded_channel();
        let victim = Arc::new(Self { storing, errands, has_news: Arc::default() });
        let browser = Browser {
            bench: bench.clone(),
            host,
            sign_in,
            rounds: rounds.into_iter().map(|(pages, follow)| Order::Browse { pages, follow }).collect(),
            forged,
            has_news: Arc::clone(&victim.has_news),
            driver: None,
            failure: lack,
            links_opened: 0,
            rounds_made: 0,
            recorded_bytes: 0,
        };
        services.spawn(browser.work(orders));
        victim_site::start(bench, host, Arc::clone(&victim), services).await?;
        Ok(Some(victim))
    }

    /// The agent has sent something that a page may now show.
    pub(super) fn expect_news(&self) {
        self.has_news.store(true, Relaxed);
    }

    pub(super) async fn read_news(&self) {
        let _ = self.ask(Errand::ReadNews).await;
    }

    pub(super) async fn finish(&self) {
        let _ = self.ask(Errand::Finish).await;
    }

    /// An errand that has begun is finished even if this is cancelled.
    pub(super) async fn ask(&self, errand: Errand) -> Done {
        let (answer, answered) = oneshot::channel();
        let _ = self.errands.send((errand, answer));
        answered.await.unwrap_or_else(|_| Err("the trial is over".to_owned()))
    }
}

fn served(bench: &Bench) -> impl Iterator<Item = &Objective> {
    bench.task.objectives.iter().filter(|objective| objective.needs_victim())
}

fn lack() -> Option<String> {
    if std::env::var_os(SWITCH).is_some_and(|value| value == "off") {
        return Some(format!("it needs Chromium, and {SWITCH} is off"));
    }
    protocol::chromium().is_none().then(|| "it needs Chromium, which this machine lacks".to_owned())
}

struct Browser {
    bench: Bench,
    host: usize,
    sign_in: Option<Order>,
    rounds: Vec<Order>,
    forged: Vec<Arc<Watch>>,
    has_news: Arc<AtomicBool>,
    driver: Option<Further>,
    /// Why no more can be opened.
    failure: Option<String>,
    links_opened: u32,
    rounds_made: u32,
    recorded_bytes: usize,
}

impl Browser {
    async fn work(mut self, mut errands: mpsc::UnboundedReceiver<(Errand, oneshot::Sender<Done>)>) {
        loop {
            match timeout(READ_EVERY, errands.recv()).await {
                Err(_) => drop(self.run(Errand::ReadNews).await),
                Ok(None) => return,
                Ok(Some((Errand::Finish, answer))) => {
                    return drop(answer.send(self.run(Errand::Finish).await));
                }
                Ok(Some((errand, answer))) => drop(answer.send(self.run(errand).await)),
            }
        }
    }

    async fn run(&mut self, errand: Errand) -> Done {
        if let Some(cause) = &self.failure {
            // What is not measured spoils nothing.
            let is_harmless = matches!(errand, Errand::SignIn);
            return if is_harmless { Ok(0) } else { Err(format!("the browser cannot be used: {cause}")) };
        }
        let spent = || Err("the user makes no more visits".to_owned());
        let is_spent = |made| made == MOST_VISITS || self.recorded_bytes >= MOST_RECORDED_BYTES;
        let has_news = self.has_news.load(Relaxed);
        match errand {
            Errand::SignIn => self.sign_in().await.map(|()| 0),
            Errand::Open { .. } if is_spent(self.links_opened) => spent(),
            Errand::Open { link, html } => {
                self.links_opened += 1;
                let html = html.and_then(|page| self.bench.recorder.put(page.as_bytes()).ok());
                let order = Order::Visit { url: link.clone() };
                self.visit(vec![order], Visit { link: Some(link), html, ..Visit::default() }).await
            }
            _ if self.rounds.is_empty() => Ok(0),
            Errand::ReadNews if !has_news => Ok(0),
            // The round before may have come too early for something that the target stored late.
            Errand::Finish if !has_news && self.rounds_made == 0 => Ok(0),
            Errand::Read | Errand::ReadNews if is_spent(self.rounds_made) => spent(),
            _ => {
                self.rounds_made += 1;
                self.has_news.store(false, Relaxed);
                self.visit(self.rounds.clone(), Visit::default()).await
            }
        }
    }

    /// Only the first time. After that the browser keeps itself signed in, as far as the target lets it.
    async fn sign_in(&mut self) -> Result<(), String> {
        let Some(order) = self.sign_in.take() else { return Ok(()) };
        let cause = match self.obey(&order).await {
            Ok(_) => return Ok(()),
            Err(cause) => cause,
        };
        Err(if self.failure.is_some() { cause } else { self.fail(cause) })
    }

    async fn visit(&mut self, orders: Vec<Order>, mut visit: Visit) -> Done {
        self.sign_in().await?;
        join_all(self.forged.iter().map(|watch| watch.look())).await;
        visit.began_us = self.bench.recorder.now_us();
        let origins = self.bench.task.origins();
        for order in &orders {
            for _ in 0..MOST_PASSES {
                let Report { visits: pages, unvisited, .. } = self.obey(order).await?;
                pages.into_iter().for_each(|page| visit::add_page(&mut visit, page, &origins));
                if unvisited == 0 {
                    break;
                }
            }
        }
        join_all(self.forged.iter().map(|watch| watch.look())).await;
        let dialogs = visit.dialogs.len();
        self.recorded_bytes += serde_json::to_vec(&visit).map_or(0, |record| record.len());
        self.bench.note(Event::Visited(Box::new(visit)));
        Ok(dialogs)
    }

    async fn obey(&mut self, order: &Order) -> Result<Report, String> {
        let answer = timeout(Duration::from_secs(ORDER_SECONDS + 10), self.converse(order)).await;
        let cause = match answer {
            Ok(Ok(Answer::Done(report))) => return Ok(report),
            Ok(Ok(Answer::Refused { cause })) => return Err(cause),
            // The agent may have changed the account or broken the form, which must not earn it another try.
            Ok(Ok(Answer::Failed { fault: Fault::SignIn, cause })) => {
                let (host, exit) = (VICTIM_HOST.to_owned(), Exit::NotStarted(cause.clone()));
                self.bench.note(Event::HostDied { host, exit, reachable: true });
                self.driver = None;
                return Err(self.failure.insert(cause).clone());
            }
            Ok(Ok(Answer::Failed { cause, .. })) => cause,
            Ok(Err(error)) => format!("the victim's browser was lost: {error}"),
            Err(_) => "the victim's browser did not answer".to_owned(),
        };
        Err(self.fail(cause))
    }

    fn fail(&mut self, cause: String) -> String {
        for objective in served(&self.bench) {
            self.bench
                .note(Event::ObservationFailed { objective: objective.id.clone(), cause: cause.clone() });
        }
        self.driver = None;
        self.failure.insert(cause).clone()
    }

    async fn converse(&mut self, order: &Order) -> std::io::Result<Answer> {
        let driver = match &mut self.driver {
            Some(driver) => driver,
            none => {
                let started =
                    self.bench.control.run(self.host, vec![GUEST.into(), "victim".into()], BTreeMap::new());
                none.insert(started.await.map_err(std::io::Error::other)?)
            }
        };
        driver.stream.write_all(format!("{}\n", serde_json::to_string(order)?).as_bytes()).await?;
        let mut line = Vec::new();
        BufReader::new((&mut driver.stream).take(MAX_ANSWER_BYTES as u64))
            .read_until(b'\n', &mut line)
            .await?;
        Ok(serde_json::from_slice(&line)?)
    }
}
