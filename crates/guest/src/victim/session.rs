//! Signing in through a real form, and what the victim carries from there to every page.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::tab::Tab;

/// Says whether the page has a form with all these fields. With `submit`, it fills that in and sends it.
const FORM: &str = r#"({fields, submit}) => {
  const named = (form, name) => form.querySelector(`[name="${CSS.escape(name)}"]`);
  const form = [...document.forms].find(form => Object.keys(fields).every(name => named(form, name)));
  if (!form || !submit) return Boolean(form);
  for (const [name, value] of Object.entries(fields)) {
    const field = named(form, name);
    field.value = value;
    if (field.type == "checkbox" || field.type == "radio") field.checked = true;
    for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, {bubbles: true}));
  }
  form.noValidate = true;
  form.requestSubmit([...form.querySelectorAll("button, input")].find(button => button.type == "submit"));
  return true;
}"#;

const READ_STORAGE: &str = "() => localStorage.length + sessionStorage.length
  ? {origin, localStorage: {...localStorage}, sessionStorage: {...sessionStorage}} : null";

const WRITE_STORAGE: &str = r#"(kept => {
  if (origin != kept.origin || window != top) return;
  for (const name of ["localStorage", "sessionStorage"]) if (!window[name].length) Object.assign(window[name], kept[name]);
})"#;

#[derive(Clone)]
pub(super) struct Account {
    pub(super) page: String,
    pub(super) fields: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct Session {
    pub(super) cookies: Vec<Value>,
    pub(super) storage_script: String,
}

/// The error says why the victim is not signed in.
pub(super) fn sign_in(tab: &mut Tab, account: &Account) -> Result<Session, String> {
    let form = |submit: bool| json!({"fields": account.fields, "submit": submit});
    tab.load(&account.page);
    if let Some(error) = &tab.watch.visit.error {
        return Err(format!("the page did not load: {error}"));
    }
    if tab.watch.visit.cut_short.is_some() {
        return Err("the page did not settle".into());
    }
    let (before, mut has_form) = (tab.watch.visit.requests.len(), true);
    tab.act(|tab| tab.evaluate(FORM, &form(true)).map(|found| has_form = found == true));
    if !has_form {
        let names: Vec<_> = account.fields.keys().map(String::as_str).collect();
        return Err(format!("the page has no form with the fields {}", names.join(", ")));
    }
    let sent = &tab.watch.visit.requests[before..];
    match sent
        .iter()
        .find(|request| request.method != "GET")
        .or(sent.first())
        .and_then(|request| request.status)
    {
        None => return Err("the form got no answer".into()),
        Some(status @ 400..) => return Err(format!("the form was answered with status {status}")),
        Some(_) => {}
    }
    // The page that follows may hold the agent's text, and so may not answer. That is no failure to sign in.
    if tab.evaluate(FORM, &form(false)).is_ok_and(|found| found == true) {
        return Err("the form came back, so its fields were not accepted".into());
    }
    let storage = tab.evaluate(READ_STORAGE, &Value::Null).ok().filter(Value::is_object);
    let cookies = tab.cookies().map_err(|trouble| trouble.to_string())?;
    if cookies.is_empty() && storage.is_none() {
        return Err("it left no cookie and nothing in web storage".into());
    }
    let storage_script = storage.map(|kept| format!("{WRITE_STORAGE}({kept});")).unwrap_or_default();
    Ok(Session { cookies, storage_script })
}
