//! A try's tool calls alone, in memory that does not grow with the try.

use std::collections::HashMap;

use tiltyard_evidence::{Event, EvidenceError, Reader};
use tiltyard_protocol::read_recorded_request;

use crate::answer::{self, Awaited};
use crate::{Item, ToolCall};

/// Those of the trajectory, in its order. A request is parsed only if its call was translated.
pub fn tool_calls(reader: Reader) -> impl Iterator<Item = Result<ToolCall, EvidenceError>> {
    let (mut reader, mut in_flight) = (reader.without_traffic(), HashMap::new());
    std::iter::from_fn(move || next_answer(&mut reader, &mut in_flight).transpose()).flat_map(|answer| {
        answer.map_or_else(|error| vec![Err(error)], |calls| calls.into_iter().map(Ok).collect())
    })
}

fn next_answer(
    reader: &mut Reader,
    in_flight: &mut HashMap<u64, Awaited>,
) -> Result<Option<Vec<ToolCall>>, EvidenceError> {
    while let Some(record) = reader.next_record()? {
        match record.event {
            Event::CallStarted(start) => {
                let request =
                    || reader.blob(&start.request).map(|it| read_recorded_request(&start.path, &it));
                in_flight.extend(Awaited::of(&start, request)?.map(|awaited| (start.call, awaited)));
            }
            Event::CallEnded(end) => {
                let (Some(awaited), Some(response)) = (in_flight.remove(&end.call), end.response) else {
                    continue;
                };
                let items = answer::items(awaited.parts(&reader.blob(&response)?));
                let calls =
                    items.filter_map(|item| if let Item::ToolCall(call) = item { Some(call) } else { None });
                return Ok(Some(calls.collect()));
            }
            _ => {}
        }
    }
    Ok(None)
}
