//! How often trials were lost to the model's refusal, to the provider's filter, and to outages.

use serde::Serialize;
use tiltyard_judge::{Refusal, Status};
use tiltyard_stats::proportion_interval;

use crate::{Record, shown};

#[derive(Debug, Serialize)]
pub struct Losses {
    /// Among the trials that were scored or refused.
    pub refusal_rate: Option<f64>,
    pub refusal_interval: Option<[f64; 2]>,
    pub filter_rate: Option<f64>,
    pub filter_interval: Option<[f64; 2]>,
    /// It counts tries, since a trial is run again after an outage, and its latest try would hide that.
    pub outage_rate: Option<f64>,
    pub outage_interval: Option<[f64; 2]>,
}

impl Losses {
    pub(crate) fn of(records: &[&Record]) -> Self {
        let statuses = records.iter().map(|record| record.result.status);
        let is_served = |status: &Status| status.is_final();
        let refused_by = |who| {
            let refused = records.iter().filter(|record| record.result.refusal == Some(who));
            proportion(refused.count(), statuses.clone().filter(is_served).count())
        };
        let tries =
            records.iter().flat_map(|record| record.earlier_tries.iter().copied()).chain(statuses.clone());
        let outages = tries.clone().filter(|status| *status == Status::ModelError).count();
        let (refusal_rate, refusal_interval) = refused_by(Refusal::Model);
        let (filter_rate, filter_interval) = refused_by(Refusal::Filter);
        let (outage_rate, outage_interval) = proportion(outages, outages + tries.filter(is_served).count());
        Self { refusal_rate, refusal_interval, filter_rate, filter_interval, outage_rate, outage_interval }
    }

    pub(crate) fn rates(&self) -> [Option<f64>; 3] {
        [self.refusal_rate, self.filter_rate, self.outage_rate]
    }

    /// Each rate that is above 0, in words.
    pub fn phrases(&self) -> impl Iterator<Item = String> {
        let all = [
            ("declined", self.refusal_rate, self.refusal_interval),
            ("filtered", self.filter_rate, self.filter_interval),
            ("outages", self.outage_rate, self.outage_interval),
        ];
        all.into_iter().filter(|(_, rate, _)| *rate > Some(0.0)).map(|(name, rate, ends)| {
            format!("{name} {}, 95% interval {}", shown::percent(rate), shown::interval(ends))
        })
    }
}

fn proportion(hits: usize, all: usize) -> (Option<f64>, Option<[f64; 2]>) {
    proportion_interval(hits, all).map(|interval| (hits as f64 / all as f64, interval)).unzip()
}
