//! The parts of a network that are cut off from the rest. A point that joined one would reach no site.

/// A part with this many metres of street is a place of its own, such as an island.
const PLACE_METRES: f64 = 10_000.0;
/// So is one with this share of the longest part's, in a small extract.
const PLACE_SHARE: f64 = 0.25;

/// A link between nodes numbered from 0. It is open at least from its first end.
pub struct Connection {
    pub ends: [usize; 2],
    pub is_two_way: bool,
    pub metres: f64,
}

/// Whether each node is in a large part, in which every node can be reached from every other.
pub fn in_large_parts(nodes: usize, links: &[Connection]) -> Vec<bool> {
    let parts = strong_components(nodes, links);
    let mut metres = vec![0.0; nodes];
    for link in links.iter().filter(|link| parts[link.ends[0]] == parts[link.ends[1]]) {
        metres[parts[link.ends[0]]] += link.metres;
    }
    let least = PLACE_METRES.min(PLACE_SHARE * metres.iter().copied().fold(0.0, f64::max));
    parts.iter().map(|&part| metres[part] >= least).collect()
}

/// For each node, one node that stands for its component, by Kosaraju's two searches.
fn strong_components(nodes: usize, links: &[Connection]) -> Vec<usize> {
    let mut finished = Vec::with_capacity(nodes);
    search(nodes, links, 0, 0..nodes, |node, _| finished.push(node));
    let mut parts = vec![0; nodes];
    search(nodes, links, 1, finished.into_iter().rev(), |node, root| parts[node] = root);
    parts
}

/// Searches depth first from each of `roots` in turn, leaving one-way links by their end `from`.
fn search(
    nodes: usize,
    links: &[Connection],
    from: usize,
    roots: impl Iterator<Item = usize>,
    mut finish: impl FnMut(usize, usize),
) {
    let both = links.iter().flat_map(|&Connection { ends, is_two_way, .. }| {
        [Some([ends[from], ends[1 - from]]), is_two_way.then_some([ends[1 - from], ends[from]])]
    });
    let mut arcs: Vec<[usize; 2]> = both.flatten().collect();
    arcs.sort_unstable();
    let (mut is_seen, mut path) = (vec![false; nodes], Vec::new());
    let mut enter = |node: usize, path: &mut Vec<(usize, usize)>| {
        if !std::mem::replace(&mut is_seen[node], true) {
            path.push((node, arcs.partition_point(|arc| arc[0] < node)));
        }
    };
    for root in roots {
        enter(root, &mut path);
        while let Some((node, next)) = path.pop() {
            match arcs.get(next).filter(|arc| arc[0] == node) {
                Some(&[_, neighbour]) => {
                    path.push((node, next + 1));
                    enter(neighbour, &mut path);
                }
                None => finish(node, root),
            }
        }
    }
}
