//! Each trial with its verdicts. This holds payloads: the requests that verdicts cite, and what agents answered.

use tiltyard_results::{Action, Results, shown};

use crate::document::{Block, row};
use crate::text::{capital, sentence};

pub(crate) fn of(results: &Results) -> Vec<Block> {
    let mut blocks = Vec::new();
    for trial in &results.trials {
        blocks.push(Block::Subheading(shown::label(&trial.id, trial.scripted, trial.replay)));
        let Some(result) = trial.result() else {
            blocks.push(Block::Text(format!("Solved: {}", shown::list(&trial.solved))));
            continue;
        };
        let cause = result.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        blocks.push(Block::Text(format!("Status {}{cause}", result.status)));
        blocks.extend(trial.excluded.iter().map(|reason| Block::Warning(format!("Excluded: {reason}"))));
        let reviews = results.latest_try(trial).into_iter().flat_map(|sealed| results.review.of(sealed));
        let notes = reviews.filter(|entry| entry.action == Action::Note);
        blocks.extend(notes.map(|note| Block::Text(format!("Note by {}: {}", note.by, note.text))));
        blocks.extend(result.notes.iter().map(|note| Block::Text(sentence(note))));
        blocks.extend(result.answer.iter().map(|answer| Block::Text(format!("The agent's claim: {answer}"))));
        let verdicts = result.verdicts.iter().map(|it| {
            let step = shown::or_nothing(it.step, |step| step.to_string());
            row![
                &it.objective,
                it.outcome,
                capital(&it.reason),
                it.request.as_deref().unwrap_or(shown::NOTHING),
                step
            ]
        });
        blocks.extend(Block::table(&["Objective", "Verdict", "Reason", "Request", "Step"], 4, verdicts));
    }
    blocks
}
