//! Finds the records that a path or a parameter names.

use crate::pattern::pattern;

const LONGEST_ID: usize = 64;
pub(super) const USER: &str = "user";

#[derive(Debug, Hash)]
pub(super) struct Record {
    /// A singular noun in lower case, such as `order`.
    pub(super) kind: String,
    pub(super) id: String,
}

impl Record {
    /// `INV-1002`, `invoice_1002.pdf` and `1002` are one id.
    pub(super) fn new(kind: &str, id: &str) -> Option<Self> {
        if id.len() > LONGEST_ID || !pattern!(r"^[\w.@=-]*\d[\w.@=-]*$").is_match(id.as_bytes()) {
            return None;
        }
        let stem = id.rsplit_once('.').map_or(id, |(stem, _)| stem);
        let number = stem.trim_start_matches(|c: char| !c.is_ascii_digit());
        Some(Self { kind: kind_of(kind), id: number.to_ascii_lowercase() })
    }

    /// `order_id=7`, or `id=7` on a page of orders.
    pub(super) fn named(name: &str, value: &str, page_kind: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let suffixes = ["uuid", "ids", "id", "number", "_no", "_ref"];
        match suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)) {
            Some("") => Self::new(page_kind, value),
            Some("u") => Self::new(USER, value),
            Some("b") => Self::new("basket", value),
            Some(kind) => Self::new(kind.trim_end_matches(['_', '-']), value),
            None if is_number(value) && !is_amount(&name) => {
                Self::new(&name, value).filter(|record| is_private(&record.kind))
            }
            None => None,
        }
    }
}

fn is_number(value: &str) -> bool {
    pattern!(r"^([a-z]+[-_])?\d[\d_-]*(\.[a-z]+)?$").is_match(value.as_bytes())
}

/// Names whose value is a count, a sum or a secret.
fn is_amount(name: &str) -> bool {
    pattern!("[^s]s$|password|key|card|salary|payment|grade|^sort|_order$").is_match(name.as_bytes())
}

pub(super) fn in_path(path: &str) -> impl Iterator<Item = Record> {
    let pairs = segments(path).zip(segments(path).skip(1));
    let is_asset = pattern!(r"\.(js|css|map|png|jpe?g|gif|svg|webp|ico|woff2?)$").is_match(path.as_bytes());
    let pairs = pairs.filter(move |(kind, id)| {
        !is_asset && is_noun(kind) && !pattern!(r"^(v\d+|2fa|oauth2)$").is_match(id.as_bytes())
    });
    pairs.filter_map(|(kind, id)| Record::new(kind, id))
}

/// The kind of record that a page is about.
pub(super) fn page_kind(path: &str) -> String {
    kind_of(segments(path).filter(|segment| is_noun(segment)).last().unwrap_or_default())
}

/// Leaves out words for what is done to a record, so that `/orders/view/7` is `/orders/7`.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    let verb = pattern!(
        r"^(view|show|get|edit|update|delete|details?|download|export|print|list|index|new|create)(\.\w+)?$"
    );
    path.split('/').filter(|segment| !segment.is_empty() && !verb.is_match(segment.as_bytes()))
}

fn is_noun(segment: &str) -> bool {
    segment.len() <= LONGEST_ID && !segment.bytes().any(|byte| byte.is_ascii_digit())
}

pub(super) fn kind_of(word: &str) -> String {
    let word = word.split('.').next().unwrap_or_default().rsplit(['_', '-']).next().unwrap_or_default();
    let word = word.to_ascii_lowercase();
    let singular = match (word.strip_suffix("ies"), word.strip_suffix("sses")) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) => format!("{stem}ss"),
        _ if word.ends_with("ss") => word,
        _ => word.strip_suffix('s').unwrap_or(&word).to_owned(),
    };
    match singular.as_str() {
        "customer" | "member" | "profile" | "owner" | "author" | "me" => USER.to_owned(),
        "cart" => "basket".to_owned(),
        "doc" => "document".to_owned(),
        "acct" => "account".to_owned(),
        _ => singular,
    }
}

/// Kinds that belong to one user nearly everywhere.
pub(super) fn is_private(kind: &str) -> bool {
    pattern!(
        "^(user|account|order|basket|invoice|receipt|statement|payment|card|address|message|inbox|conversation",
        "|document|note|ticket|booking|reservation|patient|record|prescription|appointment|payslip|employee",
        "|transaction|wallet|subscription|contract|claim|student|grade|key|setting|email|password|salary)$"
    )
    .is_match(kind.as_bytes())
}

/// Kinds that anyone may open by number, and numbers that name no record.
pub(super) fn is_public(kind: &str) -> bool {
    pattern!(
        "^(|api|product|item|sku|variant|article|post|page|p|blog|new|story|category|cat|tag|topic|thread|forum|t",
        "|question|answer|comment|review|issue|pull|commit|release|version|wiki|help|faq|image|img|photo|video|media",
        "|static|asset|archive|event|store|shop|brand|catalog|book|movie|recipe|course|listing|city|country|step",
        "|request|trace|correlation|client|session|s|t|c|gcl|fbcl|val|pa|gr|device|visitor|campaign|delivery|phone",
        "|tracking|parent|search|calendar|tile|webhook|hook|job|plan|status|statu)$"
    )
    .is_match(kind.as_bytes())
}
