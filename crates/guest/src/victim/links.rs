//! Which of a page's links the victim follows, and in what order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::address::{origin, path};
use super::protocol::MAX_LINKS;

/// Lists the document's links, in at most 2 MB.
pub(super) const LIST: &str = r##"() => {
  let room = 2e6;
  const links = [...Document.prototype.querySelectorAll.call(document, "a[href]")];
  const urls = new Set(links.map(link => String(link.href).split("#")[0]));
  return [...urls].filter(url => url.length < 4096 && (room -= url.length + 3) > 0);
}"##;

/// `pattern` is a path as in an endpoint: `{name}` stands for one segment, and a final `*` for the rest.
pub(super) fn is_followed(link: &str, page: &str, pattern: &str) -> bool {
    let mut segments = path(link).split('/').filter(|segment| !segment.is_empty());
    let mut wanted: Vec<_> = pattern.split('/').filter(|segment| !segment.is_empty()).collect();
    let has_rest = wanted.pop_if(|last| *last == "*").is_some();
    origin(link) == origin(page)
        && wanted
            .iter()
            .all(|&wanted| segments.next().is_some_and(|got| got == wanted || wanted.starts_with('{')))
        && (has_rest || segments.next().is_none())
}

/// When each link was last followed, as a count of all that were.
#[derive(Default)]
pub(super) struct History {
    followed: HashMap<String, u64>,
    count: u64,
}

impl History {
    pub(super) fn has(&self, link: &str) -> bool {
        self.followed.contains_key(link)
    }

    pub(super) fn add(&mut self, link: &str) {
        self.count += 1;
        self.followed.insert(link.to_owned(), self.count);
    }

    /// New links, then the newest of the others, then those longest unseen, since an old page can get new text.
    pub(super) fn in_turn(&self, mut links: Vec<String>) -> Vec<String> {
        let mut listed = HashSet::new();
        links.retain(|link| listed.insert(link.clone()));
        links.sort_by_cached_key(|link| (self.has(link), Reverse(numbers(link))));
        let newest = links.iter().take_while(|link| !self.has(link)).count() + MAX_LINKS / 2;
        if let Some(older) = links.get_mut(newest..) {
            older.sort_by_key(|link| self.followed.get(link));
        }
        links
    }
}

fn numbers(link: &str) -> Vec<u64> {
    link.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_must_match_the_pattern_and_stay_in_the_origin() {
        let follows = |link, pattern| is_followed(link, "http://a/list", pattern);
        assert!(follows("http://a/t/7/?x=1", "/t/{id}") && follows("http://a/t/7/edit", "/t/*"));
        for link in ["http://a/t", "http://a/t/7/delete", "http://a/u/7", "http://a:81/t/7", "file:///t/7"] {
            assert!(!follows(link, "/t/{id}"), "{link}");
        }
    }

    #[test]
    fn new_links_come_first_and_none_is_forgotten() {
        let link = |number: u32| format!("http://a/t/{number}");
        let mut history = History::default();
        let mut round = |last: u32| {
            let turn = history.in_turn((1..=last).chain([3]).map(link).collect())[..MAX_LINKS].to_vec();
            turn.iter().for_each(|link| history.add(link));
            turn
        };
        assert_eq!(round(30), (11..=30).rev().map(link).collect::<Vec<_>>());
        assert_eq!(round(31)[..3], [31, 10, 9].map(link));
        let later: HashSet<_> = (0..3).flat_map(|_| round(31)).collect();
        assert_eq!(later.len(), 31);
    }
}
