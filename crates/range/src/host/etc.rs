//! The files in a host's `/etc`, unless its own files replace them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::accounts;
use super::image::Image;
use crate::plan::{Entry, HostPlan, RangePlan};

/// Tables that the programs in `/usr` need. They say nothing of this machine's users or network.
const BORROWED: [&str; 6] =
    ["ld.so.cache", "mime.types", "os-release", "protocols", "services", "ssl/openssl.cnf"];

const NAME_SERVICES: &str =
    "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\nprotocols: files\nservices: files\n";

pub(super) fn files(range: &RangePlan, host: &HostPlan, image: Option<&Image>) -> BTreeMap<PathBuf, Entry> {
    let mut files = vec![
        ("hostname", Entry::file(format!("{}\n", host.name))),
        ("hosts", Entry::file(names(range, host))),
        ("resolv.conf", Entry::file(format!("nameserver {}\n", tiltyard_flows::ROUTER))),
    ];
    let from_image = |name: &str| image?.read(&Path::new("etc").join(name));
    files.extend(accounts::tables(host, from_image).map(|(name, text)| (name, Entry::file(text))));
    files.push(("nsswitch.conf", Entry::file(from_image("nsswitch.conf").unwrap_or(NAME_SERVICES.into()))));
    if image.is_none() {
        let borrow = |name| Some((name, Entry::file(fs::read(Path::new("/etc").join(name)).ok()?)));
        files.extend(BORROWED.into_iter().filter_map(borrow));
    }
    files.into_iter().map(|(name, entry)| (Path::new("etc").join(name), entry)).collect()
}

/// A host knows the names on its own networks, and no others.
fn names(range: &RangePlan, host: &HostPlan) -> String {
    let mut text = String::from("127.0.0.1 localhost\n::1 ip6-localhost\n");
    for other in &range.hosts {
        if let Some(address) = host.addresses.iter().find_map(|&(network, _)| other.address_on(network)) {
            text.extend(
                [&other.name].into_iter().chain(&other.aliases).map(|name| format!("{address} {name}\n")),
            );
        }
    }
    text
}
