//! What goes to standard error: notes, progress on a terminal, and help with a mistyped name.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::anyhow;
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::dataset::admin::{Built, Stage};
use crate::store::{self, Setting, names::nearest_name};

/// Wrong usage that shows only once the files are open. Its exit status is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Writes a line to standard error, if anyone is still reading it.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "lnn: {}", printable(&message.to_string()));
}

/// Text with its control characters spelled out, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let spelled = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(spelled).collect()
}

/// A reader such as `head` may leave early, which is no failure.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Reports why a command failed.
pub fn failure(error: &anyhow::Error) {
    let cause = |cause: &(dyn Error + 'static)| match cause.downcast_ref() {
        Some(store::Error::Option(error)) => error.describe(&as_flag),
        _ => cause.to_string(),
    };
    // rusqlite's errors have a source that only repeats their code.
    let chain = error.chain().take_while(|cause| !cause.is::<rusqlite::ffi::Error>());
    note(chain.map(cause).collect::<Vec<_>>().join(": "));
}

pub fn as_flag(Setting { key, value }: &Setting) -> String {
    let key = key.replace(['.', '_'], "-");
    value.as_ref().map_or(format!("--{key}"), |value| format!("--{key} {value}"))
}

/// A number of things, such as "1 site" or "2,212 sites".
pub fn count(number: usize, thing: &str) -> String {
    format!("{} {thing}{}", HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// Counts the rows that were left out as sites or that no link is near, and says if the index could not be stored.
pub fn shortfalls(name: &str, built: &Built) {
    if built.skipped > 0 {
        let rows = count(built.skipped, "row");
        note(format_args!("{name}: skipped {rows} with no position, probability or partition"));
    }
    if built.outside > 0 {
        let (outside, all) = (HumanCount(built.outside as u64), count(built.sites, "site"));
        note(format_args!("warning: {name}: the network or the costs miss {outside} of {all}"));
    }
    if let Some(reason) = &built.cache_note {
        note(format_args!("{name}: the index is not cached: {reason}"));
    }
}

/// Says what a command has indexed.
pub fn indexed(name: &str, built: &Built) -> io::Result<()> {
    shortfalls(name, built);
    writeln!(io::stdout(), "{}: {}", printable(name), count(built.sites, "site"))
}

/// The error for a name that is not among `names`.
pub fn unknown(kind: &str, typed: &str, names: &[String]) -> anyhow::Error {
    match nearest_name(typed, names.iter().map(String::as_str)) {
        Some(meant) => anyhow!("there is no {kind} {typed:?}; did you mean {meant:?}?"),
        None => anyhow!("there is no {kind} {typed:?}; there are: {}", names.join(", ")),
    }
}

/// A progress line that shows only on a terminal, and is wiped when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Shows a bar that counts bytes.
    pub fn of_bytes(bar: &ProgressBar, doing: &'static str) -> Self {
        let template = match bar.length() {
            Some(_) => "{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {msg} {bytes}",
        };
        Self::show(bar.clone(), template, doing)
    }

    pub fn of_rows(rows: usize, doing: &'static str) -> Self {
        let bar = ProgressBar::hidden();
        bar.set_length(rows as u64);
        Self::show(bar, "{msg} {wide_bar} {human_pos} of {human_len} rows", doing)
    }

    /// Shows a bar for [`set_share`](Self::set_share).
    pub fn of_share(doing: &'static str) -> Self {
        let bar = ProgressBar::hidden();
        bar.set_length(1000);
        Self::show(bar, "{msg} {wide_bar} {percent}%", doing)
    }

    pub fn set_share(&self, share: f64) {
        self.set((1000.0 * share) as usize);
    }

    /// Shows work of unknown length.
    pub fn spinner(doing: &'static str) -> Self {
        Self::show(ProgressBar::hidden(), "{spinner} {msg} ({elapsed})", doing)
    }

    fn show(bar: ProgressBar, template: &str, doing: &'static str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear);
        bar.set_draw_target(ProgressDrawTarget::stderr());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }

    pub fn set(&self, done: usize) {
        self.0.set_position(done as u64);
    }

    pub fn stage(&self, stage: Stage) {
        self.0.set_message(match stage {
            Stage::Reading(rows) => format!("reading the table: {}", count(rows, "row")),
            Stage::Tree => "building the tree".to_owned(),
            Stage::Cells => "building the cells".to_owned(),
            Stage::Storing => "storing the index".to_owned(),
        });
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
