//! Flags that several commands share: a dataset's options, and numbers.

use clap::Args;

use crate::store::options::{Coordinates, Options, TravelOptions};
use crate::store::request::Given;
use crate::store::value::parse_number;
use crate::{Direction, Strategy};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Dataset options")]
pub struct DatasetOptions {
    /// The longitude [default: lon, longitude or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub lon: Option<String>,
    /// The latitude [default: lat, latitude or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub lat: Option<String>,
    /// The first Euclidean coordinate [default: x, easting or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub x: Option<String>,
    /// The second [default: y, northing or another usual name]
    #[arg(long, value_name = "COLUMN")]
    pub y: Option<String>,
    /// The third [default: z]
    #[arg(long, value_name = "COLUMN")]
    pub z: Option<String>,
    /// Up to 16 Euclidean coordinates
    #[arg(long, value_name = "A,B,C,D")]
    pub coords: Option<String>,
    /// A column of points in binary; in a file also WKT, GeoJSON or pairs [default: the layer's]
    #[arg(long, value_name = "COLUMN")]
    pub geometry: Option<String>,
    /// The coordinate system: an EPSG code, WKT, or none for a plane [default: as declared]
    #[arg(long, value_name = "CODE")]
    pub crs: Option<String>,
    /// The probability: a column, constant or expression [default: p, prob or probability]
    #[arg(long, value_name = "SQL")]
    pub p: Option<String>,
    /// Only the rows that meet this condition are sites
    #[arg(long = "where", value_name = "SQL")]
    pub filter: Option<String>,
    /// The sites' ids [default: the primary key or id, else the row's number]
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// A column whose values divide the sites into independent sets
    #[arg(long, value_name = "COLUMN")]
    pub partition: Option<String>,
    /// What is precomputed [default: auto]
    #[arg(long, value_parser = Strategy::ALL.map(Strategy::name), ignore_case = true)]
    pub index: Option<String>,
    #[command(flatten)]
    pub travel: TravelFlags,
}

impl DatasetOptions {
    /// The flags that were given, as the options of `lnn_create`.
    pub fn given(&self) -> Given {
        let all = [
            ("lon", &self.lon),
            ("lat", &self.lat),
            ("x", &self.x),
            ("y", &self.y),
            ("z", &self.z),
            ("coords", &self.coords),
            ("geometry", &self.geometry),
            ("crs", &self.crs),
            ("p", &self.p),
            ("where", &self.filter),
            ("id", &self.id),
            ("partition", &self.partition),
            ("index", &self.index),
        ];
        given(all).into_iter().chain(self.travel.given()).collect()
    }

    /// Takes from a dataset's options what these leave out.
    pub fn inherit(&mut self, stored: Options) {
        let is_measured_anew = self.travel.network.is_some() || self.travel.costs.is_some();
        let has_costs = stored.travel.as_ref().is_some_and(|travel| travel.is_cost_table);
        if !has_costs
            && self.coordinates().is_empty()
            && self.geometry.is_none()
            && !self.travel.takes_nodes()
        {
            match stored.coordinates {
                Coordinates::Euclidean(axes) => self.coords = Some(axes.join(",")),
                Coordinates::Geographic(axes) => [self.lon, self.lat] = axes.map(Some),
                Coordinates::Geometry { column, .. } => self.geometry = Some(column),
                Coordinates::Node(column) => self.travel.node = Some(column),
            }
            self.crs = self.crs.take().or(stored.crs.map(|crs| crs.shortest()));
        }
        self.id.get_or_insert(stored.id);
        self.p.get_or_insert(stored.p);
        self.filter = self.filter.take().or(stored.filter);
        self.partition = self.partition.take().or(stored.partition);
        if let Some(travel) = stored.travel.filter(|_| !is_measured_anew) {
            self.travel.inherit(travel);
        }
    }

    /// The coordinate columns that were named.
    pub fn coordinates(&self) -> Vec<String> {
        let single = [&self.lon, &self.lat, &self.x, &self.y, &self.z].into_iter().flatten();
        let listed = self.coords.iter().flat_map(|list| list.split(','));
        single.map(String::as_str).chain(listed).map(|name| name.trim().to_owned()).collect()
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Travel cost")]
pub struct TravelFlags {
    /// Measure along these links: a table, a file of links or lines, or an OpenStreetMap PBF file
    #[arg(long, value_name = "TABLE|FILE")]
    pub network: Option<String>,
    /// A link's first node [default: source, from or u; else lines meet at shared vertices]
    #[arg(long, value_name = "COLUMN")]
    pub network_source: Option<String>,
    /// Its last node [default: target, to or v]
    #[arg(long, value_name = "COLUMN")]
    pub network_target: Option<String>,
    /// Its line [default: the layer's]
    #[arg(long, value_name = "COLUMN")]
    pub network_geometry: Option<String>,
    /// The nodes' ids and positions, for links without lines
    #[arg(long, value_name = "TABLE|FILE")]
    pub network_nodes: Option<String>,
    /// Its cost; negative or NULL closes it [default: cost, else length, else the line's length]
    #[arg(long, value_name = "SQL")]
    pub network_cost: Option<String>,
    /// The cost of the way back [default: reverse_cost, else closed if oneway, else the cost]
    #[arg(long, value_name = "SQL", allow_negative_numbers = true)]
    pub network_reverse_cost: Option<String>,
    /// Only the rows that meet this condition are links
    #[arg(long, value_name = "SQL")]
    pub network_where: Option<String>,
    /// A site's node, in place of a position; a point is then a node's id
    #[arg(long, value_name = "COLUMN")]
    pub node: Option<String>,
    /// Who travels [default: to_site]
    #[arg(long, value_parser = ["to_site", "from_site"], ignore_case = true)]
    pub direction: Option<String>,
    /// Measure by this table of the cost from each origin to each site
    #[arg(long, value_name = "TABLE|FILE")]
    pub costs: Option<String>,
    /// Its origins [default: origin or from_id]
    #[arg(long, value_name = "COLUMN")]
    pub costs_origin: Option<String>,
    /// Its sites [default: site or to_id]
    #[arg(long, value_name = "COLUMN")]
    pub costs_site: Option<String>,
    /// Its costs [default: cost]
    #[arg(long, value_name = "SQL")]
    pub costs_cost: Option<String>,
}

impl TravelFlags {
    pub fn given(&self) -> Given {
        given([
            ("network", &self.network),
            ("network.source", &self.network_source),
            ("network.target", &self.network_target),
            ("network.geometry", &self.network_geometry),
            ("network.nodes", &self.network_nodes),
            ("network.cost", &self.network_cost),
            ("network.reverse_cost", &self.network_reverse_cost),
            ("network.where", &self.network_where),
            ("node", &self.node),
            ("direction", &self.direction),
            ("costs", &self.costs),
            ("costs.origin", &self.costs_origin),
            ("costs.site", &self.costs_site),
            ("costs.cost", &self.costs_cost),
        ])
    }

    fn inherit(&mut self, stored: TravelOptions) {
        let fill = |flag: &mut Option<String>, stored| *flag = flag.take().or(stored);
        let [from, to] = stored.ends.map_or([None, None], |ends| ends.map(Some));
        if stored.is_cost_table {
            self.costs = Some(stored.table);
            fill(&mut self.costs_origin, from);
            fill(&mut self.costs_site, to);
            return fill(&mut self.costs_cost, stored.cost);
        }
        self.network = Some(stored.table);
        fill(&mut self.network_source, from);
        fill(&mut self.network_target, to);
        fill(&mut self.network_geometry, stored.geometry);
        fill(&mut self.network_nodes, stored.nodes.map(|nodes| nodes.table));
        fill(&mut self.network_where, stored.filter);
        // The way back is in the units of the stored cost.
        if self.network_cost.is_none() {
            self.network_cost = stored.cost;
            fill(&mut self.network_reverse_cost, stored.reverse_cost);
        }
        let from_site = stored.direction == Direction::FromSite;
        fill(&mut self.direction, from_site.then(|| "from_site".into()));
    }

    /// The tables or files that they name.
    pub fn tables(&self) -> impl Iterator<Item = &String> {
        [&self.network, &self.network_nodes, &self.costs].into_iter().flatten()
    }

    /// Whether sites and points are ids, and not positions.
    pub fn takes_nodes(&self) -> bool {
        self.node.is_some() || self.costs.is_some()
    }
}

fn given<const N: usize>(all: [(&'static str, &Option<String>); N]) -> Given {
    all.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))).collect()
}

/// Numbers in one argument, between commas.
#[derive(Clone)]
pub struct Numbers(pub Vec<f64>);

fn number(text: &str) -> Result<f64, String> {
    let number = parse_number(text.trim()).filter(|number| number.is_finite());
    number.ok_or_else(|| format!("{text:?} is not a number"))
}

pub fn numbers(text: &str) -> Result<Numbers, String> {
    text.split(',').map(number).collect::<Result<_, _>>().map(Numbers)
}

pub fn distance(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&distance| distance >= 0.0).ok_or("it cannot be negative".into())
}
