//! Trees of boxes, edited one box at a time and ready for queries after each edit.

mod ours;

use anyhow::Result;
use bvh_suite::{Random, Workload, WorkloadKind};
use peers::boxes;
use peers::contest::{Agreement, rates, seconds};
use peers::options::Options;
use peers::table::{Better, Cells, Ratio, Table};
use rivals::{Action, Bounds, BoxTree, Edit, Moves, obvhs, parry};

/// A name, and a way to make an empty tree with room for a number of boxes.
type Contestant = (&'static str, fn(u32) -> Box<dyn BoxTree>);

const PEERS: [Contestant; 4] = [
    ("parry/reinsert", |_| Box::new(parry::Edited::new(Moves::Reinsert))),
    ("obvhs/reinsert", |_| Box::new(obvhs::Edited::new(Moves::Reinsert))),
    ("parry/refit", |_| Box::new(parry::Edited::new(Moves::Refit))),
    ("obvhs/refit", |_| Box::new(obvhs::Edited::new(Moves::Refit))),
];

const RATIOS: [Ratio; 2] = [
    Ratio { ours: "ours", versus: "parry|obvhs", best_of: &["parry", "obvhs"] },
    Ratio { ours: "ours", versus: "reinserting", best_of: &["parry/reinsert", "obvhs/reinsert"] },
];

/// The rows, in the order in which they happen to one tree.
const CASES: [&str; 7] =
    ["insert", "query-new", "nudge", "query-nudged", "teleport", "query-teleported", "remove"];

const NUDGES: u32 = 8;
const QUERIES: u32 = 1_000;

enum Step {
    Edit(Vec<Edit>),
    Query(Vec<Bounds>),
}

fn main() -> Result<()> {
    let options = Options::start("Edits of a tree of boxes, one thread")?;
    let mut table = Table::new("Million edits or box queries a second", Better::Higher);
    let mut agreement = Agreement::default();
    let contestants: Vec<_> =
        ours::CONTESTANTS.iter().chain(&PEERS).filter(|entry| options.wants(entry.0)).collect();
    for &bodies in &options.bodies {
        let steps = steps(bodies, options.seed);
        let mut times: Vec<Cells> =
            vec![contestants.iter().map(|entry| (entry.0, f64::INFINITY)).collect(); CASES.len()];
        let mut answers = vec![Vec::new(); CASES.len()];
        for repeat in 0..options.repeats {
            for (column, (name, make)) in contestants.iter().enumerate() {
                let mut tree = make(bodies);
                for (row, step) in steps.iter().enumerate() {
                    // Refitting after a teleport leaves a tree as slow as a list, so no user would.
                    if name.ends_with("refit") && CASES[row] == "teleport" {
                        break;
                    }
                    let time = match step {
                        Step::Edit(edits) => seconds(|| tree.apply(edits)),
                        Step::Query(queries) => {
                            let mut job = tree.overlaps(queries);
                            let time = seconds(|| job.run());
                            answers[row].extend((repeat == 0).then(|| (*name, job.answers())));
                            time
                        }
                    };
                    times[row][column].1 = time.min(times[row][column].1);
                }
            }
        }
        for (((case, step), mut times), answers) in CASES.iter().zip(&steps).zip(times).zip(answers) {
            agreement.compare(&format!("{bodies} {case}"), &answers, 0.0);
            times.retain(|cell| cell.1.is_finite());
            let count = match step {
                Step::Edit(edits) => edits.len(),
                Step::Query(queries) => queries.len(),
            };
            if options.wants_case(case) {
                table.push(&bodies.to_string(), case, rates(times, count));
            }
        }
    }
    table.print(&RATIOS, &[CASES[1], CASES[3], CASES[5]]);
    agreement.finish()
}

/// What happens in each of [`CASES`].
fn steps(bodies: u32, seed: u64) -> [Step; 7] {
    let swarm = |seed| Workload::new(WorkloadKind::Swarm, bodies, seed);
    let queries =
        || Step::Query((0..QUERIES).map(|id| boxes::theirs(swarm(seed + 1).bounds(id, 0))).collect());
    let mut random = Random::new(seed);
    let mut shuffled = |action| {
        let mut edits = boxes::edits(swarm(seed + 2), 0);
        edits.sort_by_cached_key(|_| random.bits());
        Step::Edit(edits.into_iter().map(|edit| Edit { action, ..edit }).collect())
    };
    [
        Step::Edit(boxes::edits(swarm(seed), 0)),
        queries(),
        Step::Edit((1..=NUDGES).flat_map(|frame| boxes::edits(swarm(seed), frame)).collect()),
        queries(),
        shuffled(Action::Move),
        queries(),
        shuffled(Action::Remove),
    ]
}
