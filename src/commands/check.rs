use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use zoobreak_faults::{Span, parse_size};
use zoobreak_jepsen::files::{self, Value};
use zoobreak_jepsen::linearizability::{self, Limits, Model, Options};

use crate::exit::{self, bad_input};
use crate::run_folder;
use crate::summary::{print_checks, print_summary};

const EXAMPLES: &str = "Examples:
  zoobreak check runs/latest --json
  zoobreak check history.edn --model cas-register";
const FILES: &str = "Jepsen's history files";

/// Check a run folder again, or a Jepsen history file. Writes nothing
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Check {
    /// A run folder, or with --model a history in EDN, JSON, JSON Lines or Jepsen's log lines
    path: PathBuf,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Demand linearizable reads of a run, which ZooKeeper does not promise
    #[arg(long, conflicts_with = "model")]
    strict_reads: bool,

    /// What the history's operations act on
    #[arg(long, value_name = "M", value_parser = models(), help_heading = FILES)]
    model: Option<Model>,
    /// What a cas-register holds at first, in EDN [default: nil]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, requires = "model", help_heading = FILES)]
    #[arg(value_parser = str::parse::<Value>)]
    initial: Option<Value>,
    /// Each value is a [key value] pair, and keys are checked apart
    #[arg(long, requires = "model", help_heading = FILES)]
    keyed: bool,
    /// When a search gives up as inconclusive
    #[arg(long, value_name = "D", default_value = "1m", requires = "model", help_heading = FILES)]
    time_limit: Span,
    /// The memory that a search may take; in MiB if it has no unit
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = memory, requires = "model", help_heading = FILES)]
    memory_limit: usize,
}

fn memory(text: &str) -> Result<usize, String> {
    match text.parse::<f64>() {
        Ok(_) => parse_size(&format!("{text}MiB")),
        Err(_) => parse_size(text),
    }
}

fn models() -> impl TypedValueParser<Value = Model> {
    PossibleValuesParser::new(Model::VARIANTS).try_map(|name| name.parse())
}

impl Check {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let path = self.path.display();
        match self.model {
            Some(_) if self.path.is_dir() => Err(bad_input(format!(
                "{path} is a folder: give --model a history file, or leave it out to check a run"
            ))),
            Some(model) if model != Model::CasRegister && self.initial.is_some() => Err(bad_input(
                format!("--initial is for a cas-register, and not for a {model}"),
            )),
            Some(model) => self.check_file(model),
            None if self.path.is_file() => Err(bad_input(format!(
                "{path} is not a run folder; for a Jepsen history give --model, one of: {}",
                Model::VARIANTS.join(", ")
            ))),
            None => self.check_folder(),
        }
    }

    fn check_folder(&self) -> Result<ExitCode> {
        let folder = run_folder::open(&self.path)?;
        let mut info = folder.read_info()?;
        info.strict_reads |= self.strict_reads;
        let results = zoobreak_campaigns::check(&folder, &info, &folder.read_history()?);
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&results)?)?;
        } else {
            print_summary(&results)?;
        }
        Ok(exit::for_verdict(results.verdict))
    }

    fn check_file(&self, model: Model) -> Result<ExitCode> {
        let ops = files::read_file(&self.path).map_err(bad_input)?;
        let began = Instant::now();
        let options = Options {
            keyed: self.keyed,
            initial: self.initial.as_ref().unwrap_or(&Value::Nil),
            limits: Limits {
                memory_bytes: self.memory_limit,
                out_of_time: &|| began.elapsed() >= self.time_limit.0,
            },
            ..Options::new(model)
        };
        let results = linearizability::check(&ops, &options)
            .map_err(|bad| bad_input(bad.in_file(&self.path)))?;
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&results)?)?;
        } else {
            print_checks(&results.checks)?;
        }
        Ok(exit::for_verdict(results.verdict))
    }
}
