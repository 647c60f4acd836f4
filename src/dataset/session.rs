//! What one connection remembers between statements.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use rusqlite::{Connection, ffi};

use super::binding::{Binding, Open};
use super::identity::Identity;
use super::recent::RecentSnapshots;
use super::refresh;
use super::view::{View, ViewSource};
use super::{Error, Result};
use crate::store::catalogue::CatalogueEntry;
use crate::store::names::quote;
use crate::store::statement::Statement;

/// How often to start over because another process changed the schema just then; SQLite's own limit.
const ATTEMPTS: usize = 50;
const MOST_NESTED: usize = 4;
const MOST_BINDINGS: usize = 4096;

/// A binding, and the names that have led to it.
struct Named {
    names: Vec<Rc<[u8]>>,
    binding: Binding,
}

/// SQLite lets one thread at a time into a connection, so nothing here needs a lock.
pub struct Session {
    pub db: Connection,
    this: Weak<Self>,
    /// The one used last comes last.
    #[expect(clippy::vec_box, reason = "every statement moves one out and back in")]
    bindings: RefCell<Vec<Box<Named>>>,
    /// The snapshots of datasets that are in no file, which outlast their bindings here.
    unshared: RefCell<Vec<(CatalogueEntry, Arc<RecentSnapshots>)>>,
    /// How many of our virtual tables are connected. A kept statement stops `sqlite3_close`, which
    /// first disconnects those; so we keep statements only while one is there to tell us.
    anchors: Cell<usize>,
    /// A statement whose mere preparation connects one.
    anchor_sql: &'static str,
    /// How many readings of the user's views are under way, one within another.
    depth: Cell<usize>,
}

impl Session {
    /// # Safety
    /// The session must not be used after `db` is closed.
    pub unsafe fn new(db: &Connection, anchor_sql: &'static str) -> rusqlite::Result<Rc<Self>> {
        // SAFETY: as the caller promises. The new `Connection` does not own the handle.
        let db = unsafe { Connection::from_handle(db.handle())? };
        Ok(Rc::new_cyclic(|this| Self {
            db,
            this: this.clone(),
            bindings: RefCell::default(),
            unshared: RefCell::default(),
            anchors: Cell::new(0),
            anchor_sql,
            depth: Cell::new(0),
        }))
    }

    pub fn add_anchor(&self) {
        self.anchors.set(self.anchors.get() + 1);
    }

    pub fn remove_anchor(&self) {
        self.anchors.set(self.anchors.get() - 1);
        drop(self.bindings.take());
    }

    /// The dataset `name` as it is now, for one statement.
    #[inline]
    pub fn view(&self, name: &[u8]) -> Result<View> {
        self.open(name, |mut open, name| {
            Ok(View::new(
                self.this.clone(),
                name.clone(),
                refresh::snapshot(&mut open, true)?,
                open.dataset.reader.clone(),
            ))
        })
    }

    /// The view in `place`, which is first replaced if it is not of `name`.
    #[inline]
    pub fn view_in<'a>(&self, place: &'a mut Option<View>, name: &[u8]) -> Result<&'a mut View> {
        place.take_if(|view| !view.is_named(name));
        Ok(match place {
            Some(view) => view,
            empty => empty.insert(self.view(name)?),
        })
    }

    /// Runs `work`, which reads a view. That may call us again, and SQLite cannot see if it does so for ever.
    pub(super) fn nested<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let result = match depth < MOST_NESTED {
            true => work(),
            false => Err(Error::usage("the view of the points depends on itself")),
        };
        self.depth.set(depth);
        result
    }

    pub(super) fn open_entry<T>(
        &self,
        entry: &CatalogueEntry,
        mut work: impl FnMut(Open) -> Result<T>,
    ) -> Result<T> {
        self.open(entry.qualified_name().as_bytes(), |open, _| work(open))
    }

    /// Runs `work` on the dataset `name`, within one read transaction.
    #[inline]
    fn open<T>(
        &self,
        name: &[u8],
        mut work: impl FnMut(Open, &Rc<[u8]>) -> Result<T>,
    ) -> Result<T> {
        for _ in 0..ATTEMPTS {
            // The binding is out of the list while SQLite runs, which may call back into the session.
            let mut named =
                match self.take(|named| named.names.iter().any(|known| **known == *name)) {
                    Some(named) => named,
                    None => self.bind(name)?,
                };
            let Named { names, binding } = &mut *named;
            let name =
                names.iter().find(|known| ***known == *name).expect("it was found by this name");
            let result = match binding.open(&self.db) {
                Ok(Some(open)) => work(open, name),
                Ok(None) => continue,
                Err(error) => Err(error),
            };
            if matches!(result, Err(Error::Row(_))) && binding.dataset.has_other_system(&self.db) {
                continue;
            }
            self.keep(named);
            if !matches!(result, Err(Error::CacheLost)) {
                return result;
            }
        }
        Err(Error::Sqlite {
            code: ffi::SQLITE_SCHEMA,
            message: "the database's schema keeps changing".into(),
        })
    }

    #[cold]
    fn bind(&self, name: &[u8]) -> Result<Box<Named>> {
        let (db, text) = (&self.db, String::from_utf8_lossy(name));
        if self.anchors.get() == 0 {
            drop(db.prepare(self.anchor_sql));
        }
        let schema = CatalogueEntry::find(db, &text)?.schema;
        let mut transaction =
            Statement::new(db, &format!("SELECT count(*) FROM {}.lnn_datasets", quote(&schema)))?;
        let mut transaction = transaction.run(&[]);
        transaction.step()?;
        let entry = CatalogueEntry::find(db, &text)?;
        let mut named = match self.take(|named| named.binding.dataset.entry == entry) {
            Some(named) => named,
            None => Box::new(Named { names: vec![], binding: self.new_binding(entry)? }),
        };
        named.names.push(name.into());
        Ok(named)
    }

    /// The caller must hold a read transaction, in which it has read `entry`.
    pub(super) fn new_binding(&self, entry: CatalogueEntry) -> Result<Binding> {
        Binding::new(&self.db, entry, |entry| {
            let earlier = self.take_unshared(entry);
            let recent = earlier.map(|(_, recent)| recent).unwrap_or_default();
            self.unshared.borrow_mut().push((entry.clone(), Arc::clone(&recent)));
            recent
        })
    }

    /// Keeps a binding that `lnn_create` has made. It may hide another dataset of its name.
    pub(super) fn replace(&self, binding: Binding) {
        drop(self.take(|named| is_same(&named.binding.dataset.entry, &binding.dataset.entry)));
        self.bindings.borrow_mut().iter_mut().for_each(|named| named.names.clear());
        if self.anchors.get() == 0 {
            drop(self.db.prepare(self.anchor_sql));
        }
        self.keep(Box::new(Named { names: vec![], binding }));
    }

    pub(super) fn forget(&self, entry: &CatalogueEntry) {
        drop(self.take(|named| is_same(&named.binding.dataset.entry, entry)));
        drop(self.take_unshared(entry));
        Identity::key(&self.db, entry).into_iter().for_each(RecentSnapshots::forget);
    }

    fn take_unshared(
        &self,
        entry: &CatalogueEntry,
    ) -> Option<(CatalogueEntry, Arc<RecentSnapshots>)> {
        self.unshared.borrow_mut().extract_if(.., |(known, _)| is_same(known, entry)).next()
    }

    #[inline]
    fn take(&self, is_wanted: impl Fn(&Named) -> bool) -> Option<Box<Named>> {
        let mut bindings = self.bindings.borrow_mut();
        let place = bindings.iter().rposition(|named| is_wanted(named))?;
        Some(bindings.remove(place))
    }

    #[inline]
    fn keep(&self, named: Box<Named>) {
        if self.anchors.get() > 0 {
            let mut bindings = self.bindings.borrow_mut();
            bindings.push(named);
            if bindings.len() > MOST_BINDINGS {
                bindings.remove(0);
            }
        }
    }
}

impl ViewSource for Session {
    fn db(&self) -> &Connection {
        &self.db
    }

    fn view(&self, name: &[u8]) -> Result<View> {
        self.view(name)
    }
}

fn is_same(a: &CatalogueEntry, b: &CatalogueEntry) -> bool {
    (&a.schema, &a.name) == (&b.schema, &b.name)
}
