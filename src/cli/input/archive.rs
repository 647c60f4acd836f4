//! A zip archive: a workbook, a shapefile's parts, or files of other formats.

use std::io::{self, Cursor, Read};

use anyhow::Result;
use zip::ZipArchive;

use super::limit::Limit;
use super::request::ReadRequest;
use crate::store::names::find;

pub struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// The files in it, less those that a desktop adds.
    pub members: Vec<String>,
    limit: &'a Limit,
}

impl<'a> Archive<'a> {
    pub fn new(bytes: &'a [u8], limit: &'a Limit) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes))?;
        let mut members: Vec<String> =
            zip.file_names().map(|name| name.map(Into::into)).collect::<Result<_, _>>()?;
        members.retain(|name| {
            !name.rsplit('/').next().is_some_and(|last| last.is_empty() || last.starts_with('.'))
        });
        Ok(Self { zip, members, limit })
    }

    pub fn is_workbook(&self) -> bool {
        self.members.iter().any(|name| name.to_ascii_lowercase().ends_with("workbook.xml"))
    }

    /// Checks the limit for all members together, by unpacking them, since stated sizes may be wrong.
    pub fn check_size(&mut self) -> Result<()> {
        let mut total = 0;
        for member in 0..self.zip.len() {
            total += io::copy(
                &mut self.zip.by_index(member)?.take(self.limit.bytes() + 1),
                &mut io::sink(),
            )?;
            self.limit.check(total as usize)?;
        }
        Ok(())
    }

    /// The member that was asked for, with or without its folder and extension, or else the only
    /// shapefile, or the only table.
    pub fn choose(&self, request: &ReadRequest) -> Result<String> {
        let endings: [&[&str]; 3] =
            [&[".shp"], &[".csv", ".tsv", "json", ".xlsx", ".parquet", ".gpkg"], &[""]];
        let ending_in = |endings: &[&str]| -> Vec<String> {
            let has_ending =
                |name: &&String| endings.iter().any(|end| name.to_ascii_lowercase().ends_with(end));
            self.members.iter().filter(has_ending).cloned().collect()
        };
        let is_asked = |name: &String| {
            let (path, asked) =
                (std::path::Path::new(name), request.layer.as_deref().unwrap_or_default());
            [Some(path.as_os_str()), path.file_name(), path.file_stem()]
                .iter()
                .flatten()
                .any(|it| it.eq_ignore_ascii_case(asked))
        };
        let groups = endings.map(ending_in);
        if let Some(asked) = groups.iter().flatten().find(|name| is_asked(name)) {
            return Ok(asked.clone());
        }
        let likeliest = groups.iter().find(|group| !group.is_empty());
        Ok(request.choose_layer("file", likeliest.unwrap_or(&self.members))?.to_owned())
    }

    pub fn open(&mut self, name: &str) -> Result<Option<Cursor<Vec<u8>>>> {
        let Some(name) = find(&self.members, name) else {
            return Ok(None);
        };
        Ok(Some(Cursor::new(self.limit.read_to_end(self.zip.by_name(name)?)?)))
    }
}
