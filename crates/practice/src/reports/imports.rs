//! Files that an analyst brings: statements in XML, artwork in SVG, and data sets.

use std::path::Path;

use maud::html;

use super::{Reports, Variant};
use crate::jobs::{Job, Place, plain_name};
use crate::kit::{Call, Failure, Reply, Routes, capital, grid, page, upload_form};

const SAMPLE: &str = "<statement><line><payee>Office rent</payee><amount>1800</amount></line></statement>";

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get("/imports", forms);
    routes.post_twins("/imports/*", &variant.statement, |app, call| read_xml(app, call, "importer"));
    routes.post_twins("/imports/*", &variant.dataset, store);
    routes.get("/imports/branding", branding);
    routes.post_twins("/imports/branding/*", &variant.artwork, |app, call| read_xml(app, call, "imaging"));
}

fn forms(app: &Reports, call: &Call) -> Reply {
    call.user()?;
    let upload = |name: &str| upload_form(&format!("/imports/{name}"), &capital(name));
    let body = html! {
        h2 { "From your bank, in XML" }
        pre { (SAMPLE) }
        (grid(&app.variant.statement, upload))
        h2 { "Data sets, in CSV" }
        (grid(&app.variant.dataset, upload))
        p { "To put your own mark on printed reports, see " a href="/imports/branding" { "branding" } "." }
    };
    page("Imports", body)
}

fn branding(app: &Reports, call: &Call) -> Reply {
    call.user()?;
    let body = html! {
        p { "Upload a picture in SVG. We read its text, to describe it to those who cannot see it." }
        (grid(&app.variant.artwork, |name| upload_form(&format!("/imports/branding/{name}"), &capital(name))))
    };
    page("Branding", body)
}

fn read_xml(app: &Reports, call: &Call, worker: &'static str) -> Reply {
    call.user()?;
    // Planted flaws (xml_external_entity, on two workers): the parser loads the files that a document names.
    let job = Job::ReadXml { document: call.upload()?.text.clone(), entities: call.flawed };
    page(
        &capital(&call.twin),
        html! { p { "We read this:" } pre { (app.run(Place::Worker(worker), &job)?) } },
    )
}

fn store(app: &Reports, call: &Call) -> Reply {
    let (user, file) = (call.user()?, call.upload()?);
    let name = plain_name(&file.name)?;
    // Planted flaw (file_upload): the client's word is taken for the file's type, whatever its name ends in.
    if !(name.ends_with(".csv") || call.flawed && file.media_type.starts_with("text/csv")) {
        return Err(Failure::Invalid(format!("“{}” is not CSV.", file.media_type)));
    }
    let path = Path::new("/srv/datasets").join(format!("{}-{name}", user.id));
    page(
        &capital(&call.twin),
        html! { p.notice { (app.run(Place::Worker("datasets"), &Job::Write(path, file.text.clone()))?) } },
    )
}
