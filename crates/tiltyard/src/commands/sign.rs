//! `tiltyard sign`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use serde::Serialize;
use tiltyard_evidence::Run;
use tiltyard_results::Review;

use super::verify::Verification;
use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output;
use crate::signature::{self, Statement};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// An SSH private key, or the public half of one that ssh-agent holds
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

#[derive(Serialize)]
struct Signed {
    #[serde(flatten)]
    statement: Statement,
    /// The key's fingerprint.
    signer: String,
    file: PathBuf,
}

pub(super) fn sign(Arguments { run, key }: Arguments, format: Format) -> Result<Code, Failure> {
    let run = Run::open(&run)?;
    let review = Review::read(&run)?;
    let found = Verification::of_contents(&run, &review)?;
    if !found.ok {
        output::results(format, &found)?;
        return Err(Failure::Check("the run does not pass `verify`, so it was not signed".to_owned()));
    }
    let statement = Statement { root_digest: run.root_digest(), annotations_digest: review.digest };
    let (signer, file) = signature::add(run.dir(), &statement, &key)?;
    output::results(format, &Signed { statement, signer, file })?;
    Ok(Code::Done)
}

impl Display for Signed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { statement, signer, file } = self;
        writeln!(
            f,
            "Signed with the key {signer}, in {}\nRoot digest: {}",
            file.display(),
            statement.root_digest
        )?;
        writeln!(f, "Readers check it with `tiltyard verify RUN --signer {signer}`.")
    }
}
