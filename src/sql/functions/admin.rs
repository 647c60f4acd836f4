//! The functions that manage datasets.

use std::ffi::{CStr, c_int};
use std::rc::Rc;

use rusqlite::ffi;

use super::arguments::text;
use crate::dataset::admin::{self, Build};
use crate::dataset::{Error, Result, Session, report};
use crate::sql::boundary::{Call, Function, register_function};
use crate::store::catalogue::CatalogueEntry;
use crate::store::request::Request;

pub fn register(session: &Rc<Session>) -> rusqlite::Result<()> {
    register_function::<Create>(session)?;
    register_function::<Rebuild>(session)?;
    register_function::<Drop>(session)?;
    register_function::<Check>(session)?;
    register_function::<LibraryVersion>(session)
}

/// A view or trigger in a database from elsewhere must not be able to write through us.
const WRITES: c_int = ffi::SQLITE_DIRECTONLY;

/// The dataset that the call's one argument names.
fn entry(call: &Call, function: &CStr) -> Result<CatalogueEntry> {
    match call.arguments {
        [name] => CatalogueEntry::find(&call.session().db, text(name, "the dataset's name")?),
        _ => Err(Error::usage(format!("usage: {}(name)", function.to_string_lossy()))),
    }
}

struct Create;

impl Function for Create {
    const NAME: &CStr = c"lnn_create";
    const FLAGS: c_int = WRITES;

    fn run(call: &Call) -> Result<()> {
        let Some((table, options)) = call.arguments.split_first() else {
            return Err(Error::usage("usage: lnn_create(table, 'option=value', ...)"));
        };
        let options: Vec<&str> =
            options.iter().map(|option| text(option, "an option")).collect::<Result<_>>()?;
        let session = call.session();
        let definition =
            Request::parse(&options)?.define(&session.db, text(table, "the table's name")?)?;
        call.output.count(match admin::find_sound(&session.db, &definition)? {
            Some(entry) => session.view(entry.qualified_name().as_bytes())?.sites(),
            None => admin::install(session, &definition, &Build::default())?.sites,
        });
        Ok(())
    }
}

struct Rebuild;

impl Function for Rebuild {
    const NAME: &CStr = c"lnn_rebuild";
    const FLAGS: c_int = WRITES;

    fn run(call: &Call) -> Result<()> {
        call.output.count(
            admin::rebuild(call.session(), &entry(call, Self::NAME)?, &Build::default())?.sites,
        );
        Ok(())
    }
}

struct Drop;

impl Function for Drop {
    const NAME: &CStr = c"lnn_drop";
    const FLAGS: c_int = WRITES;

    fn run(call: &Call) -> Result<()> {
        let entry = entry(call, Self::NAME)?;
        admin::remove(call.session(), &entry)?;
        call.output.text(&entry.full_name());
        Ok(())
    }
}

struct Check;

impl Function for Check {
    const NAME: &CStr = c"lnn_check";
    const FLAGS: c_int = 0;

    fn run(call: &Call) -> Result<()> {
        match &report::check(call.session(), &entry(call, Self::NAME)?)?[..] {
            [] => call.output.text("ok"),
            differences => call.output.text(&differences.join("; ")),
        }
        Ok(())
    }
}

struct LibraryVersion;

impl Function for LibraryVersion {
    const NAME: &CStr = c"lnn_version";
    const FLAGS: c_int = ffi::SQLITE_INNOCUOUS;

    fn run(call: &Call) -> Result<()> {
        if !call.arguments.is_empty() {
            return Err(Error::usage("usage: lnn_version()"));
        }
        call.output.text(env!("CARGO_PKG_VERSION"));
        Ok(())
    }
}
