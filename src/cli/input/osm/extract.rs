//! The ways of a PBF file that can be travelled, and their nodes. The file is read twice, so that no
//! other node is ever held.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use osmpbf::{BlobDecode, BlobReader, Element, PrimitiveBlock};

use super::rules::{Mode, Tags};
use crate::cli::input::limit::Limit;

const DAMAGED: &str = "it is damaged or cut short, or is compressed by other means than zlib";

#[derive(Default)]
pub struct Extract {
    pub ways: Vec<Way>,
    /// The nodes of each way in turn, by their places in `nodes`.
    pub paths: Vec<usize>,
    pub nodes: Vec<OsmNode>,
}

/// It is turned round if it is open only against its own direction.
pub struct Way {
    pub id: i64,
    pub highway: Box<str>,
    pub name: Box<str>,
    pub path: Range<usize>,
    /// The cost of a metre, and of one the other way if that is open.
    pub rate: f64,
    pub reverse_rate: Option<f64>,
}

pub struct OsmNode {
    pub id: i64,
    /// `None` if the extract leaves it out.
    pub position: Option<[f64; 2]>,
    pub is_blocked: bool,
}

impl Extract {
    pub fn read(path: &Path, mode: Mode, limit: &Limit) -> Result<Self> {
        let blobs = || -> Result<_> {
            limit.0.set_position(0);
            Ok(BlobReader::new(BufReader::new(limit.0.wrap_read(File::open(path)?))))
        };
        let (mut extract, mut places, mut have_nodes) =
            (Self::default(), HashMap::default(), vec![]);
        for blob in blobs()? {
            have_nodes.push(match blob.context(DAMAGED)?.decode().context(DAMAGED)? {
                BlobDecode::OsmData(block) => extract.add_ways(&block, mode, &mut places),
                BlobDecode::OsmHeader(header) => {
                    let is_known =
                        |name: &&String| ["OsmSchema-V0.6", "DenseNodes"].contains(&&***name);
                    if let Some(name) =
                        header.required_features().iter().find(|name| !is_known(name))
                    {
                        bail!("it has {name}; give a plain extract, as osmium time-filter makes");
                    }
                    false
                }
                BlobDecode::Unknown(_) => false,
            });
            limit.check(size_of_val(&extract.paths[..]) + size_of_val(&extract.nodes[..]))?;
        }
        for (blob, _) in blobs()?.zip(have_nodes).filter(|&(_, has_nodes)| has_nodes) {
            let block = blob.and_then(|blob| blob.to_primitiveblock()).context(DAMAGED)?;
            extract.place_nodes(&block, mode, &places)?;
        }
        Ok(extract)
    }

    /// Returns whether the block has nodes too.
    fn add_ways(
        &mut self,
        block: &PrimitiveBlock,
        mode: Mode,
        places: &mut HashMap<i64, usize>,
    ) -> bool {
        for way in block.groups().flat_map(|group| group.ways()) {
            let tags = Tags(way.tags().collect());
            let [forward, backward] = mode.rates(&tags);
            let Some(rate) = forward.or(backward) else { continue };
            let mut ids: Vec<i64> = way.refs().collect();
            ids.dedup();
            if forward.is_none() {
                ids.reverse();
            }
            let start = self.paths.len();
            self.paths.extend(ids.into_iter().map(|id| {
                *places.entry(id).or_insert_with(|| {
                    self.nodes.push(OsmNode { id, position: None, is_blocked: false });
                    self.nodes.len() - 1
                })
            }));
            let [highway, name] = ["highway", "name"].map(|key| tags.get(key).unwrap_or("").into());
            let (path, reverse_rate) = (start..self.paths.len(), forward.and(backward));
            self.ways.push(Way { id: way.id(), highway, name, path, rate, reverse_rate });
        }
        block.groups().any(|group| group.nodes().len() + group.dense_nodes().len() > 0)
    }

    fn place_nodes(
        &mut self,
        block: &PrimitiveBlock,
        mode: Mode,
        places: &HashMap<i64, usize>,
    ) -> Result<()> {
        for element in block.elements() {
            let (place, nanodegrees, tags) = match element {
                Element::DenseNode(node) => {
                    let Some(place) = places.get(&node.id()) else { continue };
                    (place, [node.nano_lon(), node.nano_lat()], node.tags().collect())
                }
                Element::Node(node) => {
                    let Some(place) = places.get(&node.id()) else { continue };
                    (place, [node.nano_lon(), node.nano_lat()], node.tags().collect())
                }
                _ => continue,
            };
            let (node, [lon, lat]) =
                (&mut self.nodes[*place], nanodegrees.map(|nano| nano as f64 / 1e9));
            ensure!(lon.abs() <= 180.0 && lat.abs() <= 90.0, "node {} is at {lon},{lat}", node.id);
            (node.position, node.is_blocked) = (Some([lon, lat]), mode.is_blocked(&Tags(tags)));
        }
        Ok(())
    }
}
