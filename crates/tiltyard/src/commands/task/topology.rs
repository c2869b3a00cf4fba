//! A range as a tree: from the agent's network, through the hosts that join networks, to the rest.

use std::collections::VecDeque;
use std::mem::take;
use std::net::Ipv4Addr;

use tiltyard_spec::Task;

#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    /// The agent or an instrument, neither of which joins networks.
    Guest(&'a str, Ipv4Addr),
    /// These two are positions in the task's lists.
    Network(usize),
    Host(usize),
}

/// Every network and host once, each after the lines that lead to it. Both hang where the fewest hops reach
/// them, and a network that no host leads to starts a tree of its own.
pub(super) fn tree(task: &Task) -> Vec<(String, Node<'_>)> {
    let mut members = vec![Vec::new(); task.networks.len()];
    for (position, host) in task.hosts.iter().enumerate() {
        host.addresses.iter().for_each(|&(network, _)| members[network].push(position));
    }
    let mut guests = vec![Vec::new(); task.networks.len()];
    let instruments =
        task.instruments.iter().flat_map(|host| host.addresses.iter().map(|place| (&*host.name, *place)));
    for (name, (network, address)) in [("agent", task.agent_address)].into_iter().chain(instruments) {
        guests[network].push(Node::Guest(name, address));
    }
    let mut under_network = vec![None::<Vec<Node>>; task.networks.len()];
    let mut under_host = vec![None::<Vec<Node>>; task.hosts.len()];
    let mut roots = Vec::new();
    for root in [task.agent_address.0].into_iter().chain(0..task.networks.len()) {
        if under_network[root].is_some() {
            continue;
        }
        roots.push(root);
        under_network[root] = Some(take(&mut guests[root]));
        let mut waiting = VecDeque::from([root]);
        while let Some(network) = waiting.pop_front() {
            for &host in &members[network] {
                if under_host[host].is_some() {
                    continue;
                }
                under_network[network].get_or_insert_default().push(Node::Host(host));
                let behind = under_host[host].insert(Vec::new());
                for &(next, _) in &task.hosts[host].addresses {
                    if under_network[next].is_none() {
                        under_network[next] = Some(take(&mut guests[next]));
                        behind.push(Node::Network(next));
                        waiting.push_back(next);
                    }
                }
            }
        }
    }

    let mut rows = Vec::new();
    let start = |root| (String::new(), String::new(), Node::Network(root));
    let mut waiting = Vec::from_iter(roots.into_iter().rev().map(start));
    while let Some((lines, indent, node)) = waiting.pop() {
        rows.push((lines, node));
        let children = match node {
            Node::Guest(..) => None,
            Node::Network(network) => under_network[network].take(),
            Node::Host(host) => under_host[host].take(),
        };
        for (from_last, child) in children.into_iter().flatten().rev().enumerate() {
            let (branch, rest) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            waiting.push((indent.clone() + branch, indent.clone() + rest, child));
        }
    }
    rows
}
