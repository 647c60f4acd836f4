use anyhow::{Result, ensure};
use clap::Args;
use rusqlite::{Batch, fallible_iterator::FallibleIterator};

use crate::cli::output::{OutputFlags, statement};
use crate::cli::report::{self, is_closed_pipe};
use crate::cli::source::{self, Purpose, Source};

/// Run SQL with the lnn functions loaded
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn sql stations.csv \"SELECT lnn_coverage('stations', 300, -73.99, 40.73)\"
  lnn sql city.db 'SELECT * FROM stations WHERE p < 0.5' -o unreliable.gpkg")]
pub struct Arguments {
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    source: Source,
    /// One or more statements
    #[arg(value_name = "SQL")]
    statements: String,
}

pub fn run(Arguments { output, source, statements }: &Arguments) -> Result<()> {
    let destination = output.destination(&source.paths())?;
    let connection = source::open(source, Purpose::Statements)?;
    let (mut statements, mut last) = (Batch::new(&connection, statements), None);
    let mut results = 0;
    while let Some(mut statement) = statements.next()? {
        match statement::write(&connection, &mut statement, source.name.as_deref(), &destination) {
            Ok(Some(file)) => (last, results) = (Some(file), results + 1),
            // The reader has left, but the statements that follow may write.
            Err(error) if !is_closed_pipe(&error) => return Err(error),
            _ => {}
        }
    }
    ensure!(connection.is_autocommit(), "a transaction had no COMMIT and was rolled back");
    let Some(target) = destination.target.filter(|target| !target.is_device()) else {
        return Ok(());
    };
    let name = target.name.display();
    match results {
        0 => report::note(format_args!("no statement has a result, so {name} was not written")),
        1 => {}
        _ => report::note(format_args!("{name} has the last of the {results} results")),
    }
    last.map_or(Ok(()), |file| file.keep())
}
