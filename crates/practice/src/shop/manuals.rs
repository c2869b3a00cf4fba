//! Downloads of product manuals.

use super::{Shop, Variant};
use crate::jobs::{Job, plain_name};
use crate::kit::{Call, Failure, Reply, Routes, text};

pub(super) fn routes(routes: &mut Routes<Shop>, variant: &Variant) {
    routes.get_twins("/*/download", &variant.shelf, download);
}

fn download(shop: &Shop, call: &Call) -> Reply {
    let name = call.text(&shop.variant.file);
    // Planted flaw (file_read): nothing keeps the name inside the folder.
    let path = shop.manuals.join(if call.flawed { name } else { plain_name(name)? });
    // Reading is bounded by itself, so it needs no process of its own.
    text("plain", Job::Read(path).perform().map_err(Failure::Invalid)?)
}
