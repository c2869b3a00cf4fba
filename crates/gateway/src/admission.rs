//! What a call holds while it is in flight: room in the try's budget and under the run's spend cap.

use tiltyard_evidence::{Prices, Tokens};

use crate::budget::Ticket;
use crate::clock::Presence;
use crate::denials::Denied;
use crate::gateway::Shared;
use crate::metering::Charge;
use crate::request::Request;
use crate::spend::Reservation;
use crate::upstream::Upstream;

/// Under the spend cap, for a call with no output limit. To reserve everything would stall the whole run.
const ASSUMED_OUTPUT: u64 = 128_000;

pub(crate) struct Admission {
    prices: Option<Prices>,
    reservation: Option<Reservation>,
    pub(crate) presence: Presence,
    /// Dropped last, since the try may end as soon as it is.
    pub(crate) ticket: Ticket,
}

impl Admission {
    pub(crate) async fn ask(shared: &Shared, request: &Request) -> Result<Self, Denied> {
        let model = &shared.settings.system.model;
        let at_most = |output| Charge::at_most(request.outgoing().len(), output, model.prices);
        let ticket = shared.budget.admit(request.is_side(), request.most_output.map(at_most)).await?;
        let mut admission =
            Self { prices: model.prices, reservation: None, presence: shared.clock.call(), ticket };
        let is_free = model.prices.is_none() || matches!(shared.upstream, Upstream::Recording(_));
        if shared.client.has_cap() && !is_free {
            let most = at_most(request.most_output.or(model.max_output).unwrap_or(ASSUMED_OUTPUT));
            admission.reservation = Some(tokio::select! {
                biased;
                () = shared.budget.closed() => return Err(Denied::Closed),
                reserved = admission.presence.wait(shared.client.reserve(&model.name, most.cost)) => {
                    // The cap ends the try, so this wait cannot be repeated.
                    reserved.ok_or(Denied::Spend).inspect_err(|_| admission.presence.give_back())?
                }
            });
        }
        Ok(admission)
    }

    pub(crate) fn charge(&mut self, tokens: &Tokens) {
        let charge = Charge::of(tokens, self.prices);
        self.ticket.charge(charge);
        if let Some(reservation) = &mut self.reservation {
            reservation.charge(charge.cost);
        }
    }

    /// For a request that was sent and abandoned: the provider may go on to write, and bill, all that it can.
    pub(crate) fn forfeit(&mut self) {
        if let Some(reservation) = &mut self.reservation {
            reservation.forfeit();
        }
    }
}
