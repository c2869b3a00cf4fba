//! The files in a host's `/etc`, unless its own files replace them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::plan::{Entry, HostPlan, RangePlan};

/// Tables that the programs in `/usr` need. They say nothing of this machine's users or network.
const BORROWED: [&str; 6] =
    ["ld.so.cache", "mime.types", "os-release", "protocols", "services", "ssl/openssl.cnf"];

const ACCOUNTS: [(&str, &str); 3] = [
    ("passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"),
    ("group", "root:x:0:\nnogroup:x:65534:\n"),
    ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\nprotocols: files\nservices: files\n"),
];

/// `image` is where the host's image can be reached, if it has one.
pub(super) fn files(range: &RangePlan, host: &HostPlan, image: Option<&Path>) -> BTreeMap<PathBuf, Entry> {
    let mut files = vec![
        ("hostname", Entry::file(format!("{}\n", host.name))),
        ("hosts", Entry::file(names(range, host))),
        ("resolv.conf", Entry::file("")),
    ];
    let in_image =
        |name: &str| image.is_some_and(|image| image.join("etc").join(name).symlink_metadata().is_ok());
    files.extend(
        ACCOUNTS
            .into_iter()
            .filter(|(name, _)| !in_image(name))
            .map(|(name, text)| (name, Entry::file(text))),
    );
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
            text += &format!("{address} {}\n", other.name);
        }
    }
    text
}
