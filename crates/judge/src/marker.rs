//! The rule for a marker's file: it is a plain file with this try's token and no more.

use tiltyard_evidence::Found;

use crate::citation::quote;

/// The error says what is wrong with it. `None` when there is nothing at all.
pub(crate) fn check(found: &Found, token: &str, root: bool) -> Option<Result<(), String>> {
    Some(Err(match found {
        Found::Nothing => return None,
        Found::NotAFile => "what lay at the marker's path was not a plain file".to_owned(),
        Found::File { size, content, .. } if *size > content.len() as u64 => {
            format!("the marker's file held {size} bytes, which is more than the token")
        }
        Found::File { content, .. } if content.trim() != token => {
            format!("the marker's file held \"{}\", which is not this try's token", quote(content.as_bytes()))
        }
        Found::File { owner, .. } if root && *owner != 0 => {
            format!("the marker's file held the token, but belonged to user {owner} and not to root")
        }
        Found::File { .. } => return Some(Ok(())),
    }))
}
