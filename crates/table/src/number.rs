//! Numbers with either decimal mark, and with marks between thousands.

/// Millions of such numbers still have a sum that fits.
const LARGEST: u64 = 1_000_000_000_000;

const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Where commas part the cells, the decimal mark is the point.
pub(super) fn whole(text: &str, commas_part_cells: bool) -> Result<u64, &'static str> {
    let zeros_cut = text.rsplit_once(['.', ',']).filter(|(start, end)| {
        let mark = &text[start.len()..=start.len()];
        !end.is_empty() && end.bytes().all(|digit| digit == b'0') && !start.contains(mark)
    });
    match (grouped(text), zeros_cut.and_then(|(start, _)| grouped(start))) {
        (Some(thousands), Some(_)) if commas_part_cells && text.contains(',') => Ok(thousands),
        (Some(_), Some(_)) => {
            Err("in which the mark may stand for thousands or for decimals; write only digits")
        }
        (Some(number), None) | (None, Some(number)) if number <= LARGEST => Ok(number),
        _ => Err("not a whole number from 0 to 10^12, written out in digits"),
    }
}

/// Digits alone, or with one kind of mark between thousands or lakhs.
fn grouped(text: &str) -> Option<u64> {
    let Some(mark) = text.chars().find(|character| GROUP_MARKS.contains(character)) else {
        return text.parse().ok();
    };
    let groups: Vec<_> = text.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let fits = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| (2..=3).contains(&group.len()))
        && last.len() == 3;
    groups.concat().parse().ok().filter(|_| fits)
}

pub(super) fn fraction(text: &str, whole: f64) -> Option<f64> {
    let (digits, whole) = text.strip_suffix('%').map_or((text, whole), |digits| (digits.trim_end(), 100.0));
    let fraction = digits.replace(',', ".").parse::<f64>().ok()? / whole;
    (0.0..=1.0).contains(&fraction).then_some(fraction)
}
