//! **What moves keeps its former scopes**, so a denial follows it.
//!
//! A document that keeps its id keeps each scope that it loses. One that gets a new id by moving is known by its
//! content, when the refresh has ended and before callers with denials see it. If all of a folder has moved to a new
//! one, that is a rename, and whatever is added there later has the old name too.

use std::collections::{BTreeSet, HashMap, HashSet};

use autorag_model::{
    document::{Document, Placement},
    scope::Hierarchy,
    time::TimeRange,
};

use super::{Selection, Writer};
use crate::{
    Result,
    ledger::{Documents, Rename, Slot},
};

impl Writer {
    /// Ends a refresh in which every partition was read, but for the `doubted` ones. New documents take on the scopes
    /// that they have moved out of, and are then visible to every caller that no doubted scope could hide them from.
    pub fn settle(&mut self, doubted: &[&str]) -> Result<()> {
        if !self.pointers.arrivals.has_unsettled() && self.moved.is_empty() {
            return Ok(());
        }
        if self.may_have_moves()? {
            self.trace_moves()?;
        }
        let mut scopes = BTreeSet::new();
        for partition in doubted {
            let held = self.held_by(partition)?;
            if held.is_empty() && !self.has_finished_a_sync(partition) {
                // Nothing tells which scopes it will give.
                return Ok(());
            }
            let (number, documents) = (self.positions.find(partition).map(|(number, _)| number), self.documents()?);
            let holds = held.into_iter().flat_map(|slot| documents.holds(slot));
            for hold in holds.filter(|hold| Some(hold.partition) == number) {
                scopes.extend(hold.placement.scopes.current.into_iter().chain(hold.placement.scopes.former));
            }
        }
        self.pointers.arrivals.settle(scopes.into_iter().collect());
        Ok(())
    }

    /// Forgets where the selected documents have moved from, and answers how many had moved.
    pub fn forget_moves(&mut self, selection: Selection<'_>) -> Result<u64> {
        let mut slots = self.select(selection)?;
        let documents = self.documents()?;
        slots.retain(|slot| !documents.trail(*slot).is_empty());
        documents.moves.forget(|scope| selection.covers(scope));
        self.commit()?;
        self.attempt(|writer| {
            for &slot in &slots {
                let documents = writer.documents()?;
                documents.set_trail(slot, Vec::new());
                if let Some(placement) = documents.placement(slot).filter(|_| documents.is_indexed(slot)) {
                    let document = Document { placement, ..writer.read(slot)? };
                    writer.rewrite(slot, true, Some(document))?;
                }
            }
            writer.write_commit(true)
        })?;
        Ok(slots.len() as u64)
    }

    /// The document's placement once its holds have changed, with all that it had `before` among its former scopes.
    pub(super) fn placement_after(&mut self, slot: Slot, before: Option<&Placement>) -> Result<Option<Placement>> {
        let is_stable = self.pointers.traits.stable_scopes;
        let documents = self.table()?;
        let after = documents.placement(slot);
        if after.as_ref() == before {
            return Ok(after);
        }
        let earlier = before.into_iter().flat_map(every_scope);
        let Some(after) = after else {
            if !is_stable {
                let content = documents.content(slot).key;
                documents.moves.depart(content, earlier.cloned());
            }
            documents.set_trail(slot, Vec::new());
            return Ok(None);
        };
        let mut trail: Vec<Hierarchy> =
            earlier.filter(|scope| !every_scope(&after).any(|it| it == *scope)).cloned().collect();
        let left = before.into_iter().flat_map(|it| &it.scopes.current).filter(|it| !after.scopes.current.contains(it));
        let left: Vec<_> = left.map(|scope| (slot, scope.clone())).collect();
        if before.is_none_or(|before| before.scopes.current != after.scopes.current) {
            trail.extend(after.scopes.current.iter().flat_map(|scope| documents.moves.former_names(scope)));
        }
        let placement = if trail.is_empty() {
            Some(after)
        } else {
            extend_trail(documents, slot, trail);
            documents.placement(slot)
        };
        self.moved.extend(left.into_iter().filter(|_| !is_stable));
        Ok(placement)
    }

    /// Whether any document may have moved. A refresh that only adds can tell without reading the whole table.
    fn may_have_moves(&mut self) -> Result<bool> {
        let is_any_leaving = self.positions.all().any(|(_, position)| position.sweep_pending);
        if is_any_leaving || self.found_unsettled || !self.moved.is_empty() {
            return Ok(true);
        }
        let documents = &*self.table()?;
        let has_departed = |slot: Slot| documents.moves.departures.contains_key(&documents.content(slot).key);
        Ok(documents.is_whole() || documents.all().any(has_departed))
    }

    fn trace_moves(&mut self) -> Result<()> {
        let (arrivals, opened_at) = (self.pointers.arrivals.clone(), self.opened_at);
        let mut moved = std::mem::take(&mut self.moved);
        let documents = self.documents()?;
        let (staying, leaving): (Vec<Slot>, Vec<Slot>) =
            documents.all().partition(|slot| documents.survives(*slot, |_| false));
        // A sweep that is held back must not keep a move from being seen.
        let mut origins: HashMap<u64, Vec<Hierarchy>> = HashMap::new();
        for slot in leaving {
            let scopes = origins.entry(documents.content(slot).key).or_default();
            scopes.extend(documents.placement(slot).iter().flat_map(every_scope).cloned());
        }
        let is_new = |documents: &Documents, slot: Slot| arrivals.is_unsettled(documents.generation(slot));
        let mut trails: HashMap<Slot, Vec<Hierarchy>> = HashMap::new();
        for &slot in staying.iter().filter(|slot| is_new(documents, **slot)) {
            let content = documents.content(slot).key;
            let departed = documents.moves.departures.get(&content).into_iter().flat_map(|it| &it.scopes);
            for scope in departed.chain(origins.get(&content).into_iter().flatten()) {
                trails.entry(slot).or_default().push(scope.clone());
                moved.push((slot, scope.clone()));
            }
        }
        if moved.is_empty() {
            return Ok(());
        }

        let movers: HashSet<Slot> = moved.iter().map(|(slot, _)| *slot).collect();
        let (mut occupied, mut established) = (HashSet::new(), HashSet::new());
        for &slot in &staying {
            for hold in documents.holds(slot).into_iter().filter(|hold| !hold.doomed) {
                let has_come = is_new(documents, slot) || movers.contains(&slot) && hold.written >= opened_at;
                for scope in hold.placement.scopes.current.iter().flat_map(Hierarchy::ancestors) {
                    established.extend((!has_come).then(|| scope.clone()));
                    occupied.insert(scope);
                }
            }
        }
        let mut pairs = BTreeSet::new();
        for (slot, from) in &moved {
            // A connector that names the former scope follows its renames itself, and in a state that a purge reaches.
            let unaware = documents.held_placements(*slot).filter(|placement| !placement.scopes.former.contains(from));
            let current = unaware.flat_map(|placement| &placement.scopes.current);
            pairs.extend(current.map(|to| (from, to.clone())));
        }
        for (from, to) in pairs {
            let is_rename = |(from, to): &(Hierarchy, Hierarchy)| !occupied.contains(from) && !established.contains(to);
            let alike = 1 + from.segments().rev().zip(to.segments().rev()).take_while(|(old, new)| old == new).count();
            if let Some((from, to)) = from.ancestors().zip(to.ancestors()).take(alike).take_while(is_rename).last() {
                documents.moves.rename(Rename { from, to });
            }
        }
        for &slot in staying.iter().filter(|slot| is_new(documents, **slot)) {
            let current = documents.held_placements(slot).flat_map(|placement| &placement.scopes.current);
            let former: Vec<_> = current.flat_map(|scope| documents.moves.former_names(scope)).collect();
            if !former.is_empty() {
                trails.entry(slot).or_default().extend(former);
            }
        }
        let mut slots: Vec<Slot> = trails.keys().copied().collect();
        slots.sort_unstable();
        self.reposition(&slots, |documents, slot| extend_trail(documents, slot, trails[&slot].clone()))
    }

    /// The documents that a partition holds.
    pub(super) fn held_by(&mut self, partition: &str) -> Result<Vec<Slot>> {
        let Some((number, _)) = self.positions.find(partition) else { return Ok(Vec::new()) };
        Ok(self.documents()?.slots(number, TimeRange::default()))
    }
}

fn every_scope(placement: &Placement) -> impl Iterator<Item = &Hierarchy> {
    placement.scopes.current.iter().chain(&placement.scopes.former)
}

fn extend_trail(documents: &mut Documents, slot: Slot, mut scopes: Vec<Hierarchy>) {
    scopes.extend_from_slice(documents.trail(slot));
    documents.set_trail(slot, scopes);
}
