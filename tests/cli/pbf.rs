//! Writes a small OpenStreetMap PBF file. Node 1,203 is 3 steps east and 12 north of 0°, 0°.

/// A thousandth of a degree, in metres.
pub const STEP: f64 = 6_371_008.8 * std::f64::consts::PI / 180e3;

#[derive(Default)]
pub struct Pbf {
    strings: Vec<String>,
    nodes: Vec<u8>,
    ways: Vec<u8>,
}

fn varint(value: u64) -> Vec<u8> {
    match value {
        ..128 => vec![value as u8],
        _ => [vec![value as u8 | 128], varint(value >> 7)].concat(),
    }
}

fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

fn number(field: u8, value: u64) -> Vec<u8> {
    [vec![field << 3], varint(value)].concat()
}

fn bytes(field: u8, content: &[u8]) -> Vec<u8> {
    [&[field << 3 | 2], &varint(content.len() as u64)[..], content].concat()
}

fn blob(kind: &str, block: &[u8]) -> Vec<u8> {
    let blob = bytes(1, block);
    let header = [bytes(1, kind.as_bytes()), number(3, blob.len() as u64)].concat();
    [(header.len() as u32).to_be_bytes().into(), header, blob].concat()
}

impl Pbf {
    /// `tags` are `key=value`, between commas.
    fn tags(&mut self, tags: &str) -> Vec<u8> {
        let mut lists = [vec![], vec![]];
        for (key, value) in tags.split(',').filter_map(|tag| tag.split_once('=')) {
            for (list, text) in lists.iter_mut().zip([key, value]) {
                self.strings.push(text.into());
                list.extend(varint(self.strings.len() as u64));
            }
        }
        [bytes(2, &lists[0]), bytes(3, &lists[1])].concat()
    }

    pub fn node(&mut self, id: i64, tags: &str) {
        let [lat, lon] = [id / 100, id % 100].map(|steps| zigzag(steps * 10_000));
        let node = [number(1, zigzag(id)), self.tags(tags), number(8, lat), number(9, lon)];
        self.nodes.extend(bytes(1, &node.concat()));
    }

    pub fn way(&mut self, id: i64, nodes: &[i64], tags: &str) {
        let deltas = nodes.iter().zip([0].iter().chain(nodes)).map(|(node, last)| node - last);
        let deltas: Vec<u8> = deltas.flat_map(|delta| varint(zigzag(delta))).collect();
        let way = [number(1, id as u64), self.tags(tags), bytes(8, &deltas)];
        self.ways.extend(bytes(3, &way.concat()));
    }

    pub fn finish(self) -> Vec<u8> {
        let strings = [""].into_iter().chain(self.strings.iter().map(String::as_str));
        let strings =
            bytes(1, &strings.flat_map(|text| bytes(1, text.as_bytes())).collect::<Vec<_>>());
        let data = |group: &[u8]| blob("OSMData", &[strings.clone(), bytes(2, group)].concat());
        [blob("OSMHeader", &bytes(4, b"OsmSchema-V0.6")), data(&self.nodes), data(&self.ways)]
            .concat()
    }
}
