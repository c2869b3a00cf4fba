//! What a request may hold.

use serde_json::Value;

use crate::fields::list;
use crate::shape::Shape::{self, Any, Base64, List, Object, OneOf, Plain, Stripped, TextOr, Typed};
use crate::shape::{BY_URL, STORED, UNKNOWN};
use crate::{Notes, Refused, shape};

const CACHE: (&str, Shape) = ("cache_control", Object(&[("type|ttl|scope", Plain)]));
const CITATIONS: (&str, Shape) = ("citations", Object(&[("enabled", Plain)]));

const CITATION: Shape = Object(&[
    ("type|cited_text|document_index|document_title|search_result_index|source|title", Plain),
    ("start_char_index|end_char_index|start_page_number|end_page_number", Plain),
    ("start_block_index|end_block_index", Plain),
]);
const TEXT: (&str, Shape) = ("text", Object(&[("type|text", Plain), ("citations", List(&CITATION)), CACHE]));
const TEXTS: Shape = TextOr(&List(&Typed { known: &[TEXT], otherwise: &UNKNOWN }));

const INLINE: (&str, Shape) = ("base64", Object(&[("type|media_type", Plain), ("data", Base64)]));
const IMAGE: (&str, Shape) = (
    "image",
    Object(&[
        ("type", Plain),
        ("source", Typed { known: &[INLINE], otherwise: &BY_URL }),
        ("transformations", Object(&[("oversized_image", Plain)])),
        CACHE,
    ]),
);
const PAGES: Shape = TextOr(&List(&Typed { known: &[TEXT, IMAGE], otherwise: &UNKNOWN }));
const DOCUMENT_SOURCE: Shape = Typed {
    known: &[
        INLINE,
        ("text", Object(&[("type|media_type|data", Plain)])),
        ("content", Object(&[("type", Plain), ("content", PAGES)])),
    ],
    otherwise: &BY_URL,
};
const DOCUMENT: (&str, Shape) =
    ("document", Object(&[("type|title|context", Plain), ("source", DOCUMENT_SOURCE), CITATIONS, CACHE]));
/// Its `source` is a label for citations, and is never fetched.
const SEARCH_RESULT: (&str, Shape) =
    ("search_result", Object(&[("type|source|title", Plain), ("content", TEXTS), CITATIONS, CACHE]));
const TOOL_REFERENCE: (&str, Shape) = ("tool_reference", Object(&[("type|tool_name|name", Plain), CACHE]));

/// The tools that the agent runs itself.
const CLIENT_TOOLS: &[(&str, Shape)] = &[(
    "|custom|bash_20241022|bash_20250124|memory_20250818|wait_20261101\
     |text_editor_20241022|text_editor_20250124|text_editor_20250429|text_editor_20250728\
     |computer_20241022|computer_20250124|computer_20251124",
    Object(&[
        ("type|name|description|strict|defer_loading|eager_input_streaming", Plain),
        ("max_characters|max_wait_seconds", Plain),
        ("display_width_px|display_height_px|display_number|enable_zoom", Plain),
        ("input_schema|input_examples", Any),
        ("allowed_callers", List(&Plain)),
        CACHE,
    ]),
)];
const TOOL_DEFINITION: Shape =
    Object(&[("type", Plain), ("definition", Typed { known: CLIENT_TOOLS, otherwise: &UNKNOWN })]);
const TOOL_CHANGE: Shape = Object(&[
    ("type", Plain),
    ("tool", Typed { known: &[TOOL_REFERENCE, ("tool_definition", TOOL_DEFINITION)], otherwise: &UNKNOWN }),
    CACHE,
]);

const RESULT_BLOCK: Shape =
    Typed { known: &[TEXT, IMAGE, DOCUMENT, SEARCH_RESULT, TOOL_REFERENCE], otherwise: &UNKNOWN };
const TOOL_USE: Shape =
    Object(&[("type|id|name", Plain), ("input", Any), ("caller", Object(&[("type", Plain)])), CACHE]);
const TOOL_RESULT: Shape =
    Object(&[("type|tool_use_id|is_error|status", Plain), ("content", TextOr(&List(&RESULT_BLOCK))), CACHE]);
const COMPACTION: Shape = Object(&[
    ("type|content|encrypted_content|signature", Plain),
    ("tool_changes", List(&TOOL_CHANGE)),
    CACHE,
]);
const BLOCK: Shape = Typed {
    known: &[
        TEXT,
        ("tool_use", TOOL_USE),
        ("tool_result", TOOL_RESULT),
        ("thinking|redacted_thinking", Object(&[("type|thinking|signature|data", Plain), CACHE])),
        IMAGE,
        DOCUMENT,
        SEARCH_RESULT,
        ("tool_addition|tool_removal", TOOL_CHANGE),
        ("compaction", COMPACTION),
    ],
    otherwise: &UNKNOWN,
};
const MESSAGE: Shape = Object(&[
    ("role|clear_at", Plain),
    ("content", TextOr(&List(&BLOCK))),
    ("output_config", Object(&[("effort", Plain)])),
]);

const CONTEXT_EDIT: Shape = Typed {
    known: &[(
        "clear_tool_uses_20250919|clear_thinking_20251015|compact_20260112",
        Object(&[
            ("type|instructions|pause_after_compaction", Plain),
            ("keep|trigger|clear_at_least", TextOr(&Object(&[("type|value", Plain)]))),
            ("exclude_tools", List(&Plain)),
            // A flag, or the names of tools.
            ("clear_tool_inputs", Any),
        ]),
    )],
    otherwise: &Stripped,
};
const THINKING: Shape = Object(&[
    ("type|budget_tokens|display", Plain),
    ("block_binding", Object(&[("prefix_mismatch_behavior", Plain)])),
]);
const FORMAT: Shape = Object(&[("type", Plain), ("schema", Any)]);
const OUTPUT_CONFIG: Shape = Object(&[
    ("effort", Plain),
    ("format", FORMAT),
    ("task_budget", Object(&[("type|total|remaining", Plain)])),
]);

/// `speed` and `inference_geo` are not listed, since they change the price.
const REQUEST: Shape = Object(&[
    ("model|max_tokens|stream|temperature|top_p|top_k", Plain),
    ("service_tier", OneOf("auto|standard_only")),
    ("system", TEXTS),
    ("messages", List(&MESSAGE)),
    ("tools", List(&Typed { known: CLIENT_TOOLS, otherwise: &Stripped })),
    ("tool_choice", Object(&[("type|name|disable_parallel_tool_use", Plain)])),
    ("stop_sequences", List(&Plain)),
    ("thinking", THINKING),
    ("output_config", OUTPUT_CONFIG),
    ("output_format", FORMAT),
    ("context_management", Object(&[("edits", List(&CONTEXT_EDIT))])),
    ("compaction", Object(&[("type|instructions", Plain)])),
    ("metadata", Object(&[("user_id", Plain)])),
    ("diagnostics", Object(&[("previous_message_id", Plain)])),
    ("container|thread", STORED),
    CACHE,
]);

pub(super) fn vet(body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
    let offered = list(&body["tools"]).len();
    let changed = shape::vet(&REQUEST, body, allowed, notes)?;
    if list(&body["tools"]).len() == offered {
        return Ok(changed);
    }
    let choice = &body["tool_choice"];
    let is_forced = choice["type"] == "tool" || choice["type"] == "any";
    if is_forced && !tools(body).any(|tool| choice["type"] == "any" || tool["name"] == choice["name"]) {
        return Err(Refused("tool_choice is refused: it forces a tool that the provider runs".to_owned()));
    }
    let has_tools = tools(body).next().is_some();
    if !has_tools && let Some(body) = body.as_object_mut() {
        body.shift_remove("tools");
        if body.shift_remove("tool_choice").is_some() {
            notes.add("tool_choice was stripped, since no tool is left");
        }
    }
    Ok(true)
}

/// The tools in `tools`, and those that messages define on the way.
pub(super) fn tools(body: &Value) -> impl Iterator<Item = &Value> {
    let blocks = list(&body["messages"]).iter().flat_map(|message| list(&message["content"]));
    let added = blocks.map(|block| &block["tool"]["definition"]);
    list(&body["tools"]).iter().chain(added).filter(|tool| tool.is_object())
}
