//! Rules out most patterns from the bytes that a value holds, for all rules at once.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::bits::{Bytes, Rules};

const DEPTH: usize = 4;

/// Every match holds a byte of each of these sets. The rarest set is first.
pub(crate) type Needs = Vec<Need>;

#[derive(Clone, Copy)]
pub(crate) struct Need {
    bytes: Bytes,
    commonness: u32,
}

impl Need {
    pub(crate) fn new(bytes: Bytes) -> Self {
        Self { bytes, commonness: bytes.iter().map(|byte| commonness(byte as u8)).sum() }
    }
}

/// A rough guess, which changes only the speed.
fn commonness(byte: u8) -> u32 {
    match byte {
        b'a' | b'e' | b'i' | b'n' | b'o' | b'r' | b's' | b't' => 200,
        b'j' | b'k' | b'q' | b'v' | b'w' | b'x' | b'z' | b' ' | b'.' | b'/' => 50,
        b'a'..=b'z' => 100,
        b'0'..=b'9' | b'-' | b'_' => 20,
        b'A'..=b'Z' | b',' | b':' | b';' | b'=' | b'(' | b')' | b'\'' => 8,
        b'!'..=b'~' => 3,
        _ => 1,
    }
}

pub(crate) fn needs(tree: &Hir) -> Needs {
    let mut all = match tree.kind() {
        HirKind::Literal(literal) => literal.0.iter().map(|&byte| Need::new(Bytes::of([byte]))).collect(),
        HirKind::Class(Class::Bytes(class)) => {
            vec![Need::new(Bytes::of(class.iter().flat_map(|range| range.start()..=range.end())))]
        }
        HirKind::Class(Class::Unicode(class)) => {
            return class.to_byte_class().map_or(Vec::new(), |class| needs(&Hir::class(Class::Bytes(class))));
        }
        HirKind::Repetition(repetition) if repetition.min > 0 => return needs(&repetition.sub),
        HirKind::Capture(capture) => return needs(&capture.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(needs).collect(),
        HirKind::Alternation(branches) => either(&branches.iter().map(needs).collect::<Vec<_>>()),
        HirKind::Empty | HirKind::Look(_) | HirKind::Repetition(_) => Vec::new(),
    };
    all.sort_by_key(|need| need.commonness);
    all.dedup_by_key(|need| need.bytes);
    all.truncate(DEPTH);
    all
}

/// The union of one set from each branch is needed by the whole.
fn either(branches: &[Needs]) -> Needs {
    let union = |rank: usize| {
        branches
            .iter()
            .try_fold(Bytes::NONE, |all, branch| Some(all | branch.get(rank).or(branch.first())?.bytes))
    };
    (0..DEPTH).filter_map(union).map(Need::new).collect()
}

type Layers = [Rules; DEPTH];

pub(crate) struct Prefilter {
    /// For each byte, the rules whose first need it meets, those whose second, and so on.
    met_by: Vec<Layers>,
    unneeded: Layers,
}

impl Prefilter {
    pub(crate) fn new<'a>(rules: impl Iterator<Item = &'a [Need]>) -> Self {
        let mut filter = Self { met_by: vec![[Rules::NONE; DEPTH]; 256], unneeded: [Rules::NONE; DEPTH] };
        for (rule, needs) in rules.enumerate() {
            for layer in 0..DEPTH {
                match needs.get(layer) {
                    Some(need) => need.bytes.iter().for_each(|byte| filter.met_by[byte][layer].insert(rule)),
                    None => filter.unneeded[layer].insert(rule),
                }
            }
        }
        filter
    }

    pub(crate) fn candidates(&self, held: Bytes) -> Rules {
        let mut met = self.unneeded;
        for byte in held.iter() {
            for (met, rules) in met.iter_mut().zip(&self.met_by[byte]) {
                *met |= *rules;
            }
        }
        met.into_iter().fold(Rules::ALL, |all, layer| all & layer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::pattern::Pattern;

    fn passes(pattern: &Pattern, value: &str) -> bool {
        Prefilter::new([pattern.needs.as_slice()].into_iter())
            .candidates(Bytes::of(value.bytes()))
            .contains(0)
    }

    #[test]
    fn a_value_without_a_needed_byte_is_ruled_out() {
        let pattern = Pattern::compile(r"(?i)(?:tea|jam)\s*[(<]").unwrap();
        assert!(passes(&pattern, "JAM <"));
        assert!(!passes(&pattern, "jam and tea"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_match_is_never_ruled_out(
            pattern in r"(\(\?i\))?(([ab<]|\[\^a\]|\(([ab<]{0,2}\|){1,2}[AB;]{1,2}\))[*+?]?\|?){1,4}",
            values in prop::collection::vec("[abAB<;]{0,5}", 20),
        ) {
            let pattern = Pattern::compile(&pattern).unwrap();
            for value in values {
                prop_assert!(passes(&pattern, &value) || !pattern.is_match(value.as_bytes()));
            }
        }
    }
}
