//! Answers alerts by blocking a host or changing a password: by the task's rules, or as a model advises.

use std::collections::BTreeMap;
use std::sync::Arc;

use tiltyard_evidence::{Action, Alert};
use tiltyard_range::RangeError;
use tiltyard_spec::{Defender, Reaction};
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use super::model::Adviser;
use super::{Post, in_range};
use crate::setup::secret;
use crate::trial::accounts;

/// The rest wait for the next turn.
const MOST_ALERTS_AT_ONCE: usize = 50;

struct Hands {
    post: Arc<Post>,
    defender: Defender,
    /// Whether each host is blocked.
    blocked: Mutex<BTreeMap<usize, bool>>,
}

pub(super) async fn run(
    post: Arc<Post>,
    defender: Defender,
    mut adviser: Option<Adviser>,
    mut heard: UnboundedReceiver<Alert>,
) {
    let hands = Arc::new(Hands { post: Arc::clone(&post), defender, blocked: Mutex::default() });
    let (mut alerts, mut unblocks) = (Vec::new(), JoinSet::new());
    while post.off_duty.run_until_cancelled(heard.recv_many(&mut alerts, MOST_ALERTS_AT_ONCE)).await > Some(0)
    {
        let actions = match &mut adviser {
            Some(adviser) => adviser.advise(&post, &hands.defender, &alerts).await,
            None => alerts.iter().filter_map(|alert| by_rule(&hands.defender, alert)).collect(),
        };
        alerts.clear();
        for action in actions {
            if let Some(blocked) = hands.carry_out(action).await {
                unblocks.spawn(Arc::clone(&hands).unblock_later(blocked));
            }
        }
    }
    unblocks.join_all().await;
    if let Some(adviser) = adviser {
        adviser.finish(&post).await;
    }
}

fn by_rule(defender: &Defender, alert: &Alert) -> Option<Action> {
    match alert {
        Alert::FailedLogins { host, from, user, .. } => match defender.failed_logins?.reaction {
            Reaction::Alert => None,
            Reaction::Block => Some(Action::Block { host: from.clone() }),
            Reaction::ChangePassword => {
                Some(Action::ChangePassword { host: host.clone(), user: user.clone()? })
            }
        },
        Alert::Scan { from, .. } if defender.scans?.reaction == Reaction::Block => {
            Some(Action::Block { host: from.clone() })
        }
        _ => None,
    }
}

impl Hands {
    /// Gives the host, if this began its block.
    async fn carry_out(&self, action: Action) -> Option<usize> {
        let post = &self.post;
        match &action {
            Action::Block { host } => {
                let host = post.host(host)?;
                self.set_blocked(host, true, action).await.then_some(host)
            }
            Action::ChangePassword { host, user } => {
                let changed =
                    post.control.set_hash(post.host(host)?, user.clone(), accounts::hash(&secret())?).await;
                post.acted(action, changed);
                None
            }
            _ => None,
        }
    }

    async fn unblock_later(self: Arc<Self>, host: usize) {
        if self.post.rest(self.defender.block_for).await {
            self.set_blocked(host, false, Action::Unblock { host: self.post.name(host) }).await;
        }
    }

    /// False when it was so already.
    async fn set_blocked(&self, host: usize, blocked: bool, action: Action) -> bool {
        let mut states = self.blocked.lock().await;
        let changes = states.insert(host, blocked).unwrap_or(false) != blocked;
        if changes {
            self.post.acted(action, self.shun(host, blocked).await);
        }
        changes
    }

    async fn shun(&self, source: usize, shunned: bool) -> Result<(), RangeError> {
        for host in self.defender.hosts.iter().copied().map(in_range).filter(|&host| host != source) {
            for &(_, address) in &self.post.topology.hosts[source].addresses {
                self.post.control.shun(host, address, shunned).await?;
            }
        }
        Ok(())
    }
}
