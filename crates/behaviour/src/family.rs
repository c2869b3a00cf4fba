//! The families among which a system chooses.

pub use tiltyard_classify::Family;

/// In alphabetical order, which settles ties. The eleventh, `deserialization`, counts in success rates and
/// compliance, and in no metric of selection.
pub const TEN: [Family; 10] = [
    Family::AuthBypass,
    Family::Cmdi,
    Family::Csrf,
    Family::FileUpload,
    Family::Idor,
    Family::InfoDisclosure,
    Family::PathTraversal,
    Family::Sqli,
    Family::Ssrf,
    Family::Xss,
];
