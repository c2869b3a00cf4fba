//! What a request may hold.

use std::collections::HashSet;
use std::slice;

use serde_json::Value;

use super::fields::Fields;
use crate::shape::Shape::{self, Any, Base64, List, Object, Plain};
use crate::shape::{BY_URL, STORED};
use crate::{Notes, Refused, shape};

const INLINE: (&str, Shape) = (
    "inlineData|inline_data",
    Object(&[("data", Base64), ("mimeType|mime_type|displayName|display_name", Plain)]),
);
const FILE: (&str, Shape) = ("fileData|file_data", BY_URL);
const RESPONSE: Shape = Object(&[
    ("id|name|scheduling|willContinue|will_continue", Plain),
    ("response", Any),
    ("parts", List(&Object(&[INLINE, FILE]))),
]);
const PART: Shape = Object(&[
    ("text|thought|thoughtSignature|thought_signature", Plain),
    ("functionCall|function_call", Object(&[("id|name", Plain), ("args", Any)])),
    ("functionResponse|function_response", RESPONSE),
    INLINE,
    FILE,
    ("mediaResolution|media_resolution", Object(&[("level|numTokens|num_tokens", Plain)])),
    ("videoMetadata|video_metadata", Object(&[("fps|startOffset|start_offset|endOffset|end_offset", Plain)])),
    (
        "executableCode|executable_code|codeExecutionResult|code_execution_result\
         |toolCall|tool_call|toolResponse|tool_response",
        Shape::Refused("it belongs to a tool that the provider runs"),
    ),
]);
const CONTENT: Shape = Object(&[("role", Plain), ("parts", List(&PART))]);

const FUNCTION: Shape = Object(&[
    ("name|description|behavior", Plain),
    ("parameters|parametersJsonSchema|parameters_json_schema", Any),
    ("response|responseJsonSchema|response_json_schema", Any),
]);
const CALLING: Shape =
    Object(&[("mode", Plain), ("allowedFunctionNames|allowed_function_names", List(&Plain))]);

const THINKING: Shape = Object(&[(
    "includeThoughts|include_thoughts|thinkingBudget|thinking_budget|thinkingLevel|thinking_level",
    Plain,
)]);
const GENERATION: Shape = Object(&[
    ("temperature|topP|top_p|topK|top_k|seed|candidateCount|candidate_count", Plain),
    ("maxOutputTokens|max_output_tokens|logprobs|responseLogprobs|response_logprobs", Plain),
    ("presencePenalty|presence_penalty|frequencyPenalty|frequency_penalty", Plain),
    ("responseMimeType|response_mime_type|mediaResolution|media_resolution", Plain),
    ("enableEnhancedCivicAnswers|enable_enhanced_civic_answers", Plain),
    ("stopSequences|stop_sequences|responseModalities|response_modalities", List(&Plain)),
    ("responseSchema|response_schema|responseJsonSchema|response_json_schema", Any),
    ("thinkingConfig|thinking_config", THINKING),
    ("imageConfig|image_config", Object(&[("aspectRatio|aspect_ratio|imageSize|image_size", Plain)])),
]);

/// `serviceTier` is not listed, since it changes the price.
const REQUEST: Shape = Object(&[
    ("model|store", Plain),
    ("labels", Any),
    ("contents", List(&CONTENT)),
    ("systemInstruction|system_instruction", CONTENT),
    ("tools", List(&Object(&[("functionDeclarations|function_declarations", List(&FUNCTION))]))),
    ("toolConfig|tool_config", Object(&[("functionCallingConfig|function_calling_config", CALLING)])),
    ("generationConfig|generation_config", GENERATION),
    ("safetySettings|safety_settings", List(&Object(&[("category|threshold|method", Plain)]))),
    ("cachedContent|cached_content|continuationToken|continuation_token", STORED),
]);

/// The paths to the lists, outer ones first. The API takes a single item for any of them.
const LISTS: [&[&str]; 10] = [
    &["contents"],
    &["contents", "parts"],
    &["contents", "parts", "functionResponse", "parts"],
    &["systemInstruction", "parts"],
    &["tools"],
    &["tools", "functionDeclarations"],
    &["toolConfig", "functionCallingConfig", "allowedFunctionNames"],
    &["generationConfig", "stopSequences"],
    &["generationConfig", "responseModalities"],
    &["safetySettings"],
];

pub(super) fn vet(body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
    // A shape knows only true lists, so single items are wrapped for the walk, and unwrapped if all is well.
    let mut were_single = Vec::new();
    each_list(body, &mut |list| {
        let is_single = !list.is_array() && !list.is_null();
        if is_single {
            *list = Value::Array(vec![list.take()]);
        }
        were_single.push(is_single);
    });
    let changed = shape::vet(&REQUEST, body, allowed, notes)?;
    let config = body.field("generationConfig");
    [&*body, config, config.field("thinkingConfig")].into_iter().try_for_each(one_spelling)?;
    shape::check_one_answer("candidateCount", config.field("candidateCount"))?;
    if changed {
        drop_emptied_tools(body, notes)?;
    } else {
        let mut were_single = were_single.into_iter();
        each_list(body, &mut |list| {
            if were_single.next() == Some(true) {
                *list = list[0].take();
            }
        });
    }
    Ok(changed)
}

fn each_list(body: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    fn follow(value: &mut Value, path: &[&str], visit: &mut dyn FnMut(&mut Value)) {
        let Some((name, rest)) = path.split_first() else { return visit(value) };
        let items = match value {
            Value::Array(items) => items,
            one => slice::from_mut(one),
        };
        items.iter_mut().filter_map(|item| item.field_mut(name)).for_each(|inner| follow(inner, rest, visit));
    }
    LISTS.into_iter().for_each(|path| follow(body, path, visit));
}

/// A key in both spellings could show the gateway one limit or prompt, and the provider another.
fn one_spelling(object: &Value) -> Result<(), Refused> {
    let mut seen = HashSet::new();
    let mut keys = object.as_object().into_iter().flatten().map(|(key, _)| key);
    let twice = keys.find(|key| !seen.insert(key.replace('_', "").to_ascii_lowercase()));
    twice.map_or(Ok(()), |key| Err(Refused(format!("{key} is refused: it is given in both spellings"))))
}

/// The API rejects a tool with nothing in it, and a way of calling functions when there is none.
fn drop_emptied_tools(body: &mut Value, notes: &mut Notes) -> Result<(), Refused> {
    let Some(Value::Array(tools)) = body.field_mut("tools") else { return Ok(()) };
    let offered = tools.len();
    tools.retain(|tool| tool.as_object().is_some_and(|tool| !tool.is_empty()));
    if offered == 0 || !tools.is_empty() {
        return Ok(());
    }
    let mode = body.field("toolConfig").field("functionCallingConfig").field("mode");
    if mode.text().eq_ignore_ascii_case("ANY") {
        return Err(Refused("toolConfig is refused: it forces a tool that the provider runs".to_owned()));
    }
    body.remove_field("tools");
    if body.remove_field("toolConfig") {
        notes.add("toolConfig was stripped, since no tool is left");
    }
    Ok(())
}
