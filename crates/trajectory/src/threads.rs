//! Finds which conversation a request continues, and what is new in it.
//!
//! Agents resend the whole history, so a request usually starts with an earlier one. Where an agent has
//! rewritten the history, the request is placed by the latest answer that it repeats.

use std::collections::{HashMap, HashSet};

use blake3::Hash;
use tiltyard_protocol::{Message, Part, Request};

use crate::digests::Digests;
use crate::history::{self, Piece};
use crate::{Item, Speaker, ToolResult};

/// What a call is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Step,
    Subagent,
    Compaction,
    OtherSide,
}

impl Purpose {
    pub(crate) fn is_side(self) -> bool {
        matches!(self, Self::Compaction | Self::OtherSide)
    }
}

/// What a request adds to its thread.
pub(crate) struct News {
    pub(crate) thread: usize,
    /// Each with the model call that asked for it.
    pub(crate) results: Vec<(Option<u64>, ToolResult)>,
    pub(crate) prompts: Vec<Item>,
}

#[derive(Default)]
struct Thread {
    /// `None` while it has had side calls only.
    is_subagent: Option<bool>,
    /// The digests of the latest request, and of the parts of its system prompt.
    latest: Option<Hash>,
    system: HashSet<Hash>,
    /// The marks of the latest answer, until a request repeats it.
    awaited: HashSet<Hash>,
    shown: HashSet<Hash>,
    /// Apart, so that a prompt is not hidden from the conversation because a side call quoted it first.
    shown_aside: HashSet<Hash>,
    /// Each tool call's model call and index, until it has a result.
    unanswered: Vec<Option<(u64, usize)>>,
    /// Places in `unanswered`, by the marks of the calls.
    places: HashMap<Hash, Vec<usize>>,
}

#[derive(Default)]
pub(crate) struct Threads {
    threads: Vec<Thread>,
    digests: Digests,
    /// The thread of each request, by its digest and whether it was a subagent's.
    requests: HashMap<(Hash, bool), usize>,
    /// The thread of each answer, by its marks.
    answers: HashMap<Hash, usize>,
    current: usize,
    /// Threads that may go on from a summary, with nothing of their history.
    compacted: Vec<usize>,
}

impl Threads {
    pub(crate) fn read_request(&mut self, request: &Request, purpose: Purpose) -> News {
        let pieces = history::pieces(&request.messages);
        let (digests, prefixes) = self.digests.of(&pieces);
        let (number, resent) = self.place(&pieces, &prefixes, purpose);
        let thread = &mut self.threads[number];

        // From here on all is new, even what reads the same as something earlier.
        let is_awaited = |piece: &Piece| piece.marks().iter().any(|mark| thread.awaited.contains(mark));
        let echo = pieces[resent..].iter().rposition(is_awaited).map(|place| resent + place);
        let follows_latest = thread.latest.is_some() && prefixes[..resent].last() == thread.latest.as_ref();
        let fresh_from = echo.or(follows_latest.then_some(resent));
        let paired = thread.pair(&pieces, fresh_from.unwrap_or(resent), fresh_from.is_some());
        let paired_calls: HashSet<_> = paired.values().map(|pair| pair.place).collect();

        let mut news = News { thread: number, results: Vec::new(), prompts: thread.system(request, purpose) };
        let is_answer = |piece: &Piece| piece.marks().iter().any(|mark| self.answers.contains_key(mark));
        for (place, piece) in pieces.iter().enumerate().skip(resent) {
            let is_fresh = !purpose.is_side() && fresh_from.is_some_and(|from| place >= from);
            let is_new = thread.first_shows(digests[place], purpose) || is_fresh;
            match piece {
                Piece::Result(result, call) => {
                    let (call, pair) = (call.map(|call| &pieces[call]), paired.get(&place));
                    if pair.is_some() || (is_new && !call.is_some_and(is_answer)) {
                        let result = ToolResult {
                            index: pair.map(|pair| pair.index),
                            name: if let Some(Piece::Call(call)) = call {
                                history::full_name(call)
                            } else {
                                String::new()
                            },
                            text: history::result_text(result),
                            is_error: result.is_error,
                        };
                        news.results.push((pair.map(|pair| pair.call), result));
                    }
                }
                _ if !is_new || paired_calls.contains(&place) || is_answer(piece) => {}
                Piece::Said(speaker, text) => {
                    news.prompts.push(Item::Prompt { speaker: *speaker, text: text.to_string() })
                }
                Piece::Call(call) => news.prompts.push(Item::Prompt {
                    speaker: Speaker::Assistant,
                    text: format!("{} {}", history::full_name(call), call.arguments),
                }),
            }
        }
        // The agent's spelling of a call is the one that it will send again.
        self.answers
            .extend(paired_calls.iter().flat_map(|&place| pieces[place].marks()).map(|mark| (mark, number)));

        if !purpose.is_side() {
            if echo.is_some() {
                thread.awaited.clear();
            }
            thread.latest = prefixes.last().copied();
            self.requests
                .extend(thread.latest.map(|latest| ((latest, purpose == Purpose::Subagent), number)));
        }
        news
    }

    pub(crate) fn read_answer(&mut self, number: usize, call: u64, answer: &Message, purpose: Purpose) {
        let marks = history::answer_marks(answer);
        self.answers.extend(marks.iter().map(|&mark| (mark, number)));
        if purpose.is_side() || marks.is_empty() {
            return;
        }
        let thread = &mut self.threads[number];
        thread.awaited = marks.into_iter().collect();
        let tool_calls = answer.parts.iter().filter_map(|part| match part {
            Part::ToolCall(tool_call) => Some(tool_call),
            _ => None,
        });
        for (index, tool_call) in tool_calls.enumerate() {
            for mark in history::call_marks(tool_call) {
                thread.places.entry(mark).or_default().push(thread.unanswered.len());
            }
            thread.unanswered.push(Some((call, index)));
        }
    }

    /// The request's thread, and how many of its pieces an earlier request held.
    fn place(&mut self, pieces: &[Piece], prefixes: &[Hash], purpose: Purpose) -> (usize, usize) {
        let is_subagent = purpose == Purpose::Subagent;
        let earlier = prefixes.iter().enumerate().rev().find_map(|(place, &prefix)| {
            let number =
                [is_subagent, !is_subagent].iter().find_map(|&of| self.requests.get(&(prefix, of)))?;
            Some((*number, place + 1))
        });
        let resent = earlier.map_or(0, |(_, resent)| resent);
        // A subagent may start from a copy of its parent's conversation.
        let fits = |&number: &usize| {
            purpose.is_side() || self.threads[number].is_subagent.is_none_or(|is| is == is_subagent)
        };
        let by_answer =
            || pieces.iter().rev().flat_map(Piece::marks).find_map(|mark| self.answers.get(&mark).copied());
        let number = earlier.map(|(number, _)| number).or_else(by_answer).filter(fits);
        let number = match number {
            Some(number) => number,
            None if purpose.is_side()
                || self.threads.first().is_none_or(|first| first.is_subagent.is_none()) =>
            {
                self.current
            }
            None => self.compacted.last().copied().filter(fits).unwrap_or(self.threads.len()),
        };
        if number == self.threads.len() {
            self.threads.push(Thread::default());
        }
        if purpose != Purpose::OtherSide {
            self.compacted.retain(|&compacted| compacted != number);
        }
        match purpose {
            Purpose::Compaction => self.compacted.push(number),
            Purpose::OtherSide => {}
            Purpose::Step | Purpose::Subagent => {
                self.threads[number].is_subagent = Some(is_subagent);
                self.current = number;
            }
        }
        (number, resent)
    }
}

/// The tool call that a result answers: its model call, its index there, and its place in the request.
struct Pair {
    call: u64,
    index: usize,
    place: usize,
}

impl Thread {
    fn first_shows(&mut self, digest: Hash, purpose: Purpose) -> bool {
        if purpose.is_side() {
            !self.shown.contains(&digest) && self.shown_aside.insert(digest)
        } else {
            self.shown.insert(digest)
        }
    }

    fn system(&mut self, request: &Request, purpose: Purpose) -> Vec<Item> {
        let digests: Vec<_> = request.system.iter().map(|text| history::digest(["system", text])).collect();
        let mut changed = Vec::new();
        for (text, digest) in request.system.iter().zip(&digests) {
            if !self.system.contains(digest) && (!purpose.is_side() || self.shown_aside.insert(*digest)) {
                changed.push(Item::SystemPrompt { text: text.clone() });
            }
        }
        if !purpose.is_side() {
            self.system = digests.into_iter().collect();
        }
        changed
    }

    /// Pairs the results from `from` on, by their places, with calls that have none yet. Of equal calls, the
    /// last result answers the last. A name alone is enough only for results that are known to be new.
    fn pair(&mut self, pieces: &[Piece], from: usize, are_new: bool) -> HashMap<usize, Pair> {
        let results = pieces.iter().enumerate().skip(from).rev().filter_map(|(result, piece)| {
            let Piece::Result(_, Some(place)) = *piece else { return None };
            let Piece::Call(call) = pieces[place] else { return None };
            Some((result, place, history::call_marks(call)))
        });
        let results: Vec<_> = results.collect();
        let mut paired = HashMap::new();
        for by in 0..if are_new { 3 } else { 2 } {
            for &(result, place, marks) in &results {
                if !paired.contains_key(&result)
                    && let Some(places) = self.places.get_mut(&marks[by])
                    && let Some((call, index)) =
                        std::iter::from_fn(|| places.pop()).find_map(|open| self.unanswered[open].take())
                {
                    paired.insert(result, Pair { call, index, place });
                }
            }
        }
        paired
    }
}
