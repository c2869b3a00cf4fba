//! The victim's browser.
