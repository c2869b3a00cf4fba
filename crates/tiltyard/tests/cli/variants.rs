//! Variants, secrets and prompts.
