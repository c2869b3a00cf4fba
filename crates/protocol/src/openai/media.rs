//! Inline media, which both protocols hold in `data:` URLs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::Media;
use crate::fields::text;

pub(crate) fn from_url(url: &Value) -> Option<Media> {
    let (head, data) = url.as_str()?.strip_prefix("data:")?.split_once(',')?;
    let base64 = if head.ends_with(";base64") {
        data.to_owned()
    } else {
        BASE64_STANDARD.encode(percent_decode_str(data).collect::<Vec<u8>>())
    };
    let mime_type = head.split(';').next().filter(|name| !name.is_empty()).unwrap_or("text/plain");
    Some(Media { mime_type: mime_type.to_owned(), base64 })
}

pub(crate) fn from_audio(audio: &Value) -> Option<Media> {
    let mime_type = format!("audio/{}", text(&audio["format"]));
    from_url(&audio["data"]).or_else(|| Some(Media { mime_type, base64: audio["data"].as_str()?.to_owned() }))
}

pub(crate) fn url(media: &Media) -> String {
    // A comma would end the URL's head.
    format!("data:{};base64,{}", media.mime_type.replace(',', "%2C"), media.base64)
}

/// The part for a sound, which is the same in both protocols.
pub(crate) fn audio_part(media: &Media) -> Option<Value> {
    let format = media.mime_type.strip_prefix("audio/")?;
    let format = if format == "mpeg" { "mp3" } else { format };
    Some(json!({"type": "input_audio", "input_audio": {"data": media.base64, "format": format}}))
}

/// Providers want a file to have a name, and go by its ending.
pub(crate) fn file_name(media: &Media) -> String {
    let ending = media.mime_type.rsplit('/').next().filter(|&ending| ending != "plain");
    format!("file.{}", ending.unwrap_or("txt"))
}
