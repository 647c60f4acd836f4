//! The `lnn` command: arguments, site files, output and plots.

mod args;
mod cells;
mod columns;
mod database;
mod import;
mod input;
mod manage;
mod output;
mod plot;
mod points;
mod query;
mod report;
mod site_columns;
mod source;
mod sql;
mod table;
mod values;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Err(error) if !is_closed_pipe(&error) => {
            report::failure(&error);
            ExitCode::from(if error.is::<report::Usage>() { 2 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Import(arguments) => import::run(&arguments),
        Command::Create(arguments) => manage::create(&arguments),
        Command::Query(arguments) => query::run(&arguments),
        Command::Sql(arguments) => sql::run(&arguments),
        Command::Cells(arguments) => cells::run(&arguments),
        Command::Plot(arguments) => plot::run(&arguments),
        Command::Rebuild { db, names } => manage::rebuild(&db, names),
        Command::Info { db, output } => manage::info(&db, output.format()),
        Command::Check { db, output } => manage::check(&db, output.format()),
        Command::Drop { db, name } => manage::drop(&db, &name),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as to a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lnn", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

/// A reader such as `head` may leave early, which is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
