//! What the templates of prompts and of adapters share: strictness, limits and the wording of mistakes.

use std::collections::BTreeSet;
use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};

const LONGEST_TEXT: usize = 16 << 20;

/// It has no loader, so a template cannot read a file. `fuel` counts instructions.
pub(crate) fn environment(fuel: u64, keeps_last_newline: bool) -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(keeps_last_newline).build()?,
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(fuel));
    Ok(environment)
}

/// The variables that a template needs.
pub(crate) fn variables(environment: &Environment, template: &str) -> Result<BTreeSet<String>, Error> {
    let used = environment.template_from_str(template)?.undeclared_variables(false).into_iter();
    Ok(used.filter(|name| environment.globals().all(|(global, _)| global != name)).collect())
}

pub(crate) fn render(environment: &Environment, template: &str, facts: Value) -> Result<String, Error> {
    let mut text = Bounded(String::new());
    match environment.template_from_str(template)?.render_captured_to(facts, &mut text) {
        Ok(_) => Ok(text.0),
        Err(error) if error.kind() == ErrorKind::WriteFailure => {
            Err(Error::new(ErrorKind::InvalidOperation, "it gives more than 16 MiB of text"))
        }
        Err(error) => Err(error),
    }
}

pub(crate) fn cause(error: &Error) -> String {
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    format!("in this template: {}{detail}", error.kind())
}

struct Bounded(String);

impl io::Write for Bounded {
    /// A template writes whole characters.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LONGEST_TEXT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.push_str(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
