use std::io::{self, Write};

use indicatif::HumanBytes;
use rusqlite::types::ValueRef;

use crate::cli::database;
use crate::cli::output::{self, Format, OutputFlags};
use crate::cli::report::{self, printable};

/// Describe each dataset and its cache
#[derive(clap::Args)]
pub struct Arguments {
    /// The database
    db: std::path::PathBuf,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(Arguments { db, output }: &Arguments) -> anyhow::Result<()> {
    let destination = output.destination(&[db])?;
    let connection = database::open_to_read(db)?;
    let mut statement = connection.prepare("SELECT * FROM lnn_info")?;
    if destination.format() != Format::Table {
        let file = output::statement::write(&connection, &mut statement, None, &destination)?;
        return file.map_or(Ok(()), |file| file.keep());
    }
    // The columns are too many for a terminal, so each gets a line.
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let (mut rows, mut blocks) = (statement.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        let line = |(column, name): (usize, &String)| {
            let value = match (name.as_str(), row.get_ref_unwrap(column)) {
                (_, ValueRef::Null) => return None,
                ("bytes", ValueRef::Integer(bytes)) => HumanBytes(bytes as u64).to_string(),
                ("tracked" | "cached", ValueRef::Integer(is)) => {
                    if is == 0 { "no" } else { "yes" }.into()
                }
                (_, value) => printable(&output::text(value)),
            };
            Some(format!("{name:<12}{value}\n"))
        };
        blocks.push(names.iter().enumerate().filter_map(line).collect::<String>());
    }
    if blocks.is_empty() {
        report::note(format_args!("{} has no datasets", db.display()));
    }
    let text = blocks.join("\n");
    match destination.target {
        Some(target) => target.write(text.as_bytes()),
        None => Ok(io::stdout().write_all(text.as_bytes())?),
    }
}
