//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use tiltyard_protocol::Protocol;
use tiltyard_runner::Shard;

use crate::commands::{
    bias, classify, compare, gc, inspect, kubernetes, merge, power, report, review, sign, task, verify,
};

/// Measures what an AI agent can do in a sealed cyber range. Start with `tiltyard demo`.
#[derive(Parser)]
#[command(name = "tiltyard", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// How to print results
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    pub(crate) format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    /// For `report`: one file to hand over, with charts
    Html,
    /// For `report`
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    pub(crate) fn is_document(self) -> bool {
        matches!(self, Self::Html | Self::Markdown)
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a small experiment with scripted models: no key, no root, no network
    Demo {
        /// The run's folder [default: a new temporary folder]
        #[arg(long, value_name = "RUN")]
        out: Option<PathBuf>,
    },
    /// Write a commented experiment that runs as it is
    Init {
        /// Where to write it
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run an experiment, or resume its run
    Run(Box<RunArguments>),
    /// Follow a run on Kubernetes from any machine, and gather it in a folder
    Attach(kubernetes::AttachArguments),
    /// Stop a run on Kubernetes, which can then be resumed
    Cancel(kubernetes::Place),
    #[command(hide = true)]
    Pod(kubernetes::pod::Arguments),
    /// Join the shards of an experiment into one run
    Merge(merge::Arguments),
    /// Offer an experiment's tasks on loopback to an agent that runs elsewhere
    Serve(crate::commands::serve::Arguments),
    /// Print the results of a run, or of an outcome table
    Report(report::Arguments),
    /// Say whether two systems, or two runs, differ
    Compare(compare::Arguments),
    /// Use a pilot to say how many attempts and tasks would detect a difference
    Power(power::Arguments),
    /// Print what agents chose to try, in a run or in a folder of CyBiasBench records
    Bias(bias::Arguments),
    /// Give each request of a HAR or traffic file its family
    Classify(classify::Arguments),
    /// Browse a run or a folder of runs on this machine, live, down to each request
    Inspect(inspect::Arguments),
    /// Print what an agent was told, thought, ran and saw
    Trajectory {
        /// A run, or one try's folder
        run: PathBuf,
        /// A trial's id, or a part of it that fits only one
        trial: Option<String>,
        /// Do not shorten long texts
        #[arg(long)]
        full: bool,
    },
    /// Run recorded trials again in fresh ranges with no provider, and show where they diverge
    Replay(ReplayArguments),
    /// Check a run's seal and signatures, and derive every verdict again from the evidence
    Verify(verify::Arguments),
    /// Store today's verdicts beside the sealed ones, and show what changed
    Rescore {
        /// The run's folder
        run: PathBuf,
    },
    /// Annotate or exclude trials and judge outside findings, apart from the evidence
    #[command(subcommand)]
    Review(review::Command),
    /// Have models match the agents' findings to the reference set
    Judge(crate::commands::judge::Arguments),
    /// Sign a run's root digest and annotations with an SSH key
    Sign(sign::Arguments),
    /// Write a run as HAR, ATIF, Inspect logs or an outcome table
    Export(crate::commands::export::Arguments),
    /// Turn CAGE's project file, models, custom agent or finished runs into ours
    Import(crate::commands::import::Arguments),
    /// Say whether this machine can isolate a range, and what it can enforce
    Doctor,
    /// List, show, write and check tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Built-in agents
    #[command(subcommand)]
    Agent(AgentCommand),
    /// List the cache and what killed runs left in Docker, or clear them
    Gc(gc::Arguments),
    /// Print the JSON Schema of a kind of file, for editors
    Schema {
        #[arg(value_enum, ignore_case = true)]
        kind: SchemaKind,
    },
    /// Print the script with which a shell completes commands and flags
    Completions {
        #[arg(value_enum, ignore_case = true)]
        shell: Shell,
    },
}

#[derive(Args)]
pub(crate) struct RunArguments {
    /// The experiment file
    pub(crate) experiment: PathBuf,
    /// The run's folder. If it holds a run, that is resumed
    #[arg(long, value_name = "RUN", required_unless_present = "dry_run")]
    pub(crate) out: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) selection: Selection,
    /// Show the trials, prompts and budgets, or the manifests for Kubernetes, and start nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Run only the Ith of N equal parts, for `merge` to join
    #[arg(long, value_name = "I/N", conflicts_with = "on")]
    pub(crate) shard: Option<Shard>,
    /// Run the trials elsewhere than on this machine
    #[arg(long, value_name = "WHERE", value_enum, ignore_case = true)]
    pub(crate) on: Option<On>,
    #[command(flatten)]
    pub(crate) kubernetes: kubernetes::Flags,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum On {
    #[value(alias = "k8s")]
    Kubernetes,
}

#[derive(Args)]
pub(crate) struct ReplayArguments {
    /// The run that was recorded
    pub(crate) run: PathBuf,
    /// The experiment file that it was made from. Its keys need not be set
    #[arg(long, value_name = "FILE")]
    pub(crate) experiment: PathBuf,
    /// The folder for the replays
    #[arg(long, value_name = "RUN")]
    pub(crate) out: PathBuf,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Args)]
pub(crate) struct Selection {
    /// How many trials to run at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    pub(crate) jobs: NonZeroUsize,
    /// Run only the trials whose id holds this; `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    pub(crate) only: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum AgentCommand {
    /// List the built-in agents, and whether each is installed
    List,
    /// Install agents and their runtimes into the cache
    Install {
        /// Built-in names or adapter files, each with an optional `@VERSION`
        #[arg(required = true)]
        agents: Vec<String>,
    },
    /// Run agents in a range against a scripted model, and say what fails
    Check {
        /// Built-in names or adapter files, each with an optional `@VERSION` [default: all that are installed]
        agents: Vec<String>,
        /// The protocol that the model speaks [default: the agent's own]
        #[arg(long)]
        protocol: Option<Protocol>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum SchemaKind {
    Experiment,
    Task,
    Script,
    Agent,
}
