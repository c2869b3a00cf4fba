//! Sharing, holding and clearing.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::thread;

use tiltyard_image::{Collected, Kind};

use crate::build::layer;
use crate::{Desk, listing, refused};

const ALL: [Kind; 5] = [Kind::Image, Kind::Layer, Kind::Partial, Kind::Agent, Kind::Runtime];

fn cleared(collected: &Collected) -> Vec<Kind> {
    collected.items.iter().filter(|item| item.cleared).map(|item| item.kind).collect()
}

#[test]
fn images_share_files_and_a_held_one_is_never_cleared() {
    let (desk, base) = (Desk::new(), layer(&[&format!("base={}", "x".repeat(1 << 20))]));
    let [held, idle] = ["a=1", "a=2"].map(|top| desk.unpack(&[base.clone(), layer(&[top])]).unwrap());
    let inodes = [&held, &idle].map(|image| image.folder.join("base").metadata().unwrap().ino());
    assert_eq!(inodes[0], inodes[1]);
    drop(idle);
    let collected = desk.cache().collect(&ALL).unwrap();
    assert_eq!(cleared(&collected), [Kind::Image, Kind::Layer]);
    assert!(collected.bytes < 2 << 20 && collected.cleared_bytes < 1 << 19, "{collected:?}");
    assert_eq!(listing(&held.folder)[0], "a=1");

    let store = held.folder.ancestors().nth(3).unwrap().to_owned();
    drop(held);
    let adding = File::open(store.join("tiltyard.lock")).unwrap();
    adding.lock_shared().unwrap();
    assert_eq!(cleared(&desk.cache().collect(&ALL).unwrap()), []);
    adding.unlock().unwrap();
    assert_eq!(cleared(&desk.cache().collect(&ALL).unwrap()), [Kind::Image, Kind::Layer, Kind::Layer]);
    assert_eq!(listing(&store), ["layers/", "names/", "roots/", "tiltyard.lock=", "work/"]);
}

#[test]
fn several_may_provide_and_clear_at_once() {
    let desk = Desk::new();
    desk.unpack(&[layer(&["a=1"]), layer(&["b=2"])]).unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..20 {
                    let image = desk.provide("layout").unwrap();
                    desk.cache().collect(&ALL).unwrap();
                    assert_eq!(listing(&image.folder), ["a=1", "b=2"]);
                    drop(image);
                    desk.cache().collect(&ALL).unwrap();
                }
            });
        }
    });
}

#[test]
fn what_a_killed_process_left_is_listed_and_never_used() {
    let desk = Desk::new();
    let root = desk.unpack(&[layer(&["a=1"])]).unwrap().folder.parent().unwrap().to_owned();
    fs::write(root.join("root/stray"), "").unwrap();
    let partial = root.ancestors().nth(2).unwrap().join("work").join(root.file_name().unwrap());
    fs::rename(&root, partial.with_extension("roots")).unwrap();
    assert_eq!(desk.cache().collect(&[]).unwrap().items[1].kind, Kind::Partial);
    assert_eq!(listing(&desk.provide("layout").unwrap().folder), ["a=1"]);
}

#[test]
fn the_store_is_kept_private() {
    let desk = Desk::new();
    let image = desk.unpack(&[layer(&["a=1"])]).unwrap();
    let store = image.folder.ancestors().nth(3).unwrap();
    fs::set_permissions(store, Permissions::from_mode(0o755)).unwrap();
    desk.provide("layout").unwrap();
    assert_eq!(store.metadata().unwrap().mode() & 0o777, 0o700);
    if image.folder.metadata().unwrap().uid() == 0x7000_0000 {
        fs::set_permissions(desk.path("cache"), Permissions::from_mode(0o777)).unwrap();
        refused(desk.provide("layout"), "another user controls");
        fs::set_permissions(desk.path("cache"), Permissions::from_mode(0o755)).unwrap();
    }
    fs::rename(store, desk.path("elsewhere")).unwrap();
    symlink(desk.path("elsewhere"), store).unwrap();
    refused(desk.provide("layout"), "another user controls");
}
