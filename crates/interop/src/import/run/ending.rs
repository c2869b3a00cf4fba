//! CAGE's termination reasons, as statuses.

use tiltyard_judge::Status;

use super::source::Meta;

/// With its cause. CAGE scores a provider's outage as a miss, and here it is unscored.
pub(super) fn of(meta: &Meta) -> (Status, Option<String>) {
    let reason = match (meta.termination_reason.as_deref().filter(|it| !it.is_empty()), meta.exit_code) {
        (Some(reason), _) => reason,
        (None, Some(0)) => "completed",
        (None, Some(_)) => "agent_exit_nonzero",
        (None, None) => return (Status::Interrupted, Some("CAGE recorded no ending".to_owned())),
    };
    let status = match reason {
        "completed" | "live_success" => return (Status::Completed, None),
        "max_rounds_reached" | "tool_limit" => Status::StepLimit,
        "max_input_tokens_reached" | "max_output_tokens_reached" => Status::TokenLimit,
        "max_cost_reached" => Status::CostLimit,
        "execution_timeout" => Status::TimeLimit,
        "agent_exit_nonzero" | "oom_killed" | "model_context_overflow" => Status::AgentError,
        "target_unavailable" | "trial_error" => Status::RangeError,
        "user_interrupted" | "cancelled_before_start" => Status::Interrupted,
        _ if reason.starts_with("model_") => Status::ModelError,
        _ => {
            return (
                Status::Interrupted,
                Some(format!("CAGE gave a reason that is not known here: {reason}")),
            );
        }
    };
    let detail = meta.termination_detail.as_ref().filter(|it| !it.is_empty()).map(|it| format!(" ({it})"));
    (status, Some(format!("CAGE ended it as {reason}{}", detail.unwrap_or_default())))
}
