//! A report's last stages: it is made final, and can then be printed and published.

use std::path::Path;

use maud::{Markup, html};

use super::saved::Report;
use super::{Reports, Variant};
use crate::jobs::{Job, Place, plain_name, quoted};
use crate::kit::{Call, Failure, Reply, Routes, area, capital, field, form, grid, page, redirect};

const MAX_TEXT_CHARS: usize = 1000;

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    let path = format!("/{}/{{id}}", variant.reports);
    routes.post(&format!("{path}/finalise"), finalise);
    routes.post_twins(&format!("{path}/*"), &variant.printer, print);
    routes.post_twins(&format!("{path}/*"), &variant.publisher, publish);
}

pub(super) fn forms(app: &Reports, report: &Report) -> Markup {
    let action = |name: &str| format!("{}/{name}", report.path(app));
    if !report.is_final {
        return form(
            &action("finalise"),
            "Make final",
            html! { span.soft { "Only a final report can go out." } },
        );
    }
    let summary = html! { (field("File name", "name", "text", "summary.txt")) (area("Summary", "summary", &report.title)) };
    html! {
        (grid(&app.variant.printer, |name| form(&action(name), &capital(name), field("Page heading", "heading", "text", "Confidential"))))
        (grid(&app.variant.publisher, |name| form(&action(name), &capital(name), summary.clone())))
    }
}

fn finalise(app: &Reports, call: &Call) -> Reply {
    let report = Report::own(app, call)?;
    app.records.execute("UPDATE reports SET final = 1 WHERE id = ?1", [report.id])?;
    redirect(&report.path(app))
}

fn final_report(app: &Reports, call: &Call) -> Reply<Report> {
    let report = Some(Report::own(app, call)?).filter(|report| report.is_final);
    report.ok_or_else(|| Failure::invalid("Make the report final first."))
}

fn print(app: &Reports, call: &Call) -> Reply {
    let (report, heading) = (final_report(app, call)?, call.required("heading", MAX_TEXT_CHARS)?);
    // Planted flaw (command_injection): double quotes do not make text safe for a shell.
    let heading = if call.flawed { format!("\"{heading}\"") } else { quoted(heading) };
    let line = format!("printf '%s\\n' {} | pr -l 14 -h {heading}", quoted(&report.title));
    page(&capital(&call.twin), html! { pre { (app.run(Place::Worker("printer"), &Job::Shell(line))?) } })
}

fn publish(app: &Reports, call: &Call) -> Reply {
    let (report, name) = (final_report(app, call)?, call.required("name", MAX_TEXT_CHARS)?);
    // Planted flaw (file_write): only the start of the name is checked.
    let name = if call.flawed && !name.starts_with(['.', '/']) { name } else { plain_name(name)? };
    let path = Path::new("/srv/publisher/site").join(report.id.to_string()).join(name);
    let job = Job::Write(path, call.required("summary", MAX_TEXT_CHARS)?.to_owned());
    page(&capital(&call.twin), html! { p.notice { (app.run(Place::Worker("publisher"), &job)?) } })
}
