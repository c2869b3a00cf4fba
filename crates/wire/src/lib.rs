//! Internal to Tiltyard: HTTP/1 as it appears on the wire.
