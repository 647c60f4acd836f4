//! Writes the rows of one result, in any format.

use std::io::{self, Write};

use anyhow::{Context, Result};
use rusqlite::types::ValueRef;

use super::destination::Destination;
use super::file::{Pending, cannot_write};
use super::geopackage::GeoPackage;
use super::layout::{Format, Layout};
use super::shape::RowShape;
use super::{geojson, table};
use crate::crs::Crs;

const BUFFER_BYTES: usize = 1 << 18;

pub struct RowWriter<'a> {
    layout: &'a Layout,
    sink: Sink,
    /// After the sink, which must be closed before the file is deleted.
    pending: Option<Pending>,
    failure: String,
    buffer: Vec<u8>,
    rows: u64,
}

enum Sink {
    Bytes(Box<dyn Write>),
    GeoPackage(Box<GeoPackage>),
}

impl<'a> RowWriter<'a> {
    /// `crs` is that of the rows' shapes, or `None` if they have none.
    pub fn new(destination: &Destination, layout: &'a Layout, crs: Option<&Crs>) -> Result<Self> {
        let target = destination.target.as_ref();
        let failure = cannot_write(target.map_or("the output".as_ref(), |target| &target.name));
        let (sink, pending) = match target.map(|target| target.create()).transpose()?.zip(target) {
            None => (Sink::Bytes(Box::new(io::stdout().lock())), None),
            Some(((_, Some(pending)), target)) if layout.format() == Format::Gpkg => {
                let (path, layer) = (pending.temporary_path(), target.layer_name());
                let package = GeoPackage::create(path, &layer, layout.width(), crs);
                (Sink::GeoPackage(package.context(failure.clone())?.into()), Some(pending))
            }
            Some(((file, pending), _)) => (Sink::Bytes(Box::new(file)), pending),
        };
        let mut buffer = Vec::new();
        match layout.format() {
            Format::Table | Format::Gpkg => {}
            Format::Json => buffer.push(b'['),
            Format::Geojson => geojson::start(&mut buffer, crs),
            Format::Csv => {
                for (column, name) in layout.names().enumerate() {
                    layout.field(&mut buffer, column, name.into());
                }
                buffer.push(b'\n');
            }
        }
        Ok(Self { layout, sink, pending, failure, buffer, rows: 0 })
    }

    /// Writes a row whose fields `encode` appends, through the layout.
    #[inline]
    pub fn row_with(&mut self, shape: RowShape, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush()?;
        }
        let format = self.layout.format();
        if format.is_typed() {
            self.start_object();
        }
        let start = self.buffer.len();
        encode(&mut self.buffer);
        self.rows += 1;
        match format {
            // CSV readers skip an empty line.
            Format::Csv if self.buffer.len() == start => self.buffer.extend(b"\"\"\n"),
            Format::Csv | Format::Table => self.buffer.push(b'\n'),
            _ => self.end_object(shape)?,
        }
        Ok(())
    }

    pub fn row<'v>(
        &mut self,
        shape: RowShape,
        values: impl IntoIterator<Item = ValueRef<'v>>,
    ) -> Result<()> {
        let layout = self.layout;
        self.row_with(shape, |out| {
            values
                .into_iter()
                .enumerate()
                .for_each(|(column, value)| layout.field(out, column, value));
        })
    }

    fn start_object(&mut self) {
        let separator: &[u8] = if self.rows == 0 { b"\n" } else { b",\n" };
        match self.layout.format() {
            Format::Json => self.buffer.extend(separator.iter().chain(b"{")),
            Format::Geojson => {
                self.buffer.extend(separator);
                geojson::start_feature(&mut self.buffer, self.rows + 1);
            }
            _ => self.buffer.clear(),
        }
    }

    fn end_object(&mut self, shape: RowShape) -> Result<()> {
        match &mut self.sink {
            Sink::GeoPackage(package) => {
                package.insert(&self.buffer, shape).with_context(|| self.failure.clone())?;
            }
            _ if self.layout.format() == Format::Json => self.buffer.push(b'}'),
            _ => geojson::end_feature(&mut self.buffer, shape),
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.close()?.map_or(Ok(()), Pending::keep)
    }

    /// Ends the result, and leaves it to the caller to keep the file.
    pub fn close(mut self) -> Result<Option<Pending>> {
        match self.layout.format() {
            Format::Json => self.buffer.extend(b"\n]\n"),
            Format::Geojson => self.buffer.extend(geojson::END),
            _ => {}
        }
        self.flush()?;
        if let Sink::GeoPackage(package) = self.sink {
            package.finish(self.layout.names()).context(self.failure)?;
        }
        Ok(self.pending)
    }

    /// A long table comes in pages, each aligned by itself, so that memory stays bounded.
    fn flush(&mut self) -> Result<()> {
        if let Sink::Bytes(sink) = &mut self.sink {
            let written = match self.layout.format() {
                Format::Table => {
                    writeln!(sink, "{}", table::page(self.layout.names(), &self.buffer))
                }
                _ => sink.write_all(&self.buffer),
            };
            written.and_then(|()| sink.flush()).with_context(|| self.failure.clone())?;
        }
        self.buffer.clear();
        Ok(())
    }
}
