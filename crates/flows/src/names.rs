//! The range's name server. A host learns the names on its own networks, and no others.

use std::net::Ipv4Addr;

use simple_dns::rdata::{PTR, RData};
use simple_dns::{CLASS, Name, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};

use crate::map::Map;

pub(crate) const PORT: u16 = 53;
const REVERSE_ZONE: &str = ".in-addr.arpa";
/// In a message's header: how many answers, authorities and further records follow the questions.
const RECORD_COUNTS: std::ops::Range<usize> = 6..12;
/// The type TXT, which no host has, in the class IN.
const KNOWN_KIND: [u8; 4] = [0, 16, 0, 1];
const SECONDS_TO_KEEP: u32 = 60;

pub(crate) struct Reply {
    pub(crate) message: Vec<u8>,
    /// The name that was asked for, if it can only be one outside the range.
    pub(crate) outside: Option<String>,
}

pub(crate) fn reply(map: &Map, asker: usize, query: &[u8]) -> Option<Reply> {
    let mut questions = query.to_vec();
    questions.get_mut(RECORD_COUNTS)?.fill(0);
    // The parser refuses a type or a class that it does not know, and the name is worth recording all the same.
    let kind = RECORD_COUNTS.end + questions[RECORD_COUNTS.end..].iter().position(|&byte| byte == 0)? + 1;
    let (kind, asked) = (kind..kind + KNOWN_KIND.len(), query);
    if Packet::parse(&questions).is_err() {
        questions.get_mut(kind.clone())?.copy_from_slice(&KNOWN_KIND);
    }
    let query = Packet::parse(&questions).ok().filter(|query| !query.has_flags(PacketFlag::RESPONSE))?;
    let [question] = &query.questions[..] else { return None };
    let labels = question.qname.as_bytes().map(|label| label.to_ascii_lowercase().escape_ascii().to_string());
    let name = labels.collect::<Vec<_>>().join(".");

    let hosts = &map.topology.hosts;
    let (host, asked_for) = match name.strip_suffix(REVERSE_ZONE) {
        Some(reversed) => {
            let address = reversed.parse().map(|it: Ipv4Addr| Ipv4Addr::from_bits(it.to_bits().swap_bytes()));
            (address.ok().and_then(|address| map.owner(address)), TYPE::PTR)
        }
        None => (hosts.iter().position(|host| host.name.eq_ignore_ascii_case(&name)), TYPE::A),
    };
    let known = host.and_then(|host| Some((host, map.address_for(asker, host)?)));

    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(
        PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE,
    );
    reply.questions.push(question.clone());
    match known {
        Some((host, address)) if question.qtype == QTYPE::TYPE(asked_for) => {
            let data = match asked_for {
                TYPE::PTR => RData::PTR(PTR(Name::new_unchecked(&hosts[host].name))),
                _ => RData::A(address.into()),
            };
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, SECONDS_TO_KEEP, data));
        }
        Some(_) => {}
        None => *reply.rcode_mut() = RCODE::NameError,
    }
    // A name with no dot is a guess at a host of the range, and a reverse lookup is a scanner's habit.
    let is_outside = host.is_none() && name.contains('.') && !name.ends_with(".arpa");
    let mut message = reply.build_bytes_vec().ok()?;
    message.get_mut(kind.clone())?.copy_from_slice(asked.get(kind)?);
    Some(Reply { message, outside: is_outside.then_some(name) })
}
