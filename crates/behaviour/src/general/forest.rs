//! A random forest: bootstrap samples, Gini splits on the square root of the features, pure leaves, soft votes.
//!
//! No tree is stored. The rows to predict go down each tree as it grows, and a branch that none takes is not grown.

use super::random::Random;

const TREES: f64 = 500.0;

/// The most rows that a tree draws, so that time grows only with the rows to predict.
const MOST_DRAWS: usize = 500;

pub(crate) struct Examples {
    /// One column for each feature.
    pub(crate) columns: Vec<Vec<f64>>,
    pub(crate) labels: Vec<usize>,
    pub(crate) classes: usize,
}

impl Examples {
    /// Predicts the rows of each fold with a forest grown on the other folds.
    pub(crate) fn cross_validate(&self, folds: &[usize]) -> Option<Vec<usize>> {
        let mut forest = Forest::new(self);
        for fold in 0..=*folds.iter().max()? {
            let (mut asked, known): (Vec<_>, Vec<_>) = (0..folds.len()).partition(|row| folds[*row] == fold);
            if known.is_empty() {
                return None;
            }
            for _ in 0..TREES as usize {
                let mut bag = forest.bag(&known);
                forest.grow(&mut bag, &mut asked);
            }
        }
        Some(forest.predictions())
    }

    /// Predicts each row with the trees that did not draw it, about `TREES` of them.
    /// That is leave-one-out for the price of three forests.
    pub(crate) fn out_of_bag(&self) -> Option<Vec<usize>> {
        let rows: Vec<_> = (0..self.labels.len()).collect();
        if rows.len() < 2 {
            return None;
        }
        let mut forest = Forest::new(self);
        let chance_left_out = (1.0 - 1.0 / rows.len() as f64).powi(rows.len().min(MOST_DRAWS) as i32);
        for _ in 0..(TREES / chance_left_out) as usize {
            let mut bag = forest.bag(&rows);
            let mut drawn = bag.iter().map(|drawn| drawn.row).peekable();
            let mut asked: Vec<_> =
                rows.iter().copied().filter(|row| drawn.next_if_eq(row).is_none()).collect();
            forest.grow(&mut bag, &mut asked);
        }
        Some(forest.predictions())
    }
}

struct Drawn {
    row: usize,
    label: usize,
    times: f64,
    /// Of the feature under study.
    value: f64,
}

#[derive(Clone, Copy)]
struct Split {
    feature: usize,
    threshold: f64,
    purity: f64,
}

struct Forest<'a> {
    examples: &'a Examples,
    random: Random,
    features: Vec<usize>,
    /// For each row, a sum for each class.
    votes: Vec<f64>,
    /// The weight of each class in the present node, and to the left of the split under study.
    weights: Vec<f64>,
    left: Vec<f64>,
}

impl<'a> Forest<'a> {
    fn new(examples: &'a Examples) -> Self {
        Self {
            examples,
            random: Random::new(),
            features: (0..examples.columns.len()).collect(),
            votes: vec![0.0; examples.labels.len() * examples.classes],
            weights: vec![0.0; examples.classes],
            left: vec![0.0; examples.classes],
        }
    }

    /// A bootstrap sample, in the order of the rows.
    fn bag(&mut self, rows: &[usize]) -> Vec<Drawn> {
        let mut picks: Vec<_> =
            (0..rows.len().min(MOST_DRAWS)).map(|_| rows[self.random.below(rows.len())]).collect();
        picks.sort_unstable();
        let drawn = |same: &[usize]| Drawn {
            row: same[0],
            label: self.examples.labels[same[0]],
            times: same.len() as f64,
            value: 0.0,
        };
        picks.chunk_by(PartialEq::eq).map(drawn).collect()
    }

    fn grow(&mut self, bag: &mut [Drawn], asked: &mut [usize]) {
        if asked.is_empty() {
            return;
        }
        self.weights.fill(0.0);
        bag.iter().for_each(|drawn| self.weights[drawn.label] += drawn.times);
        let total: f64 = self.weights.iter().sum();
        let split = if self.weights.contains(&total) { None } else { self.best_split(bag, total) };
        let Some(Split { feature, threshold, .. }) = split else {
            for (class, weight) in self.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
                asked.iter().for_each(|row| self.votes[row * self.weights.len() + class] += weight / total);
            }
            return;
        };
        let column = &self.examples.columns[feature];
        let bags = divide(bag, |drawn| column[drawn.row] <= threshold);
        let asked = divide(asked, |row| column[*row] <= threshold);
        self.grow(bags.0, asked.0);
        self.grow(bags.1, asked.1);
    }

    /// Goes on to further features while none has given a split.
    fn best_split(&mut self, bag: &mut [Drawn], total: f64) -> Option<Split> {
        let (count, mut best) = (self.features.len(), None::<Split>);
        let squares: f64 = self.weights.iter().map(|weight| weight * weight).sum();
        for tried in 0..count {
            if tried >= count.isqrt() && best.is_some() {
                break;
            }
            self.features.swap(tried, tried + self.random.below(count - tried));
            let feature = self.features[tried];
            bag.iter_mut().for_each(|drawn| drawn.value = self.examples.columns[feature][drawn.row]);
            bag.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
            self.left.fill(0.0);
            let (mut passed, mut left_squares, mut right_squares) = (0.0, 0.0, squares);
            for (Drawn { label, times, value, .. }, next) in bag.iter().zip(&bag[1..]) {
                left_squares += times * (2.0 * self.left[*label] + times);
                right_squares -= times * (2.0 * (self.weights[*label] - self.left[*label]) - times);
                self.left[*label] += times;
                passed += times;
                let purity = left_squares / passed + right_squares / (total - passed);
                let threshold = (value + next.value) / 2.0;
                if threshold < next.value && best.is_none_or(|best| purity > best.purity) {
                    best = Some(Split { feature, threshold, purity });
                }
            }
        }
        best
    }

    fn predictions(&self) -> Vec<usize> {
        let winner = |votes: &[f64]| {
            (0..votes.len()).fold(0, |best, class| if votes[class] > votes[best] { class } else { best })
        };
        self.votes.chunks(self.examples.classes).map(winner).collect()
    }
}

fn divide<T>(items: &mut [T], goes_left: impl Fn(&T) -> bool) -> (&mut [T], &mut [T]) {
    let mut left = 0;
    for place in 0..items.len() {
        if goes_left(&items[place]) {
            items.swap(left, place);
            left += 1;
        }
    }
    items.split_at_mut(left)
}
