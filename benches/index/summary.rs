//! The median and the worst row of the matrix, for each comparison and each kind of workload.

/// Nanoseconds a query.
pub struct Line {
    pub label: String,
    pub top_1: f64,
    pub odds: f64,
    pub peer_1: f64,
    pub plain: f64,
    pub top_10: f64,
    pub peer_10: f64,
    /// Nanoseconds and bytes a site, for our index and for that of the plain search.
    pub builds: [[f64; 2]; 2],
}

type Ratio = fn(&Line) -> f64;

const RATIOS: [(&str, Ratio); 7] = [
    ("top 1, x peer", |line| line.peer_1 / line.top_1),
    ("with odds, x peer", |line| line.peer_1 / line.odds),
    ("top 10, x peer", |line| line.peer_10 / line.top_10),
    ("top 1, x plain", |line| line.plain / line.top_1),
    ("with odds, x plain", |line| line.plain / line.odds),
    ("build, x plain", |line| line.builds[1][0] / line.builds[0][0]),
    ("memory, x plain", |line| line.builds[1][1] / line.builds[0][1]),
];

/// Each has the rows whose labels hold one of its words.
const GROUPS: [(&str, &[&str]); 4] = [
    ("all", &[""]),
    ("random p", &["uniform", "binned", "<0", "mixed"]),
    ("smooth p", &["slope", "logistic", "hotspot"]),
    ("real files", &["bikes", "fires", "synapses", "methylation"]),
];

pub fn summarise(lines: &[Line]) {
    println!(
        "\n| measure | workloads | rows | median | below 1 | worst |\n| --- | --- | --: | --: | --: | --- |"
    );
    for (measure, ratio) in RATIOS {
        for (group, words) in GROUPS {
            let rows =
                lines.iter().filter(|line| words.iter().any(|word| line.label.contains(word)));
            let mut rows = Vec::from_iter(rows.map(|line| (ratio(line), &line.label)));
            rows.sort_by(|a, b| a.0.total_cmp(&b.0));
            let Some((worst, label)) = rows.first() else { continue };
            let (count, losses) = (rows.len(), rows.partition_point(|row| row.0 < 1.0));
            let median = rows[count / 2].0;
            println!(
                "| {measure} | {group} | {count} | {median:.2} | {losses} | {worst:.2e} ({label}) |"
            );
        }
    }
}
