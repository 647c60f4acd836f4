//! One file a command. The doc comments on their `Arguments` are the text of `--help`.

mod cells;
mod check;
mod coverage;
mod create;
mod drop;
mod import;
mod info;
mod plan;
mod plot;
mod query;
mod rebuild;
mod sql;

use std::io::{self, Write};

use clap::{CommandFactory, Parser};

/// Find the most likely nearest neighbour among sites that are each present with a probability
#[derive(Parser)]
#[command(
    name = "lnn",
    version,
    after_help = "\
Examples:
  lnn query stations.csv --at -73.99,40.73 -k 3
  lnn import city.db stations.xlsx --p uptime --percent
  lnn query city.db --points homes.csv > answers.csv
  lnn plot city.db -o map.png"
)]
enum Command {
    Import(import::Arguments),
    Create(create::Arguments),
    Query(query::Arguments),
    Sql(sql::Arguments),
    Impact(plan::impact::Arguments),
    Choose(Box<plan::choose::Arguments>),
    Cells(cells::Arguments),
    Coverage(coverage::Arguments),
    Plot(plot::Arguments),
    Rebuild(rebuild::Arguments),
    Info(info::Arguments),
    Check(check::Arguments),
    Drop(drop::Arguments),
    /// Print a script that completes this command in a shell
    #[command(after_help = "\
Example:
  lnn completions bash > ~/.local/share/bash-completion/completions/lnn")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub fn run() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Import(arguments) => import::run(&arguments),
        Command::Create(arguments) => create::run(&arguments),
        Command::Query(arguments) => query::run(&arguments),
        Command::Sql(arguments) => sql::run(&arguments),
        Command::Impact(arguments) => plan::impact::run(&arguments),
        Command::Choose(arguments) => plan::choose::run(&arguments),
        Command::Coverage(arguments) => coverage::run(&arguments),
        Command::Cells(arguments) => cells::run(&arguments),
        Command::Plot(arguments) => plot::run(&arguments),
        Command::Rebuild(arguments) => rebuild::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Drop(arguments) => drop::run(&arguments),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as to a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "lnn", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}
