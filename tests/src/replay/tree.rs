//! Edits to a tree, beside a plain list of its items.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, Error, Scalar, Tree,
    storage::Heap,
    tree::{Handle, Item},
};

use super::{
    Choices,
    space::{Space, meets},
};

struct Run<S: Scalar> {
    tree: Tree<Heap, S>,
    items: Vec<Item<S>>,
    stale: Vec<Handle>,
    space: Space,
}

/// Edits a tree as `choices` say, with a query after each edit, and returns the number of edits.
pub fn tree_edits<S: Scalar>(choices: &mut Choices<'_>) -> u64 {
    edits_in::<S>(Space::UNIT, choices)
}

/// [`tree_edits`] among small islands that lie far apart.
pub fn far_tree_edits<S: Scalar>(choices: &mut Choices<'_>) -> u64 {
    edits_in::<S>(Space::FAR_APART, choices)
}

fn edits_in<S: Scalar>(space: Space, choices: &mut Choices<'_>) -> u64 {
    let tree = Tree::with_capacity(1 + choices.below(200));
    let mut run = Run::<S> { tree, items: Vec::new(), stale: vec![Handle::default()], space };
    let mut edits = 0;
    while choices.remain() {
        run.edit(choices, edits);
        run.query(choices);
        edits += 1;
    }
    run.check_everything();
    edits.into()
}

impl<S: Scalar> Run<S> {
    fn edit(&mut self, choices: &mut Choices<'_>, value: u32) {
        let (kind, at) = (choices.byte(), choices.below(self.items.len()));
        match (kind, self.items.get(at).copied()) {
            (..80, _) | (_, None) => self.insert(self.space.bounds(choices), value),
            (80..130, Some(item)) => {
                assert_eq!(self.tree.remove(item.handle), Ok(item.value));
                self.stale.push(self.items.swap_remove(at).handle);
            }
            (130..240, Some(item)) => {
                let bounds = self.space.moved(&item.bounds, choices);
                let outcome = if kind < 230 {
                    self.tree.update(item.handle, &bounds)
                } else {
                    self.tree.refit_moved(&[(item.handle, bounds)])
                };
                if bounds.is_valid() {
                    assert_eq!(outcome, Ok(()));
                    self.items[at].bounds = bounds;
                } else {
                    assert_eq!(outcome, Err(Error::InvalidBox { item: item.value }));
                }
            }
            (240..255, Some(item)) => {
                let stale = choices.among(&self.stale).unwrap_or_default();
                assert_eq!(self.tree.update(stale, &item.bounds), Err(Error::StaleHandle));
                assert_eq!(self.tree.remove(stale), Err(Error::StaleHandle));
            }
            (255, _) => self.edit_everything(choices),
        }
    }

    fn insert(&mut self, bounds: Aabb<S>, value: u32) {
        let has_room = self.items.len() < self.tree.capacity();
        match self.tree.insert(&bounds, value) {
            Ok(handle) if has_room && bounds.is_valid() => self.items.push(Item { handle, value, bounds }),
            Err(Error::InvalidBox { item }) if !bounds.is_valid() => assert_eq!(item, value),
            Err(Error::Full { .. }) if !has_room => {}
            outcome => panic!("inserting {bounds:?} gave {outcome:?}"),
        }
    }

    fn edit_everything(&mut self, choices: &mut Choices<'_>) {
        match choices.below(12) {
            0 | 1 => self.tree.rebuild(),
            2 | 3 => self.tree.compact(),
            4 => {
                self.tree.clear();
                self.stale.extend(self.items.drain(..).map(|item| item.handle));
            }
            5 => {
                let boxes: Vec<_> = self.items.iter().map(|item| item.bounds).collect();
                assert_eq!(self.tree.build(&boxes), Ok(()));
                for (index, item) in self.items.iter_mut().enumerate() {
                    self.stale.push(item.handle);
                    let handle = self.tree.view().item_at(index).expect("an item for each box").handle;
                    *item = Item { handle, value: index as u32, ..*item };
                }
            }
            6..9 => {
                let mut boxes = vec![Aabb::empty(); self.tree.capacity()];
                for item in &mut self.items {
                    item.bounds = Some(self.space.moved(&item.bounds, choices))
                        .filter(Aabb::is_valid)
                        .unwrap_or(item.bounds);
                    boxes[item.handle.index()] = item.bounds;
                }
                assert_eq!(self.tree.refit(&boxes), Ok(()));
            }
            _ => self.space = self.space.choose::<S>(choices),
        }
        self.check_everything();
    }

    fn query(&self, choices: &mut Choices<'_>) {
        let (view, mut found) = (self.tree.view(), Vec::new());
        let mut note = |item: &Item<S>| {
            found.push(item.handle);
            ControlFlow::<()>::Continue(())
        };
        let those = |wanted: &dyn Fn(&Aabb<S>) -> bool| {
            sorted(self.items.iter().filter(|item| wanted(&item.bounds)).map(|item| item.handle).collect())
        };
        match choices.byte() {
            ..208 => {
                let near = choices.among(&self.items).map_or(Aabb::empty(), |item| item.bounds);
                let Some(bounds) = Some(self.space.moved(&near, choices)).filter(Aabb::is_valid) else {
                    return;
                };
                view.overlapping(&bounds, note);
                assert_eq!(sorted(found), those(&|other| other.overlaps(&bounds)), "{bounds:?}");
            }
            208..240 => {
                let ray = self.space.ray(choices);
                view.closest_hit_with(&ray, |item, _| note(item).break_value().map(|()| S::ZERO));
                let missed = those(&|bounds| meets(&ray, bounds)).into_iter().find(|it| !found.contains(it));
                assert_eq!(missed.map(|handle| view.get(handle)), None, "{ray:?}");
            }
            _ => assert_eq!(self.tree.validate(), Ok(())),
        }
    }

    fn check_everything(&self) {
        let view = self.tree.view();
        assert_eq!((self.tree.validate(), view.len()), (Ok(()), self.items.len()));
        let pair = |a: &Item<S>, b: &Item<S>| (a.handle.min(b.handle), a.handle.max(b.handle));
        let (mut found, mut expected) = (Vec::new(), Vec::new());
        view.pairs(|a, b| {
            found.push(pair(a, b));
            ControlFlow::<()>::Continue(())
        });
        for (at, a) in self.items.iter().enumerate() {
            assert_eq!(view.get(a.handle), Ok(*a));
            expected
                .extend(self.items[..at].iter().filter(|b| a.bounds.overlaps(&b.bounds)).map(|b| pair(a, b)));
        }
        assert_eq!(sorted(found), sorted(expected));
    }
}

fn sorted<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort_unstable();
    list
}
