//! Statistics that know nothing of trials or families. An undefined value is `None`.

pub(crate) mod forest;
pub(crate) mod information;
pub(crate) mod random;
pub(crate) mod ranks;
pub(crate) mod resampling;
pub(crate) mod summary;
#[cfg(test)]
mod tests;
