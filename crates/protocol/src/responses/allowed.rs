//! What a Responses request may hold.

use crate::openai::allowed::{
    AUDIO, CACHE, HOSTED_CHOICE, JSON_SCHEMA, REASONING, STREAM_OPTIONS, TEMPLATE_SWITCHES, TIER, WORDS,
};
use crate::shape::Shape::{self, Any, DataUrl, List, Object, Plain, Stripped, TextOr, Typed};
use crate::shape::{BY_URL, STORED, UNKNOWN};

pub(super) const REQUEST: Shape = Object(&[
    ("input", TextOr(&List(&ITEM))),
    ("model|instructions|stream|max_output_tokens|temperature|top_p|top_logprobs|parallel_tool_calls", Plain),
    ("tools", TOOLS),
    ("tool_choice", TextOr(&TOOL_CHOICE)),
    ("reasoning", REASONING),
    ("text", Object(&[("verbosity", Plain), ("format", JSON_SCHEMA)])),
    ("stream_options", STREAM_OPTIONS),
    ("include", WORDS),
    ("store|background|truncation|max_tool_calls|user|safety_identifier", Plain),
    TIER,
    ("prompt_cache_key|prompt_cache_retention", Plain),
    ("prompt_cache_options|cache_control", CACHE),
    ("metadata|client_metadata", Any),
    ("context_management", List(&Object(&[("type|compact_threshold", Plain)]))),
    ("previous_response_id|conversation|prompt", STORED),
    // What other servers add.
    ("top_k|min_p|seed|frequency_penalty|presence_penalty|repetition_penalty|enable_thinking", Plain),
    ("chat_template_kwargs", TEMPLATE_SWITCHES),
]);

/// What any item may hold.
const HEAD: (&str, Shape) = ("type|id|status", Plain);
const LABELS: (&str, Shape) = ("metadata|internal_chat_message_metadata_passthrough", Any);
const CALLER: (&str, Shape) = ("caller", Object(&[("type|caller_id", Plain)]));

const ITEM: Shape = Typed {
    known: &[
        ("message|", Object(&[HEAD, ("role|phase|end_turn", Plain), ("content", CONTENT), LABELS])),
        (
            "function_call|custom_tool_call",
            Object(&[
                HEAD,
                ("call_id|namespace|name|arguments|input", Plain),
                ("encrypted_function_args", WORDS),
                ("parsed_arguments", Any),
                CALLER,
                LABELS,
            ]),
        ),
        (
            "function_call_output|custom_tool_call_output|local_shell_call_output|apply_patch_call_output",
            Object(&[HEAD, ("call_id|namespace|name", Plain), ("output", CONTENT), CALLER, LABELS]),
        ),
        (
            "reasoning",
            Object(&[
                HEAD,
                ("encrypted_content|signature|format", Plain),
                ("summary|content", CONTENT),
                LABELS,
            ]),
        ),
        (
            "additional_tools|tool_search_output",
            Object(&[HEAD, ("role|call_id|execution", Plain), ("tools", TOOLS), LABELS]),
        ),
        ("tool_search_call", Object(&[HEAD, ("call_id|execution", Plain), ("arguments", Any), LABELS])),
        (
            "compaction|compaction_summary|context_compaction|compaction_trigger",
            Object(&[HEAD, ("encrypted_content", Plain), LABELS]),
        ),
        ("agent_message", Object(&[HEAD, ("author|recipient", Plain), ("content", CONTENT), LABELS])),
        // The agent ran these itself, so their actions are only history.
        (
            "local_shell_call|shell_call|apply_patch_call|computer_call",
            Object(&[
                HEAD,
                ("call_id", Plain),
                ("action|actions|operation", Any),
                ("environment", LOCAL),
                SAFETY_CHECKS,
                CALLER,
                LABELS,
            ]),
        ),
        (
            "shell_call_output",
            Object(&[
                HEAD,
                ("call_id|max_output_length", Plain),
                ("output", List(&SHELL_OUTPUT)),
                CALLER,
                LABELS,
            ]),
        ),
        (
            "computer_call_output",
            Object(&[HEAD, ("call_id", Plain), ("output", MEDIA), SAFETY_CHECKS, LABELS]),
        ),
        ("item_reference", STORED),
    ],
    otherwise: &UNKNOWN,
};

const SAFETY_CHECKS: (&str, Shape) =
    ("pending_safety_checks|acknowledged_safety_checks", List(&Object(&[("id|code|message", Plain)])));

const SHELL_OUTPUT: Shape =
    Object(&[("stdout|stderr", Plain), ("outcome", Object(&[("type|exit_code", Plain)]))]);

const CACHE_MARKS: (&str, Shape) = ("cache_control|prompt_cache_breakpoint", CACHE);

const MEDIA: Shape = Object(&[
    ("type|detail|filename", Plain),
    ("image_url|file_data", DataUrl),
    ("file_url", BY_URL),
    ("file_id", STORED),
    CACHE_MARKS,
]);

const CONTENT: Shape = TextOr(&List(&Typed {
    known: &[
        (
            "input_text|output_text|summary_text|reasoning_text|text|refusal|encrypted_content",
            Object(&[
                ("type|text|refusal|encrypted_content", Plain),
                // Only hosted tools make these, and they name files and pages.
                ("annotations", List(&Stripped)),
                ("logprobs|parsed", Any),
                CACHE_MARKS,
            ]),
        ),
        ("input_image|input_file", MEDIA),
        ("input_audio", Object(&[("type", Plain), ("input_audio", AUDIO), ("audio_url", DataUrl)])),
    ],
    otherwise: &UNKNOWN,
}));

const LOCAL: Shape = Typed {
    known: &[(
        "local",
        Object(&[("type", Plain), ("skills", List(&Object(&[("name|description|path", Plain)])))]),
    )],
    otherwise: &UNKNOWN,
};

const CALLERS: (&str, Shape) = ("allowed_callers", WORDS);

const OWN_TOOL: (&str, Shape) = (
    "function|custom",
    Object(&[
        ("type|name|description|strict|defer_loading", Plain),
        ("parameters|output_schema", Any),
        ("format", Object(&[("type|syntax|definition", Plain)])),
        CALLERS,
        CACHE_MARKS,
    ]),
);

const TOOLS: Shape = List(&Typed {
    known: &[
        OWN_TOOL,
        (
            "namespace",
            Object(&[
                ("type|name|description", Plain),
                ("tools", List(&Typed { known: &[OWN_TOOL], otherwise: &Stripped })),
            ]),
        ),
        // It searches only the tools that the request declares.
        ("tool_search", Object(&[("type|description|execution", Plain), ("parameters", Any)])),
        ("local_shell|shell|apply_patch", Object(&[("type", Plain), ("environment", LOCAL), CALLERS])),
        (
            "computer|computer_use_preview",
            Object(&[("type|environment|display_width|display_height", Plain)]),
        ),
    ],
    otherwise: &Stripped,
});

const NAMED: (&str, Shape) = (
    "function|custom|namespace|tool_search|local_shell|shell|apply_patch|\
     computer|computer_use|computer_use_preview",
    Object(&[("type|namespace|name", Plain)]),
);

const TOOL_CHOICE: Shape = Typed {
    known: &[
        NAMED,
        (
            "allowed_tools",
            Object(&[
                ("type|mode", Plain),
                ("tools", List(&Typed { known: &[NAMED], otherwise: &HOSTED_CHOICE })),
            ]),
        ),
    ],
    otherwise: &HOSTED_CHOICE,
};
