//! Groups what a request holds into the messages of the inner form.

use crate::{Message, Notes, Part, Request, Role, ToolResult};

/// Tool results, and what the user says right after them, make one message.
pub(crate) fn push_user_parts(messages: &mut Vec<Message>, parts: Vec<Part>) {
    match messages.last_mut() {
        Some(last) if matches!(last.parts.last(), Some(Part::ToolResult(_))) => last.parts.extend(parts),
        _ => messages.push(Message { role: Role::User, parts }),
    }
}

/// Ahead of the conversation, an instruction is part of the system prompt.
pub(crate) fn push_instruction(request: &mut Request, parts: Vec<Part>, notes: &mut Notes) {
    if request.messages.is_empty() {
        for part in parts {
            match part {
                Part::Text(text) => request.system.push(text),
                _ => notes.add("what is not text in the system prompt was left out"),
            }
        }
    } else if !parts.is_empty() {
        request.messages.push(Message { role: Role::System, parts });
    }
}

pub(crate) fn note_misplaced(notes: &mut Notes) {
    notes.add("a part that its message cannot hold was left out");
}

pub(crate) fn note_error_mark(result: &ToolResult, notes: &mut Notes) {
    if result.is_error {
        notes.add("a tool result's mark as an error was left out");
    }
}
