use crate::cli::database;
use crate::cli::output::{Layout, OutputFlags, RowShape, RowWriter, Unit};
use crate::cli::report::{Progress, count};

/// Compare each dataset's table, triggers and cache; fail if they differ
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
    let layout = Layout::new(
        destination.format(),
        ["name", "result"].map(|name| (name.to_owned(), Unit::Exact)),
    );
    let mut output = RowWriter::new(&destination, &layout, None)?;
    let mut failures = 0;
    for name in database::datasets(&connection, db)? {
        let _progress = Progress::spinner("checking");
        let result = connection.query_row("SELECT lnn_check(?)", [&name], |row| row.get(0));
        let result: String = result.unwrap_or_else(|error| error.to_string());
        failures += usize::from(result != "ok");
        output.row(RowShape::None, [name.as_str().into(), result.as_str().into()])?;
    }
    let written = output.finish();
    anyhow::ensure!(failures == 0, "{} failed the check", count(failures, "dataset"));
    written
}
