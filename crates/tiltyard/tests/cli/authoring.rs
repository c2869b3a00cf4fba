//! Writing, showing and checking tasks.
