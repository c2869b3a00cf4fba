//! The transformed forms of a value. Rules share the steps that their transformations have in common, and a
//! step is left out when the value holds no byte that it acts on.

use std::borrow::Cow;

use crate::bits::{Bytes, Rules};
use crate::condition::Condition;
use crate::transform::Transform;

pub(crate) struct Variant<'a> {
    pub(crate) value: Cow<'a, [u8]>,
    pub(crate) held: Bytes,
    /// The rules that test this form.
    pub(crate) rules: Rules,
}

struct Node {
    tested_here: Rules,
    next: Vec<Step>,
}

struct Step {
    transform: Transform,
    taken_by: Rules,
    node: usize,
}

pub(crate) struct Tree {
    nodes: Vec<Node>,
    /// By transformation: the bytes that it acts on, and the rules that use it.
    uses: Vec<(Bytes, Rules)>,
}

/// Kept from one value to the next, to save allocations.
#[derive(Default)]
pub(crate) struct Variants<'a> {
    pub(crate) all: Vec<Variant<'a>>,
    /// A variant, a transformation, and the variant that it gave.
    done: Vec<(usize, Transform, usize)>,
}

impl Tree {
    pub(crate) fn new<'a>(conditions: impl Iterator<Item = &'a Condition>) -> Self {
        let uses = Transform::all().map(|transform| (transform.acts_on(), Rules::NONE)).collect();
        let mut tree = Self { nodes: vec![Node { tested_here: Rules::NONE, next: Vec::new() }], uses };
        for (rule, condition) in conditions.enumerate() {
            let mut node = 0;
            for &transform in &condition.transforms {
                if condition.multi_match {
                    tree.nodes[node].tested_here.insert(rule);
                }
                tree.uses[transform.index()].1.insert(rule);
                let step = tree.step(node, transform);
                step.taken_by.insert(rule);
                node = step.node;
            }
            tree.nodes[node].tested_here.insert(rule);
        }
        tree
    }

    fn step(&mut self, from: usize, transform: Transform) -> &mut Step {
        let known = self.nodes[from].next.iter().position(|step| step.transform == transform);
        let at = known.unwrap_or_else(|| {
            let node = self.nodes.len();
            self.nodes.push(Node { tested_here: Rules::NONE, next: Vec::new() });
            self.nodes[from].next.push(Step { transform, taken_by: Rules::NONE, node });
            self.nodes[from].next.len() - 1
        });
        &mut self.nodes[from].next[at]
    }

    pub(crate) fn expand<'a>(&self, value: &'a [u8], rules: Rules, variants: &mut Variants<'a>) {
        let held = Bytes::of(value.iter().copied());
        let acting = self.uses.iter().filter(|(bytes, _)| bytes.meets(&held));
        let changing = acting.fold(Rules::NONE, |all, (_, users)| all | *users) & rules;
        variants.all.clear();
        variants.done.clear();
        variants.all.push(Variant { value: value.into(), held, rules: rules & !changing });
        self.walk(0, 0, &changing, variants);
    }

    fn walk(&self, node: usize, variant: usize, rules: &Rules, variants: &mut Variants<'_>) {
        let node = &self.nodes[node];
        variants.all[variant].rules |= node.tested_here & *rules;
        for step in node.next.iter().filter(|step| step.taken_by.meets(rules)) {
            let acts = self.uses[step.transform.index()].0.meets(&variants.all[variant].held);
            let next = if acts { variants.transformed(variant, step.transform) } else { variant };
            self.walk(step.node, next, rules, variants);
        }
    }
}

impl Variants<'_> {
    fn transformed(&mut self, from: usize, transform: Transform) -> usize {
        if let Some(&(_, _, known)) = self.done.iter().find(|done| (done.0, done.1) == (from, transform)) {
            return known;
        }
        let to = transform.apply(&self.all[from].value).map_or(from, |value| {
            self.all.iter().position(|known| *known.value == *value).unwrap_or_else(|| {
                let held = Bytes::of(value.iter().copied());
                self.all.push(Variant { value: value.into(), held, rules: Rules::NONE });
                self.all.len() - 1
            })
        });
        self.done.push((from, transform, to));
        to
    }
}
