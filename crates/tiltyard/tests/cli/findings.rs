//! What agents claim, beside what is proven.
