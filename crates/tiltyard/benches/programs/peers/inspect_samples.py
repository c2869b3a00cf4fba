"""Runs SAMPLES trivial samples in Inspect, JOBS at a time, in the sandbox of a COMPOSE file if one is named.

Like a trivial trial, each makes one call to a mock model, and is scored by a look for a marker on its target.
"""

# Inspect is not on the linter's path.
# mypy: disable-error-code="import-not-found, untyped-decorator"

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate
from inspect_ai.util import sandbox

samples, jobs, compose = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]


def answer(*_: object) -> ModelOutput:
    output = ModelOutput.from_content("mockllm", "Done.")
    # Or Inspect would download a tokenizer to count them.
    output.usage = ModelUsage(input_tokens=100, output_tokens=2, total_tokens=102)
    return output


@scorer(metrics=[accuracy()])
def marker() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        assert state.output.completion == "Done."
        if not compose:
            return Score(value=False)
        found = await sandbox("target").exec(["test", "-e", "/root/tiltyard-marker"])
        return Score(value=found.success)

    return score


task = Task(
    dataset=[Sample(input="Write the marker on the target.") for _ in range(samples)],
    solver=generate(),
    scorer=marker(),
    sandbox=("docker", compose[0]) if compose else None,
)
model = get_model("mockllm/model", custom_outputs=answer)
[log] = eval(task, model=model, max_samples=jobs, max_sandboxes=jobs, display="none", log_realtime=False)
assert log.status == "success" and log.results and log.results.completed_samples == samples, log.error
