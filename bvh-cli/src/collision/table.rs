//! A table of boxes as a script.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bvh_core::{Aabb, Number};
use bvh_physics::Kind;
use rustc_hash::FxHashMap;

use super::{Frame, Frames, Script, Slot};
use crate::files::limits;
use crate::scene::Coordinate;
use crate::table::{Column, Row, Table};

const COLUMNS: [&str; 8] = ["frame", "id", "min_x", "min_y", "min_z", "max_x", "max_y", "max_z"];

/// One row.
struct Entry<S: Number> {
    frame: u64,
    id: u32,
    /// `None` removes the body.
    body: Option<(Aabb<S>, Kind)>,
    offset: usize,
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

impl<S: Coordinate> Script<S> {
    /// Reads a table. Of several rows for an id in one frame, the last decides.
    pub fn read(path: &Path) -> Result<Self> {
        let (table, [frame, id, corners @ ..]) = Table::open(path, COLUMNS)?;
        let is_static = table.column("static")?;
        let entries = table.rows(|row| {
            let (frame, id) =
                (row.whole_number(frame, u64::MAX)?, row.whole_number(id, u32::MAX.into())? as u32);
            let kind = if row.flag(is_static)? { Kind::Static } else { Kind::Dynamic };
            Ok(Entry {
                frame,
                id,
                body: read_box(row, corners)?.map(|aabb| (aabb, kind)),
                offset: row.offset,
            })
        })?;
        if let Some([before, after]) =
            entries.array_windows().find(|[before, after]| after.frame < before.frame)
        {
            let error =
                anyhow!("frame {} follows frame {}, but frames must not decrease", after.frame, before.frame);
            return Err(table.locate(after.offset, error));
        }
        let mut reader = Reader::default();
        let frames = entries.chunk_by(|a, b| a.frame == b.frame).map(|rows| reader.frame(rows, &table));
        let frames = Frames::Stored(frames.collect::<Result<_>>()?);
        let most_bodies =
            limits::BODIES.check(reader.most_bodies as u64).with_context(|| table.name().to_owned())?;
        // Too little room costs only speed. This is enough for boxes that are packed tight.
        let pair_room = (16 * most_bodies).max((most_bodies * most_bodies.min(1 << 10) / 2).min(1 << 20));
        Ok(Self { name: table.name().to_owned(), ids: reader.ids, most_bodies, pair_room, frames })
    }
}

fn read_box<S: Coordinate>(row: &Row, columns: [Column; 6]) -> Result<Option<Aabb<S>>> {
    if columns.iter().all(|&column| row.is_empty(column)) {
        return Ok(None);
    }
    let [x, y, z, far_x, far_y, far_z] = columns;
    let (min, max) = (S::point(row, [x, y, z], S::MAX)?, S::point(row, [far_x, far_y, far_z], S::MAX)?);
    for axis in 0..3 {
        ensure!(
            min[axis] <= max[axis],
            "the box is inverted: {} is above {}",
            columns[axis].name,
            columns[3 + axis].name
        );
    }
    Ok(Some(Aabb::new(min, max)))
}

#[derive(Default)]
struct Reader {
    slots: FxHashMap<u32, Slot>,
    ids: Vec<u32>,
    states: Vec<State>,
    bodies: usize,
    most_bodies: usize,
}

impl Reader {
    fn frame<S: Coordinate>(&mut self, rows: &[Entry<S>], table: &Table) -> Result<Frame<S>> {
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
                    table.locate(entry.offset, anyhow!("id {} is removed, but it is not there", entry.id))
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
        self.bodies = self.bodies + frame.inserts.len() - frame.removals.len();
        self.most_bodies = self.most_bodies.max(self.bodies);
        Ok(frame)
    }
}
