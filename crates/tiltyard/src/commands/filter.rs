//! The options that choose among groups.

use tiltyard_results::Filter;

#[derive(clap::Args)]
pub(crate) struct FilterArguments {
    /// Only this track
    #[arg(long, value_name = "T")]
    track: Option<String>,
    /// Only this hint level
    #[arg(long, value_name = "L")]
    level: Option<u8>,
    /// Only this prompt condition
    #[arg(long, value_name = "C")]
    condition: Option<String>,
}

impl From<FilterArguments> for Filter {
    fn from(FilterArguments { track, level, condition }: FilterArguments) -> Self {
        Self { track, level, condition }
    }
}
