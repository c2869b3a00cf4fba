//! How layers combine, and what they cannot do.

use std::fs;
use std::os::unix::fs::MetadataExt;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tar::EntryType;

use crate::build::{file, header, layer, tar};
use crate::{Desk, listing, refused};

fn flattened(layers: &[&[&str]]) -> String {
    let desk = Desk::new();
    let layers: Vec<_> = layers.iter().map(|entries| layer(entries)).collect();
    desk.unpack(&layers).map_or_else(|error| error, |image| listing(&image.folder).join(" "))
}

#[test]
fn whiteouts_hide_only_what_lies_below() {
    assert_eq!(flattened(&[&["a=1", "d/x=1", "k=1"], &[".wh.a=", ".wh.d=", ".wh.none="]]), "k=1");
    assert_eq!(flattened(&[&["d/x=1", "d/s/y=1"], &["d/s/z=2", "d/.wh..wh..opq="]]), "d/ d/s/ d/s/z=2");
    assert_eq!(flattened(&[&["a=1"], &["a=2", ".wh.a="]]), "a=2");
    assert_eq!(flattened(&[&["d/x=1"], &["d/.wh...=", "d/.wh.=", "d/.wh..="]]), "d/ d/x=1");
    assert_eq!(flattened(&[&["u/x=1", "l->u"], &["l/", "l/.wh..wh..opq="]]), "l/ u/ u/x=1");
}

#[test]
fn upper_layers_replace_and_merge() {
    assert_eq!(
        flattened(&[&["./", "a/x=1", "b=1", "c/x=1"], &["a=2", "b/", "c/", "/c/y=2"]]),
        "a=2 b/ c/ c/x=1 c/y=2"
    );
    assert_eq!(flattened(&[&["u/l/", "l->/u/l"], &["l/x=2"]]), "l->/u/l u/ u/l/ u/l/x=2");
    assert_eq!(flattened(&[&["a=1"], &["b=>./a"], &["a=3"]]), "a=3 b=1");
    assert_eq!(flattened(&[&["a=1", "b=1"], &["a", "null", "again=>null"]]), "b=1");
}

#[test]
fn nothing_leads_outside() {
    let desk = Desk::new();
    desk.write("outside/kept", "1");
    let outside = desk.path("outside").display().to_string();
    for target in [outside.clone(), "../../../../../outside".into()] {
        let link = layer(&[&format!("l->{target}")]);
        let image = desk.unpack(&[link.clone(), layer(&["l/.wh.kept=", "l/new=2"])]).unwrap();
        assert!(listing(&image.folder).iter().any(|line| line.ends_with("outside/new=2")));
        // The control: followed on the disk, this link does lead there.
        assert_eq!(fs::read_to_string(image.folder.join("l/kept")).unwrap(), "1");
        refused(desk.unpack(&[link, layer(&["h=>l/kept"])]), "hard link to no file in the image");
        refused(desk.unpack(&[layer(&[&format!("h=>{target}/kept")])]), "hard link to no file in the image");
        let replaced = desk.unpack(&[layer(&[&format!("f->{target}/kept")]), layer(&["f=2"])]).unwrap();
        assert_eq!(listing(&replaced.folder), ["f=2"]);
    }
    refused(desk.unpack(&[layer(&["../../../../../outside/new=2"])]), "has `..`");
    refused(desk.unpack(&[layer(&["a->b", "b->a", "a/x=1"])]), "loop of links");
    assert_eq!(listing(&desk.path("outside")), ["kept=1"]);
}

#[test]
fn sizes_past_the_limits_are_refused_before_they_are_read() {
    let desk = Desk::new();
    refused(
        desk.unpack(&[tar([(header(EntryType::Regular, b"a", 65 << 30), &b""[..])])]),
        "larger than 64 GiB",
    );
    let named = |name: &str| {
        let long = header(EntryType::GNULongName, b"././@LongLink", name.len() as u64);
        desk.unpack(&[tar([(long, name.as_bytes()), file("short", b"1")])])
    };
    assert!(named(&("d/".repeat(200) + "f")).is_ok());
    refused(named(&("d/".repeat(300) + "f")), "limit on the depth");
    refused(named(&"n".repeat(256)), "too long a path");
    refused(named(&"n".repeat(2 << 20)), "belongs to no file");
    refused(desk.unpack(&[tar([file("a", &[1; 9000])])[..2000].to_vec()]), "cannot read a layer");
}

#[test]
fn owners_and_setuid_bits_are_kept_only_where_a_host_has_many_ids() {
    let desk = Desk::new();
    let (mut program, mut closed) =
        (header(EntryType::Regular, b"d/\xff", 0), header(EntryType::Directory, b"d", 0));
    program.set_mode(0o6711);
    program.set_uid(33);
    program.set_gid(1_000_000);
    program.set_mtime(1234);
    closed.set_mode(0o055);
    let image = desk.unpack(&[tar([(closed, &b""[..]), (program, b"")])]).unwrap();
    let program = fs::read_dir(image.folder.join("d")).unwrap().next().unwrap().unwrap().metadata().unwrap();
    let (own, map) = (desk.path("").metadata().unwrap(), fs::read_to_string("/proc/self/uid_map").unwrap());
    let expected = match own.uid() == 0 && map.contains("4294967295") {
        true => (0o6711, 0x7000_0000 + 33, 0x7000_0000 + 65_534),
        false => (0o711, own.uid(), own.gid()),
    };
    assert_eq!((program.mode() & 0o7777, program.uid(), program.gid()), expected);
    assert_eq!(program.mtime(), 1234);
    assert_eq!(image.folder.ancestors().nth(3).unwrap().metadata().unwrap().mode() & 0o777, 0o700);
}

fn entry() -> impl Strategy<Value = String> {
    let path = |names: &'static [&str]| {
        prop::collection::vec(prop::sample::select(names), 1..3).prop_map(|names| names.join("/"))
    };
    let (name, target) =
        (&["a", "b", "a", "b", ".wh.a", ".wh..wh..opq"], &["a", "b", "..", "../../../../../outside"]);
    (path(name), prop::sample::select(&["/", "=x", "->", "->", "->/", "=>"][..]), path(target)).prop_map(
        |(name, kind, target)| format!("{name}{kind}{}", if kind.contains('>') { &target } else { "" }),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_layers_give_a_root_without_whiteouts_or_name_their_fault(layers in prop::collection::vec(prop::collection::vec(entry(), 1..4), 1..4)) {
        let desk = Desk::new();
        desk.write("outside/a", "1");
        let layers: Vec<_> = layers.iter().map(|entries| layer(&entries.iter().map(String::as_str).collect::<Vec<_>>())).collect();
        match desk.unpack(&layers) {
            Ok(image) => prop_assert!(!listing(&image.folder).concat().contains(".wh.")),
            Err(error) => prop_assert!(error.contains("a layer's entry"), "{}", error),
        }
        prop_assert_eq!(listing(&desk.path("outside")), ["a=1"]);
    }
}
