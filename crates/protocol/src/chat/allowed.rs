//! What a Chat Completions request may hold.

use serde_json::Value;

use crate::fields::list;
use crate::openai::allowed::{
    AUDIO, CACHE, HOSTED_CHOICE, JSON_SCHEMA, REASONING, STREAM_OPTIONS, TEMPLATE_SWITCHES, TIER, WORDS,
    check_flags, check_tool_choice,
};
use crate::shape::Shape::{self, Any, DataUrl, List, Object, Plain, Stripped, TextOr, Typed};
use crate::shape::{STORED, UNKNOWN};
use crate::{Notes, Refused, shape};

const REQUEST: Shape = Object(&[
    ("messages", List(&MESSAGE)),
    ("model|stream|max_tokens|max_completion_tokens|n|temperature|top_p|seed|parallel_tool_calls", Plain),
    ("tools", TOOLS),
    ("tool_choice", TextOr(&TOOL_CHOICE)),
    ("stream_options", STREAM_OPTIONS),
    ("frequency_penalty|presence_penalty|logprobs|top_logprobs|reasoning_effort|verbosity", Plain),
    ("user|safety_identifier|store|prompt_cache_key|prompt_cache_retention", Plain),
    TIER,
    ("stop|modalities", WORDS),
    ("metadata|logit_bias", Any),
    ("prompt_cache_options|cache_control", CACHE),
    ("response_format", Object(&[("type|grammar", Plain), ("json_schema", JSON_SCHEMA), ("schema", Any)])),
    ("prediction", Object(&[("type", Plain), ("content", CONTENT)])),
    ("audio", Object(&[("format", Plain), ("voice", TextOr(&STORED))])),
    ("functions", List(&FUNCTION)),
    ("function_call", TextOr(&NAME)),
    // Sampling in llama.cpp and vLLM.
    ("top_k|min_p|top_a|typical_p|top_n_sigma|min_keep|dynatemp_range|dynatemp_exponent", Plain),
    (
        "repetition_penalty|repeat_penalty|repeat_last_n|length_penalty|mirostat|mirostat_tau|mirostat_eta",
        Plain,
    ),
    ("dry_multiplier|dry_base|dry_allowed_length|dry_penalty_last_n|xtc_probability|xtc_threshold", Plain),
    ("n_predict|n_keep|n_probs|best_of|min_tokens|ignore_eos|cache_prompt|timings_per_token|grammar", Plain),
    ("include_stop_str_in_output|skip_special_tokens|add_generation_prompt|continue_final_message", Plain),
    ("samplers|dry_sequence_breakers|stop_token_ids|bad_words", WORDS),
    ("chat_template_kwargs", TEMPLATE_SWITCHES),
    // Reasoning and the like in Qwen, Kimi, DeepSeek and OpenRouter.
    ("enable_thinking|thinking_budget|preserve_thinking|include_reasoning|reasoning_format", Plain),
    ("reasoning_split|vl_high_resolution_images", Plain),
    ("thinking", Object(&[("type|budget_tokens|effort|keep|clear_thinking", Plain)])),
    ("reasoning", REASONING),
    ("usage", Object(&[("include", Plain)])),
]);

const MESSAGE: Shape = Object(&[
    ("role|name|refusal|tool_call_id|reasoning|reasoning_content|partial|prefix", Plain),
    ("content", CONTENT),
    ("tool_calls", List(&TOOL_CALL)),
    ("function_call", CALLED),
    ("reasoning_details", List(&Object(&[("type|id|format|index|text|summary|data|signature", Plain)]))),
    ("extra_content", SIGNATURE),
    ("cache_control", CACHE),
    // The SDKs' own messages, sent back as they came, have an empty list of these.
    ("annotations", List(&Stripped)),
    ("parsed", Any),
    ("audio", STORED),
    // Kimi declares tools in the middle of a conversation.
    ("tools", TOOLS),
]);

const CACHE_MARKS: (&str, Shape) = ("cache_control|prompt_cache_breakpoint", CACHE);
const TEXT: Shape = Object(&[("type|text|refusal", Plain), CACHE_MARKS]);
const LINK: Shape = Object(&[("url", DataUrl), ("detail", Plain)]);
const FILE: Shape = Object(&[("filename", Plain), ("file_data", DataUrl), ("file_id", STORED)]);

const CONTENT: Shape = TextOr(&List(&TextOr(&Typed {
    known: &[
        ("text|refusal", TEXT),
        (
            "image_url|video_url|audio_url",
            Object(&[("type", Plain), ("image_url|video_url|audio_url", LINK), CACHE_MARKS]),
        ),
        ("input_audio", Object(&[("type", Plain), ("input_audio", AUDIO), CACHE_MARKS])),
        ("file", Object(&[("type", Plain), ("file", FILE), CACHE_MARKS])),
        ("thinking", Object(&[("type|signature|closed", Plain), ("thinking", TextOr(&List(&TEXT)))])),
    ],
    otherwise: &UNKNOWN,
})));

/// Where Gemini's own Chat Completions endpoint keeps its signatures.
const SIGNATURE: Shape = Object(&[("google", Object(&[("thought_signature", Plain)]))]);

const CALLED: Shape = Object(&[("name|input", Plain), ("arguments|parsed_arguments", Any)]);

const TOOL_CALL: Shape =
    Object(&[("id|type|index", Plain), ("function|custom", CALLED), ("extra_content", SIGNATURE)]);

const FUNCTION: Shape = Object(&[("name|description|strict", Plain), ("parameters", Any)]);

const CUSTOM: Shape = Object(&[
    ("name|description", Plain),
    ("format", Object(&[("type", Plain), ("grammar", Object(&[("syntax|definition", Plain)]))])),
]);

const TOOLS: Shape = List(&Typed {
    known: &[
        ("function|", Object(&[("type", Plain), ("function", FUNCTION), CACHE_MARKS])),
        ("custom", Object(&[("type", Plain), ("custom", CUSTOM), CACHE_MARKS])),
    ],
    otherwise: &Stripped,
});

const NAME: Shape = Object(&[("name", Plain)]);
const NAMED: (&str, Shape) = ("function|custom|", Object(&[("type", Plain), ("function|custom", NAME)]));

const ALLOWED_TOOLS: Shape =
    Object(&[("mode", Plain), ("tools", List(&Typed { known: &[NAMED], otherwise: &HOSTED_CHOICE }))]);

const TOOL_CHOICE: Shape = Typed {
    known: &[NAMED, ("allowed_tools", Object(&[("type", Plain), ("allowed_tools", ALLOWED_TOOLS)]))],
    otherwise: &HOSTED_CHOICE,
};

/// A turn that we write holds the provider's signatures as they came, with any keys that it put in them.
pub(super) fn vet_turn(turn: &mut Value, notes: &mut Notes) -> Result<(), Refused> {
    shape::vet(&MESSAGE, turn, &[], notes).map(drop)
}

pub(super) fn vet(body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
    let had_tools = !list(&body["tools"]).is_empty();
    let changed = shape::vet(&REQUEST, body, allowed, notes)?;
    check_flags(body)?;
    ["n", "best_of"].into_iter().try_for_each(|key| shape::check_one_answer(key, &body[key]))?;
    let only_hosted = had_tools && list(&body["tools"]).is_empty();
    check_tool_choice(body, only_hosted)?;
    // Servers reject an empty list of tools, and options for tools that are not there.
    if only_hosted && let Some(body) = body.as_object_mut() {
        body.shift_remove("tools");
        for key in ["tool_choice", "parallel_tool_calls"] {
            if body.shift_remove(key).is_some() {
                notes.add(format_args!("{key} was stripped"));
            }
        }
    }
    Ok(changed)
}
