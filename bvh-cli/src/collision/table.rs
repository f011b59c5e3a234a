//! A table of boxes as a script.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bvh_core::image::ScalarKind;
use bvh_physics::Kind;
use glam::DVec3;
use rustc_hash::FxHashMap;

use super::{Frame, Frames, Remap, Script, Slot, rounded};
use crate::files::{Bounds, limits};
use crate::scene::Coordinate;
use crate::table::{Column, Row, Table};

const COLUMNS: [&str; 8] = ["frame", "id", "min_x", "min_y", "min_z", "max_x", "max_y", "max_z"];

/// One row.
struct Entry {
    frame: u64,
    id: u32,
    /// `None` removes the body.
    body: Option<(Bounds, Kind)>,
    line: u64,
}

/// A body while the rows are read.
#[derive(Clone, Copy, Default)]
struct State {
    /// What it was after the last whole frame, if it was there.
    before: Option<Kind>,
    is_present: bool,
    /// The position of its latest row.
    row: usize,
}

impl Script {
    /// Reads a table. Of several rows for an id in one frame, the last decides.
    pub fn read(path: &Path, scalar: ScalarKind) -> Result<Self> {
        let (mut table, [frame, id, corners @ ..]) = Table::open(path, COLUMNS)?;
        let is_static = table.column("static")?;
        let entry = |row: &Row| {
            let (frame, id) =
                (row.whole_number(frame, u64::MAX)?, row.whole_number(id, u32::MAX.into())? as u32);
            let kind = if row.flag(is_static)? { Kind::Static } else { Kind::Dynamic };
            Ok(Entry {
                frame,
                id,
                body: read_box(row, corners, scalar)?.map(|bounds| (bounds, kind)),
                line: row.line,
            })
        };
        let (mut reader, mut entries, mut frames) = (Reader::default(), Vec::new(), Vec::new());
        loop {
            // The last frame's rows are held over, since more of them may follow.
            let held = entries.len();
            table.read(&mut entries, 2 * held + 1, entry)?;
            if let Some([before, after]) =
                entries.array_windows().find(|[before, after]| after.frame < before.frame)
            {
                let error = anyhow!(
                    "frame {} follows frame {}, but frames must not decrease",
                    after.frame,
                    before.frame
                );
                return Err(table.locate(after.line, error));
            }
            let last = entries.last().map(|entry| entry.frame).filter(|_| entries.len() > held);
            let whole = entries.partition_point(|entry| Some(entry.frame) != last);
            for rows in entries[..whole].chunk_by(|a, b| a.frame == b.frame) {
                frames.push(reader.frame(rows, &table)?);
            }
            entries.drain(..whole);
            if entries.is_empty() {
                break;
            }
        }
        let max_bodies =
            limits::BODIES.check(reader.max_bodies as u64).with_context(|| table.name().to_owned())?;
        // Too little room costs only speed. This is enough for boxes that are packed tight.
        let pair_capacity = (16 * max_bodies).max((max_bodies * max_bodies.min(1 << 10) / 2).min(1 << 20));
        let (name, frames) = (table.name().to_owned(), Frames::Stored(frames));
        Ok(Self { name, ids: reader.ids, max_bodies, pair_capacity, scalar, remap: Remap::default(), frames }
            .remapped())
    }
}

fn read_box(row: &Row, columns: [Column; 6], scalar: ScalarKind) -> Result<Option<Bounds>> {
    if columns.iter().all(|&column| row.is_empty(column)) {
        return Ok(None);
    }
    let [x, y, z, far_x, far_y, far_z] = columns;
    let corner =
        |columns| f32::point(row, columns, f32::MAX, DVec3::ZERO).map(|corner| rounded(corner, scalar));
    let (min, max) = (corner([x, y, z])?, corner([far_x, far_y, far_z])?);
    for axis in 0..3 {
        ensure!(
            min[axis] <= max[axis],
            "the box is inverted: {} is above {}",
            columns[axis].name,
            columns[3 + axis].name
        );
    }
    Ok(Some(Bounds { min, max }))
}

#[derive(Default)]
struct Reader {
    slots: FxHashMap<u32, Slot>,
    ids: Vec<u32>,
    states: Vec<State>,
    bodies: usize,
    max_bodies: usize,
}

impl Reader {
    fn frame(&mut self, rows: &[Entry], table: &Table) -> Result<Frame> {
        let mut slots = Vec::with_capacity(rows.len());
        for (row, entry) in rows.iter().enumerate() {
            let slot = *self.slots.entry(entry.id).or_insert_with(|| {
                self.ids.push(entry.id);
                self.states.push(State::default());
                self.ids.len() as Slot - 1
            });
            let state = &mut self.states[slot as usize];
            if entry.body.is_none() && !state.is_present {
                return Err(
                    table.locate(entry.line, anyhow!("id {} is removed, but it is not there", entry.id))
                );
            }
            (state.is_present, state.row) = (entry.body.is_some(), row);
            slots.push(slot);
        }
        let mut frame = Frame { number: rows[0].frame, ..Frame::default() };
        for (row, (entry, slot)) in rows.iter().zip(slots).enumerate() {
            let state = &mut self.states[slot as usize];
            if state.row != row {
                continue;
            }
            match (std::mem::replace(&mut state.before, entry.body.map(|body| body.1)), entry.body) {
                (None, None) => {}
                (None, Some((bounds, kind))) => frame.inserts.push((slot, bounds, kind)),
                (Some(_), None) => frame.removals.push(slot),
                (Some(before), Some((bounds, kind))) => {
                    frame.moves.push((slot, bounds));
                    frame.new_kinds.extend((kind != before).then_some((slot, kind)));
                }
            }
        }
        frame.moves.shrink_to_fit();
        self.bodies = self.bodies + frame.inserts.len() - frame.removals.len();
        self.max_bodies = self.max_bodies.max(self.bodies);
        Ok(frame)
    }
}
