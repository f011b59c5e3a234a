//! Broad phases: a whole frame, from the edits to the pairs.

mod ours;
mod script;

use anyhow::{Context, Result};
use bvh_suite::{Workload, WorkloadKind};
use peers::contest::seconds;
use peers::options::{Options, installed};
use peers::table::{Better, Ratio, Table};
use rivals::brute_force::BruteForce;
use rivals::rapier::{self, Margin};
use rivals::recording::Simulation;
use rivals::{BroadPhase, native, parry};
use script::{Pairs, Script, WARM_UP};

/// A name, a promise, and a way to make the broad phase if it suits the script.
type Contestant = (&'static str, Pairs, fn(&Script) -> Option<Box<dyn BroadPhase>>);

const PEERS: [Contestant; 7] = [
    ("parry/16", Pairs::Exact, |script| Some(Box::new(parry::Tuned::new(script.bodies, 16)))),
    ("parry/4", Pairs::Exact, |script| Some(Box::new(parry::Tuned::new(script.bodies, 4)))),
    ("rapier/fixed", Pairs::Candidates, |script| {
        Some(Box::new(rapier::Phase::new(script.bodies, Margin::Fixed)))
    }),
    ("rapier/adaptive", Pairs::Candidates, |script| {
        Some(Box::new(rapier::Phase::new(script.bodies, Margin::Adaptive)))
    }),
    ("bullet", Pairs::Candidates, |script| Some(native::BULLET?(script.bodies))),
    ("box3d", Pairs::Candidates, |script| Some(native::BOX3D?(script.bodies))),
    ("brute", Pairs::Exact, |script| {
        (script.bodies <= 256).then(|| Box::new(BruteForce::new(script.bodies)) as _)
    }),
];

const HEADLINE_PEERS: &[&str] = &["rapier", "parry"];

const MEAN_RATIOS: [Ratio; 6] = [
    Ratio { ours: "ours/exact", versus: "rapier|parry", best_of: HEADLINE_PEERS },
    Ratio { ours: "ours/exact", versus: "parry", best_of: &["parry"] },
    Ratio { ours: "ours/exact", versus: "bullet", best_of: &["bullet"] },
    Ratio { ours: "ours/exact", versus: "box3d", best_of: &["box3d"] },
    Ratio { ours: "ours/exact", versus: "brute", best_of: &["brute"] },
    Ratio { ours: "ours/candidates", versus: "rapier", best_of: &["rapier"] },
];

const WORST_RATIOS: [Ratio; 2] = [
    Ratio { ours: "ours/worst", versus: "faster peer's worst", best_of: &["peer/worst"] },
    Ratio { ours: "ours/worst", versus: "ours/mean", best_of: &["ours/mean"] },
];

/// Rapier takes too long to simulate more bodies than this.
const MOST_RECORDED: u32 = 10_000;

/// A recording has this many times the frames of a workload, so that its bodies fall, collide and settle.
const RECORDING_LENGTH: u32 = 3;

fn main() -> Result<()> {
    let options = Options::start("Broad phase, one thread")?;
    installed("Bullet", native::BULLET);
    installed("Box3D", native::BOX3D);
    let mut tables = Tables {
        mean: Table::new("Microseconds a frame", Better::Lower),
        worst: Table::new(
            "Microseconds of the worst frame, ours and the faster of Rapier and parry",
            Better::Lower,
        ),
    };
    let mut contacts = 0;
    for &bodies in &options.bodies {
        let wanted = |name, group| options.wants_case(name) || options.wants_case(group);
        for kind in WorkloadKind::all() {
            if wanted(
                kind.name(),
                if WorkloadKind::STANDARD.contains(&kind) { "standard" } else { "special" },
            ) {
                let script = Script::generated(Workload::new(kind, bodies, options.seed), options.frames);
                tables.add(kind.name(), &script, &options)?;
            }
        }
        for (name, simulation) in Simulation::ALL {
            if wanted(name, "recorded") && bodies <= MOST_RECORDED {
                let script = Script::recorded(simulation, bodies, RECORDING_LENGTH * options.frames);
                tables.add(name, &script, &options)?;
                contacts += script.contacts.iter().map(Vec::len).sum::<usize>();
            }
        }
    }
    let special = WorkloadKind::SPECIAL.map(WorkloadKind::name);
    let aside: Vec<_> = special.into_iter().chain(Simulation::ALL.map(|(name, _)| name)).collect();
    tables.mean.print(&MEAN_RATIOS, &aside);
    tables.worst.print(&WORST_RATIOS, &aside);
    println!(
        "\nThe pairs agree with a fresh tree's, and ours hold all {contacts} of Rapier's recorded contacts."
    );
    Ok(())
}

struct Tables {
    mean: Table,
    worst: Table,
}

impl Tables {
    fn add(&mut self, case: &str, script: &Script, options: &Options) -> Result<()> {
        let runs = race(script, options).with_context(|| format!("{case} with {} bodies", script.bodies))?;
        let scene = script.bodies.to_string();
        self.mean.push(&scene, case, runs.iter().map(|run| (run.name, run.mean())).collect());
        let is_headline = |run: &&Run| HEADLINE_PEERS.iter().any(|peer| Options::selects(peer, run.name));
        let peer = runs.iter().filter(is_headline).min_by(|a, b| a.mean().total_cmp(&b.mean()));
        if let (Some(ours), Some(peer)) = (runs.iter().find(|run| run.name == "ours/exact"), peer) {
            let cells =
                vec![("ours/mean", ours.mean()), ("ours/worst", ours.worst()), ("peer/worst", peer.worst())];
            self.worst.push(&scene, case, cells);
        }
        Ok(())
    }
}

/// One contestant's least time for each timed frame that it reached, in microseconds.
struct Run {
    name: &'static str,
    frames: Vec<f64>,
}

impl Run {
    fn total(&self) -> f64 {
        self.frames.iter().sum()
    }

    fn mean(&self) -> f64 {
        self.total() / self.frames.len() as f64
    }

    fn worst(&self) -> f64 {
        self.frames.iter().copied().fold(0.0, f64::max)
    }
}

/// A peer that has used this many microseconds, and twice what Rapier or parry took for all the frames, stops.
const PATIENCE: f64 = 2e5;

fn race(script: &Script, options: &Options) -> Result<Vec<Run>> {
    let contestants = ours::CONTESTANTS.iter().chain(&PEERS).filter(|contestant| options.wants(contestant.0));
    let mut runs: Vec<_> =
        contestants.map(|contestant| (contestant, Run { name: contestant.0, frames: vec![] })).collect();
    let mut best_peer = f64::INFINITY;
    for repeat in 0..options.repeats {
        for (&(name, promise, make), run) in runs.iter_mut().map(|(contestant, run)| (*contestant, run)) {
            let is_ours = name.starts_with("ours");
            let limit = if is_ours { f64::INFINITY } else { PATIENCE.max(2.0 * best_peer) };
            let Some(mut phase) = (run.total() <= limit).then(|| make(script)).flatten() else { continue };
            for (frame, edits) in script.frames.iter().enumerate() {
                phase.prepare(edits);
                let time = 1e6 * seconds(|| phase.step(edits));
                if repeat == 0 {
                    script.check_pairs(frame, &mut *phase, promise).context(name)?;
                    if is_ours {
                        script.check_contacts(frame, &mut *phase).context(name)?;
                    }
                }
                match frame.checked_sub(WARM_UP).map(|timed| run.frames.get_mut(timed)) {
                    Some(Some(least)) => *least = least.min(time),
                    Some(None) => run.frames.push(time),
                    None => {}
                }
                if run.total() > limit {
                    break;
                }
            }
            if HEADLINE_PEERS.iter().any(|peer| Options::selects(peer, name)) {
                best_peer = best_peer.min(run.total());
            }
        }
    }
    Ok(runs.into_iter().map(|(_, run)| run).filter(|run| !run.frames.is_empty()).collect())
}
